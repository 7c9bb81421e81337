"""Secrets in the path or query of a URL, and session ids."""

from redaction.lazy import compile_lazily
from redaction.rules.opaque import ID_PREFIXES
from redaction.rules.prefixed import QUOTE, is_generated, make_prefixed_detector
from redaction.rules.randomness import UUID
from redaction.rules.value_filters import is_generated_key

_WEBHOOKS = {
    "hooks.slack.com/": r"(?:services|workflows|triggers)/([\w/]{20,})",
    "/api/webhooks/": r"(\d+/[\w-]{20,})",
    ".office.com/webhook": r"(?:b2)?/([\w@/-]{40,})",
    "hooks.zapier.com/": r"hooks/catch/([\w/]{8,})",
    "/bot/v2/hook/": r"([\w-]{20,})",
    "hc-ping.com/": r"([\w-]{20,})",
    "/receiver/v1/http/": r"([\w=-]{40,})",
    ".quiknode.pro/": r"(\w{32,})",
    "rpc.ankr.com/": r"\w{1,32}/(\w{32,})",
    "hooks.nabu.casa/": r"([\w=-]{32,})",
    "events.pagerduty.com/": r"integration/(\w{32})",
}
_QUERY_NAMES = """
    code sig signature x-amz-signature x-goog-signature x-amz-credential ticket session sessionid appid oobcode
    code_verifier invite rlkey
"""
# The path segment after one of these words is a capability token.
_PATH_WORDS = """
    password reset verify verification confirm confirmation activate invite invitation invitations magic magic-link
    unsubscribe token key apikey secret login auth hook hooks webhook webhooks push heartbeat private
"""
_SEGMENT = r"([\w=-]{16,}+)(?!\.[a-z])"
_WORDS_FIRST = compile_lazily(r"[A-Za-z]{3,}[_-]")


def _is_opaque(value: bytes) -> bool:
    """A UUID, or a type's prefix, marks the id of a resource."""
    return is_generated_key(value) and not (UUID.search(value) or value.startswith(ID_PREFIXES))


def _is_capability(value: bytes) -> bool:
    return is_generated_key(value) and not _WORDS_FIRST.match(value.lstrip(b"abcdef"))


DETECTORS = (
    *(
        make_prefixed_detector(url_prefix, url_prefix.replace(".", r"\."), rest)
        for url_prefix, rest in _WEBHOOKS.items()
    ),
    make_prefixed_detector(
        " ".join(f"{name}=" for name in _QUERY_NAMES.split()),
        rf"(?i)[?&#;](?:{'|'.join(_QUERY_NAMES.split())})=",
        r"([\w%.~+/=-]{16,})",
        is_generated,
    ),
    make_prefixed_detector(
        " ".join(f"{word}/" for word in _PATH_WORDS.split()),
        rf"[/_-](?:{'|'.join(_PATH_WORDS.split())})/",
        rf"(?:[a-z]{{1,12}}/|\w{{1,4}}/)?{_SEGMENT}",
        _is_capability,
    ),
    make_prefixed_detector("rtmp", r"rtmps?://", r"[\w.:-]{1,80}/\w{1,16}/([\w-]{16,})"),  # a stream's key
    make_prefixed_detector(
        "/v0/",
        r"/v[0-9]/",
        r"(?=[\w-]{20})(?![0-9a-f]++/(?!telemetry|attributes))([\w-]++)(?!\.[a-z])",
        _is_opaque,
        lookahead="[A-Za-z0-9_-]{20}",
    ),
    make_prefixed_detector(
        "sess",
        r"(?i)sess(?:ion)?(?:[_-]?id)?",
        rf"(?:=|(?:{QUOTE})?: ?)(?:{QUOTE})?([\w%+-]{{20,}}+(?:\.[\w%+-]{{8,}}+)*+)(?![/.]\w)",
        _is_opaque,
        lookahead=r"""[\\"' :=]{1,6}[a-z0-9%]{16}""",
    ),
)
