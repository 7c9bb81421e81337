"""Redaction for the `logging` module."""

import logging

from redaction.redactor import Redactor

_STANDARD_FIELDS = frozenset(vars(logging.makeLogRecord({})))


class RedactingFilter(logging.Filter):
    """A handler filter that redacts a record's message, traceback, stack and extra fields with `redactor`."""

    def __init__(self, redactor: Redactor | None = None) -> None:
        super().__init__()
        self._redactor = redactor or Redactor()

    def filter(self, record: logging.LogRecord) -> bool:
        """Redact `record` in place. If redaction raises, the message is replaced by a notice."""
        fields = vars(record)
        extra = {name: value for name, value in fields.items() if name not in _STANDARD_FIELDS}
        try:
            traceback = logging.Formatter().formatException(record.exc_info) if record.exc_info else record.exc_text
            texts = {"msg": record.getMessage(), "exc_text": traceback, "stack_info": record.stack_info}
            redacted = self._redactor.data({**extra, **texts, "pathname": record.pathname})
        except Exception as error:  # `Handler.handleError` would print the message and its arguments
            redacted = dict.fromkeys([*extra, "exc_text", "stack_info"])
            redacted["msg"] = f"record withheld: redaction failed with {type(error).__name__}"
        fields.update(redacted, args=None, exc_info=None)
        return True
