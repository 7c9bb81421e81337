"""Build a session's tree, with each unbranched chain of entries as one node."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from bundler.model.entries import Entry
from bundler.model.timeline import Event

MAX_INDENT = 8


class Branch(NamedTuple):
    first_index: int
    last_index: int
    entry_count: int
    prompt_count: int
    abandoned: bool
    connectors: tuple[str, ...]
    """The tree line in each column before the node: `pass`, `gap`, `fork` or `end`."""


def build_branch_tree(events: Sequence[Event]) -> list[Branch]:
    """Return the nodes of the entries in `events`, in pre-order."""
    children = _index_children(events)
    pending: list[tuple[int, tuple[str, ...]]] = [(root, ()) for root in reversed(children[None])]
    tree = []
    while pending:
        first, connectors = pending.pop()
        chain = [first]
        while len(children[chain[-1]]) == 1:
            chain += children[chain[-1]]
        prompts = sum(events[index].kind == "user" for index in chain)
        tree.append(Branch(first, chain[-1], len(chain), prompts, vars(events[first])["abandoned"], connectors))
        parent_connectors = tuple(
            "pass" if connector in ("pass", "fork") else "gap" for connector in connectors[: MAX_INDENT - 1]
        )
        forks = reversed(children[chain[-1]])
        pending += [
            (child, (*parent_connectors, "fork" if position else "end")) for position, child in enumerate(forks)
        ]
    return tree


def _index_children(events: Sequence[Event]) -> dict[int | None, list[int]]:
    """Map each entry's index to its children's. Only an earlier entry can be a parent, which prevents cycles."""
    children: dict[int | None, list[int]] = defaultdict(list)
    seen: dict[str, int] = {}
    for index, event in enumerate(events):
        if isinstance(event, Entry) and event.id is not None:
            children[None if event.parent is None else seen.get(event.parent)].append(index)
            seen[event.id] = index
    return children
