"""Find the words of Simplified Chinese text that may be private names. The script has no capitals to mark one."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import rjieba

from bundler.privacy.error_text.vocabulary import load_error_word_list
from bundler.privacy.vocabulary import load_word_list
from redaction.names.east_asian import CHINESE_FUNCTION_TAGS

_HAN_RUN = re.compile(r"[\u4e00-\u9fff]+")
_KANA = r"[\u3040-\u30ff]"
_PROPER_NOUN_TAGS = ("nr", "ns", "nt", "nz")
_MAX_WORD_CHARS = 5
_MAX_NAME_TOKENS = 3
# What a company or a project owns, after its name: a repository, a team, an intranet, staff.
_OWNED_NOUN = (
    r"(?:做?的|[两三几这那][家个台])?"
    r"(?:仓库|项目|工程|团队|部门|内网|内部|那边|这边|环境|网关|代理|集群|平台|业务|同事|员工|客户|公司|总部|机房|人|分支|机器)"
)
# What precedes a name: "code name", "connect to", "at", "for", "called".
_INTRODUCTIONS = ("代号", "接入", "对接", "在", "给", "帮", "跟", "叫")
# Phrases that name an employer, which may consist of ordinary words: "work at X", "we are from X".
_EMPLOYER = r"(?:在|来自|入职|就职于)(\w{2,8}?)(?:上班|实习|任职)|(?:我们是|我是(?=.*的)|来自|就职于)(\w{2,8}?)的?$"


class _Token(NamedTuple):
    start: int
    end: int
    tag: str
    """The part of speech."""
    is_known: bool
    """Whether it is a function word, or consists of words of the vocabulary."""


def find_chinese_name_spans(text: str) -> list[tuple[int, int]]:
    """Return the sorted, disjoint spans of the possible names in `text`."""
    indexes: set[int] = set()
    for sentence in re.finditer(r"[^。！？\n]+", text):
        if _is_simplified_chinese(sentence[0]):
            for run in _HAN_RUN.finditer(text, *sentence.span()):
                indexes.update(run.start() + index for span in _iter_name_spans(run[0]) for index in range(*span))
    starts = sorted(index for index in indexes if index - 1 not in indexes)
    ends = sorted(index + 1 for index in indexes if index + 1 not in indexes)
    return list(zip(starts, ends, strict=True))


def _is_simplified_chinese(sentence: str) -> bool:
    """The segmenter's dictionary lacks most Japanese and Traditional Chinese words, so all would be unknown."""
    characters = "".join(_HAN_RUN.findall(sentence))
    rare_count = characters.encode("gb2312", "replace").count(b"?")
    return rare_count * 10 <= len(characters) and not re.search(_KANA, sentence)


def _iter_name_spans(run: str) -> Iterator[tuple[int, int]]:
    tokens = list(_iter_tokens(run))
    for index, (start, end, tag, is_known) in enumerate(tokens):
        if not is_known and end - start > 1:
            is_introduced = tag.startswith("n") and run.endswith(_INTRODUCTIONS, 0, start)
            if is_introduced or tag.startswith(_PROPER_NOUN_TAGS) or _is_coined(run[start:end]):
                yield start, end
        if re.match(_OWNED_NOUN, run[end:]) and end - (owner_start := _find_owner_start(tokens, index)) > 1:
            yield owner_start, end
    for employer in re.finditer(_EMPLOYER, run):
        if not _consists_of_known_words(employer[group := employer.lastindex or 0]):
            yield employer.span(group)


def _iter_tokens(run: str) -> Iterator[_Token]:
    start = 0
    for word, tag in rjieba.tag(run):
        is_function_word = tag.startswith(CHINESE_FUNCTION_TAGS) and not _is_coined(word)
        yield _Token(start, start + len(word), tag, is_function_word or _consists_of_known_words(word))
        start += len(word)


def _find_owner_start(tokens: list[_Token], index: int) -> int:
    """Return the start of the first unknown word in the phrase of `tokens` that ends at `index`, or else its end."""
    start = tokens[index].end
    for token in reversed(tokens[max(index + 1 - _MAX_NAME_TOKENS, 0) : index + 1]):
        if token.tag in ("p", "r", "uj", "ul"):  # a preposition, a pronoun or a particle
            break
        if not token.is_known:
            start = token.start
    return start


def _is_coined(word: str) -> bool:
    """Return whether the segmenter inferred `word`, which its dictionary lacks."""
    return len(rjieba.cut(word, False)) > 1


def _consists_of_known_words(text: str) -> bool:
    boundaries = {0}
    for end in range(1, len(text) + 1):
        starts = range(max(end - _MAX_WORD_CHARS, 0), end)
        if any(start in boundaries and text[start:end] in _load_vocabulary() for start in starts):
            boundaries.add(end)
    return len(text) in boundaries


@cache
def _load_vocabulary() -> frozenset[str]:
    return load_word_list("chinese") | load_error_word_list("chinese")
