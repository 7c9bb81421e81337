"""The model-labelled provider errors, and helpers that redact a message."""

import json
from pathlib import Path
from typing import NamedTuple

from bundler.pi.layout import Layout
from bundler.privacy.error_text import ErrorRedactor
from bundler.privacy.scrubber import Scrubber
from redaction import Redactor

KEY = "Hn7" + "wQ2xTb9LmK4sVd8RcY3pZa6"
MISSING_HOME = Path("/nowhere/casey")


class ErrorCase(NamedTuple):
    cause: str
    private: list
    keep: list
    message: str


def _parse_case(line):
    cause, private, keep, message = (part.strip() for part in line.replace("{KEY}", KEY).split("¦"))
    private, keep = ([item.strip() for item in items.split(";") if item] for items in (private, keep))
    return ErrorCase(cause, private, keep, message.replace("⏎", "\n"))


_LINES = Path(__file__).with_name("provider_errors.txt").read_text("utf-8").splitlines()
CASES = [_parse_case(line) for line in _LINES if not line.startswith("//")]


def encode_log(*records, ascii_only=False):
    return "".join(json.dumps(record, ensure_ascii=ascii_only) + "\n" for record in records).encode()


def make_user_entry(text, time=1_000):
    return {"type": "message", "message": {"role": "user", "content": text, "timestamp": time}}


def make_scrubber(layout):
    return Scrubber(Redactor(), layout)


def make_error_redactor(*logs, names=(), cwd=MISSING_HOME / "shop"):
    layout = Layout({}, MISSING_HOME, cwd, MISSING_HOME / ".pi" / "agent")
    scrubber = make_scrubber(layout)
    for name in names:
        scrubber.redact_public_name(name)
    return ErrorRedactor(scrubber, layout, list(logs))


def redact_error(message, *logs, time=None, **options):
    return make_error_redactor(*logs, **options).redact_messages([(message, time)])[0]


def join_error_fields(error):
    return "\n".join(str(value) for value in vars(error).values() if value is not None)
