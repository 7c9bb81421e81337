"""Words that identify the user or their employer: `tan` of Mei Tan, `harbour` of ~/harbour-bank/shop.

Unlike a known value, such a word may also occur in a program's own wording, so it is redacted only in names, paths and
the reporter's description.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Self

from bundler.pi.layout import Layout
from bundler.privacy.known.public import is_public_name
from bundler.privacy.vocabulary import is_generic_name, is_generic_word, split_words
from redaction import ALIAS_PATTERN, Known

_MIN_PERSON_WORD_BYTES, _MIN_OTHER_WORD_BYTES = 3, 4
# A distinctive word of this size is also matched inside another word: `acmecorpsso`, or an inflected surname.
_MIN_SUBSTRING_BYTES = 6
_ORDINARY_KINDS = ("project", "user", "name", "org", "owner", "host", "account")

_WORD = r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*"
# A host with such a label belongs to an organization. Any other host may be a public service.
_INTERNAL_LABELS = "artifactory corp git gitlab internal intranet jira lan local nexus npm proxy vpn"
# Under these domains the first label names the customer.
_TENANT_DOMAINS = """
    .atlassian.net .azure-api.net .azure.com .ghe.com .jfrog.io .okta.com .salesforce.com .service-now.com
    .sharepoint.com .slack.com .snowflakecomputing.com .zendesk.com
"""


class IdentityWords:
    """The words of the user's identity, each with the kind of its alias."""

    def __init__(self) -> None:
        self.distinctive: dict[str, str] = {}
        """Lowercase words that are in no vocabulary."""
        self.ordinary: dict[Known, str] = {}
        """Known values that consist of ordinary words, such as a project named `quota`, with their word sequence."""

    @classmethod
    def from_known_values(cls, known: Iterable[Known], layout: Layout, is_word: Callable[[str], bool]) -> Self:
        """Find the identity words in `known` and in the project path of `layout`. `is_word` detects ordinary words."""
        words = cls()
        for value in known:
            if value.kind in _ORDINARY_KINDS and _is_ordinary_value(value, is_word):
                words.ordinary[value] = _join_words(value.value)
            else:
                for kind, text in _iter_word_sources(value):
                    words._add_distinctive_words(kind, text, is_word)
        for directory in _get_project_ancestors(layout):
            words._add_distinctive_words("dir", directory, is_word)
        return words

    def find_kind(self, text: str) -> str | None:
        """Return the kind of an identity word in the name `text`, ordinary or distinctive, or None."""
        lower = text.lower()
        for value, words in self.ordinary.items():
            first_word = words[1:].partition(" ")[0]
            if first_word in lower and words in _join_words(text):
                return value.kind
        if not any(word in lower for word in self.distinctive):
            return None
        return next(filter(None, map(self._find_distinctive_kind, re.findall(_WORD, text))), None)

    def redact_distinctive_words(self, text: str, get_alias: Callable[[str, str], str]) -> str:
        """Replace each word of `text` that is or contains a distinctive word by the result of `get_alias`.

        Redact known values first, since a value that has lost a word no longer matches.
        """

        def replace_word(match: re.Match[str]) -> str:
            kind = None if match[0][0] == "[" else self._find_distinctive_kind(match[0])
            return get_alias(kind, match[0]) if kind else match[0]

        lower = text.lower()
        if not any(word in lower for word in self.distinctive):
            return text
        # Chinese and Japanese have no word boundaries.
        for word, kind in self.distinctive.items():
            if word[0] >= "\u3040" and len(word) > 1 and word in text:
                text = text.replace(word, get_alias(kind, word))
        return re.sub(f"{ALIAS_PATTERN}|{_WORD}", replace_word, text)

    def _find_distinctive_kind(self, word: str) -> str | None:
        lower = word.lower()
        if lower in self.distinctive:
            return self.distinctive[lower]
        for part, kind in self.distinctive.items():
            if part in lower and len(part.encode()) >= _MIN_SUBSTRING_BYTES and not is_generic_word(lower):
                return kind
        return None

    def _add_distinctive_words(self, kind: str, text: str, is_word: Callable[[str], bool]) -> None:
        min_bytes = _MIN_PERSON_WORD_BYTES if kind in ("name", "user") else _MIN_OTHER_WORD_BYTES
        for word in re.findall(_WORD, text):
            if len(word.encode()) >= min_bytes and not (is_public_name(word) or is_generic_word(word) or is_word(word)):
                self.distinctive.setdefault(word.lower(), kind)


def _is_ordinary_value(known: Known, is_word: Callable[[str], bool]) -> bool:
    if known.value.isalpha():
        return is_generic_word(known.value) or is_word(known.value)
    is_phrase = known.kind == "project" and re.fullmatch(r"[A-Za-z]+(?:[-_ ][A-Za-z]+)+", known.value)
    return bool(is_phrase) and is_generic_name(known.value)


def _join_words(text: str) -> str:
    return f" {' '.join(split_words(text))} "


def _iter_word_sources(known: Known) -> Iterator[tuple[str, str]]:
    kind, value = known
    if kind in ("name", "user", "org", "owner"):
        yield kind, value
    elif kind == "email":
        login, _, domain = value.rpartition("@")
        yield from (("user", login), ("org", domain.rpartition(".")[0]))
    elif kind == "host":
        yield "org", _get_organization_label(value.lower())


def _get_organization_label(host: str) -> str:
    labels, internal_labels = host.split("."), _INTERNAL_LABELS.split()
    if host.endswith(tuple(_TENANT_DOMAINS.split())):
        return labels[0]
    if set(labels).isdisjoint(internal_labels):
        return ""
    # The first label names a machine or its software, and the last is the top-level domain.
    return next((label for label in reversed(labels[1:-1]) if label not in (*internal_labels, "co", "com")), "")


def _get_project_ancestors(layout: Layout) -> tuple[str, ...]:
    """Return the directories between the home and the project. Below a hidden directory, programs chose the names."""
    directories = layout.cwd.parts[len(layout.home.parts) : -1] if layout.cwd.is_relative_to(layout.home) else ()
    return () if any(directory.startswith(".") for directory in directories) else directories
