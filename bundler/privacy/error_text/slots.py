"""Detect values whose type follows from their position in a known message."""

import sys
from collections.abc import Iterator, Sequence

from bundler.privacy.error_text.keyword_patterns import KeywordPattern, find_pattern_matches
from bundler.privacy.error_text.marks import EXPRESSION, ID, NAME, PUBLIC_NAME, SUBPATH, VERBATIM, Mark

_AMOUNT = r"-?\d[\d,]*(?:\.\d+)?"
_MONEY_WORDS = ("balance", "cost", "spen", "budget", "credit", "remain", " owe", "余额", "额度", "欠费", "费用")
_CURRENCIES = ("usd", "eur", "cny", "rmb", "gbp", "dollar", "credit", "cents", "points", "元", "美元", "积分")
# Partial keys, amounts of money, accounts and hosts.
PRIVATE_SLOTS = (
    KeywordPattern(
        "secret", ("**", "...", "…", "xxxx"), r"(?a)([\w-]*\*{3,}[\w*-]*|\b[\w-]*[_-][\w-]*(?:\.{3}|…|x{4,})[\w-]+)"
    ),
    KeywordPattern(
        "secret",
        ("ending", "ends "),
        r"(?i)\b(?:key|token|card)\b[^.]{0,20}\b(?:ending|ends) (?:in|with):? \W{0,4}(\w+)",
    ),
    KeywordPattern(
        "secret", ("key", "card"), r"(?i)\b(?:prefix|suffix|last.?(?:4|four)(?: digits)?)[:= ]{1,3}\W?(\d\w*)"
    ),
    KeywordPattern(
        "secret",
        ("key", "password", "token", "secret"),
        r"(?i)(?:(?:api.?key|token) (?:provided|received)|\b(?:your|received) api.?key|password|passphrase|secret)"
        r" ?[:=] ?(\S*[^\s.,])",
    ),
    KeywordPattern("account", ("arn:",), r"\barn:aws[\w-]*:[\w-]+:[\w-]*:(\d+:[^\s'\"]*[^\s'\".,)])"),
    KeywordPattern(
        "number",
        (" ",),
        r"(?<![\w:.,-])(\+?\(?\d{1,4}\)?(?: \d{2,5}){2,}|(?!^)\d{3,4} \d{4}|\(\d{3}\) \d{3}-\d{4})(?![\w:])",
    ),
    KeywordPattern("amount", tuple("$¥￥€£＄"), rf"[$¥￥€£＄] ?({_AMOUNT})"),
    KeywordPattern(
        "amount",
        _CURRENCIES,
        rf"(?i)(?<!\d)(?!^[45]\d\d )({_AMOUNT}) ?(?:{'|'.join(_CURRENCIES)})|\b(?:usd|eur|cny|rmb|gbp) ?({_AMOUNT})",
    ),
    KeywordPattern(
        "amount",
        _MONEY_WORDS,
        r"(?i)(?:balance|cost|spen[dt]|\bowes?|budget|credits?|remain(?:ing)? quota|need quota|余额|额度|欠费|费用)"
        rf"(?: is| of| was| remaining| left| available|为|仅剩|剩余)?[ :：=]{{0,3}}({_AMOUNT})(?![\d,]* ?tokens)",
    ),
    KeywordPattern(
        "amount", ("spen", "budget"), rf"(?i)\b(?:spend(?:ing)?|budget) (?:limit|cap)[ :=(]{{1,3}}({_AMOUNT}(?:/\d+)?)"
    ),
    KeywordPattern("amount", _MONEY_WORDS, r"(?<![\w.-])(-?\d+\.\d+)(?![\w-]|\.\d| ?(?:sec|min|hour|%|秒))"),
    KeywordPattern("account", ("@",), r"(?<![\w/'\"])(@(?![A-Z_]{2,}\b)\w[\w-]*)(?![\w./-]*/)|('[\w.-]+'@'[\w.%-]+')"),
    KeywordPattern(
        "account", (" named ", " called "), r"\b(?:key|token) (?:named|called) ([a-z][\w-]*(?: [a-z][\w-]*)?)"
    ),
    KeywordPattern("name", ("cn=", "o=", "ou="), r"\b(?:CN|OU?|L|ST) ?= ?([^,/)\n]+)"),
    KeywordPattern(
        "place", ("location", "country", "city"), r"\b(?i:location|country|city) ?[:=(] ?([A-Z][^()\n.;]*[^()\n.; ])"
    ),
    KeywordPattern(
        "host",
        ("enotfound", "eai_", "host", "dns:", "lookup", "resolve"),
        r"(?:ENOTFOUND|EAI_AGAIN|\b[Hh]ost(?:name)?[:=]|\bDNS:|tcp: lookup|resolve host:? )"
        r" ?['\"]?(?!localhost|the |header)([\w*-]+)(?![\w.-]*\.\w)",
    ),
)

_IDENTIFIER = r"[A-Za-z_$#][\w$]{0,60}"
# The names of modules, functions, tools and models, ids, and public constants.
TYPED_SLOTS = (
    KeywordPattern(PUBLIC_NAME, ("no module named",), rf"No module named '({'|'.join(sys.stdlib_module_names)})'"),
    KeywordPattern(
        NAME, ("module", "package"), r"(?:Cannot find (?:module|package)|No module named) ['\"]([\w@][\w@./:-]*)['\"]"
    ),
    KeywordPattern(NAME, ("no module named",), r"No module named (\w+(?:\.\w+)*)$"),  # python -m
    KeywordPattern(NAME, ("specification",), r"module specification for '([\w.]+)'"),
    KeywordPattern(NAME, ("cannot import name",), rf"cannot import name '({_IDENTIFIER})'"),
    KeywordPattern(NAME, ("cannot import name",), r"' from (?:partially initialized module )?'([\w.]+)'"),
    KeywordPattern(VERBATIM, (".so",), r"(?<![\w/])(lib)(?=[\w+-]+\.so\b)|(?<=[\w+])(\.so(?:\.\d{1,3}){0,3})(?=:)"),
    KeywordPattern(NAME, (".so",), r"(?<![\w/])lib([\w+-]+)\.so\b"),
    KeywordPattern(VERBATIM, ("glibc", "cxxabi"), r"\b((?:GLIBC|GLIBCXX|CXXABI)_\d(?:\.\d{1,2}){1,2})\b"),
    KeywordPattern(VERBATIM, (" routines:",), r"\berror:([0-9A-F]{8}):[A-Za-z\d ]+ routines:"),
    KeywordPattern(NAME, ("spawn",), r"\bspawn(?:Sync)? ([\w.+-]+) E[A-Z]+\b"),
    KeywordPattern(NAME, ("not found",), r"(?:^|: )([\w.+-]+): (?:command )?not found|command not found: ([\w.+-]+)$"),
    KeywordPattern(NAME, ("requested module",), r"requested module '([\w@][\w@./:-]*)'"),
    KeywordPattern(NAME, ("export",), rf"(?:export named|Named export|Export named) '({_IDENTIFIER})'"),
    KeywordPattern(
        NAME,
        ("reading", "setting", "attribute"),
        rf"(?:\(reading|\(setting|has no attribute) '({_IDENTIFIER})'",
    ),
    KeywordPattern(
        EXPRESSION,
        (" is not ",),
        rf"(?:^|: |\(0 ?, )({_IDENTIFIER}(?:\??\.{_IDENTIFIER}){{0,6}})\)?"
        " is not (?:a function|defined|a constructor|iterable)",
    ),
    KeywordPattern(NAME, ('tool "', 'flag "'), r'\b(?:Tool|Flag|for tool) "([\w.:-]+)"'),
    KeywordPattern(
        NAME,
        ("not found", "unknown provider", "ambiguous"),
        r'(?:^|Error: )(?:Model "([\w@.:/-]+)"|Model not found: ([\w@.:/-]+)$|Unknown provider "([\w.-]+)")',
    ),
    KeywordPattern(
        NAME,
        ("api key", "failed for"),
        r'(?:No API key found for|API key for provider|Authentication failed for) "([\w.-]+)"',
    ),
    KeywordPattern(NAME, ("no api key",), r"No API key found for ([\w-]+)\.(?:\s|$)"),
    KeywordPattern(NAME, ("unknown command",), r"^Unknown command: ([a-z_]{1,40})$"),
    KeywordPattern(NAME, ("environment variable",), r"from environment variables?: ([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)\b"),
    KeywordPattern(
        ID, ("_", "-"), r"\b((?:call|toolu|srvtoolu|tooluse|fc|rs|msg|resp|req|chatcmpl)[_-](?=\w*\d)\w{4,80})\b"
    ),
    KeywordPattern(VERBATIM, ("request id",), r"\(request id: (20\d{12}[A-Za-z0-9]{0,40})\)"),
    KeywordPattern(NAME, ("anthropic-beta",), r"`([a-z0-9-]{1,40}-20\d\d-\d\d-\d\d)`"),
    KeywordPattern(VERBATIM, ("a-z", "0-9"), r"(\[\^?(?:a-z|A-Z|0-9|[_.:/\\ -]){1,12}\])"),
    KeywordPattern(VERBATIM, ("data action",), r"data action `(Microsoft\.CognitiveServices/accounts/[A-Za-z/]+)`"),
    KeywordPattern(VERBATIM, ("roles/",), r"(?<![\w/])(roles/(?:aiplatform|serviceusage|iam)\.[A-Za-z]{1,40})\b"),
    KeywordPattern(VERBATIM, ("aadsts",), r"\b(AADSTS\d{5,7})\b"),
    KeywordPattern(VERBATIM, ("tokens", "bytes"), r"(?<![\w.-])(\d{9,12}) (?:tokens|bytes)"),
    KeywordPattern(VERBATIM, ("127.0.0.1", "0.0.0.0"), r"(?<![\w.])(127\.0\.0\.1|0\.0\.0\.0)(?!\.?\w)"),
    KeywordPattern(
        VERBATIM,
        ("east", "west", "central", "north", "south"),
        r"\b((?:us|eu|ap|sa|ca|me|af|europe|asia)-(?:north|south|east|west|central){1,2}-?\d)\b",
    ),
)
# A package subpath has the form of a relative path, so it is marked before the paths are.
SUBPATH_SLOTS = (KeywordPattern(SUBPATH, ("subpath '",), r"Package subpath '(\.(?:/[\w.-]{1,60}){1,8})'"),)


def find_pattern_marks(text: str, slots: Sequence[KeywordPattern]) -> Iterator[Mark]:
    """Yield a mark for the last matched group of each match of `slots` in `text`."""
    return (Mark(*match.span(match.lastindex or 0), kind) for match, kind in find_pattern_matches(text, slots))
