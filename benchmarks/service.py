"""A client of `pi-bundle serve`."""

import json
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchmarks.harness import PI_BUNDLE


class ServiceProcess(subprocess.Popen[bytes]):
    def __init__(self, env: Mapping[str, str], cwd: Path) -> None:
        super().__init__([PI_BUNDLE, "serve"], env=env, cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send_request(self, request_type: str, **fields: object) -> dict[str, Any]:
        """Return the reply's data for a request of `request_type` with `fields`. Raises `RuntimeError` if it fails."""
        self.stdin.write(json.dumps({"type": request_type, **fields}, default=str).encode() + b"\n")
        self.stdin.flush()
        reply = json.loads(self.stdout.readline())
        if not reply["success"]:
            raise RuntimeError(reply["error"])
        return reply["data"]
