"""Secrets with a format of their own: multipart tokens, password hashes, cookies and recovery codes."""

from collections.abc import Iterator

from redaction.lazy import compile_lazily
from redaction.rules.detector import ALNUM, Detector, ScanPass, TriggerHit, find_run_start
from redaction.rules.prefixed import LINE_BREAK, QUOTE, is_actual_value, is_generated, make_prefixed_detector
from redaction.rules.randomness import looks_random
from redaction.rules.value_filters import is_generated_key
from redaction.values import Detection


def _make_infix_detector(
    keywords: str, marker: str, shape: str, scan_pass: int = ScanPass.LITERALS, punctuation: bytes = b"_-"
) -> Detector:
    """Return a detector for a token of `shape` that is triggered by `marker`, an infix or suffix."""
    compiled = compile_lazily(rf"{shape}(?![A-Za-z0-9])")

    def find_tokens(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
        for offset, _ in hits:
            token = compiled.match(data, start := find_run_start(data, offset, ALNUM + punctuation, 128))
            if token and token.end() > offset and looks_random(token[0]):
                yield start, token.end(), "secret", token[0]

    return Detector(keywords, marker, find_tokens, scan_pass=scan_pass)


_COOKIES = compile_lazily(
    r"""(?i)cookie["'\\]{0,4}(?:: ?|=| = |, ?| )\[?["'\\]{0,4}"""
    r"""((?:[^\s=;"'\\]++=(?:\\?"[^\s"\\]*\\?"(?=[;\s])|[^\s;"'\\]*+)(?:; ?(?:\w+; ?)*)?)++)"""
)
_COOKIE = compile_lazily(r"""([^\s=;]+)=(?:\\?")?([^\s;"\\]{8,})""")
_COOKIE_ATTRIBUTES = (b"path", b"domain", b"expires", b"max-age", b"samesite")


def _find_cookies(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    covered = 0
    for start, _ in hits:
        if start >= covered and (header := _COOKIES.match(data, start)):
            covered = header.end()
            for cookie in _COOKIE.finditer(data, *header.span(1)):
                if cookie[1].lower() not in _COOKIE_ATTRIBUTES and is_actual_value(cookie[2]):
                    yield *cookie.span(2), "secret", cookie[2]


_CODE = r"(?:(?=[\w-]{0,16}\d)(?:\w{4,8}(?:-\w{4,8})+|[A-Za-z0-9]{8,16})|\d{4} \d{4})(?![\w:-])"
_CODE_LIST = compile_lazily(rf"[A-Za-z ]{{0,30}}?:?((?:(?:[\s,*-]|\\n|\d\d?[.)] ){{1,12}}+{_CODE}){{1,20}})")
_CODES = compile_lazily(rf"(?:(?<![\w\\])|(?<=\\n)){_CODE}")


def _find_recovery_codes(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    for _, end in hits:
        if codes := _CODE_LIST.match(data, end):
            yield from ((*code.span(), "secret", code[0]) for code in _CODES.finditer(data, *codes.span(1)))


_VAULT = compile_lazily(rf"\S{{1,80}}?(?:{LINE_BREAK} *+[0-9a-f]{{2,80}}+(?!\w)){{1,100}}")
_VAULT_ROW = compile_lazily(r"(?:(?<=\s)|(?<=\\n))[0-9a-f]+")


def _find_vault_rows(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    for start, _ in hits:
        if vault := _VAULT.match(data, start):
            yield from ((*row.span(), "secret", row[0]) for row in _VAULT_ROW.finditer(data, *vault.span()))


DETECTORS = (
    make_prefixed_detector(  # a JWT
        "eyJ",
        r"eyJ[A-Za-z0-9_-]{8}",
        r"[\w-]{0,2048}+=*\.[\w+/-]*+=*(?:\.[\w+/-]*+=*){0,3}(?<!\.)",
        lambda token: len(token) > 36,
    ),
    make_prefixed_detector(  # a password hash in the format of crypt(3)
        "$0 $argon $scrypt $y$ $P$ $S$ $apr $pbkdf",
        r"\$(?:2[abxy]?|[15-9yPS]|apr1|argon2(?:id|i|d)|scrypt|pbkdf2[a-z0-9-]{0,8})\$",
        r"[\w./+=,$-]{20,}",
    ),
    make_prefixed_detector("pbkdf0_", r"pbkdf2_sha[0-9]{1,3}\$", r"[\w./+=$]{20,}"),
    make_prefixed_detector("$krb0", r"\$krb5[a-z]{2,5}\$", r"[\w@.:*/$-]{40,}"),
    make_prefixed_detector("sha} sha000} {md0}", r"\{(?:S?SHA(?:256|512)?|MD5)\}", r"[\w+/]{20,}=*"),  # LDAP, htpasswd
    make_prefixed_detector("scram-sha-000$", r"SCRAM-SHA-256\$", r"[\w+/=:$]{40,}"),
    make_prefixed_detector("md0", r"md5[0-9a-f]{32}", r"(?<!\w.{35})\b"),  # PostgreSQL
    make_prefixed_detector(  # Twilio's token, after its account
        "AC", r"AC[0-9a-f]{32}", r"""["'\\:, ]{1,8}([0-9a-f]{32})\b"""
    ),
    make_prefixed_detector("enc(", r"ENC\(", r"([\w+/]{16,}=*)\)"),  # Jasypt
    make_prefixed_detector("tid=", r"tid=[0-9a-f]{16}", r"""[0-9a-f]{0,32};(?:ol|exp)=[^\s"'\\]+"""),  # GitHub Copilot
    make_prefixed_detector("A0-", r"A3-[A-Z0-9]{6}-", r"[A-Z0-9-]{26,}"),  # 1Password
    make_prefixed_detector("pat", r"pat[A-Za-z0-9]{14}\.[0-9a-f]{8}", r"[0-9a-f]{56}"),  # Airtable
    make_prefixed_detector("v0.0-", r"v1\.0-[0-9a-f]{24}-", r"[0-9a-f]{100,}"),  # Cloudflare origin CA
    make_prefixed_detector("00d", r"00D[A-Za-z0-9]{12}!", r"[\w.]{60,}"),  # Salesforce
    _make_infix_detector(":AA", r":AA[A-Za-z0-9_-]{8}", r"(?:bot)?\d{8,12}:AA[\w-]{30,}"),  # Telegram
    _make_infix_detector(".atlasv0.", r"\.atlasv1\.", r"\w{14}\.atlasv1\.[\w=-]{50,}"),  # Terraform
    _make_infix_detector(  # Microsoft Entra
        "0Q~", r"[0-9]Q~", r"[\w.~-]{3}\dQ~[\w.~-]{30,}(?<!\.)", punctuation=b"_-.~"
    ),
    _make_infix_detector("-us0", r"[0-9a-f]{8}-us[0-9]", r"[0-9a-f]{32}-us\d\d?"),  # Mailchimp
    _make_infix_detector("NRAL", r"[0-9a-fA-F]{4}NRAL", r"\w{36}NRAL"),  # New Relic
    _make_infix_detector(  # Discord
        ".", r"\.[\w-]{6}\.[\w-]{20}", r"[MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}", ScanPass.TOKENS
    ),
    _make_infix_detector(  # Z.ai
        ".", r"\.[A-Za-z0-9]{16}[^A-Za-z0-9]", r"[0-9a-f]{32}\.[A-Za-z0-9]{16}", ScanPass.TOKENS
    ),
    _make_infix_detector(":", r":[0-9a-f]{32}[^0-9a-f]", r"[0-9a-f-]{36}:[0-9a-f]{32}"),  # fal
    make_prefixed_detector("signature=", r"Signature=", r"([0-9a-f]{64})"),
    make_prefixed_detector(  # the HMAC of a webhook
        "-signature", r"(?i)-signature(?:-256)?", r"""["'\\: ]{1,6}(?:t=\d+,)?(?:sha\d+|v\d)=([0-9a-f]{40,})"""
    ),
    make_prefixed_detector(
        "licen product serial activation",
        r"(?i)licen[cs]e|product[ _-]?key|serial|activation",
        r"""[a-z _-]{0,12}?[ :="'\\]{1,6}((?-i:[A-Z0-9]{4,8}(?:-[A-Z0-9]{4,8}){2,7}))(?![\w-])""",
        is_generated,
        lookahead=r"""[a-z _:="'\\-]{1,18}[a-z0-9]{4,8}-[a-z0-9]{4,8}-""",
    ),
    Detector("recovery backup scratch", r"(?i)(?:recovery|backup|scratch) code", _find_recovery_codes),
    make_prefixed_detector("response=", r"response=", rf"{QUOTE}([0-9a-f]{{32,}})"),
    make_prefixed_detector("bearer", r"(?i)bearer ", r"([\w.~+/-]{8,}=*)(?<!\.)", is_generated),
    make_prefixed_detector("wifi:", r"WIFI:[A-Z]:", r"""(?:[^;\n]{0,64};){1,4}?P:([^;"\\\n]{1,63});"""),  # a QR code
    Detector("$ansible_vault", r"\$ANSIBLE_VAULT;", _find_vault_rows),
    make_prefixed_detector("cookie", r"(?i)cookie(?:=|: )", r"([\w%.+/-]{16,}+)(?!=)", is_generated_key),
    Detector("cookie", r"""(?i)cookie["'\\:= ]""", _find_cookies),
)
