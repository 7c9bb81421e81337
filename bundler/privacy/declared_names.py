"""Find the tool, provider and model names that Pi's catalog or a public package declares."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from bundler.files import read_bytes
from bundler.limits import MAX_DECLARED_NAME_BYTES, MAX_DECLARED_NAME_SEARCHES
from bundler.pi.config.catalog import ModelCatalog, find_catalog_directory
from bundler.pi.layout import Layout
from bundler.privacy.packages import PackageEvidence
from bundler.privacy.vocabulary import split_words
from redaction.lazy import compile_lazily

_SOURCE_SUFFIXES = (".ts", ".js", ".mjs", ".cjs", ".json")
_SKIPPED_DIRECTORIES = ("node_modules", ".git", "test", "tests", "__tests__", "fixtures")
# A list element is no declaration: name generators list many words that are also code names.
_DECLARATION = compile_lazily(
    r"""(?:\b(?:name|id|provider|api|customType)["']?\s*:|[=(]|process\.env\[)\s*["'`]\Z|env\.\Z"""
)
_DECLARATION_BYTES = 24


class DeclaredNames:
    """A lazy search of the sources of public packages, which are read and never run."""

    def __init__(self, layout: Layout, packages: PackageEvidence) -> None:
        self._layout, self._packages = layout, packages
        self._verdicts: dict[str, bool] = {}

    @cached_property
    def package_words(self) -> frozenset[str]:
        """The words in the names of the public packages. A package often names its provider or tools after itself."""
        directories = self._packages.list_public_directories()
        return frozenset(word for directory in directories for word in split_words(os.path.basename(directory)))

    def is_declared(self, name: str) -> bool:
        """Return whether `name` is a published model id, a literal that names something, or a variable that is read."""
        if name in self._cached_model_ids:
            return True
        if name not in self._verdicts and len(self._verdicts) < MAX_DECLARED_NAME_SEARCHES:
            pattern = re.compile(re.escape(name.encode(errors="replace")) + rb"(?![\w./:-])")
            self._verdicts[name] = any(
                _DECLARATION.search(source, max(match.start() - _DECLARATION_BYTES, 0), match.start())
                for source in self._sources
                for match in pattern.finditer(source)
            )
        return self._verdicts.get(name, False)

    @cached_property
    def _cached_model_ids(self) -> frozenset[str]:
        return frozenset(ModelCatalog(self._layout).list_published_model_ids())

    @cached_property
    def _sources(self) -> list[bytes]:
        sources, remaining_bytes = [], MAX_DECLARED_NAME_BYTES
        for directory in filter(
            None, [find_catalog_directory(self._layout), *self._packages.list_public_directories()]
        ):
            for path in _iter_source_files(directory):
                with suppress(OSError):
                    sources.append(read_bytes(path, remaining_bytes))
                    remaining_bytes -= len(sources[-1])
        return sources


def _iter_source_files(root: str | Path) -> Iterator[Path]:
    for directory, subdirectories, names in os.walk(root):
        subdirectories[:] = [name for name in subdirectories if name not in _SKIPPED_DIRECTORIES]
        yield from (Path(directory, name) for name in names if name.endswith(_SOURCE_SUFFIXES))
