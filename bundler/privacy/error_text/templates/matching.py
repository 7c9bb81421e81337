"""Split an error message into the wording and the slots of the templates that it matches."""

import re
from collections.abc import Iterator, Mapping

from msgspec import Struct

from bundler.privacy.error_text.templates.literals import Template

type Span = tuple[int, int]

# A shorter template matches other programs' messages by chance, so it cannot identify their slots.
MIN_SPECIFIC_WORDS = 3
# A compound identifier. A single word that occurs in a public program can still be a private name.
IDENTIFIER = r"(?a)(?<![\w/\\-])(?=\w*(?:[a-z][A-Z]|[A-Za-z]_[A-Za-z]))[A-Za-z_]{6,60}(?![\w/\\-])"
_CLAUSE_ENDS = ("\n", ": ", ". ", ", ", "; ", "- ", "(", "] ", ") ", '"', "'", "`")
_MAX_OCCURRENCES = 3


class Slot(Struct, frozen=True):
    start: int
    end: int
    expression: str


class TemplateMatch(Struct, frozen=True):
    wording: tuple[Span, ...]
    slots: tuple[Slot, ...]
    is_public: bool


def match_templates(text: str, templates: Mapping[Template, bool]) -> list[TemplateMatch]:
    """Return the matches in `text` whose wording does not overlap, longest wording first.

    `templates` maps each template to whether its program is public.
    """
    candidates = [
        match
        for template, is_public in templates.items()
        if all(part in text for part in template.parts)
        for match in _match_template(text, template, is_public)
    ]
    candidates.sort(key=_rank_match)
    matches, is_wording = [], bytearray(len(text))
    for match in candidates:
        if not any(1 in is_wording[start:end] for start, end in match.wording):
            matches.append(match)
            for start, end in match.wording:
                is_wording[start:end] = b"\1" * (end - start)
    return matches


def is_fully_matched(text: str, matches: list[TemplateMatch]) -> bool:
    """Return whether `matches` leave no two adjacent words of `text` outside their wording."""
    spans = sorted(span for match in matches for span in match.wording)
    gaps = zip((0, *(end for _, end in spans)), (*(start for start, _ in spans), len(text)), strict=True)
    return bool(spans) and not any(re.search(r"[^\W\d]\W* \W*[^\W\d]", text[start:end]) for start, end in gaps)


def _rank_match(match: TemplateMatch) -> tuple[object, ...]:
    """The last fields make the order independent of the order in which templates were found."""
    length = sum(end - start for start, end in match.wording)
    return -length, not match.is_public, match.wording, [(slot.start, slot.expression) for slot in match.slots]


def _match_template(text: str, template: Template, is_public: bool) -> Iterator[TemplateMatch]:
    first_part = next(filter(None, template.parts))
    has_leading_slot = not template.parts[0]
    words = re.findall(r"[^\W\d]+", " ".join(template.parts))
    if is_public and len(words) < MIN_SPECIFIC_WORDS and all(map(str.istitle, words)):
        return  # a sample name in a public program, such as "John Smith", can also be a real one
    offset = -1
    for _ in range(_MAX_OCCURRENCES):
        if (offset := text.find(first_part, offset + 1)) < 0:
            return
        if has_leading_slot:
            start = max((separator.end() for separator in re.finditer("\n|: ", text[:offset])), default=0)
        elif offset == 0 or text.endswith(_CLAUSE_ENDS, 0, offset):
            start = offset
        else:
            continue
        if match := _match_parts(text, template, start, offset):
            wording, slots = match
            is_specific = len(words) >= MIN_SPECIFIC_WORDS or not is_public
            yield TemplateMatch(wording, slots if is_specific else (), is_public)


def _match_parts(
    text: str, template: Template, start: int, first_offset: int
) -> tuple[tuple[Span, ...], tuple[Slot, ...]] | None:
    """Match `template` from `start`. Its first non-empty part is at `first_offset`."""
    wording: list[Span] = []
    slots: list[Slot] = []
    expression = ""
    for index, part in enumerate(template.parts):
        expression += template.expressions[index - 1] if index else ""
        is_last = index == len(template.parts) - 1
        if not part and not is_last:
            continue
        if not part:
            offset = len(text)
        elif not wording:
            offset = first_offset
        else:
            offset = _find_last_part(text, part, start) if is_last else text.find(part, start)
        if offset < 0 or (is_last and part and _splits_word(text, offset + len(part))):
            return None
        if offset > start:
            slots.append(Slot(start, offset, expression))
        if part:
            wording.append((offset, offset + len(part)))
        start, expression = offset + len(part), ""
    return tuple(wording), tuple(slots)


def _find_last_part(text: str, part: str, start: int) -> int:
    """A short part, such as a final period, also occurs inside the slot, so its occurrence at the line's end wins."""
    match = re.compile(rf"{re.escape(part)}$", re.MULTILINE).search(text, start)
    match = match or re.compile(rf"{re.escape(part)}(?!\w)").search(text, start)
    return match.start() if match else -1


def _splits_word(text: str, offset: int) -> bool:
    return offset < len(text) and text[offset - 1 : offset + 1].isalnum()
