"""Host names: fully qualified, in a URL, after a label, and in the header of a syslog line."""

import re
from collections.abc import Iterator

from redaction.lazy import compile_lazily
from redaction.rules.detector import ALNUM, WORD_START, Detector, Finder, TriggerHit, find_run_start
from redaction.rules.domains import (
    AMBIGUOUS_SUFFIXES,
    DISTINCT_SUFFIXES,
    PRIVATE_SUFFIXES,
    find_private_part,
    is_generic_label,
)
from redaction.values import Detection
from redaction.words import is_ordinary_name, is_ordinary_word

_SUFFIXES = f"{DISTINCT_SUFFIXES} {PRIVATE_SUFFIXES} {AMBIGUOUS_SUFFIXES}".split()
_KNOWN_SUFFIXES = frozenset(suffix.encode() for suffix in _SUFFIXES)
_DISTINCT_SUFFIXES = frozenset(DISTINCT_SUFFIXES.encode().split())
_PRIVATE_SUFFIXES = frozenset(PRIVATE_SUFFIXES.encode().split())

_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9-]{0,62}+)(?<!-)"
# The name is not an IP address, and is not followed by more of an expression or an e-mail address.
_HOST = rf"(?![\d.]++(?![\w-]))({_LABEL}(?:\.{_LABEL}){{0,9}}+)(?![\w(@$%{{]|\.[\w$])"
_QUALIFIED_NAME = compile_lazily(rf"{_HOST}(?! ?[-+|]?= |\[['\"]|\[\d+\])")
# The first label of a package name or a property path.
_CODE_ROOT = compile_lazily(
    r"(?:com|org|net|io|java|javax|sun|android|scala|kotlin|akka|System|Microsoft|Windows|this|self|process|window"
    r"|module|exports|os|sys|std|env|config|settings|options|opts|args|props|ctx|req|res|console|log|logger|logging)\."
)
_CAMEL_CASE = compile_lazily(r"[a-z][A-Z]")
_PORT = compile_lazily(r":\d{2,5}(?![\d:])")
_SECOND_LEVEL = compile_lazily(r"\.(?:com?|net|org|edu|gov|ac|ne|or)\.[a-z]{2}\Z")
_NETWORK_CONTEXT = compile_lazily(
    r"(?i)(?:\b(?:from|to|at|on|via|for|host|server|domain|ping|dig|nslookup|curl|resolved?|resolving)|[=:(@])"
    r"[ \"']{0,2}\Z"
)
_IMPORT = compile_lazily(r"(?:import|package|using|namespace) (?:static )?\Z")
_URL_HOST = compile_lazily(rf"""(?:(?:[A-Z]++\\++)?[^\s/@"'\\]{{1,256}}@)?{_HOST}""")
_NETWORK_SCHEME = compile_lazily(
    r"(?i)(?:http|ws|ftp|ssh|git|tcp|udp|grpc|hdfs|nfs|smb|ldap|amqp|redis|mongodb|srv|postgres|sql|sqlserver|mariadb"
    r"|socks5h?|smtp|imap|mqtt|nats|spark|rsync)s?\Z"
)
_SYSLOG_TAG = r"(?:[\w./()@-]{1,64}+(?: [\w.()-]{1,24}+){0,3}?(?:\[\d++\]|: )|syslogd |last message|-- )"
_BSD_SYSLOG_HOST = compile_lazily(rf"(?:\w+@)?([A-Za-z0-9][\w.-]{{0,100}}+)(?:/([\w.-]{{1,100}}+))? {_SYSLOG_TAG}")
_ISO_SYSLOG_HOST = compile_lazily(
    r"([A-Za-z0-9][\w.-]{0,100}+) (?:[\w./()@-]{1,64}+\[\d++\]: |kernel: |sudo: |\S{1,48}+ (?:\d++|-) \S{1,32}+ [\[-])"
)
_NOT_A_HOST = compile_lazily(
    r"(?i)localhost|trace|debug|info|notice|warn(?:ing)?|error|fatal|critical|utc|gmt|[ap]m|[a-z]{1,2}[sd]t|[\d.]+"
)


def find_host_after(data: bytes, offset: int) -> Iterator[Detection]:
    """Yield the private part of the name at `offset` in `data`, which the caller knows to be a host."""
    if host := _URL_HOST.match(data, offset):
        yield from _report_private_part(data, *host.span(1))


def _report_private_part(data: bytes, start: int, end: int) -> Iterator[Detection]:
    if span := find_private_part(data[start:end]):
        first, last = start + span[0], start + span[1]
        yield first, last, "host", data[first:last]


def _find_qualified_names(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    covered = 0
    for _, end in hits:
        if end <= covered or (data[end - 1] in b"." and data[end : end + 1].isalnum()):  # the name continues
            continue
        start = find_run_start(data, end - 1, ALNUM + b".-", 200)
        start += data[start] in b"." and data[start - 1] in b"*"  # a wildcard
        covered = end
        name = _QUALIFIED_NAME.match(data, start)
        if name and find_private_part(name[1]) and _is_host_name(data, start, name[1]):
            yield from _report_private_part(data, *name.span(1))


def _is_host_name(data: bytes, start: int, name: bytes) -> bool:
    """Separate a host from a file name, a package and a property path."""
    stem, _, suffix = name.rpartition(b".")
    if data[start - 1] in b"_$%" or _CODE_ROOT.match(name) or _IMPORT.search(data, max(start - 20, 0), start):
        return False
    if suffix in _DISTINCT_SUFFIXES or _SECOND_LEVEL.search(name):
        is_property = suffix in (b"net", b"org") and b"-" not in stem and is_ordinary_name(stem)
        return len(stem) > 2 and (not is_property or stem.startswith(b"www.") or _has_port(data, start + len(name)))
    if _has_port(data, start + len(name)) or stem.startswith(b"www."):
        return True
    if all(map(is_generic_label, stem.split(b"."))) or (data[start - 1] in b"/" and data[start - 2] not in b"/"):
        return False
    if suffix in _PRIVATE_SUFFIXES and (b"-" in stem or b"." in stem):
        return True
    has_context = _NETWORK_CONTEXT.search(data, max(start - 16, 0), start) is not None
    indications = [has_context, b"-" in stem, b"." in stem, len(stem) > 6]
    return sum(indications) >= 2 and not _CAMEL_CASE.search(stem)


def _has_port(data: bytes, offset: int) -> bool:
    return _PORT.match(data, offset) is not None


def _find_url_hosts(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    for start, _ in hits:
        host = _URL_HOST.match(data, start + 3)
        if not (host and find_private_part(host[1])):
            continue
        if _has_port(data, host.end()) or _NETWORK_SCHEME.search(data, max(start - 12, 0), start):
            yield from _report_private_part(data, *host.span(1))


def _find_numbered_hosts(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    """Find an unqualified name with a serial number and a port, such as `worker-07:8020`."""
    for offset, _ in hits:
        start = find_run_start(data, offset, ALNUM + b"-")
        if data[start - 1] not in b"./_":
            yield from find_host_after(data, start)


def _make_context_finder(pattern: str) -> Finder:
    """Return a finder for the host name after `pattern`, a context that can also precede a variable or a word."""
    compiled = compile_lazily(rf"{pattern}{_HOST}")

    def find_hosts(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
        for start, _ in hits:
            if (match := compiled.match(data, start)) and _could_be_host(match[1]):
                yield from _report_private_part(data, *match.span(1))

    return find_hosts


def _could_be_host(name: bytes) -> bool:
    stem, _, suffix = name.rpartition(b".")
    if not stem:
        return len(name) > 2 and (b"-" in name or not _CAMEL_CASE.search(name))
    return (suffix.lower() in _KNOWN_SUFFIXES or (b"-" in stem and suffix.isalpha())) and not _CODE_ROOT.match(name)


def _could_be_syslog_host(name: bytes) -> bool:
    """Reject a log level, a time zone and the first word of a sentence, which other formats have in this position."""
    return not (_NOT_A_HOST.fullmatch(name) or (name.istitle() and is_ordinary_word(name)))


def _make_syslog_finder(header: re.Pattern[bytes]) -> Finder:
    def find_syslog_hosts(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
        for _, end in hits:
            if (match := header.match(data, end - 1)) and _could_be_syslog_host(match[1]):
                for group in range(1, (match.lastindex or 1) + 1):
                    yield *match.span(group), "host", match[group]

    return find_syslog_hosts


def _make_detector(keywords: str, trigger: str, pattern: str) -> Detector:
    return Detector(keywords, trigger, _make_context_finder(pattern), finds_secrets=False)


_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"
_QUOTE = r"""(?:\\?["'`])?"""
_ERRORS = (
    "ENOTFOUND |EAI_AGAIN |resolve host(?:name)?:? |nknown host:? |UnknownHostException: |connect to host |"
    "(?:Connecting|Connected|Connection) to |Permanently added |dial tcp: lookup |server at |on host |[Nn]ode/"
)

DETECTORS = (
    Detector(
        " ".join(f".{suffix}" for suffix in _SUFFIXES),
        rf"\.(?:{'|'.join(_SUFFIXES)})[^A-Za-z0-9_(=-]",
        _find_qualified_names,
        finds_secrets=False,
        ends_only=True,
    ),
    Detector("://", r"://[A-Za-z0-9]", _find_url_hosts, finds_secrets=False),
    Detector(
        _MONTHS,
        rf"(?:{'|'.join(_MONTHS.split())}) [ 0-9]?[0-9] [0-9:]{{8}}(?:\.[0-9]{{3,6}})? [A-Za-z0-9]",
        _make_syslog_finder(_BSD_SYSLOG_HOST),
        finds_secrets=False,
        ends_only=True,
    ),
    Detector(
        "t00:",
        r"T[0-9:]{8}(?:\.[0-9]{1,6})?(?:Z|[+-][0-9:]{4,5}) [A-Za-z]",
        _make_syslog_finder(_ISO_SYSLOG_HOST),
        finds_secrets=False,
        ends_only=True,
    ),
    _make_detector(
        "host server node computer machine workstation",
        r"""(?i)(?:host|(?:host|server|node|computer|machine|workstation)[_ ]?name|server|computer)[\\"']{0,2} ?[:=]""",
        rf"(?<!local)(?i:[a-z]+(?:[_ ]?name)?){_QUOTE}(?:=| ?= (?=\\?[\"'])|:[ \t]{{0,40}}+){_QUOTE}",
    ),
    _make_detector(
        "enotfound eai_again host connect permanently lookup server node/", _ERRORS, rf"(?:{_ERRORS}){_QUOTE}"
    ),
    Detector("-0", r"[A-Za-z]-[0-9]{1,4}:[0-9]{4,5}[^0-9.:]", _find_numbered_hosts, finds_secrets=False),
    _make_detector("ssh", r"ssh [a-z0-9]+-", rf"{WORD_START}ssh "),
    _make_detector("host", r"Host [a-z0-9]+-", r"(?:(?<=[\n\"])|(?<=\\n))Host "),
    _make_detector("hostname", r"Host[Nn]ame [A-Za-z0-9]", r"\w+ (?=\S+(?:\r?\n|\\n))"),  # ssh_config
    _make_detector("linux darwin", r"(?:Linux|Darwin) [A-Za-z0-9.-]{2,64} [0-9]", r"\w+ (?=\S+ \d+\.\d+\.\d+[ -])"),
    _make_detector(  # a UNC path
        "\\\\",
        r"""[ "'=]\\\\(?:\\\\)?[A-Za-z0-9][A-Za-z0-9.-]{2,63}\\""",
        r".(?:\\\\(?=[\w.-]{3,64}\\[A-Za-z]{2})|\\{4}(?=[\w.-]{3,64}\\\\[A-Za-z]{2}))"
        r"(?![nrt][A-Z ]|[ux][0-9a-f]{2})",
    ),
    _make_detector("userdomain", r"USERDOMAIN[A-Z_]{0,16}=", r"\w+="),
    _make_detector("desktop- laptop- win-", r"(?:DESKTOP|LAPTOP|WIN)-[A-Z0-9]{7}", WORD_START),
)
