"""Formatting of errors and paths for finding text and fingerprints."""

import re
from collections.abc import Sequence

from bundler.model.config import SchemaViolation
from bundler.model.faults import ErrorText, Frame, Thrown
from bundler.text import MAX_LISTED_NAMES
from redaction import ALIAS_PATTERN

MAX_QUOTED_CHARS = 300
MAX_SIGNATURE_WORDS = 12


def quote_error(error: ErrorText | None) -> str:
    """Return the message of `error` on one line, in quotes, truncated to `MAX_QUOTED_CHARS`."""
    message = " ".join(error.message.split()).rstrip(".") if error else ""
    if len(message) > MAX_QUOTED_CHARS:
        message = message[:MAX_QUOTED_CHARS].rpartition(" ")[0] + "…"
    return f'"{message}"' if message else "no message"


def describe_exception(thrown: Thrown) -> str:
    """Return the class and quoted message of `thrown`."""
    return f"{thrown.error_class} {quote_error(thrown.error)}" if thrown.error_class else quote_error(thrown.error)


def describe_frame(frame: Frame) -> str:
    """Return the function, file name and line of `frame`."""
    location = shorten_path(frame.file or "an unknown file") + (f":{frame.line}" if frame.line else "")
    return f"{frame.function} ({location})" if frame.function else location


def describe_violations(violations: Sequence[SchemaViolation]) -> str:
    """Return one sentence for each of the first `violations`, with its field and the expected form."""
    sentences = []
    for violation in violations[:MAX_LISTED_NAMES]:
        field = violation.field.replace("*", violation.key, 1) if violation.key else violation.field
        if violation.kind == "unknown":
            suggestion = f" Write {violation.expected}." if violation.expected else ""
            sentences.append(f"Pi ignores the unknown field {violation.unknown_key}.{suggestion}")
        else:
            problem = "is missing, and must be" if violation.kind == "missing" else "must be"
            sentences.append(f"{field} {problem} {violation.expected}.")
    return " ".join(sentences)


def normalize_error_message(error: ErrorText | None) -> str:
    """Return the first words of `error`, without the aliases, paths, ids and numbers that vary between users."""
    words = error.message.partition("\n")[0].split() if error else []
    stable = [word for word in words if not re.search(r"[\d/\\]", word)]
    return " ".join(stable[:MAX_SIGNATURE_WORDS]).lower()


def lowercase_first_word(sentence: str) -> str:
    """Return `sentence` in the form that follows a colon. The name Pi keeps its capital."""
    return sentence if re.match(r"Pi\b", sentence) else sentence[:1].lower() + sentence[1:]


def shorten_path(path: str) -> str:
    """Return the file name of `path`, prefixed with its directory if it is an `index` file."""
    *directories, name = path.split("/")
    directories = [directory for directory in directories if directory not in ("src", "dist", "lib", "extensions")]
    return f"{directories[-1]}/{name}" if directories and name.startswith("index.") else name


def strip_alias_numbers(name: str) -> str:
    """Replace each `[kind-N]` alias in `name` with its kind."""
    return re.sub(ALIAS_PATTERN, r"\1", name)
