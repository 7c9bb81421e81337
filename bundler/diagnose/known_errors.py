"""Errors with a specific explanation. The tables are data/process_errors.toml and data/request_errors.toml."""

import re
from functools import cache

from msgspec import Struct

from bundler.diagnose.rule import RuleMatch
from bundler.diagnose.tables import load_table
from bundler.model.config import AuthType, Endpoint, Provider
from bundler.model.faults import ErrorText, Fault, Thrown
from bundler.model.verdict import Cause, Layer

_JAVASCRIPT_ERROR = (
    r"is not (?:a function|defined|iterable|a constructor|an object)|Cannot (?:read|set) propert|Cannot destructure"
    r"|(?:Type|Reference|Syntax|Range)Error|before initialization|argument must be|Maximum call stack"
)
_SETUP_ERROR = (
    r"Cannot find (?:module|package)|Failed to load extension|(?:ctx|instance) is stale|not initialized"
    r"|NODE_MODULE_VERSION|\bspawn\b|\bERR_[A-Z_]+|does not provide an export|No API key|Model .{0,100}not found"
)


class KnownError(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """One entry of data/process_errors.toml, which documents the fields."""

    pattern: str
    title: str
    reason: str
    next_step: str
    layer: Layer | None = None
    is_external: bool = False
    example: str


class KnownRequestError(KnownError, frozen=True, kw_only=True):
    """One entry of data/request_errors.toml, which documents the fields."""

    causes: tuple[Cause, ...]
    auth: AuthType | None = None
    endpoints: tuple[Endpoint, ...] = ()

    def applies_to(self, cause: Cause, provider: Provider | None) -> bool:
        """Return whether the entry applies to an error that is classified as `cause` and came from `provider`."""
        auth_type = provider.auth.type if provider and provider.auth else None
        endpoint = provider.endpoint if provider else None
        return (
            cause in self.causes
            and self.auth in (None, auth_type)
            and (not self.endpoints or endpoint in self.endpoints)
        )


@cache
def load_process_errors() -> dict[str, KnownError]:
    """Return the known process errors by id, in matching order."""
    return load_table("process_errors", dict[str, KnownError])


@cache
def load_request_errors() -> dict[str, KnownRequestError]:
    """Return the known request errors by id, in matching order."""
    return load_table("request_errors", dict[str, KnownRequestError])


def find_process_error(fault: Fault) -> KnownError | None:
    """Return the first known error that matches `fault` or one of its causes."""
    text = "\n".join(_format_thrown(thrown) for thrown in (fault, *fault.causes))
    return next((known for known in load_process_errors().values() if re.search(known.pattern, text)), None)


def apply_known_error(match: RuleMatch, fault: Fault) -> RuleMatch:
    """Return `match` with the title, explanation and next step of the known error that matches `fault`, if any."""
    known = find_process_error(fault)
    if known is None:
        return match
    return match._replace(
        title=known.title,
        detail=f"{match.detail} {known.reason}",
        next_step=known.next_step,
        confidence="likely",
        layer=known.layer or match.layer,
    )


def find_request_error(error: ErrorText | None, cause: Cause, provider: Provider | None) -> KnownRequestError | None:
    """Return the first known error that matches `error`, which is classified as `cause` and came from `provider`."""
    text = _format_error(error)
    applicable = (known for known in load_request_errors().values() if known.applies_to(cause, provider))
    return next((known for known in applicable if re.search(known.pattern, text, re.IGNORECASE)), None)


def is_javascript_error(error: ErrorText | None) -> bool:
    """Return whether `error` is a message of the JavaScript runtime, such as a `TypeError`."""
    return bool(error and re.search(_JAVASCRIPT_ERROR, error.message))


def is_defect_error(error: ErrorText | None) -> bool:
    """Return whether `error` comes from a defect in code or in its setup, instead of from its input."""
    return is_javascript_error(error) or bool(error and re.search(_SETUP_ERROR, error.message))


def _format_thrown(thrown: Thrown) -> str:
    return f"{thrown.error_class or ''}: {_format_error(thrown.error)}"


def _format_error(error: ErrorText | None) -> str:
    parts = (error.status, error.message, error.type, error.code, error.errno) if error else ()
    return " ".join(" ".join(str(part) for part in parts if part).split())
