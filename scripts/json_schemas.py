"""Generate the JSON Schemas in schemas/."""

import json

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from bundler.model.bundle import Bundle
from bundler.model.manifest import Manifest
from bundler.pi.host_log import HostLogRecord
from bundler.service.protocol import ServiceReply, ServiceRequest

SCHEMA_TYPES: dict[str, object] = {
    "bundle": Bundle,
    "manifest": Manifest,
    "host-event": HostLogRecord,
    "service-request": ServiceRequest,
    "service-reply": ServiceReply,
}


class _WithoutFieldTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def generate_json_schemas() -> dict[str, str]:
    """Return the content of each schema, by file name."""
    files = {}
    for name, schema_type in SCHEMA_TYPES.items():
        schema = TypeAdapter[object](schema_type).json_schema(schema_generator=_WithoutFieldTitles)
        text = json.dumps({"$schema": GenerateJsonSchema.schema_dialect, **schema}, indent=1)
        files[f"{name}.schema.json"] = text + "\n"
    return files
