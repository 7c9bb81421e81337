"""Detect unquoted user content in an error message by its position and wording, whether or not a log contains it."""

import re
from collections.abc import Iterator
from itertools import takewhile

from bundler.privacy.error_text.marks import Mark, MarkedText
from bundler.privacy.error_text.tokens import Token, is_failure_word
from bundler.privacy.error_text.vocabulary import is_known_sequence
from bundler.privacy.vocabulary import is_generic_word

MIN_ECHO_WORDS = 4
# A program's clause has a failure word within this many words.
MAX_FAILURE_WORD_DISTANCE = 6
_INPUT = "messages|message|content|text|prompt|input|output|result|string|field|turn|line|消息|内容|输入|参数"
_INPUT_NOUNS = frozenset(_INPUT.split("|"))
_INPUT_PREFIX = (
    rf"(?i)(?:\b(?:to|not|cannot|while|error) (?:pars|process|tokeniz|render|encod)(?:e|ing)?"
    rf"(?: (?:{_INPUT})|(?! (?:the|an?|this|your) ))"
    r"|\b(?:for|in) (?:message|prompt|text)|\b(?:user|last|your) (?:message|prompt|input) was(?! \w+ed (?:for|as|by)\b)"
    rf"|\bbut got|\bthe phrase|(?:解析|处理)(?:{_INPUT})) "
    rf"(?!(?:{_INPUT}|of|to|in|on|at|by|for|from|with|without|into|after|before|during|while|since|as|and|or"
    r"|is|are|was|were|has|have|does|that|which|when|if)\b)"
)
_ADVICE_VERBS = ("install", "run", "set", "use", "check", "pass", "call", "add", "provide", "see", "please")
_CLOSERS = {"(": ")", "[": "]", "<": ">", "（": "）"}
_CLAUSE_SEPARATOR = r"(?:: |：|（| [-–—] |[-=]> | [(\[<])(?=\w)"
_CODE_OR_FIRST_PERSON = r" (?:={1,3}|!==?|=>|&&) |(?i:^(?:we (?:should|need|must)|let's|my) )"
# Chinese uses no spaces, so text between two spaces was interpolated.
_SPACED_CHINESE = r"[\u4e00-\u9fff] ([\u4e00-\u9fff][\u4e00-\u9fff，]+) (?=[\u4e00-\u9fff])"


def find_unquoted_marks(marks: MarkedText, tokens: list[Token], is_from_server: bool) -> Iterator[Mark]:
    """Yield a `text` mark for each clause of prose in the `tokens` of `marks`. The check is stricter unless
    `is_from_server`.
    """
    text = marks.text
    for prefix_match in re.finditer(_INPUT_PREFIX, text):
        words = _take_leading_prose(marks, [token for token in tokens if token.start >= prefix_match.end()])
        names_format = words and words[0].kind == "jargon" and not words[0].text.islower()  # "parse OAuth ..."
        if len(words) >= MAX_FAILURE_WORD_DISTANCE and not names_format:
            yield Mark(prefix_match.end(), words[-1].end, "text")
    for spaced in [] if text.isascii() else re.finditer(_SPACED_CHINESE, text):
        words = [token for token in tokens if spaced.start(1) <= token.start < spaced.end(1)]
        if marks.is_unmarked(*spaced.span(1)) and not any(map(is_failure_word, words)):
            yield Mark(*spaced.span(1), "text")
    subject = next((token for token in tokens if token.key in _INPUT_NOUNS), None)
    for prefix_match in re.finditer(_CLAUSE_SEPARATOR, text):
        follows_input_noun = subject is not None and prefix_match.start() >= subject.end
        # A local program has access to all of the user's data, and a server only to the request.
        if not (follows_input_noun or (not is_from_server and prefix_match[0] == ": ")):
            continue
        if text.endswith(" one of", 0, prefix_match.start()) and not follows_input_noun:
            continue
        if marks.get_mark(prefix_match.end()) or marks.is_wording(prefix_match.end()):
            continue
        closing = (
            text.find(_CLOSERS[prefix_match[0][-1]], prefix_match.end()) if prefix_match[0][-1] in _CLOSERS else -1
        )
        end = len(text) if closing < 0 else closing
        clause = [token for token in tokens if prefix_match.end() <= token.start < end]
        if follows_input_noun:
            is_content = _is_prose_clause(marks, clause) or _is_code_or_first_person(marks, clause, end)
        else:
            is_content = _is_prose_clause(marks, clause) and _has_ordinary_words(marks, clause)
        if is_content:
            yield Mark(prefix_match.end(), end, "text")
            if closing < 0:
                return


def _is_code_or_first_person(marks: MarkedText, clause: list[Token], end: int) -> bool:
    if not clause or (clause[0].text.istitle() and is_failure_word(clause[0])):
        return False  # a nested error, which may compare two values
    return re.search(_CODE_OR_FIRST_PERSON, marks.text[clause[0].start : end]) is not None


def _has_ordinary_words(marks: MarkedText, clause: list[Token]) -> bool:
    """Return whether `clause` starts with prose that has no identifier and two words that are rare in errors."""
    words = [word for word in _take_leading_prose(marks, clause) if len(word.text) > 1]
    if len(words) < MIN_ECHO_WORDS:
        return False
    is_advice_or_negation = words[0].key in _ADVICE_VERBS or any(word.key in ("no", "not") for word in words[:6])
    has_identifier = any(re.search("[a-z][A-Z]|[_./]", word.text) for word in words[:4])
    if is_advice_or_negation and all(word.kind != "word" or is_generic_word(word.key) for word in words):
        return False
    return not has_identifier and sum(word.kind == "word" for word in words) > 1


def _is_prose_clause(marks: MarkedText, clause: list[Token]) -> bool:
    words = _take_leading_prose(marks, clause)
    has_failure_word = len(words) < len(clause) and is_failure_word(clause[len(words)])
    return sum(word.kind != "number" for word in words) >= (
        MAX_FAILURE_WORD_DISTANCE if has_failure_word else MIN_ECHO_WORDS
    )


def _take_leading_prose(marks: MarkedText, clause: list[Token]) -> list[Token]:
    """Return the words of `clause` before its first failure word, or none if it starts like a known message."""
    if is_known_sequence(token.key for token in clause[:MIN_ECHO_WORDS]):
        return []
    return list(takewhile(lambda word: not marks.get_mark(word.start) and not is_failure_word(word), clause))
