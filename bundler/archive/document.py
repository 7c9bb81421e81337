"""Decompress and validate the verified bytes of bundle.json.zst."""

import zstandard
from pydantic_core import ValidationError

from bundler.archive import strict_json
from bundler.archive.members import DOCUMENT
from bundler.errors import BundleError
from bundler.limits import MAX_DOCUMENT_BYTES, MAX_EVENTS
from bundler.model.bundle import Bundle
from bundler.model.core import Model
from bundler.version import VERSION, parse_version

_DOCUMENT_LABEL = "the document"
_MAX_LISTED_ERRORS = 1_000


def decompress_document(frame: bytes) -> bytes:
    """Decompress `frame`. Raises `BundleError` unless it is exactly one zstd frame within `MAX_DOCUMENT_BYTES`."""
    if not frame.startswith(zstandard.FRAME_HEADER):
        raise BundleError(f"{DOCUMENT} is not a zstd frame")
    limit = f"the limit of {MAX_DOCUMENT_BYTES:,} bytes"
    decompressor = zstandard.ZstdDecompressor(max_window_size=MAX_DOCUMENT_BYTES)
    try:
        declared = zstandard.frame_content_size(frame)
        if declared > MAX_DOCUMENT_BYTES:
            raise BundleError(f"{DOCUMENT} expands past {limit}")
        # `max_output_size` applies only to a frame that declares no size, and `allow_extra_data` to the others.
        document = decompressor.decompress(frame, max_output_size=MAX_DOCUMENT_BYTES, allow_extra_data=False)
        if declared < 0:
            stream = decompressor.decompressobj()
            stream.decompress(frame)
            if stream.unused_data:
                raise zstandard.ZstdError
    except zstandard.ZstdError:
        raise BundleError(f"{DOCUMENT} is not one whole zstd frame within {limit}") from None
    return document


def parse_document(document: bytes, tool_version: str) -> Bundle:
    """Validate `document`, which pi-bundle `tool_version` wrote. Raises `BundleError` if it is invalid or too large."""
    strict_json.check_item_count(document, _DOCUMENT_LABEL)
    strict_json.check_unique_keys(document, _DOCUMENT_LABEL)  # pydantic's parser accepts duplicate keys
    try:
        bundle = validate_json(Bundle, document, _DOCUMENT_LABEL)
    except BundleError:
        strict_json.load_json(document, _DOCUMENT_LABEL)  # the schema bounds the depth, but does not name that limit
        if parse_version(tool_version) > parse_version(VERSION):
            raise BundleError(f"made by pi-bundle {tool_version}, and this is {VERSION}: upgrade to read it") from None
        raise
    if len(bundle.timeline.events) > MAX_EVENTS:
        raise BundleError(f"{_DOCUMENT_LABEL} has more than the limit of {MAX_EVENTS:,} events")
    return bundle


def validate_json[M: Model](model: type[M], data: bytes, label: str) -> M:
    """Validate `data` as `model`. Raises `BundleError`, in which `label` names the input."""
    try:
        return model.model_validate_json(data)
    except ValidationError as error:
        raise BundleError(f"{label} does not match the schema: {describe_validation_error(error)}") from None


def describe_validation_error(error: ValidationError) -> str:
    """Describe the first failure in `error` by its schema path. pydantic's message, or an unknown key, would quote the
    input.
    """
    if error.error_count() > _MAX_LISTED_ERRORS:
        return f"{error.error_count():,} values are invalid"
    first = error.errors(include_url=False, include_context=False, include_input=False)[0]
    if first["type"] == "extra_forbidden":
        field_path, fault = first["loc"][:-1], "an unknown field"
    else:
        field_path, fault = first["loc"], "no value" if first["type"] == "missing" else "an invalid value"
    return f"{fault} at {'.'.join(map(str, field_path)) or 'the top level'}"
