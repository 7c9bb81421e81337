"""Collect the working directory and its trust state."""

from bundler.collectors.context import Context
from bundler.model.resources import Project
from bundler.pi.resources.disk import find_git_root


def collect_project(context: Context) -> Project:
    """Build the `project` section from `context`."""
    layout, scrubber = context.layout, context.scrubber
    trust = context.trust
    return Project(
        status="ok",
        cwd=scrubber.redact_path(layout.cwd),
        git_repository=find_git_root(layout.cwd) is not None,
        trusted=trust.trusted,
        trust_reason=trust.reason,
        trust_inherited=trust.inherited,
        needs_trust=tuple(map(scrubber.redact_text, trust.gated)),
    )
