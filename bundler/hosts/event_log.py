"""The host-event log for Python hosts: bounded and content-free. node/event-log.mjs is the Node equivalent."""

import hmac
import json
import os
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from bundler.limits import MAX_HOST_EVENTS, MAX_LOG_FILE_BYTES

_HASHED_FIELDS = {"value": ("hash", "length"), "expected": ("expectedHash", "expectedLength")}


class EventLog:
    """Holds the last `MAX_HOST_EVENTS` events in memory, and also appends them to `file` if given."""

    def __init__(self, file: str | os.PathLike[str] | None = None) -> None:
        self._file = None if file is None else Path(os.path.abspath(file))
        self._key = os.urandom(32)  # never stored, so a hash cannot confirm a guessed value
        self._scope: dict[str, object] = {"owner": os.urandom(6).hex()}
        self._lines: deque[str] = deque(maxlen=MAX_HOST_EVENTS)
        self._lock = threading.RLock()

    def log(self, event: str, **fields: object) -> None:
        """Record an `event` of docs/host-events.md, with its `fields` in snake case. Never raises.

        Only the length and a keyed hash of `value` and `expected` are stored. `session` and `generation` also apply to
        later events.
        """
        with suppress(Exception), self._lock:
            provided = {name: value for name, value in fields.items() if value is not None}
            self._scope |= {name: provided[name] for name in ("session", "generation") if name in provided}
            record = {"v": 1, "at": time.time_ns() // 1_000_000, "event": event, **self._scope}
            for name, value in provided.items():
                if name in _HASHED_FIELDS:
                    record.update(zip(_HASHED_FIELDS[name], self._hash_value(value), strict=True))
                else:
                    first, *rest = name.split("_")
                    record[first + "".join(map(str.title, rest))] = value
            self._lines.append(json.dumps(record, default=str) + "\n")
            if self._file:
                _append_line(self._file, self._lines[-1].encode())

    def text(self) -> str:
        """Return the latest events in the format of `--host-events`."""
        return "".join(self._lines.copy())

    def _hash_value(self, value: object) -> tuple[str, int]:
        text = value if isinstance(value, str) else json.dumps(value, sort_keys=True, default=repr)
        return hmac.digest(self._key, text.encode(errors="surrogatepass"), "sha256").hex()[:16], len(text)


def _append_line(path: Path, line: bytes) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        if file.tell() > MAX_LOG_FILE_BYTES:
            file.seek(-MAX_LOG_FILE_BYTES // 2, os.SEEK_END)
            line = file.read().partition(b"\n")[2] + line
            file.truncate(0)
        file.write(line)
