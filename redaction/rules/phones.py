"""Phone numbers: labelled, in a distinctive grouping, or with a country code that Presidio accepts."""

from redaction.lazy import compile_lazily
from redaction.rules.detector import WORD_START, Detector, ScanPass, make_enclosing_finder, make_match_finder
from redaction.rules.identifiers import make_validated_finder
from redaction.rules.labelled import extract_digits, make_labelled_detector

_LABELS = """
    phone telephone tel mobile cell: cell.no cell.number cellphone fax whatsapp sms msisdn contact hotline
    call.me call.us call.on call.at text.me reach.me reached.at my.number
    telefon telefono teléfono téléphone handy celular mob telefone telefoon mobil móvil landline телефон
    座机 传真 携帯 电话 手机 電話 手機 联系方式 微信 전화
"""
_NUMBER = (
    r"\+?(?:\(\+?\d{1,5}\)|0\d{1,4} ?/ ?\d{3,9}|\d{1,15})"
    r"(?:[ ./-]?\(\d{1,5}\)|[ .-]\d{1,10}|(?<=\))\d{1,10}){0,6}+(?:x\d{1,5})?"
)
_NOT_A_PHONE = compile_lazily(
    r"\d{4}[-./]\d\d[-./]\d\d.*|\d\d?[-./]\d\d?[-./]\d{4}.*|\d{1,3}(?:\.\d{1,3}){3}|\d+\.\d+|1[5-9]\d{11}"
)
_GROUPINGS = (
    r"(?:\(\d{3}\) ?\d{3}[ .-]|\d{3}-\d{3}-|\d{3}\.\d{3}\.)\d{4}(?:x\d{1,5})?",  # North America
    r"1[3-9]\d(?:-\d{4}-| \d{4} )\d{4}",  # China
    r"0[1-9]\d{0,2}(?:-\d{3,4}-| \d{3,4} )\d{4}|0[1-9]\d{3} \d{6}|04\d\d \d{3} \d{3}",  # with the trunk prefix 0
    r"01[5-7]\d[ /]\d{7,8}|0[1-9]\d{1,2} \d{2,3} \d\d \d\d",
    r"00[1-9]\d{0,2} \d{1,4} \d{3,4} \d{4}",  # with the international prefix 00
    r"\(0?[1-9]\d{0,3}\) ?\d{4,5}[ -]\d{4}",
    r"0[1-9](?:(?: \d\d){4}|(?:\.\d\d){4})",  # France
)
# A substring of each grouping. Hyperscan is faster with literal separators than with a character class.
_GROUPED = (
    r"[0-9] [0-9]{3,4} [0-9]{4}[^0-9]|[0-9]{2}-[0-9]{3,4}-[0-9]{4}(?:[^0-9-]|-[^0-9])"
    r"|[0-9]{3}\.[0-9]{3}\.[0-9]{4}[^0-9]|\) ?[0-9]{3,5}[ .-][0-9]{4}[^0-9]|0[0-9]{4} [0-9]{6}[^0-9]"
    r"|04[0-9]{2} [0-9]{3} [0-9]{3}|0[1-9](?: [0-9]{2}){4}|0[1-9](?:\.[0-9]{2}){4}"
)
# These words also precede other numbers in logs, so they require grouped digits.
_VERBS = "call called calling dial dialed ring text texted answering message messages reach cell registered"
_PHONE_TYPES = "office fax mobile home work cell"
_IN_GROUPS = r"(?:\(\d{2,4}\) ?|\d{2,5}[ -])\d{2,8}+(?:[ -]\d{2,5}+){0,4}+(?![\w:]|[.,]\d| (?:ms|bytes|tokens))"
_AFTER_CHINESE = r"(?s).[ :]?(1[3-9]\d{9})(?![0-9A-Za-z])"
_BEFORE_CHINESE = r"(?<![\w.])1[3-9]\d{9}(?=[\xe3-\xef])"
_STANDALONE = r"(?:(?<![0-9A-Za-z_/.-])(?<!\d )|(?<=\b1[ .-])|(?<=001-)|(?<=\\n))({})(?![0-9A-Za-z]|[ .:-]\d)"


def _is_phone_length(value: bytes) -> bool:
    return 7 <= len(extract_digits(value.partition(b"x")[0])) <= 15 and not _NOT_A_PHONE.fullmatch(value)


def _could_be_international(value: bytes) -> bool:
    """Prefilter that avoids importing Presidio for other numbers after a plus sign, such as durations."""
    count = len(extract_digits(value))
    if value[1:].isdigit():
        return count == 11 if value.startswith(b"+1") else 10 <= count <= 14
    return 9 <= count <= 20


def has_phone_grouping(value: bytes) -> bool:
    """Return whether `value` starts like a phone number, unlike the sizes, times and ids in a bug report."""
    has_phone_start = value.startswith((b"+", b"(")) or (value.startswith(b"0") and not value.isdigit())
    return has_phone_start and _is_phone_length(value)


_find_grouped = make_enclosing_finder("phone", _STANDALONE.format("|".join(_GROUPINGS)), 16)

DETECTORS = (
    make_labelled_detector("phone", _LABELS, _NUMBER, _is_phone_length),
    Detector(
        "+0",
        r"\+[1-9][0-9 ().-]{7}",
        make_validated_finder(
            "PhoneRecognizer",
            "phone",
            rf"(?<![0-9A-Za-z+/)\]])(?!\+\d+\.\d+(?![.\d]))(?:{_NUMBER})(?![A-Za-z+/=])",
            _could_be_international,
        ),
        finds_secrets=False,
    ),
    Detector(
        f"{_VERBS} desk office",
        rf"(?i)(?:{' |'.join(_VERBS.split())} |desk: |office: )(?:[a-z]{{2,4}} ){{0,2}}\(?[0-9]{{2,5}}[ )-]",
        make_match_finder("phone", rf"{WORD_START}[^\d(]+({_IN_GROUPS})", _is_phone_length),
        finds_secrets=False,
    ),
    Detector(
        _PHONE_TYPES,
        rf"(?i)[0-9]{{2}}[ -]\(?(?:{'|'.join(_PHONE_TYPES.split())})[^a-z/_ -]",
        make_enclosing_finder(
            "phone",
            rf"(?<![\w.:+-])(?<!\d )(?=(?:[ ()-]{{0,2}}\d){{7}})(?!\d{{4}}-\d\d-){_NUMBER}(?=[ -]\(?[A-Za-z])",
            24,
        ),
        finds_secrets=False,
    ),
    Detector("00", _GROUPED, _find_grouped, finds_secrets=False),
    Detector("00", r"01[5-7][0-9][ /][0-9]{7}|[0-9] [0-9]{2} [0-9]{2}[^0-9:]", _find_grouped, finds_secrets=False),
    Detector("wa.me/", r"wa\.me/", make_match_finder("phone", r"wa\.me/(\d{8,15})"), finds_secrets=False),
    # A Chinese mobile number beside Chinese text.
    Detector(
        "00000000000",
        r"[0-9]{4}[\xe3-\xef]",
        make_enclosing_finder("phone", _BEFORE_CHINESE, 12),
        finds_secrets=False,
        scan_pass=ScanPass.NUMBERS,
    ),
    Detector(
        "00000000000",
        r"[\x80-\xbf][ :]?[0-9]{3}",
        make_match_finder("phone", _AFTER_CHINESE),
        finds_secrets=False,
        scan_pass=ScanPass.NUMBERS,
    ),
)
