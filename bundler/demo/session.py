"""The demo's session. It ends with a provider error that quotes a revoked API key."""

import json
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

PROVIDER, MODEL = "anthropic", "claude-sonnet-4-5"


class _DemoSessionWriter:
    def __init__(self, cwd: Path) -> None:
        self.now, self.tokens = time.time() - 1800, 6_000
        self.leaf: str | None = None
        self.rows: list[dict[str, object]] = [
            {"type": "session", "version": 3, "id": str(uuid.uuid4()), "cwd": str(cwd), **self._make_timestamp_field()}
        ]

    def _make_timestamp_field(self) -> dict[str, str]:
        return {"timestamp": datetime.fromtimestamp(self.now, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"}

    def add_entry(self, seconds: float, **fields: object) -> str:
        self.now += seconds
        entry_id = uuid.uuid4().hex[:8]
        self.rows.append({"id": entry_id, "parentId": self.leaf, **self._make_timestamp_field(), **fields})
        self.leaf = entry_id
        return entry_id

    def add_message(self, seconds: float, role: str, **fields: object) -> str:
        return self.add_entry(
            seconds, type="message", message={"role": role, "timestamp": int(self.now * 1000), **fields}
        )

    def add_prompt(self, text: str) -> str:
        return self.add_message(20, "user", content=text)

    def add_reply(self, seconds: float, stop: str, *content: object, **fields: object) -> str:
        usage = {"input": 900, "cacheRead": self.tokens, "output": int(seconds * 60)} if content else {}
        model = {"provider": PROVIDER, "model": MODEL, "api": "anthropic-messages"}
        return self.add_message(seconds, "assistant", content=content, stopReason=stop, usage=usage, **model, **fields)

    def add_tool_call(self, name: str, seconds: float, tokens: int, exit_code: int = 0) -> None:
        call_id = f"toolu_01{uuid.uuid4().hex[:22]}"
        self.add_reply(3.5, "toolUse", {"type": "toolCall", "id": call_id, "name": name, "arguments": {"id": call_id}})
        output = "embargo " * (tokens // 2) + (f"\n\nCommand exited with code {exit_code}" if exit_code else "")
        result = {"content": [{"type": "text", "text": output}], "isError": bool(exit_code)}
        self.add_message(
            seconds, "toolResult", toolCallId=call_id, toolName=name, durationMs=int(seconds * 1000), **result
        )
        self.tokens += tokens

    def add_answer(self) -> str:
        return self.add_reply(6, "stop", {"type": "text", "text": "Done, and the embargo holds."})

    def add_failure(self, status: int, kind: str, message: str) -> None:
        body = {"error": {"type": kind, "message": message}, "request_id": f"req_011{uuid.uuid4().hex[:21]}"}
        self.add_reply(2, "error", errorMessage=f"{status} {json.dumps(body)}")


def build_session_text(cwd: Path, key: str) -> str:
    """Return the session's JSONL for the working directory `cwd`. The last error quotes `key`."""
    session = _DemoSessionWriter(cwd)
    session.add_prompt("Find out why the launch page shows the price before the embargo lifts")
    session.add_tool_call("read", 0.2, 14_000)
    session.add_tool_call("bash", 9, 22_000, exit_code=1)
    session.add_tool_call("read", 0.2, 31_000)
    fork_id = session.add_answer()
    session.add_prompt("Try hiding it with CSS")
    session.add_tool_call("edit", 0.3, 2_000)
    session.add_answer()
    session.leaf = fork_id
    first_kept_id = session.add_prompt("No, check the embargo date on the server")
    session.add_failure(529, "overloaded_error", "Overloaded")
    session.add_tool_call("read", 0.2, 48_000)
    session.add_tool_call("edit", 0.3, 9_000)
    session.add_tool_call("bash", 14, 52_000)
    session.add_answer()
    session.add_entry(
        11, type="compaction", summary="The embargo fix", firstKeptEntryId=first_kept_id, tokensBefore=session.tokens
    )
    session.tokens = 38_000
    session.add_prompt("Add a test for the embargo")
    session.add_tool_call("write", 0.2, 3_000)
    session.add_failure(401, "authentication_error", f"API key {key} has been revoked")
    return "".join(json.dumps(row) + "\n" for row in session.rows)
