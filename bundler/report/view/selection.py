"""Filter timeline events."""

from collections.abc import Sequence
from typing import NamedTuple

from bundler.report.view.events import EventView, index_event_ids
from bundler.report.view.ids import IdIndex


class EventFilter(NamedTuple):
    """An event matches if it has one of the values of each criterion that is set."""

    ids: Sequence[str] = ()
    kinds: Sequence[str] = ()
    errors: bool = False

    def select_events(self, events: Sequence[EventView]) -> list[EventView]:
        """Return the `events` that match."""
        id_index = index_event_ids(events)
        ids_by_event = [_list_event_ids(event, id_index) for event in events]
        requested_ids = self._expand_id_prefixes({value for ids in ids_by_event for value in ids})
        return [
            event
            for event, event_ids in zip(events, ids_by_event, strict=True)
            if (not self.ids or not requested_ids.isdisjoint(event_ids))
            and (not self.kinds or event.kind in self.kinds)
            and (not self.errors or event.failed)
        ]

    def _expand_id_prefixes(self, known_ids: set[str]) -> set[str]:
        """Return the `known_ids` that `ids` selects. An id with no exact match is used as a prefix."""
        prefixes = tuple(value for value in self.ids if value not in known_ids)
        return {value for value in known_ids if value in self.ids or value.startswith(prefixes)}


def _list_event_ids(event: EventView, id_index: IdIndex) -> list[str]:
    run_ids = [] if event.run is None else [f"run-{event.run}"]
    own_ids = [reference.value for reference in event.references]
    return [f"#{event.event_index}", *run_ids, *own_ids, *id_index.find_ids(event.error)]
