"""The members of an object, mapping or section with a sensitive name, such as `"apiKeys": {"acme": "..."}`."""

from collections.abc import Iterator

from redaction.lazy import compile_lazily
from redaction.rules.assigned import read_full_value, read_value
from redaction.rules.detector import ALNUM, Detector, TriggerHit, find_run_start
from redaction.rules.lookalikes import is_distinct_password
from redaction.rules.names import Sensitivity, classify_name, has_harmless_ending
from redaction.rules.prefixed import LINE_BREAK, QUOTE, is_actual_value
from redaction.rules.value_filters import MIN_HINTED_LENGTH, is_generated_key
from redaction.values import Detection

_NAMES = "secrets tokens passwords credentials creds keys"
_MAX_MEMBER_COUNT = 64
_MIN_PASSWORD_LENGTH = 8

# From the start of the name's last word to the first member: JSON or code, an INI or TOML section, and YAML.
_OPENING = compile_lazily(
    rf"(?P<name>[A-Za-z]++)(?:(?:{QUOTE})? ?(?:[:=]|=>) ?\{{|\](?={LINE_BREAK})|:(?={LINE_BREAK}(?P<indent> ++)))"
)
_MEMBER = compile_lazily(
    rf"(?:{QUOTE})?,?(?:{LINE_BREAK})?(?P<indent>(?:[ \t]|\\t)*+)"
    rf"(?:{QUOTE})?(?P<name>[\w./@-]{{1,64}}+)(?:{QUOTE})? *+(?:=>|[:=]) *+"
)


def is_secret_member(container: bytes, name: bytes, value: bytes) -> bool:
    """Return whether `value` is a secret as the member `name` of an object that is itself named `container`."""
    if not _holds_secrets(container) or has_harmless_ending(name):
        return False
    if len(value) >= MIN_HINTED_LENGTH and is_generated_key(value):
        return True
    may_hold_passwords = not container.lower().endswith(b"tokens")  # a theme's tokens are names such as `Blue-500`
    return (
        may_hold_passwords
        and len(value) >= _MIN_PASSWORD_LENGTH
        and is_distinct_password(value)
        and is_actual_value(value)
    )


def _holds_secrets(name: bytes) -> bool:
    """Reject unqualified `keys`, which are usually key bindings or public keys."""
    return classify_name(name) >= (Sensitivity.KEY if name.lower().endswith((b"key", b"keys")) else Sensitivity.HINT)


def _find_members(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    offset = 0
    for start, _ in hits:
        if start < offset or not (opening := _OPENING.match(data, start)):
            continue
        container = data[find_run_start(data, start, ALNUM + b"_-") : opening.end("name")]
        offset = opening.end()
        for _ in range(_MAX_MEMBER_COUNT if _holds_secrets(container) else 0):
            member = _MEMBER.match(data, offset)
            if not member or opening["indent"] not in (None, member["indent"]):
                break
            if data[member.end()] in b"{[" or not (value := read_value(data, member.end())):
                break
            is_expression = opening[0].endswith(b"{") and not value.quote
            if not is_expression and is_secret_member(container, member["name"], value.text):
                value = read_full_value(data, member.end(), value)
                yield value.start, value.end, "secret", value.text
            offset = value.end


DETECTORS = (
    Detector(
        _NAMES,
        rf"""(?i)(?:{"|".join(_NAMES.split())})(?:[\\"' ]{{0,5}}[:=]>? ?\{{|[:\]](?:[\r\n]|\\[rn]))""",
        _find_members,
    ),
)
