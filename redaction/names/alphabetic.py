"""Find people's names in scripts that have capital letters."""

import re
from collections.abc import Iterator

from redaction.names.lists import is_family_name, is_given_name
from redaction.rules.people import has_product_word

_WORD = r"[A-ZÀ-ÞĀ-ŽΑ-ΩЀ-Я](?:[a-zß-žά-ώа-џ]|['’-][^\W\d_]|(?<=Mc)[A-Z]){1,24}+"
_PARTICLE = r"(?:[A-Z]\.|van|von|de|der|den|da|di|la|al|bin)"
_CAPITALIZED_RUN = rf"(?<![\w/\\.@-]){_WORD}(?: (?:{_PARTICLE} ){{0,2}}{_WORD}){{0,7}}(?![\w/\\(@]|\.\w)"
_MAX_NAME_WORDS = 3
_CONTEXT_CHARS = 24
_TITLE_WORDS = frozenset(["Mr", "Mrs", "Ms", "Dr", "Prof", "Herr", "Herrn", "Frau", "Kollege", "Kollegin", "Kollegen"])
_ROLE_BEFORE = (
    r"(?i)\b(?:colleague|co-?worker|teammate|boss|friend|wife|husband|my (?:manager|lead)|cc:?|thanks(?: to)?"
    r"|mrs?\.|ms\.|dr\.|коллег[аиеу]|коллегой|начальника?),? \Z"
)
_PREPOSITION_BEFORE = r"(?i)\b(?:(?:talked|spoke|speak|talk) (?:to|with)|ask(?:ed)?|told|ping(?:ed)?|\w+ed by|per) \Z"
REPORTING_VERB = (
    r"(?:['’]s (?:laptop|machine|team)| (?:also |just )?(?:says|said|sees|saw|told|asked|wrote|thinks|reported"
    r"|confirmed|mentioned|noticed|suggested|found|tried|and I|sagt|meint|говорит|сказала?))\b"
)
"""What follows the name of a person, and rarely the name of a program."""


def find_alphabetic_names(text: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each capitalized name in `text` that the name lists or the context confirm."""
    for run in re.finditer(_CAPITALIZED_RUN, text):
        words = [(run.start() + word.start(), word[0]) for word in re.finditer(_WORD, run[0])]
        before = text[max(run.start() - _CONTEXT_CHARS, 0) : run.start()]
        has_cue = bool(
            re.search(_PREPOSITION_BEFORE, before)
            or re.match(REPORTING_VERB, text[run.end() : run.end() + _CONTEXT_CHARS])
        )
        first = _find_first_name_index([word for _, word in words], bool(re.search(_ROLE_BEFORE, before)), has_cue)
        if first is not None:
            last_start, last_word = words[first : first + _MAX_NAME_WORDS][-1]
            yield words[first][0], last_start + len(re.sub(r"['’]s$", "", last_word))


def _find_first_name_index(words: list[str], follows_role: bool, has_cue: bool) -> int | None:
    for index, word in enumerate(words):
        name = words[index : index + _MAX_NAME_WORDS]
        if word in _TITLE_WORDS or has_product_word(" ".join(name).encode()):
            continue
        is_introduced = words[index - 1] in _TITLE_WORDS if index else follows_role
        if is_introduced and (len(name) > 1 or index or is_given_name(word) or is_family_name(word)):
            return index
        if len(name) > 1 and is_given_name(word) and (has_cue or any(map(is_family_name, name[1:]))):
            return index
    return None
