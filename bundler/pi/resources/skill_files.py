"""Discovery of the skill files in a directory, including those that Pi silently skips."""

import os
import re
from collections.abc import Iterator

from bundler.limits import MAX_SCAN_DEPTH
from bundler.model.resources import SkipReason
from bundler.pi.resources.ignore import IgnoreRules
from bundler.pi.resources.scan import DirectoryEntry, DirectoryScanner, ResourceCandidate

SKILL_FILE = "SKILL.md"
SKIPPED_SEARCH_DEPTH = 2
"""The search depth inside a directory that Pi skips."""
_MISSPELLED_SKILL_FILE = r"(?i)skills?(?:\.md|\.markdown|\.mdx|\.txt){1,2}|skill"


def has_skill_file_name(name: str) -> bool:
    """Whether the file `name` is SKILL.md or a common misspelling of it."""
    return name == SKILL_FILE or re.fullmatch(_MISSPELLED_SKILL_FILE, name) is not None


class SkillSearch:
    """Pi's recursive skill search. `agents_directory` selects the rules for `.agents/skills`."""

    def __init__(self, scanner: DirectoryScanner, *, agents_directory: bool = False) -> None:
        self._scanner, self._agents_directory = scanner, agents_directory
        self._ignore = IgnoreRules()

    def find_candidates(self, root: str) -> list[ResourceCandidate]:
        """Return the loadable and skipped skill files under `root`."""
        return list(self._search_directory(root, "", (os.path.realpath(root),)))

    def _search_directory(
        self, directory: str, prefix: str, real_paths: tuple[str, ...]
    ) -> Iterator[ResourceCandidate]:
        """`real_paths` has the resolved paths of `directory` and its ancestors, to detect symlink cycles."""
        items = self._scanner.list_directory(directory, real_paths[-1])
        self._ignore.read_ignore_files(directory, prefix, items)
        if main := items.pop(SKILL_FILE, None):
            skip = self._get_skip_reason(main, prefix + SKILL_FILE)
            yield main.to_candidate(skip)
            if skip is None:
                yield from self._iter_shadowed_skills(items, at_root=not prefix)
                return
        for name, item in items.items():
            if name in ("node_modules", ".git") or item.real_path in real_paths:
                continue
            if item.kind != "directory":
                yield from self._check_standalone_file(name, item, prefix)
            elif name.startswith("."):
                yield from self._iter_skipped_skills(item, "hidden", SKIPPED_SEARCH_DEPTH)
            elif ignored := self._ignore.get_skip_reason(f"{prefix}{name}/"):
                yield from self._iter_skipped_skills(item, ignored, SKIPPED_SEARCH_DEPTH)
            elif len(real_paths) > MAX_SCAN_DEPTH:
                self._scanner.truncated = True
            else:
                yield from self._search_directory(item.path, f"{prefix}{name}/", (*real_paths, item.real_path))

    def _get_skip_reason(self, item: DirectoryEntry, relative: str) -> SkipReason | None:
        if item.kind != "file":
            return "broken-link" if item.kind == "broken-link" else "unreadable"
        return self._ignore.get_skip_reason(relative)

    def _check_standalone_file(self, name: str, item: DirectoryEntry, prefix: str) -> Iterator[ResourceCandidate]:
        if name.startswith(".") or item.kind == "special":
            return
        is_loaded_directory = not prefix
        if self._agents_directory:
            is_loaded_directory = bool(prefix) and self._scanner.layout.is_at_least(0, 84, 3)
        if item.kind == "broken-link":
            if not prefix:
                yield item.to_candidate("broken-link")
        elif name.endswith(".md") and is_loaded_directory:
            yield item.to_candidate(self._get_skip_reason(item, prefix + name))
        elif has_skill_file_name(name) or (name.endswith(".md") and prefix.count("/") <= 1):
            yield item.to_candidate("wrong-file-name")

    def _iter_shadowed_skills(self, items: dict[str, DirectoryEntry], *, at_root: bool) -> Iterator[ResourceCandidate]:
        for name, item in items.items():
            if item.kind == "directory" and not name.startswith(".") and name != "node_modules":
                yield from self._iter_skipped_skills(item, "shadowed", SKIPPED_SEARCH_DEPTH if at_root else 1)

    def _iter_skipped_skills(
        self, directory: DirectoryEntry, skip: SkipReason, levels: int
    ) -> Iterator[ResourceCandidate]:
        path = directory.path + os.sep + SKILL_FILE
        if os.path.isfile(path):
            yield ResourceCandidate.from_path(path, skip)
        elif levels > 1:
            for item in self._scanner.list_directory(directory.path, directory.real_path).values():
                if item.kind == "directory":
                    yield from self._iter_skipped_skills(item, skip, levels - 1)
