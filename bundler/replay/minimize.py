"""Reduce a fixture to the fewest entries and commands that reproduce the same fault.

The rules check each candidate first. That needs no Pi run, and prevents one fault from turning into another (a
compacted tool call into a missing one, for example). A run on real Pi then confirms the candidate.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from bundler.limits import MAX_MINIMIZE_CANDIDATES, MAX_MINIMIZE_RUNS
from bundler.model.bundle import Bundle
from bundler.model.entries import BaseEvent, Compaction, Entry
from bundler.model.stream import BadLine, Command
from bundler.model.timeline import Damage
from bundler.probes.minimize import minimize_failing_set
from bundler.replay.plan import ReplayPlan, rebuild_plan


def minimize_plan(plan: ReplayPlan, reproduces_fault: Callable[[ReplayPlan], bool]) -> ReplayPlan:
    """Return the smallest variant of `plan` for which `reproduces_fault`, which runs a candidate on Pi, is true."""
    bundle, events = plan.context.bundle, plan.context.events
    all_indexes = [index for index, event in enumerate(events) if isinstance(event, Entry | Command | BadLine)]
    best, run_count, candidate_count = plan, 0, 0

    def is_failing(indexes: list[int]) -> bool:
        nonlocal best, run_count, candidate_count
        candidate_count += 1
        candidate = rebuild_plan(plan, _remove_events(bundle, set(all_indexes) - set(indexes)))
        if candidate is None:
            return False
        run_count += 1
        if reproduces_fault(candidate):
            best = candidate
        return best is candidate

    def can_continue() -> bool:
        return run_count < MAX_MINIMIZE_RUNS and candidate_count < MAX_MINIMIZE_CANDIDATES

    # The finding's evidence is usually sufficient; a fault that loses entries also needs the first entry.
    evidence = frozenset(plan.finding.events if plan.finding else ())
    guesses = dict.fromkeys((frozenset[int](), evidence, evidence.union(all_indexes[:1])))
    minimize_failing_set(
        all_indexes, is_failing, (sorted(guess.intersection(all_indexes)) for guess in guesses), can_continue
    )
    return best


def _remove_events(bundle: Bundle, removed: Collection[int]) -> Bundle:
    timeline = bundle.timeline
    relinker = _EntryRelinker(timeline.events, removed)
    kept = (event for index, event in enumerate(timeline.events) if index not in removed)
    events = [relinker.relink_entry(event) if isinstance(event, Entry) else event for event in kept]
    session = timeline.session and timeline.session.replace(
        damage=_filter_remaining_damage(timeline.session.damage, events)
    )
    timeline = timeline.replace(events=tuple(events), session=session)
    return bundle.replace(timeline=timeline)


class _EntryRelinker:
    """Redirects references that point to removed entries, so that the removal adds no session damage."""

    def __init__(self, events: Sequence[BaseEvent], removed: Collection[int]) -> None:
        entries = [(index, event) for index, event in enumerate(events) if isinstance(event, Entry) and event.id]
        kept = {entry.id for index, entry in entries if index not in removed}
        self._parents: dict[str | None, str | None] = {
            entry.id: entry.parent for _, entry in entries if entry.id not in kept
        }
        self._next_kept: dict[str | None, str | None] = {}
        following = None
        for index, entry in reversed(entries):
            following = following if index in removed else entry.id
            self._next_kept[entry.id] = following

    def relink_entry(self, entry: Entry) -> Entry:
        """Return `entry` with its `parent` and `first_kept` pointing to entries that remain."""
        parent: str | None = entry.parent
        for _ in self._parents:  # bounded, as the removed entries may form a loop
            if parent not in self._parents:
                break
            parent = self._parents[parent]
        changes = {"parent": parent}
        if isinstance(entry, Compaction):
            changes["first_kept"] = self._next_kept.get(entry.first_kept, entry.first_kept)
        return entry.replace(**changes)


def _filter_remaining_damage(damage: Sequence[Damage], events: Sequence[BaseEvent]) -> tuple[Damage, ...]:
    """Return the items of `damage` whose entries are still in `events`."""
    id_counts = Counter[str | None](event.id for event in events if isinstance(event, Entry))
    min_counts = {"duplicate-id": 2}
    return tuple(item for item in damage if not item.entry or id_counts[item.entry] >= min_counts.get(item.problem, 1))
