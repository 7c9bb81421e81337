"""The stored form of a diagnosis.

It holds no free text, so an untrusted bundle cannot inject advice into what a maintainer reads.
"""

from typing import Annotated, Literal

from bundler.model.base import Count, IntegerRange, constrain_pattern
from bundler.model.core import Model

Layer = Literal[
    "install", "config", "provider", "network", "session", "tool", "skill", "extension", "rpc", "host", "worker"
]
Severity = Literal["error", "warning", "info"]
Confidence = Literal["certain", "likely", "undetermined"]
Cause = Literal[
    "auth",
    "quota",
    "rate-limit",
    "overloaded",
    "context-overflow",
    "network",
    "tls",
    "model-not-found",
    "tool-pairing",
    "thinking-signature",
    "image",
    "bad-request",
    "stream-cut",
    "content-filter",
    "unknown",
]
RuleId = Annotated[str, constrain_pattern(r"[a-z]{2,16}\.[a-z][a-z-]{1,40}")]
HandbookSection = Annotated[int, IntegerRange(1, 19)]
Fingerprint = Annotated[str, constrain_pattern("v[0-9]{1,3}-[0-9a-f]{12}")]


class Verdict(Model):
    rule: RuleId
    section: HandbookSection | None
    cause: Cause | None
    layer: Layer
    severity: Severity
    confidence: Confidence
    events: tuple[Count, ...] = ()
    """Indexes into the timeline."""


class Diagnosis(Model):
    """The findings at the time of collection."""

    fingerprint: Fingerprint
    findings: tuple[Verdict, ...] = ()
