"""The options of a collection, validated once for the CLI, the Python API, the service and the crash handlers."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self, TypedDict, get_args

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, SkipValidation, ValidationError

from bundler.errors import OptionError
from bundler.files import Source
from bundler.model.base import Answer, Integer, parse_version_string
from bundler.model.core import Model
from bundler.model.report import Trigger

_PATH_PATTERN = r"[^\0\n]{0,32767}"


def _validate_path(value: object) -> Path:
    # A string with a line break is probably a log's content, which the error for a missing file would quote.
    if isinstance(value, os.PathLike) or (isinstance(value, str) and re.fullmatch(_PATH_PATTERN, value)):
        return Path(value)
    raise ValueError


class InlineLog(TypedDict):
    """The content of a log in a service request, as JSON has no bytes."""

    text: str


def _validate_source(value: object) -> Source:
    match value:
        case bytes():
            return value
        case {"text": str(text), **extra_fields} if not extra_fields:
            return text.encode(errors="replace")
        case _:
            return _validate_path(value)


def _validate_session(value: object) -> Path | str:
    path = _validate_path(value)
    return value if isinstance(value, str) else path


def _validate_version(value: str) -> str:
    if value and parse_version_string(value) is None:
        raise ValueError
    return value


def _to_tuple(value: object) -> object:
    if isinstance(value, str):
        return (value,)
    return tuple(value) if isinstance(value, Sequence | set | frozenset) else value


LocalPath = Annotated[Path, PlainValidator(_validate_path, json_schema_input_type=str)]
LogSource = Annotated[Source, PlainValidator(_validate_source, json_schema_input_type=str | InlineLog)]
Words = Annotated[tuple[str, ...], Field(fail_fast=True), BeforeValidator(_to_tuple)]

LOG_OPTIONS = ("events", "commands", "stderr", "host_events", "node_report")
_EXPECTED_FORMS = {
    **dict.fromkeys(("cwd", "agent_dir", "pi"), "a path"),
    **dict.fromkeys(LOG_OPTIONS, "a file's path (in Python, pass a log's content as bytes)"),
    **dict.fromkeys(("fixture_reproduces", "without_extensions"), f"one of {', '.join(get_args(Answer))}"),
    "session": "a file's path or a session id",
    "exit_code": "an exit status such as 1, or a signal such as -9",
    "last_good": "a version number such as 1.10.2",
}


class UserOptions(Model):
    """The options that a caller can set. The defaults select this machine and this directory's latest session."""

    cwd: LocalPath | None = None
    agent_dir: LocalPath | None = None
    pi: LocalPath | None = None
    session: Annotated[Path | str, PlainValidator(_validate_session, json_schema_input_type=str)] | None = None
    """A file, or a prefix of a session id."""
    events: LogSource | None = None
    commands: LogSource | None = None
    stderr: LogSource | None = None
    host_events: LogSource | None = None
    node_report: LogSource | None = None
    exit_code: Integer | None = None
    describe: str | None = None
    repro: str | None = None
    fixture_reproduces: Answer = "not-tried"
    without_extensions: Answer = "not-tried"
    last_good: Annotated[str, AfterValidator(_validate_version)] | None = None
    app: str | None = None
    hide: Words = ()
    reveal: Words = ()
    """Private names to preserve."""


class Orphan(NamedTuple):
    """A child process that outlived the worker."""

    pid: int
    name: str


class CollectOptions(UserOptions):
    """`UserOptions`, and the facts that only a host or a crash handler supplies."""

    environ: SkipValidation[Mapping[str, str] | None] = None
    """The environment that Pi ran in. The default is that of this process."""
    trigger: Trigger = "manual"
    since: int | None = None
    """When the crashed process started, in epoch milliseconds. Older sessions and crash records are ignored."""
    pid: int | None = None
    """The process that crashed, or that ran `/bundle`."""
    recorder_errors: bytes | None = None
    """The errors that the recorder held in memory, because the session has no file."""
    orphans: Sequence[Orphan] = ()
    probe_result: object = None
    """The unredacted `DoctorResult` or `BisectResult`, if one of those commands ran."""

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Validate the items of `arguments` that name an option and are not None.

        Raises `OptionError`, which names the first invalid option and its expected form.
        """
        try:
            return cls(**{name: arguments[name] for name in cls.model_fields if arguments.get(name) is not None})
        except ValidationError as error:
            first_error = error.errors(include_input=False)[0]
            name = str(first_error["loc"][0])
            expected_form = _EXPECTED_FORMS.get(name) or first_error["msg"].removeprefix("Input should be ")
            raise OptionError(name, f"must be {expected_form}") from None
