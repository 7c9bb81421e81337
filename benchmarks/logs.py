"""Generated logs for `redact`. Each ends with a key, which shows that a scan was complete."""

import json
import random
import string
import sysconfig
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

LAST_KEY = "-".join(["xoxb", "4815162342108", "7391046285517", "Zq4mV8tLw2RbN6xKd0HsPy5F"])  # made up


def read_standard_library() -> list[str]:
    """Return the source of each top-level module of Python's standard library."""
    return [path.read_text("utf-8") for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))]


def generate_agent_lines(rng: random.Random) -> Iterator[str]:
    """Yield session lines whose tool results are standard library source, with occasional fake keys and home paths."""
    sources = read_standard_library()
    while True:
        call = "toolu_01" + "".join(rng.choices(string.ascii_letters + string.digits, k=22))
        source = rng.choice(sources)
        start = rng.randrange(len(source))
        text = source[start : start + rng.randrange(200, 6000)]
        if rng.random() < 0.01:
            text += f"\nexport GATEWAY_TOKEN={rng.randbytes(20).hex()}\n"
        arguments = {"path": f"/home/marta/shop/module_{rng.randrange(500)}.py"}
        usage = {"input": rng.randrange(9000), "output": rng.randrange(900), "totalTokens": rng.randrange(90000)}
        block = {"type": "toolCall", "id": call, "arguments": arguments}
        for message in (
            {"role": "assistant", "content": [block], "usage": usage},
            {"role": "toolResult", "toolCallId": call, "content": [{"type": "text", "text": text}]},
        ):
            entry = {"type": "message", "id": rng.randbytes(4).hex(), "timestamp": "2026-12-01T10:00:00.000Z"}
            yield json.dumps({**entry, "message": message}, ensure_ascii=False, separators=(",", ":")) + "\n"


def generate_server_lines(rng: random.Random) -> Iterator[str]:
    """Yield access log lines, each with an IP address, a request id and long numbers."""
    clients = [".".join(str(rng.randrange(11, 223)) for _ in range(4)) for _ in range(50_000)]
    while True:
        yield (
            f"{rng.choice(clients)} - - [01/Dec/2026:10:{rng.randrange(60):02}:{rng.randrange(60):02} +0000] "
            f'"GET /api/orders/{rng.randrange(10**12)}?page={rng.randrange(99)} HTTP/1.1" 200 {rng.randrange(10**6)} '
            f'"Mozilla/5.0 (X11; Linux x86_64) Chrome/131.0.0.0" request={uuid.UUID(int=rng.getrandbits(128))} '
            f"span={rng.getrandbits(63)} ts={1796119200000 + rng.randrange(10**8)}\n"
        )


def write_log(path: Path, lines: Callable[[random.Random], Iterator[str]], size: int) -> Path:
    """Write at least `size` bytes of `lines` to `path`, and return it."""
    with path.open("wb") as file:
        for line in lines(random.Random(1)):
            if file.write(line.encode()) and file.tell() >= size:
                break
        file.write(f"SLACK_TOKEN={LAST_KEY}\n".encode())
    return path
