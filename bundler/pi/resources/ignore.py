"""Ignore files inside a skills or extensions directory. Pi does not read those of parent directories."""

import os
import re
from collections.abc import Container
from contextlib import suppress
from typing import TYPE_CHECKING

from bundler.model.resources import SkipReason
from bundler.pi.resources.disk import BYTE_ORDER_MARK, read_utf8_text

if TYPE_CHECKING:
    from pathspec import Pattern

_FILES: dict[str, SkipReason] = {".gitignore": "git-ignored", ".ignore": "ignored", ".fdignore": "ignored"}


class IgnoreRules:
    """Pi's variant of gitignore: case-insensitive, a leading slash is dropped, and nested patterns are anchored to
    their directory.
    """

    def __init__(self) -> None:
        self._patterns: list[tuple[Pattern, SkipReason]] = []

    def read_ignore_files(self, directory: str, prefix: str, names: Container[str]) -> None:
        """Add the rules of `directory`, which contains the files `names` and is at `prefix` relative to the root."""
        for name, skip in _FILES.items():
            if name in names:
                for line in read_utf8_text(os.path.join(directory, name)).split("\n"):
                    self._add_rule(line.removesuffix("\r"), prefix, skip)

    def get_skip_reason(self, relative: str) -> SkipReason | None:
        """Apply the last rule that matches the path `relative`. A directory path must end with a slash."""
        for pattern, skip in reversed(self._patterns):
            if _matches_exact_path(pattern, relative.lower()):
                return skip if pattern.include else None
        return None

    def _add_rule(self, line: str, prefix: str, skip: SkipReason) -> None:
        if line.strip(BYTE_ORDER_MARK + " \t")[:1] in ("", "#"):
            return
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

        negation = "!" if line.startswith("!") else ""
        body = line[1:] if line.startswith(("!", "\\!")) else line
        rule = (negation + prefix + body.removeprefix("/")).removeprefix(BYTE_ORDER_MARK)
        with suppress(ValueError, re.error):  # a malformed rule matches nothing
            self._patterns.append((GitIgnoreSpecPattern(rule.lower()), skip))


def _matches_exact_path(pattern: Pattern, relative: str) -> bool:
    """Whether `pattern` matches `relative` itself. pathspec also matches descendants, so `!directory` would re-include
    them.
    """
    regex = getattr(pattern, "regex", None)
    if regex is None:
        return False
    if not regex.groups:  # `*` and `directory/**`
        return regex.search(relative.rstrip("/")) is not None
    return any(match.end() == len(relative) for match in regex.finditer(relative))
