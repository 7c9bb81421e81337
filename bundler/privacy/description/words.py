"""Redact the words of typed text that may be private names: of people, companies, places, projects or files.

A word is preserved only if a vocabulary or a dictionary accounts for it, so an unknown name fails closed.
"""

import re
from functools import partial

from bundler.model.ids import is_machine_id
from bundler.privacy.description.dictionaries import detect_language, is_common_word, is_technical_word
from bundler.privacy.description.locations import find_link_spans
from bundler.privacy.description.proper_names import WordContext, is_proper_name
from bundler.privacy.paths.vocabulary import is_common_part
from bundler.privacy.scrubber import Scrubber
from bundler.privacy.vocabulary import is_generic_name, split_words
from redaction import ALIAS_PATTERN

# A letter or digit of a script that separates words by spaces. Chinese, Japanese and Korean have their own detector.
_ALNUM = r"[^\W\u0e00-\u0e7f\u1100-\u11ff\u2e80-\ud7ff\uf900-\uffef]"
_TOKEN = re.compile(
    rf"(?:@|{_ALNUM}|{ALIAS_PATTERN})(?:{_ALNUM}|{ALIAS_PATTERN}|[-'’./\\]{{1,2}}(?:{_ALNUM}|{ALIAS_PATTERN}))*+"
)
_CONTEXT_CHARS = 40
_FILE_NAME = r".+\.[a-z][a-z0-9]{0,4}"
_NUMBER = r"v?[0-9][0-9a-fx._-]*(?:[A-Za-z]{1,3}|(?:alpha|beta|rc)[.0-9]*)?|[0-9a-f]{7,64}|[0-9-]+T[0-9]+|[0-9.]+Z"


def redact_private_words(text: str, scrubber: Scrubber) -> str:
    """Replace each word, identifier and relative path in `text` that may be private by an alias from `scrubber`."""
    return _WordRedactor(text, scrubber).redact_text()


class _WordRedactor:
    def __init__(self, text: str, scrubber: Scrubber) -> None:
        self._text, self._scrubber = text, scrubber
        self._language = detect_language(text)
        self._name_end: int | None = None
        """The end of the latest name. A capitalized word directly after it continues that name."""

    def redact_text(self) -> str:
        parts, offset = [], 0
        for start, end in [*find_link_spans(self._text), (len(self._text), len(self._text))]:
            for token in _TOKEN.finditer(self._text, offset, start):
                parts += [self._text[offset : token.start()], self._redact_token(token[0], token.start())]
                offset = token.end()
            parts.append(self._text[offset:end])
            offset = end
        return "".join(parts)

    def _redact_token(self, token: str, start: int) -> str:
        scrubber = self._scrubber
        word = re.sub(r"['’]s$", "", token)
        if re.fullmatch(r"\[name-[0-9]+\]", word):
            self._name_end = start + len(token)
            return token
        if scrubber.policy.is_revealed(word) or re.fullmatch(_NUMBER, word) or scrubber.names.get(word) == word:
            return token
        if word in scrubber.policy.aliased and not is_common_word(word):
            return scrubber.policy.aliased[word] + token[len(word) :]
        if word.startswith("@") and "/" not in word and not re.fullmatch(_FILE_NAME, word):
            return token if is_technical_word(word[1:]) or word == "@" else "@" + scrubber.get_alias("user", word[1:])
        if not re.fullmatch(r"[^\W\d_]+(?:[-'’][^\W\d_]+)*", word) or re.search(r"[a-z][A-Z]", word):
            return self._redact_code(word) + token[len(word) :]
        if not self._is_name(word, start, start + len(token)):
            return token
        self._name_end = start + len(token)
        return scrubber.get_alias("name", word) + token[len(word) :]

    def _redact_code(self, token: str) -> str:
        """Redact an identifier or a relative path, each of whose segments is a name under rule 6."""
        if is_machine_id(token) or re.fullmatch(r"(?:req|msg|resp|call|toolu|chatcmpl)[_-]\w+", token):
            return token
        if self._scrubber.is_preserved(token):
            return token
        is_identifier = not re.search(r"[/\\]|\.[a-z][a-z0-9]{0,4}$|^[A-Z]+-[0-9]+$", token)
        common_words = frozenset(filter(is_common_word, split_words(token)))
        is_common = is_common_word(token) or (is_identifier and is_generic_name(token, common_words))
        if is_common and not self._scrubber.has_identity_word(token):
            return token
        segments = re.split(r"([/\\])", token)
        segments[::2] = map(self._redact_segment, segments[::2])
        return "".join(segments)

    def _redact_segment(self, segment: str) -> str:
        scrubber = self._scrubber
        if is_common_part(segment) or re.fullmatch(_NUMBER, segment) or scrubber.is_preserved(segment):
            return segment
        if segment.startswith("@"):
            return "@" + scrubber.policy.redact_owner(segment[1:])
        if is_generic_name(segment) and not scrubber.has_identity_word(segment):  # such as `env.local`
            return segment
        stem, suffix = re.split(r"(?=\.[a-z][a-z0-9]{0,4}$)|$", segment, maxsplit=1)
        if not is_generic_name(suffix):
            stem, suffix = segment, ""
        return scrubber.get_alias("name", stem) + suffix

    def _is_name(self, word: str, start: int, end: int) -> bool:
        before, after = self._text[max(start - _CONTEXT_CHARS, 0) : start], self._text[end : end + _CONTEXT_CHARS]
        context = partial(WordContext, before, after, self._language, follows_name=self._name_end == start - 1)
        is_identity = self._scrubber.has_identity_word
        return any(is_proper_name(part, context(is_identity=is_identity(part))) for part in word.split("-"))
