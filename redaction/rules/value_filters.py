"""Filters that separate secrets from code, locations and messages after a sensitive name."""

from functools import lru_cache

from redaction.lazy import compile_lazily
from redaction.rules.assigned import AssignedValue
from redaction.rules.names import Sensitivity, classify_name, is_caption
from redaction.rules.placeholders import is_placeholder
from redaction.rules.randomness import has_letters_and_digits, looks_random
from redaction.words import is_ordinary_name

MIN_HINTED_LENGTH = 16

_MEMBER = r"(?:[?!]?\.|->|::)\#?"
_EXPRESSION = compile_lazily(
    rf"""(?x)
      (?!.*[)\]][A-Za-z0-9]) [!&*@:(\[{{-]*+ (?:
          [A-Za-z_$][\w$]*+ (?:{_MEMBER}[A-Za-z_$][\w$]*+)*+ [(\[<]  # a call or an index, and then its argument
              (?: [a-z_$]*+(?![\w!@#%^]) | -?\d+(?![\w!@#$%^]) | [A-Za-z_.]*+\Z | [a-z_]+(?:[A-Z][a-z]{{2}}|\.) )
        | [A-Za-z_$]++ (?:{_MEMBER}[A-Za-z_$]++)++ (?:[!(\[].*)? \Z  # a property path
        | (?:this|self|process|os|env|config|args|opts|options|settings|var|req)\??\. )
    | [(\[{{][\w$.\[{{(]*\Z | [(\[{{]\W | [%-]?\}}\}}  # an opening bracket, or the end of a template
    | /\^ | [01]\*[a-z<(]+\Z  # a regular expression, or ABNF
    | = | >  # the rest of an operator
    | 0x[0-9a-f]{{1,16}}\Z  # a pointer
    """
)
# Code without spaces, as in a minified file, and calls whose arguments `_EXPRESSION` does not cover.
_DENSE_CODE = compile_lazily(
    r"""(?x)
      ![01](?!\w) | (?:null|true|false|undefined)[,;)}]  # a literal
    | [a-z]++(?:[A-Z][a-z]{2,}+)++(?:\}[),;}]|\)[,;{}]|\?[{\w]|,[a-z]\w*+\Z)  # a camel-case name before punctuation
    | \([a-z]\w*:\Z | [A-Za-z_]\w++::[<A-Za-z] | [a-z][a-zA-Z_.]{3,}\([A-Za-z_.]{3,}[),]  # a signature, path or call
    | .*[;{}(),=:?&|](?:function|return|var|let|const|else|catch|throw|typeof|void|new|await|async|this|null)\b
    | [!(]*+(?:[\w$]{1,3}|[A-Za-z_$][\w$]*+(?:\??\.\#?[A-Za-z_$][\w$]*+)++)  # a minified name or property path,
      (?: =>|===?|!==?|&&|\|\||\?\?|\?\.  # and then an operator,
        | \)[{;,)}] | \}[),;}]  # the end of a block,
        | \([\w$]{0,3}(?:[,.]|\)(?!\w)) | [,;][\w$]{1,3}[.(] | \.[a-z]\w++\( )  # or a call
    """
)
_OBJECT_ADDRESS = compile_lazily(r"[\w.$]*[A-Z][a-z]\w+(?:@[0-9a-f]{5,8}|\{[0-9a-f]{5,8})")  # Java's `toString`
_MULTI_WORD_NAME = compile_lazily(r"[\w$.]*(?:[a-z0-9][A-Z]|\w[_.]\w)[\w$.]*")
_HEADER_NAME = compile_lazily(r"[xX](?:-[A-Za-z]+\d?)+")
_TEMPLATE = compile_lazily(r"[A-Za-z+/:._-]*(?:\$\{[\w.]+\}[A-Za-z+/:._-]*)+")
_PHRASE = compile_lazily(r"[a-z]+(?: [a-z0-9]+){2,}")
_SIZED_TYPE = r"(?:(?i:int|float|base|utf|sha|aes|crc|bytes?|char|hash)|(?<![a-z])[iufb]|[UIFB])-?(?:8|16|32|64|256)"
_IDENTIFIER = compile_lazily(rf"[!&*:]?(?:[A-Za-z_$-]+|[A-Za-z_$-]*?{_SIZED_TYPE}(?:Array)?)(?:\[\]|[?:])?")
_NUMBERED_VARIABLE = compile_lazily(r"(?i)[a-z_]*(?:password|passwd|pwd|secret|token|key)_?\d")
_CONSTANT = compile_lazily(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
_KEYWORD = compile_lazily(
    r"(?i)str|bytes|bool(?:ean)?|int|number|any|text|char|varchar|object|void|never|await|new|not|function|async"
    r"|typeof|value|self|this|data|buffer|secretstr|lambda|the|an?|is|was|error|failed|ok|set|input|default"
)
_MESSAGE = compile_lazily(
    r"[A-Z]\D*(?i:pass ?word|secret|token|\bkey)\D*\Z|(?i:pass ?word|secret|token|api key)\D*\Z"
    r"|.*[.:?]\s*\Z|.*(?:\$\{|%s)"
    r"|.*(?i:\b(?:must|enter|please|invalid|required|your|not|failed)\b)"
)
_NOT_LATIN = compile_lazily(r"[\x80-\xff\s]+")
_VERSION = compile_lazily(
    r"(?:[~^>=v]{0,2}|[a-z][a-z0-9:-]+[:@-])\d{1,4}\.\d+\.[\dx]+(?:[.-][A-Za-z]+[.\d]*)?(?::[a-z]+)?"
    r"|\((?:\d:)?\d+\.\d[\w.+~-]*\)"  # a Debian package
)
_ALGORITHM = compile_lazily(
    r"(?i)(?:(?:aes|rsa|sha|hmac|[hre]s|ed|x|p|sm|md|chacha|poly|pbkdf|argon|base|utf|pkcs|scram|ecdsa|gcm|cbc|ctr|oaep)"
    r"[#_-]?(?:25519|1305|2048|3072|4096|128|192|256|384|512|2id|16|20|64|[1-58])?[/_-]?)++|[bs]crypt"
)
_LOCATION = compile_lazily(
    r"[a-z]+(?:\.[a-z_]+){2,}\.[A-Z][a-z]\w+\Z|projects/"  # a class, and a resource of Google Cloud
    r"|https?://|/[a-z_.-]+(?:/|\Z)|/Users/|[~.]+/|[A-Z]:[\\/]"
    r"|[\w./-]+\.(?:pem|key|json|txt|ya?ml|env|crt|[jt]s|py|png|jpe?g|pdf|csv|gz|zip)\Z"
)
_LONG_PART = compile_lazily(r"[^-_.:/@|]{12}")
_STATEMENT_END = compile_lazily(r"""[ \t]*(?:[\r\n#]|\\+[rn]|</|\\*["'])""")


def is_secret(value: AssignedValue, level: int, name: bytes, data: bytes, *, is_setting: bool) -> bool:
    """Return whether `value` in `data` is a secret, given its `name` and that name's sensitivity `level`.

    `is_setting` is true in an environment, URL or command line, where a bare word is a literal.
    """
    text = value.text
    if value.has_scheme:
        level = Sensitivity.TOKEN
    is_quoted = bool(value.quote)
    if len(text) < _get_min_length(level, is_marked=is_setting or is_quoted):
        return False
    if level == Sensitivity.HINT:
        return is_generated_key(text, is_quoted)
    if _is_known_non_secret(text, is_quoted) or is_caption(text) or _restates_name(text, name):
        return False
    if not is_quoted and data[value.end] in b",)" and not is_setting and _NUMBERED_VARIABLE.fullmatch(text):
        return False
    if b" " in text:
        is_passphrase = b"passw" in name.lower() and _PHRASE.fullmatch(text) is not None
        return (level >= Sensitivity.KEY or is_passphrase) and not _MESSAGE.match(text)
    if level == Sensitivity.TOKEN and not (is_setting or is_quoted or value.has_scheme) and _is_variable(text):
        return False
    if _IDENTIFIER.fullmatch(text) and (len(text) < 12 or not looks_random(text)):
        return _is_literal_word(value, level, name, data, is_setting)
    return (
        level >= Sensitivity.KEY
        or has_letters_and_digits(text)
        or looks_random(text)
        or (len(text) > 8 and text.isdigit())
    )


def _is_variable(text: bytes) -> bool:
    return _MULTI_WORD_NAME.fullmatch(text) is not None and is_ordinary_name(text) and not looks_random(text)


def _get_min_length(level: int, *, is_marked: bool) -> int:
    if level == Sensitivity.PASSWORD:
        return 3 if is_marked else 4
    return MIN_HINTED_LENGTH if level == Sensitivity.HINT else 6


@lru_cache(maxsize=4096)
def is_generated_key(text: bytes, is_quoted: bool = True) -> bool:
    """Return whether `text` is a random string. If `is_quoted` is false, code expressions are excluded."""
    return b" " not in text and looks_random(text) and not (_is_compound(text) or _is_known_non_secret(text, is_quoted))


@lru_cache(maxsize=4096)
def _is_known_non_secret(text: bytes, is_quoted: bool) -> bool:
    if text.startswith(b"--") or (not is_quoted and (_EXPRESSION.match(text) or _DENSE_CODE.match(text))):
        return True
    if _CONSTANT.fullmatch(text) and not looks_random(text):  # the name of a variable
        return True
    if is_placeholder(text) or _LOCATION.match(text) or _TEMPLATE.fullmatch(text):
        return True
    return any(shape.fullmatch(text) for shape in (_NOT_LATIN, _VERSION, _ALGORITHM, _OBJECT_ADDRESS, _HEADER_NAME))


def _is_compound(text: bytes) -> bool:
    """Return whether `text` consists of short separated parts, like a model name or a cache key."""
    has_short_parts = not _LONG_PART.search(text) and len(text) - len(text.translate(None, b"-:/.")) > 1
    return has_short_parts and not (len(text) > 36 and not (text.islower() or text.isupper()))


def _is_literal_word(value: AssignedValue, level: int, name: bytes, data: bytes, is_setting: bool) -> bool:
    """Return whether an alphabetic `value` is a literal, rather than a variable or a word of a message."""
    text = value.text
    is_environment = is_setting and name.isupper()
    if _normalize_letters(text) in _normalize_letters(name) and not is_environment:
        return False
    if level == Sensitivity.TOKEN:
        return (is_environment and len(text) >= 8) or (
            bool(value.quote) and len(text) >= 20 and text.isalpha() and text.islower()
        )
    if value.quote:
        return level == Sensitivity.PASSWORD or len(text) >= 8
    is_one_word = text.isalpha() and text[1:].islower()
    if _KEYWORD.fullmatch(text) or (classify_name(text) and not is_environment and not (is_one_word and len(text) > 8)):
        return False
    return is_setting or (is_one_word and _STATEMENT_END.match(data, value.end) is not None)


def _restates_name(text: bytes, name: bytes) -> bool:
    """Return whether `text` repeats `name`, like the route in RESET_PASSWORD = "auth/reset-password"."""
    if len(name) > len(text) >= 8 and _normalize_letters(text) in _normalize_letters(name) and not name.isupper():
        return True
    return b"/" in text and len(name) > 8 and _normalize_letters(text).endswith(_normalize_letters(name))


def _normalize_letters(text: bytes) -> bytes:
    return text.lower().translate(None, b"_-")
