"""Extract the private parts of a credential, an assignment, a URL or a command line.

A known value is redacted in every context, so these functions must not yield a dictionary word.
"""

import binascii
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from string import hexdigits
from urllib.parse import unquote

from bundler.limits import MAX_KNOWN_CHARS
from bundler.pi.config.endpoints import is_private_host, parse_hostname
from bundler.pi.jsonfile import iter_key_value_strings
from redaction import Known
from redaction.rules.randomness import looks_random
from redaction.words import split_identifier

MIN_SECRET_CHARS = 4
MAX_PLAIN_WORD_CHARS = 11

_SENSITIVE_WORDS = frozenset(
    """
    auth authorization bearer cookie credential credentials creds dsn jwt key keys pass pat pw pwd sig signature
    """.split()  # noqa: SIM905
)
_SENSITIVE_SUFFIXES = ("token", "secret", "secrets", "password", "passwd", "passphrase", "apikey", "accesskey")
# A name with one of these suffixes, such as TOKEN_FILE, is metadata about a credential.
_METADATA_SUFFIXES = frozenset(
    """
    backend budget count dir enabled endpoint env field file format header helper host length limit method mode name
    path provider region scope sock store timeout ttl type uri url user username var version
    """.split()  # noqa: SIM905
)
# Placeholder keys for local servers, and words too common to redact.
_PLACEHOLDERS = frozenset(
    """
    anything apikey basic bearer default disabled dummy dummykey empty enabled fake false ignored llama llamacpp
    lmstudio local localhost mock nokey none notneeded notrequired notused null oauth oauth2 ollama optional password
    placeholder required secret sknokeyrequired test testkey token true undefined unset unused vllm xaccesstoken
    xoauthbasic yourapikey
    """.split()  # noqa: SIM905
)
_URL = r"(?<![A-Za-z])[A-Za-z]{2,16}://[^\s\"'<>]+"
_SHELL_WORD = r"""(?:"[^"]*"|'[^']*'|[^\s;&|()`"'])+"""
_PRINT_COMMANDS = ("echo", "printf")


@lru_cache(maxsize=1024)
def is_sensitive(name: str) -> bool:
    """Return whether the variable, field or option `name` denotes a credential."""
    words = split_identifier(name)
    if not words or words[-1] in _METADATA_SUFFIXES:
        return False
    return any(word in _SENSITIVE_WORDS or word.endswith(_SENSITIVE_SUFFIXES) for word in words)


def is_secret_assignment(name: str, value: str) -> bool:
    """Return whether `value` is a secret under `name`.

    A plain word or a number requires an unambiguous name: AUTH_STRATEGY and MAX_TOKEN are not secrets.
    """
    if not is_sensitive(name):
        return False
    if is_distinctive(value) or re.search(r"(?i)pass|secret", name):
        return True
    last = split_identifier(name)[-1]
    return not (value.isdigit() and last.endswith("token")) and (is_sensitive(last) or name[-1].isdigit())


def is_opaque(value: str) -> bool:
    """Return whether `value` is machine-generated: it has a long run that alternates between character classes."""
    runs = re.findall(r"[A-Za-z0-9]{10,}", value)
    return any(len(re.findall(r"[0-9](?=[A-Za-z])|[A-Za-z](?=[0-9])|[a-z](?=[A-Z]{2})", run)) >= 3 for run in runs)


def is_distinctive(value: str) -> bool:
    """Return whether `value` is unlikely to occur by chance, unlike a word, a number or a version."""
    if value.isascii() and value.isalpha():
        return len(value) > MAX_PLAIN_WORD_CHARS
    if re.fullmatch(r"v?[0-9]{1,8}(?:[.,:][0-9]{1,4}){0,3}[A-Za-z%]{0,3}", value):
        return False
    return len(value.encode(errors="replace")) >= 6 and any(character.isalnum() for character in value)


def iter_secret_values(value: str) -> Iterator[Known]:
    """Yield the credential `value`, and those parts of it that an error may echo separately."""
    scheme, _, rest = value.strip().partition(" ")
    token = rest if scheme.lower() in ("bearer", "basic", "token") else value
    yield from _iter_whole_secret(token)
    yield from iter_embedded_url_values(token)
    yield from (Known("secret", part) for part in re.findall(r"=([^\s;,&=]+)", token) if is_opaque(part))
    if scheme.lower() == "basic":
        with suppress(ValueError):
            yield from _iter_whole_secret(binascii.a2b_base64(token).decode().partition(":")[2])


def _iter_whole_secret(value: str) -> Iterator[Known]:
    value = value.strip()[:MAX_KNOWN_CHARS]
    if len(value) >= MIN_SECRET_CHARS and re.sub(r"[\W_]", "", value).lower() not in _PLACEHOLDERS:
        yield Known("secret", value)


def iter_assignment_values(name: str, value: str) -> Iterator[Known]:
    """Yield the private parts of the variable, header or option `name` with `value`."""
    value = value.strip()[:MAX_KNOWN_CHARS]
    if value.startswith("{"):
        members = (
            (key, inner)
            for key, inner in iter_key_value_strings(value)
            if is_secret_assignment(key, inner) or is_opaque(inner)
        )
        yield from (known for _, inner in members for known in iter_secret_values(inner))
    if is_secret_assignment(name, value):
        yield from iter_secret_values(value)
    elif "://" in value:
        yield from iter_embedded_url_values(value)
    elif is_distinctive(value):
        yield Known("env", value)


def iter_random_words(text: str) -> Iterator[Known]:
    """Yield the random words in `text` as secrets. Hexadecimal words are skipped, since they may be commits."""
    for word in set(re.findall(r"[A-Za-z0-9]{12,}", text)):
        if not word.isalpha() and is_opaque(word) and word.strip(hexdigits) and looks_random(word.encode()):
            yield Known("secret", word[:MAX_KNOWN_CHARS])


def iter_embedded_url_values(text: str) -> Iterator[Known]:
    """Yield the private parts of every URL in `text`."""
    for url in re.findall(_URL, text) if "://" in text else ():
        yield from iter_url_values(url)


def iter_url_values(url: str) -> Iterator[Known]:
    """Yield the userinfo, private host, and path or query tokens of `url`. The scheme is optional."""
    yield from iter_userinfo_values(url)
    rest = _split_userinfo(url)[1]
    yield from iter_host_values(parse_hostname(re.split(r"[/?#]|:(?![0-9:a-fA-F]*\])", rest)[0]) or "")
    path = rest.partition("?")[0]
    yield from (Known("secret", part) for part in path.split("/")[1:] if is_opaque(part) and "@" not in part)
    yield from iter_query_values(rest)


def iter_query_values(url: str) -> Iterator[Known]:
    """Yield the sensitive or opaque query values of `url`."""
    for name, value in re.findall(r"(?:^|&)([^&=]*)=([^&#]+)", url.partition("?")[2]):
        if is_sensitive(name) or is_opaque(value):
            yield from _iter_whole_secret(unquote(value))


def iter_userinfo_values(url: str) -> Iterator[Known]:
    """Yield the password and the user name of `url`."""
    user, _, password = _split_userinfo(url)[0].partition(":")
    for variant in {password, unquote(password)}:
        yield from _iter_whole_secret(variant)
    if is_opaque(user):
        yield from _iter_whole_secret(user)
    elif is_distinctive(user) and any(_iter_whole_secret(user)):
        yield Known("user", unquote(user))


def _split_userinfo(url: str) -> tuple[str, str]:
    rest = url.partition("://")[2] or url
    # Passwords are often not percent-encoded, so the userinfo may contain `/`, `#` or `@`.
    userinfo = re.match(r"[^/:@]*:(?![0-9]{1,5}/)[^@]*@(?:[^/]*@)?|[^/]*@", rest)
    return (userinfo[0][:-1], rest[userinfo.end() :]) if userinfo else ("", rest)


def iter_host_values(name: str) -> Iterator[Known]:
    """Yield the host `name` if it is private. A single label, such as `proxy`, must also be distinctive."""
    if ("." in name or is_distinctive(name)) and "$" not in name and is_private_host(name):
        yield Known("host", name)


def iter_command_values(command: str) -> Iterator[Known]:
    """Yield the private literals in the shell `command`."""
    words = re.findall(_SHELL_WORD, command[:MAX_KNOWN_CHARS])
    yield from iter_argument_values([word.replace('"', "").replace("'", "") for word in words])


def iter_argument_values(words: Sequence[str]) -> Iterator[Known]:
    """Yield the private literals in the argument list `words`. Programs, options and variables are skipped."""
    for previous, word in zip(["", *words], words, strict=False):
        assignment = re.fullmatch(r"(?s)([\w.-]+)(?:=|: ?(?!//))(.+)", word)
        if word.startswith("$") or (assignment and assignment[2].startswith("$")):
            continue
        if _is_followed_by_secret(previous) and not word.startswith(("-", "%")):
            yield from iter_secret_values(word)
            yield from iter_secret_values(word.partition(":")[2])
        elif assignment:
            yield from iter_assignment_values(assignment[1], assignment[2])
        elif "://" in word:
            yield from iter_embedded_url_values(word)
        elif " " in word:
            yield from iter_argument_values(word.split())
        elif re.match(r"-p.*[0-9A-Z]", word):
            yield from iter_secret_values(word[2:])
        elif is_opaque(word):
            yield from iter_secret_values(word)


def _is_followed_by_secret(word: str) -> bool:
    return word in (*_PRINT_COMMANDS, "-p", "-u", "--user", "%s", "Bearer") or (
        word.startswith("-") and "=" not in word and is_sensitive(word)
    )
