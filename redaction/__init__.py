"""Remove credentials and personal data from text, bytes, streams and nested data."""

from redaction.redactor import Redactor
from redaction.values import ALIAS_PATTERN, Known, Redacted, Span

__all__ = ["ALIAS_PATTERN", "Known", "Redacted", "Redactor", "Span"]
