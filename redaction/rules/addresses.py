"""Values around an `@`: the login in a URL or connection string, and e-mail addresses."""

from collections.abc import Iterator

from redaction.lazy import compile_lazily
from redaction.rules.detector import (
    ALNUM,
    Detector,
    TriggerHit,
    find_run_start,
    make_enclosing_finder,
    make_match_finder,
)
from redaction.rules.people import find_name_beside_address
from redaction.rules.placeholders import is_placeholder
from redaction.rules.randomness import looks_random
from redaction.rules.users import find_user_at_host, is_personal_login
from redaction.values import Detection

_LOCAL = ALNUM + b"._+-'" + bytes(range(0x80, 0xC6)) + b"\xcc"  # with accented Latin letters and combining accents
_LOGIN = compile_lazily(
    r"""://(?P<user>(?:[A-Z]{2,15}\\{1,2})?[^\s/:"'\\<>]{0,256})(?::(?!\d+[/?])(?P<password>[^\s"\\]{0,512}))?@\Z"""
)
_MORE_LOGIN = compile_lazily(r"""[^\s"'\\/@,]{0,64}@[\w\[]""")
_BARE_LOGIN = compile_lazily(r"""(?<![\w.-])[\w.-]{1,64}(?::(?P<password>[^\s"'\\]{1,128})@\Z)""")
_DOMAIN = compile_lazily(
    r"(?:[A-Za-z0-9](?:[A-Za-z0-9-]|[\xc3\xcc][\x80-\xbf]){0,62}+\.){1,8}(?P<top>[A-Za-z]{2,24}+)(?![A-Za-z0-9(]|_\w)"
)
_LOCAL_START = compile_lazily(r"[A-Za-z0-9_]|[\xc3-\xc5]")
_FILE_EXTENSIONS = b"js mjs cjs ts tsx jsx json png jpg jpeg gif svg webp css tgz patch lock yml yaml txt html UTF"
_NOT_DOMAINS = frozenset([*_FILE_EXTENSIONS.split(), b"service", b"socket", b"timer", b"target"])
_SSH_ALGORITHM_DOMAINS = (b"openssh.com", b"libssh.org")
_EXAMPLE = compile_lazily(
    r"(?:user(?:name)?|you|your[._-]?\w*|me|name|e?mail|foo|bar|test|someone|admin)\d?@example\.(?:com|org|net)(?![\w.-]\w)"
)
_SERVICE_ACCOUNTS = (b"git", b"hg", b"noreply", b"no-reply")


def _find_around_at_sign(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    for start, _ in hits:
        offset = start + 1
        scheme = data.rfind(b"://", max(offset - 768, 0), offset)
        login = _LOGIN.match(data, scheme, offset + 1) if scheme >= 0 else None
        if login:
            if not _MORE_LOGIN.match(data, offset + 1):
                yield from _find_login_parts(login["user"], login.start("user"), login["password"], offset)
        elif data.startswith((b"tcp(", b"unix("), offset + 1):  # Go's MySQL driver
            login = _BARE_LOGIN.search(data, max(offset - 192, 0), offset + 1)
            if login and not is_placeholder(login["password"]):
                yield *login.span("password"), "secret", login["password"]
        elif email := _match_email(data, offset):
            yield email
            yield from find_name_beside_address(data, *email[:2])
        else:
            yield from find_user_at_host(data, offset)


def _find_login_parts(user: bytes, start: int, password: bytes | None, offset: int) -> Iterator[Detection]:
    if len(user) >= 16 and looks_random(user):
        yield start, start + len(user), "secret", user
    elif (b"@" in user or not password) and is_personal_login(user):
        yield start, start + len(user), "user", user
    if password and not is_placeholder(password):
        yield offset - len(password), offset, "secret", password


def _match_email(data: bytes, offset: int) -> Detection | None:
    domain = _DOMAIN.match(data, offset + 1)
    if not domain or domain["top"] in _NOT_DOMAINS or domain[0] in _SSH_ALGORITHM_DOMAINS:
        return None
    start = find_run_start(data, offset, _LOCAL)
    if data[start - 1] in b"%":  # skip the digits of a percent escape
        start += 2
    first = _LOCAL_START.search(data, min(start, offset), offset)
    if not first or data[first.start() : offset] in _SERVICE_ACCOUNTS or _EXAMPLE.match(data, first.start()):
        return None
    return first.start(), domain.end(), "email", data[first.start() : domain.end()]


DETECTORS = (
    Detector("@", r"[^\s@]@[A-Za-z0-9\[${%]", _find_around_at_sign),
    Detector(
        "jdbc:oracle",
        "jdbc:oracle:",
        make_match_finder("secret", r"jdbc:oracle:\w+:\w+/([^\s@]{1,128})@", lambda value: not is_placeholder(value)),
    ),
    Detector(
        "dot",
        r" dot (?:com|org|net|edu|dev|io|co|de|fr|uk)[^a-z]",
        make_enclosing_finder(
            "email",
            r"(?<![\w\\])[\w.]{2,32}(?: dot \w{2,32})? at [\w-]{2,32} dot (?:com|org|net|edu|dev|io|co|de|fr|uk)\b",
            70,
        ),
        finds_secrets=False,
    ),
    Detector(
        "[at] (at)",
        r"[^A-Za-z0-9._-][A-Za-z0-9._-]{1,32} ?[\[(]at[\])]",
        make_match_finder("email", r"(?s).([\w.-]+ ?[\[(]at[\])] ?[\w-]+(?:(?:\.| ?[\[(]dot[\])] ?)[\w-]+)+)"),
        finds_secrets=False,
    ),
)
