"""Find the timeline ids that an error message or a finding mentions."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# An alias, or a word with the punctuation that providers use inside call ids.
_CANDIDATE = r"\[[a-z-]+-[0-9]+\]|[\w-]+(?:[.:|][\w-]+)*"
_WORD = r"[\w-]+"
# Ids such as `read` or `42` cannot be told from prose.
_AMBIGUOUS_ID = r"[A-Za-z][a-z]*|[0-9]{1,7}"


class TextSegment(NamedTuple):
    text: str
    id: str | None = None
    """The id that `text` mentions."""


class IdIndex:
    """The ids of a timeline, by the forms in which text mentions them."""

    def __init__(self, ids: Iterable[str]) -> None:
        unique_ids = dict.fromkeys(ids)
        # Pi stores a Responses API call as `call_id|item_id`, and the provider's errors name one of the parts.
        forms = {part: value for value in unique_ids for part in value.split("|")} | {v: v for v in unique_ids}
        self._ids_by_form = {form: value for form, value in forms.items() if not re.fullmatch(_AMBIGUOUS_ID, form)}

    def split_text(self, text: str) -> list[TextSegment]:
        """Return `text` as consecutive segments, with each mention of an id as its own segment."""
        segments, offset = [], 0
        for start, end in self._iter_mentions(text):
            segments += [
                TextSegment(text[offset:start]),
                TextSegment(text[start:end], self._ids_by_form[text[start:end]]),
            ]
            offset = end
        return [*segments, TextSegment(text[offset:])]

    def find_ids(self, text: str) -> list[str]:
        """Return the ids that `text` mentions."""
        return [segment.id for segment in self.split_text(text) if segment.id]

    def _iter_mentions(self, text: str) -> Iterator[tuple[int, int]]:
        for candidate in re.finditer(_CANDIDATE, text):
            if candidate[0] in self._ids_by_form:
                yield candidate.span()
            else:
                words = re.compile(_WORD).finditer(text, *candidate.span())
                yield from (word.span() for word in words if word[0] in self._ids_by_form)
