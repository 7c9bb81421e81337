"""Markdown for the generated pages."""

from collections.abc import Iterable


def render_definitions(definitions: Iterable[tuple[str, str]]) -> str:
    """Return a Markdown list with one line for each `(term, description)` of `definitions`."""
    return "".join(f"- {term}: {' '.join(description.split())}\n" for term, description in definitions)
