"""Cards, bank accounts and national ids. An unlabelled number must pass a checksum or a Presidio recognizer."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from redaction.lazy import compile_lazily
from redaction.rules.detector import ALNUM, Detector, Finder, ScanPass, TriggerHit, find_run_start, make_match_finder
from redaction.rules.labelled import extract_digits, make_labelled_detector
from redaction.rules.opaque import is_public_id
from redaction.values import Detection

_STANDALONE = r"(?:(?<![0-9A-Za-z_./+-])|(?<=\\n))({})(?![0-9A-Za-z_]|[.-][0-9A-Za-z])"
_ISSUERS = r"4|5[0-8]|2[2-7]|3[04-8]|6[0-7]"
_CARD = compile_lazily(
    _STANDALONE.format(rf"(?={_ISSUERS})(?:\d{{14,16}}|\d{{4}}([ -])(?:\d{{4}}\2\d{{4}}\2\d{{4}}|\d{{6}}\2\d{{4,5}}))")
)
_MEASURE = compile_lazily(r"(?i)(?:time|stamp|ts|_at|ns|us|size|bytes|offset|seq|span|order|count|seed|inode)\W{1,4}\Z")
_IN_ROW_OF_NUMBERS = compile_lazily(r"(?:(?<=\d\W)|(?<=\d\W\W)|(?<=\d\W\W\W))\d++(?![,;](?:[A-Za-z]|\d\d/))")
_DOUBLED = bytes.maketrans(b"0123456789", b"0246813579")

_ID_LABELS = """
    ssn social.security national.id national.insurance nino passport driver.s.license drivers.license driver.license
    driving.licence tax.id taxpayer itin tin ein nhs medicare aadhaar aadhar pesel personnummer cpf dni nif nie curp bsn
    nric sin tfn id.card identity.card steuer.id codice.fiscale
"""
# A separate detector: one trigger with all labels doubles Hyperscan's scan time.
_MORE_ID_LABELS = """
    hkid cnpj insee personalausweis снилс паспорт 身份证 身分證 身份證 证件号 护照 社保 マイナンバー 주민등록번호
"""
_ACCOUNT_LABELS = "account.number account.no acct bank.account routing.number sort.code iban 银行账号 账号 帐号"
_CARD_LABELS = "card cc ccn visa mastercard amex pan 卡号 银行卡 信用卡"
_GROUPED = r"[A-Z]{0,5}[ -]?\d[\dA-Z]{0,30}(?:[ ./-]\d[\dA-Z]{0,12}){0,7}+(?: [A-D]\b)?"


def make_validated_finder(
    recognizer: str, kind: str, pattern: str, check: Callable[[bytes], bool] | None = None
) -> Finder:
    """Return a finder of `kind` for the matches of `pattern` that pass `check` and then Presidio's `recognizer`."""
    find_candidates = make_match_finder(kind, pattern, check)

    def find_validated(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
        for start, _, _, value in find_candidates(data, hits):
            from redaction.presidio import get_recognized_length

            if length := get_recognized_length(recognizer, value.decode()):
                yield start, start + length, kind, value[:length]

    return find_validated


def _passes_luhn(digits: bytes) -> bool:
    return (sum(digits[::-2]) + sum(digits[-2::-2].translate(_DOUBLED)) - ord("0") * len(digits)) % 10 == 0


def _find_cards(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    for start, _ in hits:
        if (card := _CARD.match(data, start + 1)) and _passes_luhn(digits := card[1].translate(None, b" -")):
            is_explained = _MEASURE.search(data, max(start - 12, 0), start + 1) or is_public_id(data, start + 1, digits)
            if card[2] or not (is_explained or _IN_ROW_OF_NUMBERS.match(data, start + 1)):
                yield *card.span(1), "card", digits


def _could_be_card(value: bytes) -> bool:
    """Reject timestamps, which start with 1, but accept the 15-digit cards that do too."""
    digits = extract_digits(value)
    return not digits.startswith(b"1") or (len(digits) == 15 and _passes_luhn(digits))


def _could_be_iban(value: bytes) -> bool:
    """Test the checksum with and without the last group, which can be the word after a spaced IBAN."""
    for candidate in (value, value.rpartition(b" ")[0]):
        compact = candidate.replace(b" ", b"").decode()
        if len(compact) >= 15 and int("".join(str(int(char, 36)) for char in compact[4:] + compact[:4])) % 97 == 1:
            return True
    return False


def _is_chinese_id(value: bytes) -> bool:
    total = sum((digit - ord("0")) * pow(2, 17 - index, 11) for index, digit in enumerate(value[:17]))
    return b"10X98765432"[total % 11] == value.upper()[17]


def _make_digit_count_check(min_count: int, max_count: int = 30) -> Callable[[bytes], bool]:
    return lambda value: min_count <= len(extract_digits(value)) <= max_count


def _make_national_id_detector(
    keywords: str,
    shape: str,
    recognizer: str = "",
    check: Callable[[bytes], bool] | None = None,
    *,
    part: str = "",
    scan_pass: int = ScanPass.LITERALS,
) -> Detector:
    """`part` is a trigger inside the id, for a `shape` whose leading capitals are slow to search for."""
    pattern = _STANDALONE.format(shape)
    find = (
        make_validated_finder(recognizer, "national-id", pattern, check)
        if recognizer
        else make_match_finder("national-id", pattern, check)
    )

    def find_from_run_start(data: bytes, hits: list[TriggerHit]) -> Iterable[Detection]:
        return find(data, [(find_run_start(data, start, ALNUM), end) for start, end in hits])

    return Detector(
        keywords, part or shape, find_from_run_start if part else find, finds_secrets=False, scan_pass=scan_pass
    )


_make_lettered_id_detector = partial(_make_national_id_detector, scan_pass=ScanPass.NUMBERS)


DETECTORS = (
    Detector("0" * 14, r"[^0-9][2-6][0-9]{13,15}[^0-9]", _find_cards, finds_secrets=False, scan_pass=ScanPass.NUMBERS),
    Detector("0000", r"[^0-9][2-6][0-9]{3}[ -][0-9]{4,6}[ -][0-9]{4}", _find_cards, finds_secrets=False),
    make_labelled_detector("card", _CARD_LABELS, r"\d{4}(?:[ -]?\d){8,15}", _could_be_card),
    Detector(
        "00",
        r"[A-Z]{2}[0-9]{2} ?[A-Z0-9]{4}",
        make_validated_finder(
            "IbanRecognizer",
            "iban",
            _STANDALONE.format(r"[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?"),
            _could_be_iban,
        ),
        finds_secrets=False,
        scan_pass=ScanPass.NUMBERS,
    ),
    Detector(
        "iban",
        r"(?i)iban",
        make_match_finder("iban", r"""(?i:iban)(?: is|[ :="'\\]){1,6}([a-z]{2}\d\d[a-z0-9]{11,30})\b"""),
        finds_secrets=False,
    ),
    *(
        make_labelled_detector("national-id", labels, _GROUPED, _make_digit_count_check(6))
        for labels in (_ID_LABELS, _MORE_ID_LABELS)
    ),
    make_labelled_detector("account", _ACCOUNT_LABELS, _GROUPED, _make_digit_count_check(6)),
    Detector(
        "bc0",
        r"bc1[qp]",
        make_match_finder("wallet", _STANDALONE.format(r"bc1[02-9ac-hj-np-z]{38,60}")),
        finds_secrets=False,
    ),
    Detector(
        "arn:aws",
        r"arn:aws",
        make_match_finder("account", r"arn:aws[\w-]{0,8}:[\w-]{1,40}:[\w-]{0,24}:(\d{12})"),
        finds_secrets=False,
    ),
    _make_national_id_detector("000-00-0000", "[0-8][0-9]{2}-[0-9]{2}-[0-9]{4}"),  # United States
    _make_national_id_detector("000.000.000-00", r"[0-9]{3}\.[0-9]{3}\.[0-9]{3}-[0-9]{2}"),  # Brazil
    _make_national_id_detector(
        "00000000",
        "[1-8][0-9]{5}(?:19|20)[0-9]{2}[01][0-9][0-3][0-9]{4}[0-9Xx]",
        check=_is_chinese_id,
        scan_pass=ScanPass.NUMBERS,
    ),
    _make_national_id_detector("000000-0000000", "[0-9]{2}[01][0-9][0-3][0-9]-[1-4][0-9]{6}", "KrRrnRecognizer"),
    _make_lettered_id_detector(
        "000",
        "[A-Z]{6}[0-9]{2}[A-EHLMPR-T][0-9]{2}[A-Z][0-9]{3}[A-Z]",
        "ItFiscalCodeRecognizer",
        part="[A-Z]{2}[0-9]{2}[A-Z][0-9]{2}",
    ),
    _make_lettered_id_detector("00", "[A-CEGHJ-PR-TW-Z]{2} ?[0-9]{2} ?[0-9]{2} ?[0-9]{2} ?[A-D]", "UkNinoRecognizer"),
    _make_lettered_id_detector("0000000", "[STFG][0-9]{7}[A-Z]", "SgFinRecognizer", part="[0-9]{7}[A-Z]"),
    _make_lettered_id_detector(
        "0000", "[A-Z]{3}[PCHFT][A-Z][0-9]{4}[A-Z]", "InPanRecognizer", part="[A-Z]{2}[0-9]{4}[A-Z]"
    ),
    _make_lettered_id_detector(
        "00000000",
        "[0-9]{8}[A-Z]",
        "EsNifRecognizer",
        lambda value: b"TRWAGMYFPDXBNJZSQVHLCKE"[int(value[:8]) % 23] == value[8],
    ),
)
