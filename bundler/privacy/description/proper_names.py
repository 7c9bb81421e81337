"""Decide whether a word of typed text is a proper name, from its capitals, its context and the dictionaries."""

import re
from typing import NamedTuple

from bundler.privacy.description.dictionaries import (
    is_common_word,
    is_german_compound,
    is_in_dictionary,
    is_technical_word,
    is_typo,
)
from bundler.privacy.vocabulary import is_inflection, is_product, load_word_list
from redaction.names.alphabetic import REPORTING_VERB
from redaction.names.lists import is_family_name, is_given_name

_MIN_UNCASED_NAME_CHARS = 5
_MIN_TITLE_WORDS = 4
_SENTENCE_START = re.compile(r"(?:\A|[.!?:。！？：\n•>]|\A[-*]|\n *[-*]|[0-9]\))[\s\"'“„«(`*]*\Z")
# What follows one of these is a name, even if it is an ordinary word.
_INTRODUCTION = re.compile(
    r"(?i)\b(?:project|client|customer|company|employer|codename|colleague|coworker|teammate|manager|boss|named"
    r"|kunden?|kundin|firma|projekt|kolleg\w+|chefi?n?)[,:]? [\"'“„]?\Z"
)
_CODE_NAME_INTRODUCTION = r"(?i)\bcode[ -]?named?(?: is|:)? [\"'“]?\Z"
_EMPLOYER_INTRODUCTION = (
    r"(?i)\b(?:(?:I|we) work (?:at|for)|(?:nobody|everyone|staff|team) at|(?:our|my) (?:company|employer)(?: is|,)) \Z"
)
_CLIENT_INTRODUCTION = r"(?i)\b(?:our|my|a) (?:client|customer)(?: is|,)? \Z"
_OWNED_NOUN = re.compile(
    r" (?:repo|repository|monorepo|project|team|gateway|proxy|account|corp|inc|cluster|vpn|workspace|org|tenant"
    r"|integration|release|launch|acquisition|deal|contract|office|staff|network|intranet|codebase|environment)s?\b"
)
_PERSON_VERB = rf"{REPORTING_VERB}| (?:gets|got|hits?|has|had|uses|runs|ran|from)\b"
# An article, a quotation mark, a status code or a verb of input precedes a label, but not a proper name.
_LABEL_PREFIX = r"(?i)(?:\b(?:the|an?|press\w*|hit|click\w*|select\w*|choose|type[ds]?|[1-5][0-9]{2}) |[`\"'“/+])\Z"
_COMPANY_PREFIX = r"(?i)(?:\b(?:at|for|our|by) |\()\Z"
_LABEL_NOUN = r" (?:tool|key|button|mode|menu|tab|command|option|setting|dialog|panel|event|header|field|class)s?\b"
_DERIVED_WORD = r".{3,}(?:[st]ion|ment|ing|ed|ly|able|ness|ity|[^aius]s)"
_GERMAN_PREPOSITION = r"\b(?:[Bb]ei|[Ff]ür|[Ii]n|[Aa]us) \Z"
_GERMAN_NOUN_ENDING = r"Frau|Herrn?|.*(?:ung|heit|keit|ion|tät|ei|en|ern|eln|nis|tag|rt|uf|uch|ruf|nahme|gabe)"
_RUSSIAN_SURNAME = r".{3,}(?:ов|ев|ёв|ин|енко|ский|ская|ова|ева|ина|ович|овна|евич|евна)"
_RUSSIAN_COMMON_ENDING = r".{3,}(?:тся|ться|лся|лась|лось|ает|яет|ует|ют|ть|ие|ия|ации|ка|но|ил|ал)"
_WORDS_THAT_ARE_NAMES = """
    al april art bill bob cap chase chip drew ed frank gene grace grant hope jack jan june ken lane long mark max may
    miles page black brown green white pat ray reed rich rob sue will
""".split()  # noqa: SIM905


class WordContext(NamedTuple):
    """The surroundings of one word."""

    before: str
    after: str
    language: str | None
    follows_name: bool
    """Whether a name ends one character before the word, which then continues it."""
    is_identity: bool
    """Whether the word is part of the user's identity, such as the name of the project."""

    @property
    def starts_sentence(self) -> bool:
        return _SENTENCE_START.search(self.before) is not None

    @property
    def is_introduced(self) -> bool:
        return _INTRODUCTION.search(self.before) is not None


def is_proper_name(word: str, context: WordContext) -> bool:
    """Return whether the alphabetic `word` may be a private name in `context`."""
    if word[:1].isupper() and re.search(_EMPLOYER_INTRODUCTION, context.before):
        return True  # even a vendor's name identifies its employee
    if len(word) < 2 or is_product(word):
        return False
    if word not in ("is", "for", "of") and re.search(_CODE_NAME_INTRODUCTION, context.before):
        return True
    if word.islower() or word.lower() == word.upper():
        return _is_lowercase_name(word, context)
    if is_common_word(word):
        return _is_common_word_a_name(word, context)
    if (context.follows_name and context.language != "de") or context.is_introduced or word.isupper():
        return True
    if re.match("[Ѐ-ӿ]", word):
        return _is_russian_name(word, context)
    if context.language == "de":
        return _is_german_name(word, context)
    return not context.starts_sentence or _is_first_word_a_name(word, context)


def _is_russian_name(word: str, context: WordContext) -> bool:
    if not context.starts_sentence or re.fullmatch(_RUSSIAN_SURNAME, word) or _is_listed_name(word):
        return True
    return not (re.fullmatch(_RUSSIAN_COMMON_ENDING, word) or is_in_dictionary(word, "ru"))


def _is_german_name(word: str, context: WordContext) -> bool:
    """German capitalizes every noun, so the capital of `word` is no evidence."""
    if re.search(_GERMAN_PREPOSITION, context.before) and not re.fullmatch(_GERMAN_NOUN_ENDING, word):
        return True
    if not (is_in_dictionary(word, "de") or is_german_compound(word)):
        return True
    is_listed = _is_listed_name(word) or (word.endswith("s") and _is_listed_name(word[:-1]))
    return is_listed and word.lower() not in load_word_list("german")


def _is_first_word_a_name(word: str, context: WordContext) -> bool:
    if context.language == "en":
        return not (word.endswith(("ly", "ing", "ed")) and is_in_dictionary(word, "en")) or _is_listed_name(word)
    if len(word) <= 3 and not re.match(r" [A-Z]", context.after):
        return False
    return _is_listed_name(word) or (context.language is not None and not is_in_dictionary(word, context.language))


def _is_common_word_a_name(word: str, context: WordContext) -> bool:
    """Decide on a capitalized `word` that is in the vocabulary, as `Target` and `Mark` are."""
    if word.isupper():
        return len(word) > 3 and not _is_term(word) and re.search(_CLIENT_INTRODUCTION, context.before) is not None
    if context.follows_name or context.is_introduced:
        return context.language != "de" or _is_listed_name(word)
    follows_product = any(map(is_product, context.before.split()[-1:]))
    is_conventional = word.startswith(("I'", "I’")) or word.lower() in load_word_list("capitalized")
    if word.lower() in _WORDS_THAT_ARE_NAMES:
        return _is_person(context) or not (is_conventional or follows_product or _is_ordinary_use(context))
    if context.starts_sentence:
        return False
    if context.is_identity or not (is_conventional or is_technical_word(word)):
        return True
    return context.language == "en" and not (is_conventional or follows_product or _is_label(word, context))


def _is_person(context: WordContext) -> bool:
    """Return whether a reporting verb or a family name follows the word."""
    next_word = re.match(r" ([A-Z][a-z]+)\b", context.after)
    return bool(re.match(REPORTING_VERB, context.after) or (next_word and not is_common_word(next_word[1])))


def _is_ordinary_use(context: WordContext) -> bool:
    """Return whether the capital has another cause, as in `Mark the file` and `Page Up`."""
    if context.starts_sentence:
        return not re.match(_PERSON_VERB, context.after)
    return context.after.startswith((" Up", " Down"))


def _is_label(word: str, context: WordContext) -> bool:
    """Return whether the capital of the technical `word` marks a term, an interface label or a title."""
    # The phrase is the run of capitalized words around `word`.
    before = re.sub(r"\b(?!(?:The|An?) )(?:[A-Z][\w-]* )+\Z", "", context.before)
    after = re.sub(r"\A(?: [A-Z][\w-]*)+", "", context.after)
    phrase = f"{context.before.removeprefix(before)}{word}{context.after.removesuffix(after)}".split()
    if len(phrase) >= _MIN_TITLE_WORDS or any(map(_is_term, phrase)):
        return True
    if _OWNED_NOUN.match(re.sub(r"^ (?:and|or) [A-Z]\w+", "", after)):
        return False
    if len(phrase) > 1:
        return not re.search(_COMPANY_PREFIX, before)
    return bool(re.fullmatch(_DERIVED_WORD, word) or re.search(_LABEL_PREFIX, before) or re.match(_LABEL_NOUN, after))


def _is_term(word: str) -> bool:
    return is_inflection(word.lower(), load_word_list("terms"))


def _is_lowercase_name(word: str, context: WordContext) -> bool:
    if len(word) == 2:
        return False
    if is_common_word(word):
        # Without an article, such a word is the subject only if it is a name.
        is_name = word in _WORDS_THAT_ARE_NAMES and (context.starts_sentence or context.is_introduced)
        return is_name and re.match(_PERSON_VERB, context.after) is not None
    if not word.isascii() and not re.match("[A-zß-ž]", word):
        is_surname = re.fullmatch(_RUSSIAN_SURNAME, word) is not None and is_family_name(word)
        # A short word matches the inflection of some name by chance.
        return len(word) >= _MIN_UNCASED_NAME_CHARS and (is_given_name(word) or is_surname)
    if context.language != "en":
        return context.is_introduced and _is_listed_name(word)
    if not is_in_dictionary(word, "en"):
        return _is_listed_name(word) or not is_typo(word)
    has_cue = context.is_introduced or context.before.endswith(" at ") or _OWNED_NOUN.match(context.after)
    return bool(has_cue and not word.endswith(("s", "ed", "ing", "ly"))) or _is_listed_name(word)


def _is_listed_name(word: str) -> bool:
    return is_given_name(word) or is_family_name(word)
