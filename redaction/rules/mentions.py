"""Full names that a sentence marks as a person's. No name list is loaded, so this is fast enough for large inputs."""

from collections.abc import Iterator

from redaction.lazy import compile_lazily
from redaction.rules.detector import Detector, TriggerHit, make_match_finder
from redaction.rules.people import TWO_WORD_NAME, has_product_word
from redaction.values import Detection
from redaction.words import is_ordinary_word

_NAME = rf"({TWO_WORD_NAME})(?![\w(/]|\.\w)"
_NAME_AT_END = compile_lazily(rf"(?<![\w/.]){_NAME}\Z")
_CUES_BEFORE = """
    talked.to spoke.to spoke.with talk.to ask asked told ping pinged thanks thanks, thanks.to dear hello hi cc cc:
    colleague coworker teammate manager customer client patient employee contact assigned.to belongs.to signed.in.as
    reported.by reviewed.by approved.by requested.by submitted.by signed.by owned.by created.by opened.by sent.by
    assignee: reporter: reviewer: owner: customer: contact:
"""
_CUES_AFTER = "says said sees saw told asked wrote thinks reported confirmed mentioned noticed suggested replied and.I"


def _is_distinctive_name(name: bytes) -> bool:
    """Reject a pair of ordinary words, such as "Content Type", and product names."""
    words = name.split()
    return not (is_ordinary_word(words[0]) and is_ordinary_word(words[-1])) and not has_product_word(name)


def _find_name_before_cue(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    for start, _ in hits:
        if (name := _NAME_AT_END.search(data, max(start - 60, 0), start)) and _is_distinctive_name(name[1]):
            yield *name.span(1), "name", name[1]


def _build_alternation(cues: str) -> str:
    return "|".join(f"[{cue[0].upper()}{cue[0]}]{cue[1:].replace('.', ' ')}" for cue in cues.split())


def _list_keywords(cues: str) -> str:
    return " ".join(cue.partition(".")[0] for cue in cues.split())


DETECTORS = (
    Detector(
        _list_keywords(_CUES_BEFORE),
        rf"[^A-Za-z](?:{_build_alternation(_CUES_BEFORE)}) [A-Z\xc3-\xc5]",
        make_match_finder("name", rf"(?s).(?:{_build_alternation(_CUES_BEFORE)}) {_NAME}", _is_distinctive_name),
        finds_secrets=False,
    ),
    Detector(
        _list_keywords(_CUES_AFTER),
        rf" (?:{'|'.join(_CUES_AFTER.split()).replace('.', ' ')})[ :,]",
        _find_name_before_cue,
        finds_secrets=False,
    ),
)
