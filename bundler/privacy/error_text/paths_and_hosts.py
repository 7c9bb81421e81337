"""Detect paths, file names, URLs and hostnames by syntax, since private ones often consist of ordinary words."""

import re
from collections.abc import Iterator

from bundler.pi.config.endpoints import PROVIDER_DOMAINS
from bundler.privacy.error_text.marks import PATH, VERBATIM, Mark
from bundler.privacy.error_text.tokens import Token, classify_word
from bundler.privacy.error_text.vocabulary import is_pi_product, load_error_word_list

_URL = r"""(?i)\b(?!file:)[a-z][a-z0-9+]{1,12}://([^\s/?#'"`<>)，。]*)([^\s?#'"`<>)，。]*)([^\s'"`<>)，。]*)"""
_ROOT = r"(?:file://|~?/|\.\.?[/\\]|[A-Za-z]:[/\\]|\\\\)"
_SEGMENT = r"""[^\s/\\'"`:,;()<>|，。]+"""
# In an unquoted path, only a directory name can contain spaces.
_PATH = (
    rf"""(?<=['"`]){_ROOT}[^'"`\n]+(?=['"`])"""
    rf"|(?<![A-Za-z0-9_/\\.#*<\])-]){_ROOT}/?(?:[A-Za-z]:)?(?:(?:{_SEGMENT}(?: {_SEGMENT}){{0,2}}?)?[/\\])*{_SEGMENT}"
)
# An API route, a JSON pointer into a schema, or a slash command.
_ROUTE = (
    r"/(?:api|openai|anthropic|v\d\w*|chat|responses|messages|models|properties|tools|backend-api|publishers"
    r"|projects/[^/]+/locations|accounts/[^/]+/models)(?:/.*)?|/[a-z-]+|/(?:login|logout|model|mcp|mcp-auth) [a-z-]+"
)
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]", "0.0.0.0")


def find_path_and_url_marks(text: str) -> Iterator[Mark]:
    """Yield marks for the absolute and explicitly relative paths and the URL components in `text`."""
    for url in re.finditer(_URL, text):
        host = re.sub(r":\d+$", "", url[1].rstrip(".,"))
        end = url.start() + len(url[0].rstrip(".,;"))
        if _is_public_host(host):
            yield Mark(url.start(1), url.start(1) + len(host), VERBATIM)
        else:
            yield Mark(url.start(1), url.start(1) + len(host), "host")
            if len(url[2]) > 1 and not re.fullmatch(r"(?:/api)?/v\d\w*(?:/.*)?", url[2]):
                yield Mark(url.start(2), url.start(2) + 1, VERBATIM)
                yield Mark(url.start(2) + 1, min(url.end(2), end), "path")
        if url.start(3) + 1 < end:
            yield Mark(url.start(3) + 1, end, "query")
    text_without_urls = re.sub(_URL, lambda url: "_" * len(url[0]), text)
    for match in re.finditer(_PATH, text_without_urls):
        path = match[0].rstrip(".")
        if not re.fullmatch(_ROUTE, path):
            yield Mark(match.start(), match.start() + len(path), PATH)


def find_file_and_host_marks(text: str, tokens: list[Token]) -> Iterator[Mark]:
    """Yield marks for the `tokens` of `text` that are file names, relative paths or hostnames."""
    for token in tokens:
        if token.key.isalpha() and token.key != "localhost" and not text.startswith(":", token.end):
            continue
        first, _, rest = token.key.partition("/")
        if token.kind == "number" or is_pi_product(token.key) or token.key in load_error_word_list("jargon"):
            continue
        has_port = (
            re.match(r":\d{2,5}(?![\w:])", text[token.end : token.end + 7]) and not rest and not first[0].isdigit()
        )
        if _is_public_host(first):
            yield Mark(token.start, token.start + len(first), VERBATIM)
        elif "." in token.key and token.key.rpartition(".")[2] in load_error_word_list("file_types"):
            yield Mark(token.start, token.end, "path")
        elif has_port or ("." in first and first.rpartition(".")[2] in load_error_word_list("domain_endings")):
            yield Mark(token.start, token.end, "host")
        elif "/" in rest and token.kind == "word" and not re.fullmatch(_ROUTE, f"/{token.key}"):
            yield Mark(token.start, token.end, "path")


def _is_public_host(host: str) -> bool:
    """Return whether `host` is loopback, or is shared by all users of a provider."""
    labels = host.lower().split(".")
    for split in range(len(labels) - 1):
        domain = ".".join(labels[split:])
        if domain in PROVIDER_DOMAINS or domain in load_error_word_list("domains"):
            return all(
                classify_word(label) != "unknown" or re.search(r"(?:east|west|central)-?\d", label)
                for label in labels[:split]
            )
    return host.lower() in _LOOPBACK
