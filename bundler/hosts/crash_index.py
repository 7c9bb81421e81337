"""The index of the automatic bundles in the crash directory. SQLite provides locking and atomic writes."""

import hashlib
import json
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from bundler.hosts.protocol import CrashBundle
from bundler.limits import (
    HOUR_MS,
    MAX_BUNDLES_PER_HOUR,
    MAX_CRASH_AGE_MS,
    MAX_CRASH_BUNDLES,
    MAX_CRASH_DIRECTORY_BYTES,
    MAX_LOCK_SECONDS,
    MAX_REMEMBERED_CRASHES,
)

_INDEX_FILE_NAME = ".crashes.sqlite"
_TABLES = {
    "bundles": "name PRIMARY KEY, at, size, digest, fingerprint, title",
    "crashes": "at, pid, ancestors, fingerprint, bundle",
    "projects": "digest PRIMARY KEY, at, bundle",
}


def get_time_ms() -> int:
    """Return the current time in epoch milliseconds."""
    return time.time_ns() // 1_000_000


class CrashIndex:
    """The crashes and bundles of `directory`, within one transaction of `database`."""

    def __init__(self, database: sqlite3.Connection, directory: Path) -> None:
        self._query, self._directory = database.execute, directory

    def count_crashes(self, fingerprint: str) -> int:
        """Return the number of recorded crashes with `fingerprint`."""
        return int(self._query("SELECT count(*) FROM crashes WHERE fingerprint = ?", [fingerprint]).fetchone()[0])

    def find_bundle_by_pid(self, pids: Sequence[int], since: int, *, include_descendants: bool) -> CrashBundle | None:
        """Return the bundle of the latest crash of one of `pids` that was reported after `since`.

        With `include_descendants`, a crash of a descendant also matches.
        """
        recent = self._query("SELECT pid, ancestors, bundle FROM crashes WHERE at >= ? ORDER BY at DESC", [since])
        for pid, ancestors, name in recent.fetchall():
            if {pid, *(json.loads(ancestors) if include_descendants else [])}.intersection(pids):
                return self._find_existing_bundle(name)
        return None

    def find_bundle_if_rate_limited(self, fingerprint: str) -> CrashBundle | None:
        """Return the latest bundle with `fingerprint` if the last hour has `MAX_BUNDLES_PER_HOUR` of them."""
        rows = self._query(
            "SELECT name FROM bundles WHERE fingerprint = ? AND at > ? ORDER BY at DESC",
            [fingerprint, get_time_ms() - HOUR_MS],
        )
        existing_bundles = [bundle for (name,) in rows.fetchall() if (bundle := self._find_existing_bundle(name))]
        return existing_bundles[0] if len(existing_bundles) >= MAX_BUNDLES_PER_HOUR else None

    def record_crash(self, pid: int, ancestors: Sequence[int], bundle: CrashBundle, cwd: Path) -> None:
        """Record a crash of `pid` in `cwd`, its `ancestors` and its `bundle`, and commit. Errors are suppressed."""
        with suppress(OSError, sqlite3.Error):  # the bundle may have filled the disk
            self._insert_crash(pid, ancestors, bundle)
            if bundle.fresh:
                self._insert_bundle(bundle)
            self._insert_project(cwd, bundle)
            self._query("COMMIT")

    def _insert_crash(self, pid: int, ancestors: Sequence[int], bundle: CrashBundle) -> None:
        row = [get_time_ms(), pid, json.dumps(ancestors), bundle.fingerprint, bundle.path.name]
        newest_row_id = self._query("INSERT INTO crashes VALUES (?, ?, ?, ?, ?)", row).lastrowid or 0
        self._query("DELETE FROM crashes WHERE rowid <= ?", [newest_row_id - MAX_REMEMBERED_CRASHES])

    def _insert_project(self, cwd: Path, bundle: CrashBundle) -> None:
        now = get_time_ms()
        self._query("INSERT OR REPLACE INTO projects VALUES (?, ?, ?)", [_hash_directory(cwd), now, bundle.path.name])
        self._query("DELETE FROM projects WHERE at < ?", [now - MAX_CRASH_AGE_MS])

    def _insert_bundle(self, bundle: CrashBundle) -> None:
        """Insert `bundle`, and delete the oldest indexed bundles past the count and size limits."""
        size = bundle.path.stat().st_size
        older = self._query("SELECT name, size FROM bundles ORDER BY at DESC, rowid DESC").fetchall()
        row = [bundle.path.name, get_time_ms(), size, bundle.digest, bundle.fingerprint, bundle.title]
        self._query("INSERT OR REPLACE INTO bundles VALUES (?, ?, ?, ?, ?, ?)", row)
        for position, (name, older_size) in enumerate(older, start=2):
            size += older_size
            if size > MAX_CRASH_DIRECTORY_BYTES or position > MAX_CRASH_BUNDLES:
                (self._directory / Path(name).name).unlink(missing_ok=True)
                self._query("DELETE FROM bundles WHERE name = ?", [name])

    def _find_existing_bundle(self, name: str) -> CrashBundle | None:
        row = self._query("SELECT digest, fingerprint, title FROM bundles WHERE name = ?", [name]).fetchone()
        path = self._directory / Path(name).name
        if row is None or not path.is_file():
            return None
        digest, fingerprint, title = row
        return CrashBundle(path, digest, fingerprint, title, self.count_crashes(fingerprint), fresh=False)


@contextmanager
def lock_crash_index(directory: Path) -> Iterator[CrashIndex]:
    """Yield the index of `directory` under an exclusive lock, or an empty one if it cannot be opened."""
    try:
        database = _open_file(directory / _INDEX_FILE_NAME)
    except OSError, sqlite3.Error:
        database = _open_database(":memory:")
    with closing(database):
        yield CrashIndex(database, directory)


def find_project_bundle(directory: Path, cwd: Path, since: int) -> tuple[Path, str | None] | None:
    """Return the path and title of the bundle in `directory` for the last crash in `cwd`, if it was after `since`.

    The index is opened read-only. Returns None if it is missing, locked or damaged.
    """
    query = "SELECT name, title FROM projects AS p JOIN bundles ON name = bundle WHERE p.digest = ? AND p.at >= ?"
    uri = f"{(directory / _INDEX_FILE_NAME).as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True, timeout=0)) as database:
        for name, title in database.execute(query, [_hash_directory(cwd), since]).fetchall():
            if (path := directory / Path(name).name).is_file():
                return path, title
    return None


def _hash_directory(cwd: Path) -> str:
    """The index stores no project path, because users share the crash directory as a whole."""
    return hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(cwd)))).hexdigest()


def _open_file(path: Path) -> sqlite3.Connection:
    if not path.exists():
        path.touch(0o600)
    try:
        return _open_database(path)
    except sqlite3.OperationalError:  # locked, full or read-only
        raise
    except sqlite3.DatabaseError:
        path.write_bytes(b"")
    return _open_database(path)


def _open_database(path: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=MAX_LOCK_SECONDS, isolation_level=None)
    try:
        database.execute("BEGIN IMMEDIATE")
        for table, columns in _TABLES.items():
            database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
            # Fails if another release created the table with other columns.
            database.execute(f"SELECT {columns.replace(' PRIMARY KEY', '')} FROM {table} LIMIT 0")
        if database.execute("PRAGMA quick_check").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("damaged")
    except sqlite3.Error:
        database.close()
        raise
    return database
