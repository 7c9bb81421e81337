"""Detect the names of accounts, projects and teams by context, since they are often ordinary words."""

import re
from collections.abc import Iterator

from bundler.privacy.error_text.keyword_patterns import KeywordPattern
from bundler.privacy.error_text.marks import Mark
from bundler.privacy.error_text.slots import find_pattern_marks
from bundler.privacy.error_text.tokens import Token
from bundler.privacy.error_text.vocabulary import is_pi_product, load_error_word_list, load_known_messages

MAX_NAME_WORDS = 4
_ACCOUNT_NOUNS = """
    account org organization organisation project workspace deployment team tenant customer company enterprise
    subscription username owner principal bucket repository repo department business
"""
# These usually start a provider's own phrase ("gateway timeout"), so the next word must also look like a name.
_AMBIGUOUS_ACCOUNT_NOUNS = """
    resource gateway endpoint app application client key role guardrail instance user group profile cluster alias
    member namespace directory consumer
"""
_AMBIGUOUS_NOUNS = frozenset(_AMBIGUOUS_ACCOUNT_NOUNS.split())
_ALL_NOUNS = _AMBIGUOUS_NOUNS.union(_ACCOUNT_NOUNS.split())
_NOUN = "|".join(sorted(_ALL_NOUNS))
_ID_PREFIXES = ("org", "proj", "acct", "acc", "team", "ws", "wrk", "wrkspc", "user", "cus", "ak", "ep")
_CHINESE_ACCOUNT_NOUNS = (
    "账户|账号|帐户|帐号|用户|组织|项目|团队|空间|工作区|分组|租户|企业|公司|部署|应用|令牌|渠道|接入点|部门|负责人"
)
_LABEL = r"(?:[ _-]?(?:name|id|number|slug|alias)\b| named| called)?"
_OPENING_QUOTE, _QUOTED_TEXT = r"""['"`‘“(<\[「【（]""", r"""[^'"`’”)>\]」】）\n]{1,100}"""
_ACCOUNT_SLOTS = (
    # team "Growth", project (name)
    KeywordPattern(
        "account",
        tuple("'\"`‘“(<[「【（"),
        rf"(?i)(?<![a-z])(?<!file or )(?:{_NOUN})s?{_LABEL}(?:[ :=]{{1,3}}|(?=[(<\[]))"
        rf"{_OPENING_QUOTE}{{1,2}}({_QUOTED_TEXT})",
    ),
    # team=growth, project id: growth
    KeywordPattern(
        "account",
        ("=", "#", " :", "name:", "id:", "number:", "slug:", "alias:"),
        rf"(?i)(?<![a-z])(?:{_NOUN})(?:[ _-]?(?:name|id|number|slug|alias) ?[:=#]| ?[=#]) ?"
        r"([^\s,;)]*[^\s,;).](?-i:(?: (?!Current )[A-Z][\w-]*){0,3}))",
    ),
    # the "Growth" team
    KeywordPattern(
        "account", ("' ", '" ', "` ", "’ ", "” "), rf"(?i)(?<!\w)['\"`‘“]({_QUOTED_TEXT})['\"`’”] (?:{_NOUN})\b"
    ),
    KeywordPattern(
        "account",
        ("/",),
        r"(?i)\b(?:accounts|projects|orgs|organizations|workspaces?|deployments|teams?|users|tenants|subscriptions"
        r"|resourceGroups|endpoints)/(?!fireworks/)([\w.@-]*\w)",
    ),
    KeywordPattern(
        "account",
        ("(", "["),
        r"(?i)[(\[](?:owner|team|project|org|organi[sz]ation|workspace|tenant|account|user|group): "
        r"([^)\],;]{1,60})[)\],;]",
    ),
    # The user also names an account's resources, except for a publisher's models.
    KeywordPattern(
        "account",
        ("accounts/", "projects/"),
        r"\b(?:accounts/(?!fireworks/)[\w.-]+|projects/[\w.-]+(?:/locations/[\w-]+)?)"
        r"/(?!locations/|publishers/)[A-Za-z]+/([\w./@-]*\w)",
    ),
    KeywordPattern(
        "account",
        tuple(prefix + separator for prefix in _ID_PREFIXES for separator in "_-"),
        rf"\b((?:{'|'.join(_ID_PREFIXES)})[_-](?!(?:id|name|level|quota|limit|not|message|role)s?\b)"
        r"(?![a-z]+_[a-z]|(?:bash|oauth|agent|input|prompt)\b)[\w-]+)",
    ),
)
_CHINESE_ACCOUNT_SLOT = KeywordPattern(
    "account",
    tuple(_CHINESE_ACCOUNT_NOUNS.split("|")),
    rf"(?:{_CHINESE_ACCOUNT_NOUNS})(?:名称|名|ID|id)?[:： ]{{0,2}}(?:{_OPENING_QUOTE}(?!request id)({_QUOTED_TEXT})"
    r"|(?!ID|API|[RT]P[MD]|[Tt]oken)([A-Za-z0-9][A-Za-z0-9_.@-]*))"
    rf"|(?:{_CHINESE_ACCOUNT_NOUNS})(?:名称|名)?[:： ] ?([\u4e00-\u9fff]{{2,12}})(?=[ ，,]|$)",
)


def find_account_marks(text: str, tokens: list[Token]) -> Iterator[Mark]:
    """Yield an `account` mark for each name in `text`, whose tokens are `tokens`."""
    slots = _ACCOUNT_SLOTS if text.isascii() else (_CHINESE_ACCOUNT_SLOT, *_ACCOUNT_SLOTS)
    yield from (mark for mark in find_pattern_marks(text, slots) if not _is_protocol_word(text, mark.start, mark.end))
    for index, token in enumerate(tokens):
        if token.key in _ALL_NOUNS:
            for name in (_find_name_after(text, tokens, index), _find_name_before(text, tokens, index)):
                if name:
                    yield Mark(name[0].start, name[-1].end, "account")


def _is_protocol_word(text: str, start: int, end: int) -> bool:
    """Return whether the span is a protocol term, as in `role 'tool'` or `key 'max_tokens'`."""
    context = text[max(0, start - 12) : end + 8].lower()
    words = re.split("[_.]", text[start:end].lower())
    return re.search(r"\b(?:role|key)s?\b", context) is not None and all(
        word in load_known_messages().words for word in words
    )


def _find_name_after(text: str, tokens: list[Token], noun_index: int) -> list[Token]:
    name: list[Token] = []
    previous = tokens[noun_index]
    is_indefinite = noun_index > 0 and tokens[noun_index - 1].key in ("a", "an", "any", "no", "each", "per")
    is_ambiguous = is_indefinite or previous.key in _AMBIGUOUS_NOUNS
    for token in tokens[noun_index + 1 : noun_index + 2 + MAX_NAME_WORDS]:
        gap = text[previous.end : token.start]
        if gap != " " and (name or gap != ": "):
            break
        is_label = not name and token.key in ("id", "name", "named", "called", "number")
        if not is_label:
            if not _is_name_candidate(
                token, previous, is_ambiguous=is_ambiguous or gap == ": ", is_continuation=bool(name)
            ):
                break
            name.append(token)
        previous = token
    return name


def _is_name_candidate(token: Token, previous: Token, *, is_ambiguous: bool, is_continuation: bool) -> bool:
    if token.kind == "grammar" or not token.text.isascii() or (previous.key, token.key) in load_known_messages().pairs:
        return False
    if previous.text == "Enterprise" and token.text[0].isupper() and token.kind == "jargon":
        return False  # a product edition
    if token.kind == "number":
        return not is_ambiguous or len(token.text) > 4
    if token.key in load_error_word_list("account_words") or (token.text.isupper() and token.kind == "jargon"):
        return is_continuation and token.text.istitle()
    if not token.text.isalpha():
        return not (is_ambiguous and token.kind == "jargon" and not (token.text.islower() and "-" in token.text))
    if token.text.istitle():
        is_heading = previous.text.istitle() and previous.key != "user"  # "Gateway Timeout"
        return is_continuation or not (is_ambiguous and (is_heading or token.kind == "jargon"))
    return not is_ambiguous and not token.key.endswith(("ed", "ly"))


def _find_name_before(text: str, tokens: list[Token], noun_index: int) -> list[Token]:
    """Return the name before `tokens[noun_index]`, as in "the Data Platform workspace"."""
    if tokens[noun_index].key in _AMBIGUOUS_NOUNS or not tokens[noun_index].text.islower():
        return []
    first = noun_index
    while first > max(0, noun_index - MAX_NAME_WORDS):
        token = tokens[first - 1]
        is_name_like = (
            token.text.istitle() or (token.kind == "word" and not token.key.endswith("ed")) or "-" in token.text
        )
        is_attribute = token.key in load_error_word_list("account_words") and not token.text.istitle()
        is_public_word = is_attribute or token.kind == "grammar" or is_pi_product(token.key)
        if text[token.end : tokens[first].start] != " " or is_public_word or not is_name_like:
            break
        first -= 1
    follows_article = first > 0 and tokens[first - 1].key in ("the", "your", "for", "in", "of", "to")
    return tokens[first:noun_index] if follows_article else []
