"""IP and MAC addresses. Well-known and documentation addresses, masks, wide ranges and versions are preserved."""

from collections.abc import Iterator
from functools import lru_cache

from redaction.lazy import compile_lazily
from redaction.rules.detector import (
    WORD_START,
    Detector,
    ScanPass,
    TriggerHit,
    find_run_start,
    get_line_prefix,
    is_escape,
    make_enclosing_finder,
    make_match_finder,
)
from redaction.values import Detection

_OCTET = r"(?:[01]\d\d|2[0-4]\d|25[0-5]|\d\d|\d)"  # `re` runs fixed-length branches twice as fast as `\d?`
# Loopback, unspecified, masks, multicast, documentation ranges, cloud metadata endpoints and public resolvers.
_PUBLIC_IPV4 = (
    r"127\.|0\.|255\.|224\.0\.[01]\.|239\.255\.255\.25|192\.0\.2\.|198\.51\.100\.|203\.0\.113\.|169\.254\.1(?:69|70)\."
    r"|(?:8\.8\.8\.8|8\.8\.4\.4|1\.1\.1\.1|1\.0\.0\.1|9\.9\.9\.9)(?!\d)"
)
_IPV4 = compile_lazily(
    rf"(?:(?<![A-Za-z])|(?<=\\[nrt]))(?<!\d\.)(?<!sion[ =:])(?<!sion: )(?<!==)(?!{_PUBLIC_IPV4})"
    rf"(?:(?P<small>(?!10\.)(?:[12]\d|\d)\.)|{_OCTET}\.){_OCTET}\.{_OCTET}\.{_OCTET}(?![0-9A-Za-z]|\.\d|/(?<=\.0\.0/)\d)"
)
_VERSION_BEFORE = compile_lazily(
    r"(?i)(?:ver(?:sion)?|build|release|kernel|section|rfc ?\d*|oid|§)[\w ]{0,12}\W{0,6}\Z"
    r"|[a-z]/\Z|[a-z]\d*-\Z|(?:jdk|java|jre)\W{1,2}\Z"
)
_ADDRESS_BEFORE = compile_lazily(
    r"(?i)(?:\bip|_ip|host|addr|server|dns|from|peer|client|remote|proxy|gateway|ping|for|econn|etimed|connect)"
    r"\w{0,8}(?: to| is)?\W{1,5}\Z|//\Z"
)
_PRODUCT = compile_lazily(r"[A-Z]\w+ \Z|@\Z")
_VERSION_AFTER = compile_lazily(r"-[A-Za-z]|[+~]\w|-\d+(?![.\d])")
_ZERO_DIGITS = bytes.maketrans(b"123456789", b"000000000")  # normalizes the cache key
_SMALL_PARTS = compile_lazily(r"\d\.\d\.\d\.\d|.*\.0|\d\.(?:\d\.0|0\.\d)\.\d+")
_PORT = compile_lazily(r":\d|/\d")

_GROUP = "[0-9A-Fa-f]{1,4}"
_IPV6 = compile_lazily(
    rf"(?:(?:{_GROUP}:){{7}}{_GROUP}|(?:{_GROUP}:){{1,6}}(?::{_GROUP}){{1,6}}|(?:{_GROUP}:){{2,7}}:)"
    rf"(?![0-9A-Za-z_(]|:[0-9A-Fa-f]{{2}}:)"
)
_IPV6_START = compile_lazily(
    r"(?:[23][0-9A-Fa-f]{3}|[fF][c-eC-E][0-9A-Fa-f]{2}):|(?=.{0,20}[0-9A-Fa-f]{4})(?:[0-9A-Fa-f]{1,4}:){7}"
)
_PUBLIC_IPV6 = compile_lazily(r"(?i)[0:]+1?\Z|2001:0?db8:|f[c-e][08]0::1?\Z|fd00:ec2::")
_DASHED_IPV4 = rf"(?<!\d)(?<!\d\d\d\d-)(?!0|127-)(?:{_OCTET}-){{3}}{_OCTET}(?![\d:]|-\d)"
_PAIR = "[0-9A-Fa-f]{2}"
_MAC = (
    rf"(?<![0-9A-Za-z])(?<!\b{_PAIR}[:-])(?!00.00.00.00|(?i:ff.ff.ff)){_PAIR}"
    rf"(?:(?::{_PAIR}){{5}}|(?=.{{0,15}}[A-Fa-f])(?:-{_PAIR}){{5}})(?![0-9A-Za-z]|[:-]{_PAIR}\b)"
)


def _find_ipv4(data: bytes, hits: list[TriggerHit]) -> list[Detection]:
    """Each hit spans the address and one byte on each side."""
    match = _IPV4.match
    return [
        (start, after - 1, "ip", data[start : after - 1])
        for before, after in hits
        if (found := match(data, start := before + 1)) and not (found.lastindex and _is_version(data, start, found[0]))
    ]


def _is_version(data: bytes, start: int, number: bytes) -> bool:
    """Classify a dotted `number` with a small first part by its context, or else by the size of its parts."""
    end = start + len(number)
    if (
        data[start - 1] in b"\n" and data[end] in b" " and not _SMALL_PARTS.fullmatch(number)
    ):  # the client in an access log
        return False
    names_address, names_version, names_product = _classify_prefix(
        get_line_prefix(data, start, 24).translate(_ZERO_DIGITS)
    )
    if names_address or _PORT.match(data, end):
        return False
    is_small = _SMALL_PARTS.fullmatch(number) is not None or (len(number) <= 9 and names_product)
    return is_small or names_version or bool(_VERSION_AFTER.match(data, end))


@lru_cache(maxsize=4096)
def _classify_prefix(before: bytes) -> tuple[bool, ...]:
    return tuple(bool(pattern.search(before)) for pattern in (_ADDRESS_BEFORE, _VERSION_BEFORE, _PRODUCT))


def _find_ipv6(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    covered = 0
    for offset, _ in hits:
        start = find_run_start(data, offset, b"0123456789abcdefABCDEF:", 30)
        if not _IPV6_START.match(data, start):  # the end of a label, as in "source:2a02:..."
            start = data.index(b":", start) + 1
        is_inner = data[start - 1 : start].isalnum() and not is_escape(data, start - 1)
        if start >= covered and not is_inner and _IPV6_START.match(data, start) and (found := _IPV6.match(data, start)):
            covered = found.end()
            if not _PUBLIC_IPV6.match(found[0]):
                yield start, covered, "ip", found[0]


_PART = "[0-9]{1,3}"
_THREE_DOTS = " ".join(f".{second}.{third}.0" for second in ("0", "00", "000") for third in ("0", "00", "000"))
# Excludes browser versions such as 131.0.0.0, which occur on every line of an access log.
_NONZERO_PART = "(?:[1-9]|[0-9]{2,3})"
_NOT_ALL_ZERO = rf"(?:{_NONZERO_PART}\.{_PART}\.{_PART}|0\.{_NONZERO_PART}\.{_PART}|0\.0\.[1-9][0-9]{{0,2}})"

DETECTORS = (
    Detector(
        _THREE_DOTS,
        rf"[^0-9]{_PART}\.{_NOT_ALL_ZERO}[^0-9]",
        _find_ipv4,
        finds_secrets=False,
        scan_pass=ScanPass.TOKENS,
    ),
    Detector(
        "ip-0 ec0-0 host-0",
        r"(?:ip|ec2|host)-[0-9]{1,3}-[0-9]{1,3}-[0-9]",
        make_match_finder("ip", rf"{WORD_START}\w+-((?:{_OCTET}-){{3}}{_OCTET})(?!\w)"),
        finds_secrets=False,
    ),
    Detector(  # an address inside a host name
        "-0-0 -00-0 -000-0",
        rf"[a-z][.-]?[0-9]{{2,3}}-{_PART}-{_PART}-{_PART}[^0-9-]",
        make_match_finder("ip", rf"[a-z][.-]?(?!\d\d-\d\d-\d\d-\d\d(?!\d))({_DASHED_IPV4})"),
        finds_secrets=False,
        scan_pass=ScanPass.TOKENS,
    ),
    Detector(  # tcpdump and BSD's netstat put a dot before the port
        _THREE_DOTS,
        rf" {_PART}\.{_PART}\.{_PART}\.{_PART}\.[0-9]{{2,5}}[ :]",
        make_match_finder("ip", rf" (?!127\.|[0-9]\.)((?:{_OCTET}\.){{3}}{_OCTET})\."),
        finds_secrets=False,
        scan_pass=ScanPass.TOKENS,
    ),
    Detector(
        ":", rf"::[0-9A-Fa-f/]|:{_GROUP}::|:{_GROUP}:{_GROUP}:{_GROUP}:{_GROUP}:", _find_ipv6, finds_secrets=False
    ),
    Detector(
        ": -", rf"(?::{_PAIR}){{4}}:|(?:-{_PAIR}){{4}}-", make_enclosing_finder("mac", _MAC, 12), finds_secrets=False
    ),
)
