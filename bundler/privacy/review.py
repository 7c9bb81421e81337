"""List the private names that a bundle preserves, so that the reporter can review them before posting."""

from bundler.model.bundle import Bundle
from bundler.privacy.scrubber import Scrubber


def list_preserved_names(bundle: Bundle, document: bytes, scrubber: Scrubber) -> list[str]:
    """Return the private names that `scrubber` preserved and that the final `bundle` still contains, sorted.

    `document` is `bundle` as JSON.
    """
    app_names = [bundle.report.app.name] if bundle.report.app else []
    names = {*scrubber.policy.preserved, *app_names} - _collect_program_names(bundle)
    # A search of the text is much faster than a walk of the model. A name ends a string or a part of a path.
    remaining = (name for name in names if any(f"{name}{end}".encode() in document for end in '"/'))
    return sorted(remaining, key=str.lower)


def _collect_program_names(bundle: Bundle) -> set[str]:
    """Return the names in `bundle` that Pi or pi-bundle chose, and so the reporter need not review."""
    record = bundle.recorder
    return {
        "pi-bundle",
        *(item.path for item in record.extensions if item.path.startswith(("builtin:", "<inline:llama.cpp>"))),
        *(item.name for item in (*record.pending, *record.stalls) if item.kind == "dialog" and item.name),
    }
