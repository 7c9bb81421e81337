"""Person names, birth dates and street addresses identified by a label or by their shape."""

from collections.abc import Iterator

from redaction.lazy import compile_lazily
from redaction.rules.detector import (
    WORD_START,
    Detector,
    TriggerHit,
    get_line_prefix,
    make_enclosing_finder,
    make_match_finder,
)
from redaction.rules.labelled import make_labelled_detector
from redaction.rules.placeholders import is_placeholder
from redaction.values import Detection
from redaction.words import is_ordinary_word

_CAPITAL = r"[A-Z]|\xc3[\x80-\x9e]|[\xc4\xc5][\x80-\xbf]"
_SMALL_LETTER = r"[a-z]|[\xc3-\xc5\xcc][\x80-\xbf]"  # or a combining accent
_WORD = rf"(?:{_CAPITAL})(?:{_SMALL_LETTER}|['-]?[A-Z](?=[a-z])){{1,24}}+"
_MORE = rf"(?: (?:[A-Z]\. |(?:van|von|de|der|da|di|la|bin) ){{0,2}}{_WORD})"
TWO_WORD_NAME = _WORD + _MORE
_NAME = rf"{_WORD}{_MORE}{{0,3}}"
_DISPLAY_NAME = compile_lazily(rf"""{WORD_START}({_WORD}{_MORE}{{1,2}})(?:\\?")? <\Z""")
_NAME_MEMBER = rf"""[\\"']{{0,2}}name[\\"':= ]{{2,6}}({_WORD}{_MORE}{{1,3}})"""
_NEXT_NAME = compile_lazily(rf"""\\?["'], ?{_NAME_MEMBER}""")
_PREVIOUS_NAME = compile_lazily(rf"""{_NAME_MEMBER}\W{{2,6}}e?mail\W{{2,6}}\Z""")
_DEVICE_OWNER = compile_lazily(rf"{WORD_START}({_WORD}{_MORE}?)\Z")
_PRODUCT_WORDS = compile_lazily(
    r"\b(?:Pi|Claude|Code|Gemini|Node|Agent|Error|Studio|Windows|Linux|Mac|Llama|Team|Bot|Inc|Opus|Sonnet)\b"
)
_SEPARATOR = r"""\\{0,3}["']?(?: ?[:=>] ?| )\\{0,3}["']?"""
_PERSON = (
    "first last full given family middle maiden real legal customer patient contact holder employee author committer"
)
_STREETS = (
    "Street St Avenue Ave Road Rd Boulevard Blvd Lane Ln Drive Dr Court Ct Way Place Terrace Parkway Square Highway"
)
_STREET = "|".join(_STREETS.split())
_ADDRESS = (
    rf"(?<![\w.:])\d{{1,5}}(?: {_WORD}){{1,3}} (?:{_STREET})\b(?:\.?,? (?:Apt|Suite|Unit)\.? \w+)?"
    rf"(?:,(?: {_WORD}){{1,2}}, [A-Z]{{2}} \d{{5}})?"
)
_DATE = (
    r"\d{1,4}[-./]\d\d?[-./]\d{1,4}|\d\d?(?:st|nd|rd|th)? [A-Z][a-z]+,? \d{4}"
    r"|[A-Z][a-z]+ \d\d?(?:st|nd|rd|th)?,? \d{4}|\d{4}年\d\d?月\d\d?"
)


def has_product_word(value: bytes) -> bool:
    """Return whether `value` contains a capitalized word that marks the name of a product rather than a person."""
    return _PRODUCT_WORDS.search(value) is not None


def find_name_beside_address(data: bytes, start: int, end: int) -> Iterator[Detection]:
    """Find the name next to the e-mail address `data[start:end]`: a display name, or a field of the same record."""
    name = None
    if data[start - 1] in b"<":
        name = _DISPLAY_NAME.search(data, max(start - 80, 0), start)
    elif data[start - 1] in b"\"'":
        line = start - len(get_line_prefix(data, start, 100))
        name = _NEXT_NAME.match(data, end) or _PREVIOUS_NAME.search(data, line, start)
    if name and _could_be_personal(name[1]):
        yield *name.span(1), "name", name[1]


def _find_device_owners(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    for start, _ in hits:
        if (name := _DEVICE_OWNER.search(data, max(start - 60, 0), start)) and not is_ordinary_word(name[1]):
            yield *name.span(1), "name", name[1]


def _could_be_personal(value: bytes) -> bool:
    return not has_product_word(value) and not is_placeholder(value)


def _make_detector(kind: str, keywords: str, trigger: str, pattern: str) -> Detector:
    return Detector(keywords, trigger, make_match_finder(kind, pattern, _could_be_personal), finds_secrets=False)


DETECTORS = (
    _make_detector(
        "name",
        "name",
        rf"(?i)(?:{'|'.join(_PERSON.split())}|sur|user\.)[ _-]?name",
        rf"(?i:[a-z.]+?[ _-]?name)(?! [A-Z][a-z]+ [a-z])(?: is)?{_SEPARATOR}({_NAME})(?![\w(.\[]\w)",
    ),
    _make_detector("name", "name", r"(?i)(?:my|his|her) name is ", rf"(?i:\w+ name is )({_NAME})"),
    _make_detector(
        "name",
        "author committer -by:",
        r"(?i)(?:author|committer|-by):",
        rf"(?:(?=-)|{WORD_START})[\w-]+: +({_WORD}{_MORE}{{1,3}})",
    ),
    _make_detector(
        "name", "name from: i'm", r"(?:Name|From):|I'm ", rf"(?<![\w-])\S+ +(?:\\?\")?({_WORD}{_MORE}{{1,3}})"
    ),
    _make_detector(
        "name", "[user]", r"\[user\]", rf"\[user\](?:\s|\\[rnt]|email ?= ?[\w.@+\[\]-]+){{1,16}}name ?= ?({_NAME})"
    ),
    _make_detector("name", "mr ms dr", r"(?:Mr|Mrs|Ms|Dr)\.? [A-Z]", rf"{WORD_START}\w+\.? ({_NAME})"),
    _make_detector(
        "name",
        "姓名 联系人 收件人",
        "姓名|联系人|收件人",
        r"(?:姓名|联系人|收件人)(?:：|是|[\"': =]{1,4})((?:[\xe4-\xe9][\x80-\xbf]{2}){2,4})",
    ),
    _make_detector("name", ":x:0", r":x:[0-9]{4}", rf":x:\d+:\d+:({_NAME})(?:,,|:/home/)"),  # /etc/passwd
    _make_detector(  # a code signing certificate
        "name",
        "development: distribution: application:",
        r"(?:Apple Development|Apple Distribution|ID Application): ",
        rf"[\w ]+: ({_NAME}) \(",
    ),
    _make_detector(  # git blame
        "name", "0000-00-00", r"[0-9a-f]{7} \([A-Z\xc3-\xc5]", rf"\w+ \(({_NAME}) +\d{{4}}-\d\d-\d\d "
    ),
    Detector(  # the default name of an Apple device
        "macbook imac iphone ipad",
        r"(?:'|’)s (?:MacBook|iMac|iPhone|iPad)",
        _find_device_owners,
        finds_secrets=False,
    ),
    make_labelled_detector("birth-date", "dob birth birthday birthdate birth.date born 出生 生日", _DATE),
    Detector(
        _STREETS, rf"[a-z] (?:{_STREET})[^a-z]", make_enclosing_finder("address", _ADDRESS, 60), finds_secrets=False
    ),
    _make_detector(
        "address",
        "地址 住址",
        "地址|住址",
        r"(?:地址|住址)(?:：|是|[\"': =]{1,4})"
        r"((?=.{3,18}(?:省|市|区|县))(?:[\xe4-\xe9][\x80-\xbf]{2}|[0-9A-Z-]){6,60})",
    ),
)
