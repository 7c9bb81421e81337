"""The service's long-lived redactor, which follows changes to the user's credentials and configuration."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bundler.config import get_config_path, load_config
from bundler.pi.config.files import read_config
from bundler.pi.layout import locate_pi
from bundler.privacy.known.credential_files import list_credential_files
from bundler.privacy.known.redactor import find_known_values
from redaction import Redactor


class ServiceRedactor:
    """Redacts the words in `hide`, and every credential that the user's files have contained since the start.

    A replaced key still occurs in old logs, and a file is empty while it is rewritten, so no value is ever dropped.
    Raises `BundleError` if the user config is invalid.
    """

    def __init__(self, hide: Sequence[str]) -> None:
        self.hide = list(hide)
        self._layout = layout = locate_pi(os.environ)
        paths = [*(file.path for file in read_config(layout).files), *list_credential_files(layout)]
        self._paths = [*paths, *filter(None, [get_config_path(layout.environ)])]
        self._file_versions: list[tuple[int, ...]] | None = None
        self._redactor = Redactor()
        self._reload_if_changed()

    def redact_value(self, value: Any, hide: Sequence[str] = ()) -> tuple[Any, dict[str, int]]:
        """Return `value` redacted, and its redaction counts by kind. `hide` also applies to all later calls."""
        if new_words := [word for word in hide if word not in self.hide]:
            self.hide += new_words
            self._file_versions = None
        self._reload_if_changed()
        before = self._redactor.counts
        redacted = self._redactor.data(value)
        added = {kind: count - before.get(kind, 0) for kind, count in self._redactor.counts.items()}
        return redacted, {kind: count for kind, count in added.items() if count}

    def _reload_if_changed(self) -> None:
        file_versions = [_get_file_version(path) for path in self._paths]
        if file_versions != self._file_versions:
            config = load_config(self._layout.environ)
            known = find_known_values(self._layout, read_config(self._layout))
            self._redactor.update(known, hide=[*config.hide, *self.hide], patterns=config.patterns, allow=config.allow)
            self._file_versions = file_versions


def _get_file_version(path: Path) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError, ValueError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
