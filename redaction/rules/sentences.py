"""Secrets stated in a sentence, such as "the password for staging is ..." or "密码是..."."""

import re
from collections.abc import Iterator

from redaction.lazy import compile_lazily
from redaction.rules.assigned import AssignedValue, read_full_value, read_value
from redaction.rules.detector import Detector, TriggerHit
from redaction.rules.names import Sensitivity, classify_name
from redaction.rules.opaque import is_public_id
from redaction.rules.prefixed import LINE_BREAK, QUOTE, is_actual_value, is_generated, make_prefixed_detector
from redaction.rules.randomness import has_letters_and_digits
from redaction.rules.value_filters import is_generated_key, is_secret
from redaction.values import Detection

_HAN = r"(?:[\xe3-\xe9\xef][\x80-\xbf]{2})"
_STARTS_SENTENCE = b" :\r\n\\\xe4\xe5\xe6\xe7\xe8\xe9\xef"
_VERBS = (
    "has|been|was|is|will|be|now|still|set|reset|changed|used|provided"
    "|generated|rotated|updated|currently|just|to|as|-|ist|lautet|es|é"
)
_STATED = compile_lazily(rf"(?P<verb>(?: (?:{_VERBS})(?![\w-]))++:?|:)? +(?:[057] )?| ?{_HAN}{{1,8}}[:= ]{{0,3}}")
_WORD = r"""(?:[^\s"\\,]{1,80}?|\\?"[\w@.-]{1,80}\\?")"""
_ACCOUNT_CLAUSE = compile_lazily(
    rf"(?: (?:{_VERBS})){{0,3}} (?:for|of|on|to|in|I|we|you)(?: {_WORD}){{1,5}}?"
    r"(?P<verb> (?:is|was|to):?(?= )|:(?!//)) *"
)
_BELOW = (
    rf"(?:[ a-z]{{0,60}}+:| [^\r\n\\:]{{1,120}}+:|) *+(?:{LINE_BREAK}){{1,2}}[ \t]{{0,40}}+"
    rf"(?=[^\s\"\\:=(),;]++(?:{LINE_BREAK}|\"[,}}]))"
)
_LOGIN_PAIR = r"(?:(?<=reds)|(?<=tials))(?: (?:for|to) \S{1,40}?)?(?: are| is)?:? [\w.@-]{1,64}(?: / |[/:]| and )"
_DETACHED_VALUE = compile_lazily(f"(?P<login>{_LOGIN_PAIR})|{_BELOW}")
# In Kubernetes, Docker and cloud APIs, the word after "secret" is a resource name.
_NAMED_SECRET = compile_lazily(
    r"""(?<=[Ss]ecret) \\?["']?(?:[a-z]+(?:[/_.-][a-z]+)++[\w-]{0,4}\\?["']? """
    r"""|[a-z][a-z0-9.-]++\\?" (?:not found|already exists|is forbidden|created|deleted))"""
)
_LABEL_START = compile_lazily(r"""(?:\n|\\n|")[A-Za-z ]*\Z""")
_FILLER = rf"""[ :=(),"'`*|\t-]{{1,4}}+|\\"|{_HAN}|[A-Za-z]{{1,14}}+(?![\w+/]|[.-]\w)"""
_NEARBY = compile_lazily(rf"(?:{_FILLER}){{1,14}}+(?=([\w+/~.-]{{16,256}}))")
_PASSWORD_LIKE = compile_lazily(
    r"(?!\w+[=:(\[]|.*\.[a-z]{2,4}\Z|\d+[a-z-]+\Z|(?i:sha|md|base|utf|v|pbkdf|argon|x|pkcs)[#-]?\d)"
    r"(?=.*[A-Za-z])(?=.*(?:[0-9]|[!@#$%^&*]\w|\w!\Z))\S{6,}|\d{6,}\Z"
)
# An adjective or adverb, as in "the password is incorrect".
_DESCRIPTION = compile_lazily(
    r"(?i)\w*(?:ed|ing|ly|ble|ent|ect|ong|id|ive|ory|ine|al|ary|own|ure|ous|ful|less|text|ate|ant|ic|ere|ion|ten|ise)"
    r"|weak|blank|never|always|right|\w{1,4}"
)
_AFTER_CHINESE = compile_lazily(rf"""(?:\\?["'](?=[:=]))?{_HAN}{{0,8}}(?: es(?= ))?[:= ]{{0,3}}""")
_STATING = (b":", b"=", *(mark.encode() for mark in "：是为"))
_OTHER_LANGUAGES = {
    "密码 口令 密碼 パスワード 비밀번호 пароль Пароль contraseña Contraseña 验证码": Sensitivity.PASSWORD,
    "密钥 秘钥 令牌 凭证 凭据 授权码 私钥 金鑰 キー トークン 토큰 ключ токен": Sensitivity.TOKEN,
}


def find_in_sentence(data: bytes, start: int, end: int, level: int) -> list[AssignedValue]:
    """Return the secrets within a few words after the name `data[start:end]`, whose sensitivity is `level`."""
    if not level or data[end] not in _STARTS_SENTENCE:
        return []
    is_code = data[end + 1 : end + 2] == b"="
    prefix = None if is_code else _DETACHED_VALUE.match(data, end)
    if prefix and (detached := _read_detached_value(data, start, prefix, level)):
        return [detached]
    if level == Sensitivity.PASSWORD and not is_code and data[end] not in b"\\" and not _NAMED_SECRET.match(data, end):
        is_own = data[max(start - 3, 0) : start].lower() == b"my "
        stated = [
            read_full_value(data, prefix.end(), value)
            for prefix in filter(None, (_ACCOUNT_CLAUSE.match(data, end), _STATED.match(data, end)))
            if (value := read_value(data, prefix.end()))
            and _is_stated_password(data, value, has_verb=bool(prefix["verb"]), is_own=is_own)
        ]
        if stated:
            return stated
    nearby = _NEARBY.match(data, end)
    if not (nearby and (value := read_value(data, nearby.end()))):
        return []
    if not is_secret(value, Sensitivity.HINT, b"", data, is_setting=False):
        return []
    return [] if is_public_id(data, nearby.end(), nearby[1]) else [read_full_value(data, nearby.end(), value)]


def _read_detached_value(data: bytes, start: int, prefix: re.Match[bytes], level: int) -> AssignedValue | None:
    """Read a value that follows a user name, or is on the line below its label."""
    if prefix["login"]:
        level = Sensitivity.PASSWORD
    elif not _LABEL_START.search(data, max(start - 40, 0), start):
        return None
    value = read_value(data, prefix.end())
    return read_full_value(data, prefix.end(), value) if value and _is_certain_secret(data, value, level) else None


def _is_certain_secret(data: bytes, value: AssignedValue, level: int) -> bool:
    if level == Sensitivity.PASSWORD:
        return _is_stated_password(data, value, has_verb=False, is_own=False)
    return is_generated_key(value.text) and not is_public_id(data, value.start, value.text)


def _is_stated_password(data: bytes, value: AssignedValue, *, has_verb: bool, is_own: bool) -> bool:
    ends_clause = len(value.text) >= 8 and value.text.islower() and data[value.end] in b'.,\r\n"\\'
    is_plain_word = (is_own or ends_clause) and value.text.isalpha() and not _DESCRIPTION.fullmatch(value.text)
    is_marked = has_verb and (is_plain_word or value.quote not in (b"", b"`"))
    is_candidate = is_marked or _PASSWORD_LIKE.match(value.text) is not None
    return is_candidate and is_secret(value, Sensitivity.PASSWORD, b"password", data, is_setting=True)


def _make_detector(names: str, level: int) -> Detector:
    def find_stated_values(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
        for _, end in hits:
            prefix = _AFTER_CHINESE.match(data, end)
            if prefix and (value := read_value(data, prefix.end())):
                is_stated = prefix[0].rstrip().endswith(_STATING)
                is_candidate = is_stated or has_letters_and_digits(value.text) or value.text.isdigit()
                if is_candidate and is_secret(value, level, b"", data, is_setting=True):
                    value = read_full_value(data, prefix.end(), value)
                    yield value.start, value.end, "secret", value.text

    return Detector(names, "|".join(names.split()), find_stated_values, ends_only=True)


_REJECTED_INPUT = compile_lazily(rf"""input_value={QUOTE}([^"'\\\n]{{1,256}})""")
_REJECTED_FIELD = compile_lazily(rf"([\w-]{{1,64}}+){LINE_BREAK}  [A-Z][^\n\\]*\Z")


def _find_rejected_inputs(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    """Find the value in a pydantic error, whose field name is on the line above."""
    for start, _ in hits:
        value = _REJECTED_INPUT.match(data, start)
        field = value and _REJECTED_FIELD.search(data, max(start - 240, 0), start)
        if value and field and classify_name(field[1]) >= Sensitivity.TOKEN and is_actual_value(value[1]):
            yield *value.span(1), "secret", value[1]


DETECTORS = (
    Detector("input_value=", r"input_value=", _find_rejected_inputs),
    *(_make_detector(names, level) for names, level in _OTHER_LANGUAGES.items()),
    make_prefixed_detector(
        "passe", r"(?i)mot de passe", r"""(?: est ?:?| ?:) ?([^\s"'\\]{6,128})(?<![.,])""", is_generated
    ),
)
