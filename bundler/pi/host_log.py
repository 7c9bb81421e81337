"""The schema and parser of the host-event log (`--host-events`), which a host or the recorder extension writes."""

import math
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from bundler.model.host import EventName, Mode, Outcome, Reason, Role, Via


def _coerce_to_int(value: object) -> object:
    """Truncate a finite float `value`. Many languages serialize a count as `12.0`, or a timestamp with a fraction."""
    return int(value) if isinstance(value, float) and math.isfinite(value) else value


def _convert_to_milliseconds(value: object) -> object:
    """Convert a timestamp `value` in epoch seconds. As milliseconds, it would be a date in 1970."""
    return round(value * 1000) if isinstance(value, int | float) and 1e9 <= value < 1e10 else value


Label = Annotated[str, Field(max_length=1_000)]
Labels = Annotated[list[Label], Field(max_length=5_000)]
Number = Annotated[int, Field(ge=0, le=2**53 - 1), BeforeValidator(_coerce_to_int)]


class HostLogRecord(BaseModel):
    """One line of a host-event log. A reader skips events and fields that it does not know."""

    model_config = ConfigDict(strict=True, alias_generator=to_camel, hide_input_in_errors=True)

    v: Annotated[Literal[1], BeforeValidator(_coerce_to_int)] = Field(description="The version of this format.")
    event: EventName
    at: Annotated[Number, BeforeValidator(_convert_to_milliseconds)] | None = Field(
        None, description="Milliseconds since the Unix epoch."
    )
    owner: Label | None = Field(None, description="The process or window that wrote the line.")
    recorder: bool = Field(False, description="Written by the pi-bundle extension, not by a host.")
    session: Label | None = Field(None, description="The id of the owner's current session.")
    generation: Number | None = Field(None, description="Incremented for each new worker, session or reload.")
    from_session: Label | None = Field(None, description="The session that a delivered event came from.")
    from_generation: Number | None = Field(None, description="The generation that a delivered event came from.")
    id: Label | None = Field(None, description="An RPC command's id.")
    call_id: Label | None = Field(None, description="A tool call's id.")
    entry_id: Label | None = Field(None, description="A session entry's id.")
    name: Label | None = Field(None, description="The tool, command type, event or provider concerned.")
    extension: Label | None = Field(None, description="An extension's path or name.")
    hash: Label | None = Field(None, description="A keyed hash of a value. Compared only within one owner.")
    length: Number | None = Field(None, description="The length of that value.")
    expected_hash: Label | None = Field(None, description="The same hash of what the value should have been.")
    expected_length: Number | None = None
    role: Role | None = None
    outcome: Outcome | None = None
    via: Via | None = None
    reason: Reason | None = None
    running: bool | None = None
    count: Number | None = None
    code: int | None = Field(None, ge=-(2**32), le=2**32, description="An exit status; negative for a signal.")
    pi_version: Label | None = None
    node_version: Label | None = None
    mode: Mode | None = None
    embedded: bool | None = Field(None, description="Pi runs through its SDK, inside another program.")
    trusted: bool | None = Field(None, description="Whether Pi trusted the project.")
    bound: bool | None = Field(None, description="Whether the extensions had been sent session_start.")
    tools: Labels | None = None
    skills: Labels | None = None
    extensions: Labels | None = Field(
        None,
        description="Those that handle tool_call, in Pi's order. A path may start with <agent>, <cwd> or <home>.",
    )


def parse_record(raw: dict[str, Any]) -> HostLogRecord | None:
    """Validate `raw`, dropping invalid optional fields. Return None if `v` or `event` is invalid."""
    try:
        return HostLogRecord.model_validate(raw)
    except ValidationError as error:
        invalid_fields = {problem["loc"][0] for problem in error.errors() if problem["loc"]}
    if not invalid_fields or invalid_fields & {"v", "event"}:
        return None
    return parse_record({key: value for key, value in raw.items() if key not in invalid_fields})
