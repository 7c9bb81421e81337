"""Generate the lists of docs/limits.md from each `MAX_` constant and the comment above it."""

import importlib
import re
from itertools import batched
from pathlib import Path

from scripts.markdown import render_definitions

# The redaction package is standalone, so it has its own limits module.
MODULES = ("bundler.limits", "redaction.limits")


def render_limit_reference(root: Path) -> str:
    """Return a Markdown section for each `# --- Heading ---` of the limits modules under `root`."""
    text = ""
    for module in MODULES:
        values = vars(importlib.import_module(module))
        source = (root / f"{module.replace('.', '/')}.py").read_text("utf-8")
        for heading, section in batched(re.split(r"(?m)^# --- (.*) ---$", source)[1:], 2, strict=True):
            definitions = (
                (f"`{name}` {_format_limit(name, values[name])}", re.sub(r"(?m)^# ", "", comment))
                for comment, name in re.findall(r"(?m)((?:^# .*\n)+)(MAX_\w+) =", section)
            )
            text += f"\n## {heading}\n\n{render_definitions(definitions)}"
    return text


def _format_limit(name: str, value: int) -> str:
    if name.endswith("_BYTES"):
        units = (("MiB", 2**20), ("KiB", 2**10), ("bytes", 1))
        return next(f"{value // size:,} {unit}" for unit, size in units if value % size == 0)
    return f"{value:,}"
