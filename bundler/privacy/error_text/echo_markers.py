"""Find the marker, such as `Received arguments:`, after which a message repeats its input."""

from bundler.privacy.error_text.keyword_patterns import KeywordPattern, find_pattern_matches

CONTENT_NOUNS = (
    "arguments|args|prompt|text|content|input|output|body|payload|data|raw|generation|snippet|excerpt|preview|query"
    "|command|source|line|chunk|response|message|string|value|phrase|passage|segment|fragment|request|json"
)
_CONTENT_ADJECTIVES = (
    "received|original|offending|raw|full|partial|flagged|blocked|rejected|matched|failed|generated|your|user|last"
    "|problematic|submitted|model|actual|with|in"
)
_CLAUSE_LABELS = (
    "arguments|args|prompt|text|content|input|output|payload|data|raw|snippet|excerpt|preview|query|command|source"
    "|chunk|context|near|stdout|stderr|request body"
)
_CHINESE_LABELS = "原文|输入内容|请求内容|原始内容|命中内容|违规内容|敏感词|关键词|内容为|提示词|输入为|片段|附近"


def _list_labels(alternatives: str, separators: str = ":=") -> tuple[str, ...]:
    return tuple(word + separator for word in alternatives.split("|") for separator in separators)


def _create_marker(keywords: tuple[str, ...], pattern: str) -> KeywordPattern:
    return KeywordPattern("text", keywords, rf"(?i)(?:{pattern})\s*")


_MARKERS = (
    _create_marker(
        _list_labels(f"{CONTENT_NOUNS}|was"),
        rf"\b(?:{_CONTENT_ADJECTIVES})[ _](?:{CONTENT_NOUNS})(?: was)?"
        r"(?<!in request)(?<!with message)(?<!\w rejected request)[:=](?! (?:line|position) \d)",
    ),
    _create_marker(_list_labels(_CLAUSE_LABELS), rf"(?:^|(?<=[.;,(\[] )|(?<=[\n(\[]))(?:{_CLAUSE_LABELS})[:=]"),
    _create_marker(
        ("was:", "were:", "with:"),
        rf"\b(?:{CONTENT_NOUNS}) (?:was|were|(?:starts?|begins?|starting|beginning|ends?|ending) with):",
    ),
    _create_marker(("input_value=", "command"), r"\b(?:input_value=|shell command:|command failed:)"),
    _create_marker(("at pos ",), r"\bparse input at pos \d+:"),
    _create_marker(
        (" detected", " found"),
        r"\b(?:sensitive|banned|blocked|forbidden) (?:word|term|keyword)s? (?:detected|found):? (?!in\b)",
    ),
    _create_marker(("matched ",), r"\bmatched (?:the )?(?:value|term|text|phrase|word|keyword|string)s? (?!in\b)"),
    _create_marker(("you ",), r"\byou (?:sent|said|wrote|asked):"),
    _create_marker(
        ("near",),
        r"""\bnear(?::| (?!\d|['"`]"""
        r"|(?:heap|line|column|position|index|offset|capacity|limit|its|your|the (?:end|limit))\b))",
    ),
    _create_marker(_list_labels(_CHINESE_LABELS, ":："), f"(?:{_CHINESE_LABELS})[:：]"),
    # The markup of a model's reply and a compiler's source excerpt are part of the echo.
    KeywordPattern(
        "text",
        ("<", "```", " | "),
        r"(?i)(?=<\|[a-z_]+\|>|</?(?:tool_call|function|parameter|think|invoke|arg_key)\b|```|\n>? ?\d+ \| )",
    ),
)


def find_echo_start(text: str) -> int:
    """Return the offset at which `text` starts to repeat its input, or its length."""
    return min((match.end() for match, _ in find_pattern_matches(text, _MARKERS)), default=len(text))
