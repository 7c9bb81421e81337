"""Classification of names, in any case style, by how strongly they indicate a secret value."""

from functools import lru_cache

from redaction.words import split_identifier


class Sensitivity:
    """The levels of a name. A higher level makes more of its values secrets."""

    NONE = 0
    HINT = 1  # the value is a secret if it looks generated
    TOKEN = 2  # unless it is a plain word
    KEY = 3  # unless it is code, or very short
    PASSWORD = 4  # unless it is code


def _parse_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PASSWORD_ENDINGS = tuple(
    _parse_word_set("""
    password passwords passwd passw pwd pswd psw passphrase passcode secret
    passwort kennwort contrasena senha wachtwoord motdepasse
""")
)
# The endings whose level depends on the word before them, with their level if that word is in neither set below.
_QUALIFIED_ENDINGS = {
    "token": Sensitivity.TOKEN,
    "key": Sensitivity.HINT,
    "keys": Sensitivity.HINT,
    "pass": Sensitivity.TOKEN,
}
_KEY_QUALIFIERS = _parse_word_set("""
    api secret access private priv auth license licence encryption encrypt decryption crypto signing sign master app
    application client account subscription service admin consumer shared session security deploy write ingest hmac
    aes jwt ssh server refresh bearer bot oauth personal id identity csrf xsrf webhook integration activation functions
""")
_HARMLESS_QUALIFIERS = _parse_word_set("""
    public pub cache idempotency foreign sort partition object row page next continuation cancellation cancel
    eos bos pad unk stop max min total input output unexpected sync dedupe dedup group map lookup translation message
    issue project commit request trace site hot by com sur over under first second last render has is show use no
    one two
""")
_HARMLESS_ENDINGS = _parse_word_set("""
    id ids name names file files path dir url uri endpoint type kind count length len size limit usage ttl expiry
    expires at in time timeout field label prompt hint policy env var ref arn version format method mode header prefix
    provider source error status enabled required fingerprint sha digest checksum algorithm alg index pattern regex
    title description help placeholder button input strength rule rules mismatch changed reset action event screen
    command cmd helper store manager domain host user username scope scopes callback handler text message code
""")
_PREDICATE_PREFIXES = _parse_word_set("is has should can needs requires")
_SECRET_NAME_QUALIFIERS = _parse_word_set("pull existing tls")  # in Kubernetes
_NEUTRAL_ENDINGS = _parse_word_set("""
    value val string str b base hex hash plain raw data prod production dev staging test live old new confirm
    confirmation primary secondary backup v encrypted enc
""")
_TOKENS = _parse_word_set("pass pw authorization credential credentials creds cred bearer jwt totp otp salt pepper")
# These vendors' keys have no prefix, and configs often label them with only the vendor's name.
VENDORS = """
    assemblyai deepgram mistral cohere together ai21 elevenlabs serpapi serper algolia datadog postmark mailjet mailgun
    openweather openweathermap newsapi alphavantage rapidapi infura alchemy etherscan pagerduty rollbar bugsnag codecov
    coveralls wandb deepl tmdb
"""
_HINTS = _parse_word_set(f"""
    api login auth refresh access secrets tokens keys hmac seed sid sessid sk ak license sas pat private secure
    certificate {VENDORS}
""")
_PHRASES = _parse_word_set("""
    psk jsessionid phpsessid sessid accesskeyid secretid mnemonic seedphrase recoveryphrase recoverycode recoverycodes
    backupcode backupcodes accesscode authcode authorizationcode recoverykey githuboauth servicerole
    secretorkey unsealkey erlangcookie presharedkey
""")

STRONG_STEMS = "pass pwd psw secret token key cred bearer kennwort contrasena senha wachtwoord bindpw rootpw"
WEAK_STEMS = """
    api login auth refresh access pw jwt psk otp sas pat salt pepper hmac seed sid mnemonic phrase recovery license sk
    ak private secure certificate backup device_code service_role
"""


def _generate_misspellings(word: str) -> set[str]:
    """Return `word` with one inner letter dropped, or swapped with the next."""
    inner_indexes = range(1, len(word) - 1)
    dropped = {word[:index] + word[index + 1 :] for index in inner_indexes}
    swapped = {word[:index] + word[index + 1] + word[index] + word[index + 2 :] for index in inner_indexes}
    return (dropped | swapped) - {word}


_MISSPELLED_WORDS = ("password", "passwd", "secret", "token", "apikey")
MISSPELLINGS = frozenset().union(*map(_generate_misspellings, _MISSPELLED_WORDS)) - {"passd", "toen"}


@lru_cache(maxsize=4096)
def classify_name(name: bytes) -> int:
    """Return the `Sensitivity` of the identifier `name`."""
    words = split_identifier(name[-80:].decode("latin-1"))
    while len(words) > 1 and words[-1] in _NEUTRAL_ENDINGS:
        words.pop()
    if not words or (words[0] in _PREDICATE_PREFIXES and len(words) > 1):
        return Sensitivity.NONE
    if words[-3:] == ["public", "key", "token"]:  # a part of every .NET assembly's name
        return Sensitivity.NONE
    if any("".join(words[-count:]) in _PHRASES for count in (1, 2, 3)):
        return Sensitivity.KEY
    if words[-2:] == ["device", "code"]:
        return Sensitivity.HINT
    if (level := _classify_last_word(words[-1], words[-2] if len(words) > 1 else "")) or words[-1] in _HARMLESS_ENDINGS:
        return level
    # A sensitive word before the last one, as in API_KEY_GITHUB.
    inner = max(map(_classify_last_word, words[:-1], ["", *words], strict=False), default=Sensitivity.NONE)
    return Sensitivity.TOKEN if inner >= Sensitivity.KEY else min(inner, Sensitivity.HINT)


def has_harmless_ending(name: bytes) -> bool:
    """Return whether the last word of `name` marks its value as metadata, such as an id, a URL or a type."""
    return not _HARMLESS_ENDINGS.isdisjoint(split_identifier(name[-80:].decode("latin-1"))[-1:])


def is_caption(text: bytes) -> bool:
    """Return whether `text` is the capitalized word "Password" in a supported language."""
    return text.istitle() and text.decode("latin-1").lower() in _PASSWORD_ENDINGS


def is_prose_word(name: bytes) -> bool:
    """Return whether `name` also occurs in prose, unlike `requirepass`."""
    return name.isalpha() and not name[1:].lower().endswith((b"pass", b"pw"))


def _classify_last_word(word: str, previous: str) -> int:
    if word.endswith(_PASSWORD_ENDINGS):
        return Sensitivity.NONE if word == "secret" and previous in _SECRET_NAME_QUALIFIERS else Sensitivity.PASSWORD
    for ending, unqualified in _QUALIFIED_ENDINGS.items():
        if word.endswith(ending):
            qualifier = word.removesuffix(ending) or previous
            if qualifier in _HARMLESS_QUALIFIERS:
                return Sensitivity.NONE
            if ending == "pass" and qualifier:
                return Sensitivity.PASSWORD
            return Sensitivity.KEY if qualifier in _KEY_QUALIFIERS or qualifier.endswith("api") else unqualified
    if word.endswith("pw") and (previous or word != "pw"):
        return Sensitivity.PASSWORD
    if word in _TOKENS or word in MISSPELLINGS:
        return Sensitivity.TOKEN
    return Sensitivity.HINT if word in _HINTS else Sensitivity.NONE
