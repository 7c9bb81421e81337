"""The patterns that enable and disable resources: `glob`, `!glob`, `+exact/path` and `-exact/path`."""

import os
from collections.abc import Iterable

from bundler.limits import MAX_BRACE_EXPANSIONS
from bundler.pi.layout import Layout
from bundler.pi.resources.disk import expand_path

_OVERRIDE_PREFIXES = ("!", "+", "-")


def is_override(entry: str) -> bool:
    """Whether `entry` has the prefix `!`, `+` or `-`."""
    return entry.startswith(_OVERRIDE_PREFIXES)


def is_glob(entry: str) -> bool:
    """Whether `entry` contains a wildcard."""
    return "*" in entry or "?" in entry


def expand_glob(pattern: str, root: str) -> list[str]:
    """Return the sorted paths under `root` that match `pattern`."""
    from wcmatch import glob

    matches = glob.glob(_expand_braces(pattern), root_dir=root, flags=glob.GLOBSTAR | glob.EXTGLOB, limit=0)
    return sorted(os.path.normpath(os.path.join(root, match)) for match in matches)


def _expand_braces(pattern: str) -> list[str]:
    """Return the brace expansions of `pattern`, or none if there are more than `MAX_BRACE_EXPANSIONS`."""
    import bracex

    try:
        return bracex.expand(pattern, keep_escapes=True, limit=MAX_BRACE_EXPANSIONS)
    except bracex.ExpansionLimitException:
        return []


class ResourcePatterns:
    """Matches paths against the patterns `entries`, which are relative to the directory `base`."""

    def __init__(self, entries: Iterable[str], base: str, layout: Layout) -> None:
        self._base = base
        self._rules: list[tuple[str, str]] = []
        for entry in entries:
            prefix = entry[0] if is_override(entry) else ""
            target = entry.removeprefix(prefix)
            if prefix in ("+", "-") and target.startswith(("./", ".\\")):
                target = target[2:]
            if layout.is_at_least(1, 2):
                target = expand_path(target, layout)
            self._rules.append((prefix, target.replace(os.sep, "/")))

    def is_enabled(self, path: str) -> bool:
        """Whether `path` is enabled. The precedence is `-`, `+`, `!`. Unprefixed patterns form an allow-list."""
        if not self._rules:
            return True
        matched = set(self._list_matching_prefixes(path))
        if "-" in matched or "+" in matched:
            return "-" not in matched
        return "!" not in matched and ("" in matched or all(prefix for prefix, _ in self._rules))

    def evaluate_last_match(self, path: str) -> bool | None:
        """Return whether the last pattern that matches `path` enables it, or None. Used for `autoload: false`."""
        prefixes = self._list_matching_prefixes(path)
        return prefixes[-1] in ("", "+") if prefixes else None

    def _list_matching_prefixes(self, path: str) -> list[str]:
        paths = [path, os.path.dirname(path)] if os.path.basename(path) == "SKILL.md" else [path]
        exact = [
            variant.replace(os.sep, "/")
            for candidate_path in paths
            for variant in (candidate_path, self._make_relative(candidate_path))
        ]
        with_base_names = [*exact, *map(os.path.basename, paths)]
        return [
            prefix
            for prefix, target in self._rules
            if (target in exact if prefix in ("+", "-") else _matches_glob(target, with_base_names))
        ]

    def _make_relative(self, path: str) -> str:
        if path.startswith(self._base + os.sep):
            return path[len(self._base) + 1 :]
        try:
            return os.path.relpath(path, self._base)
        except ValueError:  # on another drive
            return path


def _matches_glob(pattern: str, variants: list[str]) -> bool:
    if not any(mark in pattern for mark in "*?[{("):
        return pattern in variants
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.EXTGLOB | glob.FORCEUNIX
    return bool(glob.globfilter(variants, _expand_braces(pattern), flags=flags, limit=0))
