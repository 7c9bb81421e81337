"""Long generated strings without a label or known prefix: keys of unknown vendors, base64 and hex."""

import binascii
from collections.abc import Iterator

from redaction.lazy import compile_lazily
from redaction.limits import MAX_CONTEXT_BYTES, MAX_TOKEN_BYTES
from redaction.rules.detector import (
    ALNUM,
    WORD_START,
    Detector,
    ScanPass,
    TriggerHit,
    find_run_start,
    get_line_prefix,
    make_match_finder,
)
from redaction.rules.randomness import UUID, is_random_mixed_case, looks_random
from redaction.values import Detection

DECODED = "decoded text"
"""The kind of a detection whose value is decoded text that the scanner must scan again."""

MIN_TOKEN_LENGTH, MAX_TOKEN_LENGTH = 24, 400  # longer binary values are images and signatures

_TOKEN = ALNUM + b"+/_-"
_ID_WORDS = """
    toolu srvtoolu tooluse tool call req request msg message resp response chatcmpl cmpl gen fc rs ws ctc item run step
    thread asst file batch msgbatch ftjob vs evt event sess session conv trace span job task txn cus ch pi in sub price
    prod pm dpl prj sha1 sha256 sha384 sha512 container cntr compaction
"""
ID_PREFIXES = tuple((word + separator).encode() for word in _ID_WORDS.split() for separator in "_-")
_ID_LABEL = compile_lazily(
    r"""(?x)
    (?: (?i: \bids? | [_-]ids? | uid | kid | cid | id-2 | call | request | trace\w* | ray | idempotency.?key
           | sha\d* | md5 | h1 | hash | digest | checksum | sum | integrity | etag(?:\W+w)? | signature
           | commit | revision | version | cursor | (?:page|next|continuation).?token
           | fingerprint | thumbprint | public.?key | pub | ssh-\w+ | nistp\d+
           | nonce | challenge | state | boundary | websocket-\w+ | encrypted_content | image/\w+;base64 )
      | [a-z]I[dD]s? )
    (?!,[ ]\W) \W{1,8}\Z"""
)
# The `type_id` form of an API object. Keys have the same form, but a longer body or a prefix that says so.
_OBJECT_ID = compile_lazily(
    r"(?![a-z]*(?:key|tok|secret|pass|auth|api|pat|cred|live|priv)|[a-z]{0,2}k[_-])[a-z]{2,12}[_-][A-Za-z0-9]{14,27}"
)
_BASE32 = compile_lazily(r"(?:(?<![\w+/=.-])|(?<=\\n)|(?<=[a-z]=))(?:[A-Z2-7]{8}){3,8}+(?![\w+/-]|\.[a-z])=*")
_PUBLIC_BLOCK = compile_lazily(
    r"-----BEGIN [A-Z0-9 ]*(?:CERTIFICATE|PUBLIC KEY|SIGNATURE|REQUEST)[A-Z ]*-----[\w+/=\s\\]*+"
)
_PUBLIC_SHAPE = compile_lazily(r"Qm\w{44}|AAAA[BCE]\w+.*|pk_(?:live|test)_\w+|.*(?:abcdefgh|ABCDEFGH|01234567).*")
_TEXT = compile_lazily(r"(?:[\t\n\r -~]|[\xc2-\xf4][\x80-\xbf]{1,3})++")
_LOGIN = compile_lazily(r"[\w.@+-]{1,64}:(?!//)[!-~]{6,128}\n?")
_PRIVATE_DER = compile_lazily(r"(?s)\x30(?:\x82..|\x81.|.)\x02\x01[\x00\x01][\x02\x04\x30]|openssh-key-v1")
_STAGED = compile_lazily(r"(?!pk_|pub|cs_)[a-z]{2,12}_[a-z]+_([A-Za-z0-9]{16,}+)(?![_-]|\.[a-z])")
_LONG_SEGMENT = compile_lazily(r"(?<=/)[A-Za-z0-9]{32,}+(?![\w+-]|\.[a-z])")
_LONG_PART = compile_lazily(r"[A-Za-z0-9+]{12}")
_BASE64 = compile_lazily(r"(?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{4}|[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{2}==)")
_find_printable_hex = make_match_finder(DECODED, r"(?:[2-7][0-9a-fA-F]|0[9aAdD])++(?![0-9A-Za-z])")
_HEX_DIGITS = b"0123456789abcdefABCDEF"
_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")


def is_public_id(data: bytes, start: int, token: bytes) -> bool:
    """Return whether the prefix of `token`, or the label before `start` in `data`, marks it as an id or digest."""
    return token.startswith(ID_PREFIXES) or _ID_LABEL.search(get_line_prefix(data, start, 28)) is not None


def _find_opaque_tokens(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    # Fast path: tool call ids are the most frequent hits in a session.
    for end in [after - 1 for _, after in hits if data[after - 31 : after - 25] != b"toolu_"]:
        for max_distance in (64, 1024, MAX_TOKEN_BYTES):  # each attempt copies this many bytes
            if end - (start := find_run_start(data, end, _TOKEN, max_distance)) < max_distance - 1:
                break
        start += data[start] in b"-"  # the marker of a deleted line in a diff
        if end - start < 16 or data.startswith(ID_PREFIXES, start):
            continue
        token = data[start:end]
        end += data[end : end + 2].count(b"=") if data[end] in b"=" else 0
        if kind_and_value := _classify_base64(token) or _classify_unlabelled(data, start, end, token):
            yield start, end, *kind_and_value
        elif data[start - 1] in b"." and len(token) <= MAX_TOKEN_LENGTH:  # a top-level domain followed by a path
            for part in _LONG_SEGMENT.finditer(data, start, end + 2):
                if is_random_mixed_case(part[0]) and not _PUBLIC_SHAPE.fullmatch(part[0]):
                    yield *part.span(), "secret", part[0]


def _classify_base64(token: bytes) -> tuple[str, bytes] | None:
    head = _decode_base64(token[:64])
    if len(token) > 60 and _PRIVATE_DER.match(head):
        return "private-key", token
    if not ((text := _TEXT.match(head)) and text.end() >= len(head) - 2):
        return None
    decoded = _decode_base64(token)
    return ("secret", token) if _LOGIN.fullmatch(decoded) else (DECODED, decoded)


def is_encoded_text(token: bytes) -> bool:
    """Return whether `token` is padded base64 that decodes to text."""
    return _BASE64.fullmatch(token) is not None and _TEXT.fullmatch(_decode_base64(token.rstrip(b"="))) is not None


def _find_hex_text(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    runs = [(find_run_start(data, offset, _HEX_DIGITS, 256), end) for offset, end in hits]
    for start, end, _, digits in _find_printable_hex(data, runs):
        yield start, end, DECODED, bytes.fromhex(digits.decode())


def _decode_base64(token: bytes) -> bytes:
    usable = len(token) - (len(token) % 4 == 1)
    return binascii.a2b_base64(token[:usable].translate(_FROM_URL_SAFE) + b"==")


def _classify_unlabelled(data: bytes, start: int, end: int, token: bytes) -> tuple[str, bytes] | None:
    if not MIN_TOKEN_LENGTH <= len(token) <= MAX_TOKEN_LENGTH or not _LONG_PART.search(token):
        return None
    is_in_path = b"/" in token and (data[start - 1] in b".:~@" or (token.startswith(b"/") and len(token) % 4))
    is_file_name = data[end] in b"." and data[end + 1 : end + 2].islower() and not data[end + 1 : end + 7].isalnum()
    if is_in_path or is_file_name or is_public_id(data, start, token) or _PUBLIC_SHAPE.fullmatch(token):
        return None
    if _OBJECT_ID.fullmatch(token) or UUID.search(token) or not looks_random(token) or _is_in_public_block(data, start):
        return None
    return "secret", data[start:end]


def _is_in_public_block(data: bytes, offset: int) -> bool:
    begin = data.rfind(b"-----BEGIN ", max(offset - MAX_CONTEXT_BYTES // 2, 0), offset)
    block = _PUBLIC_BLOCK.match(data, begin, offset) if begin >= 0 else None
    return block is not None and block.end() == offset


def _find_base32_keys(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    """Find the shared secrets of one-time passwords."""
    for _, end in hits:
        key = data[end - 17 : end - 1].isupper() and _BASE32.match(data, find_run_start(data, end - 1, ALNUM, 65))
        if not key or is_public_id(data, key.start(), key[0]) or _PUBLIC_SHAPE.fullmatch(key[0]):
            continue
        if looks_random(key[0]):
            yield *key.span(), "secret", key[0]


def _find_staged_keys(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    """Find keys in Stripe's widely copied form, `prefix_stage_key`."""
    for offset, _ in hits:
        key = _STAGED.match(data, find_run_start(data, offset, ALNUM))
        if key and looks_random(key[1]):
            yield *key.span(), "secret", key[0]


_MIXED_CASE = r"(?:[0-9][a-z]+[A-Z]|[0-9][A-Z]+[a-z]|[a-z][0-9]+[A-Z]|[A-Z][0-9]+[a-z])"
# Decoding all hex would double the scan time, so only hex that encodes one of these keywords is decoded.
_HEX_KEYWORDS = [
    keyword.hex()
    for keyword in b"assw ASSW oken OKEN ecre ECRE _key _KEY eare ghp_ gho_ _pat sk-a sk-p sk_l xoxb AKIA AIza".split()
]
_KEY_PREFIXES = "key api tok token secret pat sk live"

DETECTORS = (
    Detector(
        "0",
        _MIXED_CASE + r"[A-Za-z0-9+/_-]*[^A-Za-z0-9+/_-]",
        _find_opaque_tokens,
        ends_only=True,
        scan_pass=ScanPass.MIXED_CASE,
    ),
    Detector(
        " ".join(f"{word}_ {word}-" for word in _KEY_PREFIXES.split()),
        rf"(?:{'|'.join(_KEY_PREFIXES.split())})[_-][a-z0-9]{{24}}",
        make_match_finder(
            "secret", r"(?<![A-Za-z0-9])(?<!cache.)[a-z]+[_-]([a-z0-9]{24,}+)(?![A-Z]|\.[a-z])", looks_random
        ),
    ),
    Detector(
        "sk_ sk- key_ token_ secret_",
        r"(?:sk[_-]|key_|token_|secret_)[0-9a-f]{8}-",
        make_match_finder("secret", rf"{WORD_START}(?<!cache.)[a-z]+[_-][0-9a-f-]{{36}}"),
    ),
    Detector("0", r"[2-7][A-Z]{2}[A-Z2-7]*[^A-Za-z0-9]", _find_base32_keys, ends_only=True, scan_pass=ScanPass.NUMBERS),
    Detector("_live_ _test_ _prod_ _sandbox_", r"_(?:live|test|prod|sandbox)_[A-Za-z0-9]{16}", _find_staged_keys),
    Detector(" ".join(_HEX_KEYWORDS), f"(?i){'|'.join(_HEX_KEYWORDS)}", _find_hex_text),
)
