"""The fuzz target type, and a mutation that preserves JSON syntax."""

import json
from collections.abc import Callable, Iterator
from random import Random
from typing import Any, NamedTuple

EDGE_CASE_VALUES = [None, True, 0, -1, 1.5, 1e300, 2**70, "", "x" * 3000, "\ud800", "\0", "../..", [], [None], [[]], {}]


class FuzzTarget(NamedTuple):
    """`check` raises only if the product has a bug. `seeds` are typical inputs."""

    check: Callable[[bytes], None]
    seeds: list[bytes]


def mutate_json_value(data: bytes, random: Random) -> bytes:
    """Replace or delete one value in one JSON line of `data`. Byte mutations seldom produce valid JSON."""
    lines = data.split(b"\n")
    line_index = random.randrange(len(lines))
    try:
        record = json.loads(lines[line_index])
        locations = list(_iter_locations(record))
    except ValueError, RecursionError:
        return data
    if locations:
        container, key = random.choice(locations)
        other_container, other_key = random.choice(locations)
        container[key] = json.loads(json.dumps(random.choice([*EDGE_CASE_VALUES, *[other_container[other_key]] * 4])))
        if random.random() < 0.1:
            del container[key]
        lines[line_index] = json.dumps(record, separators=(",", ":")).encode()
    return b"\n".join(lines)


def _iter_locations(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield value, key
            yield from _iter_locations(item)
