"""The grammar "sensitive name, separator, value" in configs, code, command lines and markup."""

from collections.abc import Iterator

from redaction.lazy import compile_lazily
from redaction.rules.assigned import AssignedValue, could_be_long_word, read_full_value, read_value
from redaction.rules.detector import ALNUM, Detector, TriggerHit, find_run_start, get_line_prefix
from redaction.rules.lookalikes import find_on_line
from redaction.rules.names import (
    MISSPELLINGS,
    STRONG_STEMS,
    VENDORS,
    WEAK_STEMS,
    Sensitivity,
    classify_name,
    is_prose_word,
)
from redaction.rules.sentences import find_in_sentence
from redaction.rules.value_filters import MIN_HINTED_LENGTH, is_secret
from redaction.values import Detection

_NAME = ALNUM + b"_.-"
_Q = r"""\\{0,7}["'`]"""  # a quote, under up to three layers of JSON escaping
_GAP = r"(?:\s|\\{1,2}[nrt]){0,80}+"
_LINE_END = r'(?:[\r\n]|\\[rn]|"[,}\]])'  # or the end of the enclosing JSON string
_NEXT_LINE = r"[ ]*(?:\r?\n|\\n)[ ]{0,40}"

# Alternatives matched at the end of a name. Each ends at the start of the value or of its opening quote.
# `re` runs `?+` and an empty branch much faster than `?`.
_SEPARATORS = compile_lazily(
    rf"""(?x)
      (?P<pair> (?!"?[:=])
                (?:{_Q}|</\w+>)?+ (?:[,;]|[ ]\{{|(?:[ ][\w-]+={_Q}[^"'<>]{{0,80}}{_Q}){{1,4}}?|) {_GAP} (?:<|{_Q})?+
                (?:(?:Parameter|android:)?+[vV]alue|default|content|with) (?:{_Q})?+ [ ]*[:=>][ ]*
              | (?:{_Q})?+[ ]--(?:value|body|secret-string)[ =] | {_Q}\)\.(?:fill|type|send_?[kK]eys)\(
              | </key>{_GAP}<string> | :[ ]*[|>][+-]?{_NEXT_LINE}(?<=[ ]) )
    | (?P<wrapped> (?:{_Q})?+ [ ]?[:=] (?:[ ]?\{{{_GAP}|{_NEXT_LINE}) (?:{_Q})?+
                   (?:[vV]alue|S|[sS]tringValue|plain(?:text)?+|[\w.-]{{1,40}}\.(?:com|org|io|net))
                   (?:{_Q})?+ [ ]?[:=][ ]*
                 | >{_GAP}<[vV]alue>
                 | {_Q}\]=>{_GAP}string\(\d+\)[ ] | {_Q};s:\d+:  # PHP's var_dump and serialize
                 | {_Q}(?:\r?\n|\\r\\n|\\n){{2}} (?=[^\s"\\-][^\s"\\]*+{_LINE_END}) )  # multipart form data
    | (?P<cell> (?:\*\*|`)?+[ ]{{0,40}}+(?:\||│)[ ]{{1,40}}+(?=[^\s|]++[ ]++(?:\||│)) | </t[dh]>{_GAP}<td> )
    | (?P<item> :{_NEXT_LINE}-[ ](?![\w-]+:\s)
              | (?:{_Q})?+[ ]?[:=][ ]?[(\[]?{_NEXT_LINE}(?={_Q}[^\s"'\\]+{_Q}[,;]?{_LINE_END}) )
    | (?P<typed> \??(?::[ ]?(?:&(?:'static[ ])?+)?+|[ ])
                 (?:[sS]tr(?:ing)?+|Final|\w{{1,12}}\[str\])(?:[ ]\|[ ]None)?+[ ]?=[ ]* | \[\d*\][ ]?=[ ]*
               | [ ](?:As[ ]String|\{{[ ]get;[\w; ]{{0,20}}\}})[ ]=[ ] | [ ]++REG_(?:EXPAND_)?+SZ[ ]++ )
    | (?P<fallback> (?:{_Q})?+[ ]?[:=][ ]?  # the default of a lookup
                    (?: [\w.:]{{0,30}}(?i:env|get|config|fetch|property)\({_Q}[\w.-]++{_Q}
                        (?:,[ ]?(?:default[ ]?[=:][ ]?)?+|\)[ ](?:or|\|\||\?\?|\?:)[ ])
                      | process\.env\.\w++[ ](?:\|\||\?\?)[ ] ) (?={_Q}) )
    | (?P<tight> =(?![ =>]) | :[-=](?=[^\s}}]+\}}) )
    | (?P<plain> (?:{_Q}|\*\*)?+ \]? [ \t]{{0,40}} (?: := | => | \?= | [=!]==?(?=[ ]*{_Q}) | :(?!:) | =
                 | \?\?= | (?<=[ ])\|\|= | <<< | ： | ->[ ] | <-[ ] ) (?:\*\*(?=[ ]))?+ [ \t]{{0,40}} )
    | (?P<markup> (?:{_Q})?+(?:[ ][\w:]+={_Q}[^"'<>]{{0,160}}{_Q})?+>
                  (?:<!\[CDATA\[)?+ (?=[^<\n]{{1,256}}(?:</|\]\]>)) )
    | (?P<argument> (?: (?:{_Q})?+,(?:{_NEXT_LINE})?+ | (?:{_Q}[)\]])?+[ ](?:\|\||\?\?|or) | (?:\.[eE]quals)?+\( )
                    [ ]* (?=(?:b|<<)?{_Q}) )
    | (?P<space> (?:[ \t]|\\t){{1,40}} (?:[057][ ](?=\S{{6}}))?+ )
    """
)
_NEXT_ITEM = compile_lazily(rf"(?:{_Q})?(?:,{_GAP}(?={_Q})|{_NEXT_LINE}-[ ](?![\w-]+:\s))")
_IN_CODE = compile_lazily(r"(?:\b(?:const|let|var|val|final|String|if|return)|\( ?|, ) ?\Z")
_ENDS_ARGUMENT = compile_lazily(r"\)|,(?![\w.]+=[^\s()]*+(?:[\s\"]))")
_DIRECTIVE = compile_lazily(
    r"(?:\n|\\n|: ?\")[ \t]*(?:ENV |#define |setx? (?:-\w+ )?|setenv )?\Z|(?i:config(?:ure)?(?: set)?) \Z"
)
_AFTER_USER = compile_lazily(r"user(?:name)?[ \t]+\S+?\s*(?:\n|\\n)\s*\Z")
_MORE_ARGUMENTS = compile_lazily(r" (?:-|\w*[/:.@]\S)")
_AFTER_OPTION = compile_lazily(r" --?[a-z-]+[ =]\S+ \Z")
_TO_TAG = compile_lazily(r"""[^<\]"\\\n]{1,200}(?=</|\]\]>)""")
_LAST_ON_LINE = compile_lazily(rf"(?:{_Q})?;?[ \t]*{_LINE_END}")
_LAST_ARGUMENT = compile_lazily(rf"{_Q} ?[)\];\n]")
_SETTER = compile_lazily(
    rf"\b(?:[sS]et|[wW]ith|[pP]ut|define)\w*(?:\( ?{_Q}[\w.-]+)?\Z|\{{\w+\Z"
    rf"|(?i:env\w*(?:\.get|\.fetch)?|getProperty)(?:\({_Q}|\[{_Q}|\.)[\w.-]+\Z"  # a lookup with a default value
)
_CHANGED_TO = compile_lazily(rf"(?:{_Q})? (?:->|=>|→) ")
_PUBLIC_KEY_PREFIX = compile_lazily(
    r"(?i)\bcache\b[\w ]{0,32}\Z|gpg: "
    r"|\b(?:public|same|duplicate|primary|foreign|unique|idempotency|partition|object|host|gpg|pgp|rsa|ecdsa|eddsa) \Z"
)
_WORDS_TO_LINE_END = compile_lazily(rf"(?: [a-z]{{2,16}}){{2,32}}(?={_LINE_END})")
# The rest of a JSON member whose value is a word or a number. No separator or value extends past it.
_JSON_MEMBER = compile_lazily(r'": ?(?:"[\w-]{1,40}"|(?P<number>\d++))\}*+(?:, ?"|\n)')
_TITLE_OR_TYPE = compile_lazily(r"[A-Za-z_-]+(?:\(\d+\)?|\[\])?|\d{1,5}")
_BRANCH_OR_ARN = compile_lazily(rf" \? {_Q}[\w -]*\Z|secretsmanager:[\w-]*:\d*:\Z")
# Fast rejections, which cover most hits in source code.
_NO_VALUE = compile_lazily(r"(?<=    pass)\\?\\n|(?<=Error)|(?<=keyword)|(?<=keywords)|(?<=passed) [a-z]{2}")
_CODE_FOLLOWS = compile_lazily(
    r"(?:\]?+ ==?+ |, |=(?=\w++[,)]))[A-Z]?+[a-z_.]{1,24}+(?:[)\[]|:\\n|\((?![b\\\"'])|\\n|, | in )"
    r"| (?:in|not|is) [A-Za-z_]{1,15}+(?:[.:]| None| in )"
)
_PROSE_FOLLOWS = compile_lazily(r" [a-z]{1,15}+ [a-z]|\r?\n[-*#]")  # more words, a list item or a heading
_MAX_ITEMS = 16
_MAX_REREAD_BYTES = 256  # rereading a longer value for each name inside it would take quadratic time


def _find_assignments(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    covered = 0
    rejected_offsets: set[int] = set()
    harmless_members: set[tuple[bytes, bytes]] = set()  # JSON lines repeat their members, so each is classified once
    for _, hit_end in hits:
        if _NO_VALUE.match(data, end := hit_end - 1):
            continue
        while data[end - 1] not in ALNUM:
            end -= 1
        start = find_run_start(data, end, _NAME)
        level = classify_name(name := data[start:end])
        if not level or end < covered:
            continue
        if level <= Sensitivity.TOKEN and name.islower() and _CODE_FOLLOWS.match(data, end):
            continue
        member = _JSON_MEMBER.match(data, end) if data[start - 1] in b'"' else None
        if member and ((level == Sensitivity.HINT and member["number"]) or (name, member[0]) in harmless_members):
            continue
        values = _find_values(data, start, end, level, rejected_offsets)
        if not values and member:
            harmless_members.add((name, member[0]))
        if not values or _is_false_name(data, start, name, level):
            continue
        for value in values:
            if len(value.text) > _MAX_REREAD_BYTES:
                covered = value.end
            yield value.start, value.end, "secret", value.text


def _find_values(data: bytes, start: int, end: int, level: int, rejected_offsets: set[int]) -> list[AssignedValue]:
    """Return the secrets of the name `data[start:end]`: after a separator, in its sentence, or else on its line."""
    name, phrase_level = data[start:end], level
    if level < Sensitivity.KEY and data[start - 1] in b" " and name.isalpha():  # "API key", or "cache key"
        phrase_level = classify_name(data[find_run_start(data, start - 1, ALNUM) : end])
    values = _read_assigned_values(data, start, end, max(level, phrase_level))
    values = values or find_in_sentence(data, start, end, phrase_level)
    if values and data[start - 2 : start] != b", ":  # in `user, password = "a", "b"`, the first value is another's
        return values
    if phrase_level >= Sensitivity.KEY or name.endswith((b"_KEY", b"pw", b"pass")):
        values += find_on_line(data, start, end, rejected_offsets)
    return values


def _is_false_name(data: bytes, start: int, name: bytes, level: int) -> bool:
    """Return whether `name` is a branch of a ternary expression, a part of an ARN, or a qualified public key."""
    if _BRANCH_OR_ARN.search(data, max(start - 48, 0), start):
        return True
    return (
        level == Sensitivity.HINT
        and name.isalpha()
        and _PUBLIC_KEY_PREFIX.search(get_line_prefix(data, start, 48)) is not None
    )


def _read_assigned_values(data: bytes, start: int, end: int, level: int) -> list[AssignedValue]:
    if _PROSE_FOLLOWS.match(data, end) and data[start] not in b"-":
        return []
    if not (separator := _SEPARATORS.match(data, end)):
        return []
    name, form = data[start:end], separator.lastgroup
    if level == Sensitivity.HINT and not could_be_long_word(data, separator.end(), MIN_HINTED_LENGTH):  # fast rejection
        return []
    if (form == "space" and not _takes_argument(data, start)) or not (value := read_value(data, separator.end())):
        return []
    if form == "markup" or (form == "plain" and (b"phrase" in name.lower() or b"mnemonic" in name.lower())):
        words = (_TO_TAG if form == "markup" else _WORDS_TO_LINE_END).match(data, value.end)
        value = value._replace(end=words.end(), text=value.text + words[0]) if words else value
    level, is_setting = _classify_syntax(form, data, start, name, value, level)
    if not level or not is_secret(value, level, name, data, is_setting=is_setting):
        return []
    values = [read_full_value(data, separator.end(), value)]
    if arrow := _CHANGED_TO.match(data, values[0].end):
        values += _read_further_value(data, arrow.end(), name, level)
    if form == "item" or data[separator.end()] in b"[":
        while len(values) < _MAX_ITEMS and (comma := _NEXT_ITEM.match(data, values[-1].end)):
            if not (item := _read_further_value(data, comma.end(), name, level)):
                break
            values += item
    return values


def _read_further_value(data: bytes, offset: int, name: bytes, level: int) -> list[AssignedValue]:
    """Return the value at `offset` as a list of one if it is another secret of `name`, and otherwise an empty list."""
    value = read_value(data, offset)
    if value and is_secret(value, level, name, data, is_setting=False):
        return [read_full_value(data, offset, value)]
    return []


def _takes_argument(data: bytes, start: int) -> bool:
    """Return whether a space can separate the name at `start` from its value: it is an option or a directive."""
    return data[start] in b"-" or _DIRECTIVE.search(data, max(start - 48, 0), start) is not None


def _classify_syntax(
    form: str | None, data: bytes, start: int, name: bytes, value: AssignedValue, level: int
) -> tuple[int, bool]:
    """Return the sensitivity of `name` in the syntax `form`, and whether a bare word is a literal there."""
    is_option = name.startswith(b"-")
    if form == "space":
        is_last = _LAST_ON_LINE.match(data, value.end) is not None
        if value.text.startswith(b"-") or name == b"PASS" or not (is_option or is_last):
            return Sensitivity.NONE, False
        could_be_prose = not (is_option or value.quote) and value.text.isalpha() and is_prose_word(name)
        if could_be_prose and not _AFTER_USER.search(data, max(start - 100, 0), start):
            level = min(level, Sensitivity.TOKEN)
        is_in_command = is_option and (
            _MORE_ARGUMENTS.match(data, value.end) or _AFTER_OPTION.search(data, max(start - 48, 0), start)
        )
        return level, is_last or bool(is_in_command)
    if name == b"pass":
        starts_line = data.endswith((b"\n", b"\\n"), 0, start)
        if starts_line or (value.quote and b"user" in get_line_prefix(data, start, 80)):
            return Sensitivity.PASSWORD, False
    if form == "cell":  # the next cell may be a title or a type
        return (Sensitivity.NONE if _TITLE_OR_TYPE.fullmatch(value.text) else level), False
    if form == "argument" and not (is_option or _SETTER.search(data, max(start - 24, 0), start + len(name))):
        return min(level, Sensitivity.TOKEN if _LAST_ARGUMENT.match(data, value.end) else Sensitivity.HINT), False
    if (name.startswith((b"self.", b"this.")) and not value.quote) or (name == b"PASS" and form == "plain"):
        return Sensitivity.HINT, False
    if form == "tight":
        in_code = _IN_CODE.search(data, max(start - 8, 0), start) or (value.quote and data[start - 1] in b",")
        return level, not (in_code or _ENDS_ARGUMENT.match(data, value.end))
    return level, form in ("pair", "wrapped", "markup")


_STRONG = "|".join(stem for stem in STRONG_STEMS.split() if stem != "token")
# Each message of a session has counts such as `"totalTokens":1200`, so the plural has a narrower trigger.
_TOKEN = "token(?:(?:[a-rt-z0-9_]|s[a-z0-9_])[a-z0-9_]{0,22})?"
_MISSPELLED_NAMES = " ".join(sorted(word for word in MISSPELLINGS if not word.startswith("pass")))
_WEAK = "|".join(stem for stem in WEAK_STEMS.split() if len(stem) > 3)
_SHORT = "|".join(stem for stem in WEAK_STEMS.split() if len(stem) <= 3)
# The possible starts of a separator or sentence. `_find_assignments` backs up to the end of the name.
_COULD_SEPARATE = (
    r"""[^a-z0-9_.,()\]/|&+{}#@$%^~-]|\.e|->|, *[^ a-z0-9_]|, *[bcdpvw]|\( *[b\\"'`]|\] a|\][ \t]*[:=?!<|\xef-]"""
)

DETECTORS = (
    Detector(
        STRONG_STEMS,
        rf"(?i)(?:(?:{_STRONG})[a-z0-9_]{{0,24}}|{_TOKEN})(?:{_COULD_SEPARATE})",
        _find_assignments,
        ends_only=True,
    ),
    Detector("tokens", r"""(?i)tokens(?:[ \\:='\t>]|"(?:[^:]|: ?[^0-9 ]))""", _find_assignments, ends_only=True),
    Detector(
        WEAK_STEMS,
        rf"""(?i)(?:(?:{_WEAK})[a-z0-9_]{{0,12}}|{_SHORT})(?:[\\"'\] ]{{0,5}}[:=]|"?\r?\n +v|\\?", ?\\?"v)""",
        _find_assignments,
        ends_only=True,
    ),
    Detector(
        _MISSPELLED_NAMES,
        rf"""(?i)(?:{"|".join(_MISSPELLED_NAMES.split())})[\\"' ]{{0,3}}[:=]""",
        _find_assignments,
        ends_only=True,
    ),
    Detector(VENDORS, rf"""(?i)(?:{"|".join(VENDORS.split())})[\\"' ]{{0,3}}[:=]""", _find_assignments, ends_only=True),
    Detector(
        "authorization pw psk _cookie _auth",
        r"""(?i)_cookie[=:]|_auth\\|authorization\\*["'],|[^a-z](?:pw|psk) """,
        _find_assignments,
        ends_only=True,
    ),
)
