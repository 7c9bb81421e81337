"""`Finding`: a stored `Verdict` plus the text that the current rules generate for it."""

from collections.abc import Sequence

from bundler.model.base import Count
from bundler.model.verdict import Verdict


class Finding(Verdict):
    """Text fields combine rule wording with values from the redacted model. Renderers must escape them."""

    title: str
    detail: str
    next_step: str
    files: tuple[str, ...] = ()
    pi_source: tuple[str, ...] = ()
    """Relevant source files, as `package/path` in Pi's repository."""
    symptom_of: Count | None = None
    """Index of the finding that explains this one."""
    signature: tuple[str, ...] = ()
    """Fingerprint input, together with `rule` and `cause`."""
    stored_fingerprint: str | None = None
    """Replaces the computed fingerprint, for a finding whose rule only a newer release has."""


def get_primary_finding(findings: Sequence[Finding]) -> Finding | None:
    """Return the first of `findings` with a severity above `info`."""
    return next((finding for finding in findings if finding.severity != "info"), None)
