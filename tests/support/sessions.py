"""Builders of session files in Pi's format."""

import json
import random
from datetime import UTC, datetime

START = 1_700_000_000_000
SESSION_ID = "0193a1b2-0000-7000-8000-00000000abcd"
_USAGE = {"input": 9, "output": 2, "cacheRead": 70, "cacheWrite": 1, "totalTokens": 82}
_COST = {"input": 0.000027, "output": 0.00003, "cacheRead": 0.000021, "cacheWrite": 0.00000375, "total": 0.00008175}


def format_iso_timestamp(time):
    return datetime.fromtimestamp(time / 1000, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def encode_jsonl(*records):
    """Encode `records` as JSON lines. A `str` or `bytes` record is written verbatim."""
    lines = (r if isinstance(r, str | bytes) else json.dumps(r, separators=(",", ":")) for r in records)
    return b"".join((line.encode() if isinstance(line, str) else line) + b"\n" for line in lines)


class SessionLog:
    """Each `add_` method appends an entry and returns it, so that a test can corrupt it."""

    def __init__(self, cwd="/project", version=3, session_id=SESSION_ID):
        self.version, self.leaf, self.count = version, None, 0
        header = {
            "type": "session",
            "version": version,
            "id": session_id,
            "timestamp": format_iso_timestamp(START),
            "cwd": str(cwd),
        }
        if version == 1:
            del header["version"]
        self.records = [header]

    @property
    def now(self):
        return START + self.count * 1000

    def add_entry(self, entry_type, **fields):
        self.count += 1
        links = {"id": f"{0xE0000000 + self.count:x}", "parentId": self.leaf} if self.version > 1 else {}
        self.records.append({"type": entry_type, **links, "timestamp": format_iso_timestamp(self.now), **fields})
        self.leaf = links.get("id")
        return self.records[-1]

    def add_message(self, role, **fields):
        return self.add_entry("message", message={"role": role, **fields, "timestamp": self.now + 900})

    def add_user_message(self, text="go on"):
        return self.add_message("user", content=[{"type": "text", "text": text}])

    def add_reply(self, *calls, text="on it", tool="bash", arguments=None, stop=None, **fields):
        arguments = {"command": "ls"} if arguments is None else arguments
        blocks = [{"type": "toolCall", "id": call, "name": tool, "arguments": arguments} for call in calls]
        return self.add_message(
            "assistant",
            content=[{"type": "text", "text": text}, *blocks],
            api="openai-completions",
            provider="mock",
            model="mock-large-1",
            usage={**_USAGE, "cost": _COST},
            stopReason=stop or ("toolUse" if calls else "stop"),
            **fields,
        )

    def add_failed_reply(self, error="500 Internal server error"):
        return self.add_reply(stop="error", errorMessage=error)

    def add_tool_result(self, call, text="done", tool="bash", error=False, **fields):
        content = [{"type": "text", "text": text}]
        return self.add_message("toolResult", toolCallId=call, toolName=tool, content=content, isError=error, **fields)

    def add_compaction(self, first_kept):
        return self.add_entry("compaction", summary="so far", firstKeptEntryId=first_kept["id"], tokensBefore=5000)

    def add_turns(self, count=1):
        """Append `count` valid turns of four entries each."""
        for _ in range(count):
            call = f"call_{self.count}"
            self.add_user_message()
            self.add_reply(call)
            self.add_tool_result(call)
            self.add_reply()
        return self

    def write_file(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_jsonl(*self.records))
        return path


def write_large_session(path, cwd, size, seed=1, content_scale=1):
    """Write about `size` bytes to `path`, with tool failures, aborts, errors and compactions.

    An entry has about 1 KB. `content_scale` multiplies the length of tool arguments and results.
    """
    rng, log = random.Random(seed), SessionLog(cwd)
    code = "".join(f'\tconst item{n} = await load("part/{n}.ts", {{ retries: {n % 5} }});\n' for n in range(400))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        while file.tell() < size:
            prompt = log.add_user_message(f"Look at item {log.count} again and tell me why the build is slow")
            for _ in range(rng.randrange(10)):
                call = f"toolu_01{rng.getrandbits(88):022X}"
                new_text = code[: content_scale * rng.randrange(700)]
                log.add_reply(call, tool="edit", arguments={"path": "a.ts", "newText": new_text})
                if rng.random() < 0.05:
                    log.add_tool_result(call, code[:500] + "\n\nCommand exited with code 1", error=True)
                else:
                    log.add_tool_result(call, code[: content_scale * int(rng.expovariate(1 / 700))])
            if rng.random() < 0.02:
                log.add_failed_reply('529 {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}')
            if rng.random() < 0.2:
                log.add_reply(stop="aborted", errorMessage="Request was aborted")
            else:
                log.add_reply(text=code[:400])
            if rng.random() < 0.01:
                log.add_compaction(prompt)
            file.write(encode_jsonl(*log.records))
            log.records.clear()
    return path


def build_modified_session(index, **fields):
    """Return a session file of three turns, with `fields` overridden in the record at `index`."""
    records = SessionLog().add_turns(3).records
    records[index] |= fields
    return encode_jsonl(*records)
