"""Find the templates of a batch of messages in the installed programs.

Parsing every literal of Node and Pi would take seconds. Instead, the programs are scanned for the word pairs of the
messages, and only the literals at those offsets are parsed. What is found in a public program is cached by its version.
"""

import re
from collections.abc import Callable, Iterator, Sequence, Set
from functools import cache
from itertools import islice

import msgspec

from bundler.cache import read_cached, write_cached
from bundler.limits import MAX_PARSED_LITERALS, MAX_TEMPLATE_MESSAGES, MAX_TEMPLATE_SEARCH_BYTES
from bundler.literal_search import LiteralSearcher
from bundler.privacy.error_text.templates.literals import Template, parse_templates
from bundler.privacy.error_text.templates.matching import IDENTIFIER, TemplateMatch, is_fully_matched, match_templates
from bundler.privacy.error_text.templates.sources import FileRange, ProgramSource
from bundler.privacy.error_text.vocabulary import load_error_word_list
from bundler.privacy.packages import PackageEvidence
from bundler.privacy.vocabulary import is_generic_name

_MAX_PATTERNS_PER_MESSAGE = 60
_WORD_PAIR = r"(?<![\w'])(?=(([^\W\d]\w*)[^\w\n'\"`]{1,3}([^\W\d]\w*))( [^\W\d]\w*)?)"
_PART_START = re.compile(rb"""(?:["'`\0}%]|%[a-zO]|\\n)[^\w\n]{0,6}\Z""")
_MODULE_OR_COMMAND = r"(?:(?<=module ')|(?<=package ')|(?<=spawn ))@?\w[\w./-]{1,80}(?='| E)"
_EXPRESSION = r"(?<![\w$.])[\w$]+(?:\.[\w$]+){1,6}(?= is not (?:a function|a constructor|iterable))"
_IMPORT_OR_SPAWN = re.compile(rb"""(?:from|import|require|spawn\w*|exec\w*)[ (]*["']\Z""")
_PREVIOUS_WORDS = re.compile(rb"(?<![\w\\])\w[\w :]*\Z")
_PART = re.compile(rb"""[^"'`$%{\\\0\n]{1,60}""")


class _CacheEntry(msgspec.Struct):
    """What is known of one version of a public program. It contains only that program's text and paths."""

    ranges: list[FileRange] | None = None
    templates: set[Template] = msgspec.field(default_factory=set)
    identifiers: set[str] = msgspec.field(default_factory=set)

    def get_state(self) -> tuple[bool, int, int]:
        return self.ranges is None, len(self.templates), len(self.identifiers)


class TemplateIndex:
    """The templates and identifiers found so far in `sources`. `packages` decides which dependencies are public."""

    def __init__(self, sources: Sequence[ProgramSource], packages: PackageEvidence) -> None:
        self._packages = packages
        self._entries = {source: _load_entry(source) for source in sources}
        self._public_templates = {template for entry in self._entries.values() for template in entry.templates}
        self._private_templates: set[Template] = set()
        self.public_identifiers = {name for entry in self._entries.values() for name in entry.identifiers}

    def find_matches(self, texts: Sequence[str]) -> dict[str, list[TemplateMatch]]:
        """Return the template matches in each of `texts`. Earlier texts have priority under the search limits."""
        pending = self._filter_unresolved(texts[:MAX_TEMPLATE_MESSAGES])
        identifiers = {name.encode() for text in pending for name in self._list_unknown_identifiers(text)}
        patterns = identifiers.union(*map(_list_anchors, pending))
        searcher, remaining_bytes = LiteralSearcher(sorted(patterns)), MAX_TEMPLATE_SEARCH_BYTES
        for source, entry in self._entries.items():
            if not (pending and patterns) or remaining_bytes <= 0:
                break
            state = entry.get_state()
            remaining_bytes -= self._search_source(source, searcher, "\n".join(pending).encode(), identifiers)
            if not source.is_public:
                self._private_templates |= entry.templates
            elif entry.get_state() != state:
                write_cached(source.cache_name, source.get_version_stamp(), entry)
                self._public_templates |= entry.templates
                self.public_identifiers |= entry.identifiers
                pending = self._filter_unresolved(pending)
        templates = dict.fromkeys(self._private_templates, False) | dict.fromkeys(self._public_templates, True)
        return {text: match_templates(text, templates) for text in texts}

    def _filter_unresolved(self, texts: Sequence[str]) -> list[str]:
        templates = dict.fromkeys(self._public_templates, True)
        return [
            text
            for text in texts
            if self._list_unknown_identifiers(text) or not is_fully_matched(text, match_templates(text, templates))
        ]

    def _list_unknown_identifiers(self, text: str) -> list[str]:
        patterns = (_EXPRESSION, IDENTIFIER, _MODULE_OR_COMMAND)
        names = [name for pattern in patterns for name in re.findall(pattern, text)][:_MAX_PATTERNS_PER_MESSAGE]
        return [name for name in names if name not in self.public_identifiers and not is_generic_name(name)]

    def _search_source(
        self, source: ProgramSource, searcher: LiteralSearcher, messages: bytes, identifiers: Set[bytes]
    ) -> int:
        """Add to the entry of `source` its templates and `identifiers` in `messages`. Return the bytes read."""
        entry, ranges, byte_count, parse_count = self._entries[source], [], 0, 0
        is_in_messages = cache(messages.__contains__)
        for file_range in source.list_ranges(self._packages) if entry.ranges is None else entry.ranges:
            program = file_range.read_bytes()
            byte_count += len(program)
            if source.kind == "dependencies" and b"rror" not in program:
                continue  # most modules of a library have no error handling, and are not read again
            ranges.append(file_range)
            for pattern, offset in searcher.find_all(program):
                if pattern in identifiers:
                    if _is_declared_name(program, offset, pattern):
                        entry.identifiers.add(pattern.decode())
                elif parse_count < MAX_PARSED_LITERALS and _is_candidate(program, offset, is_in_messages):
                    parse_count += 1
                    for template in parse_templates(program, offset, errors_only=not source.is_public):
                        if all(is_in_messages(part.encode()) for part in template.parts):
                            entry.templates.add(template)
        entry.ranges = ranges
        return byte_count


def _is_candidate(program: bytes, offset: int, is_in_messages: Callable[[bytes], bool]) -> bool:
    """Return whether a part of a literal starts at `offset`, and it and the previous part occur in the messages."""
    start = _PART_START.search(program, max(0, offset - 8), offset)
    if not (start and (part := _PART.match(program, offset)) and is_in_messages(part[0].rstrip())):
        return False
    slot_start = program.rfind(b"${", max(0, offset - 80), offset) if b"}" in start[0] else -1
    previous = _PREVIOUS_WORDS.search(program, max(0, slot_start - 16), slot_start) if slot_start > 0 else None
    return not previous or is_in_messages(previous[0])


def _list_anchors(text: str) -> Iterator[bytes]:
    """Yield each pair of adjacent words in `text`, extended by a third if the pair is too common to search for."""
    grammar = load_error_word_list("grammar")
    for pair in islice(re.finditer(_WORD_PAIR, text), _MAX_PATTERNS_PER_MESSAGE):
        if pair[2] not in grammar or pair[3] not in grammar:
            yield pair[1].encode()
        elif pair[4]:
            yield (pair[1] + pair[4]).encode()


def _is_declared_name(program: bytes, start: int, name: bytes) -> bool:
    """Return whether `name` at `start` of `program` is an identifier, an imported module or a spawned command."""
    end = start + len(name)
    if re.fullmatch(rf"{IDENTIFIER}|[\w$]+(?:\.[\w$]+)+", name.decode()):
        return not re.search(rb"\w", program[max(0, start - 1) : start] + program[end : end + 1])
    return program[end : end + 1] in b"'\"" and bool(_IMPORT_OR_SPAWN.search(program, max(0, start - 20), start))


def _load_entry(source: ProgramSource) -> _CacheEntry:
    cached = read_cached(source.cache_name, source.get_version_stamp(), _CacheEntry) if source.is_public else None
    return cached or _CacheEntry()
