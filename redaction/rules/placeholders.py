"""Non-secret values in the position of a secret: references, masks, examples and empty values."""

from redaction.lazy import compile_lazily

_REFERENCE = r"""
    \$[A-Z_][A-Z0-9_]*(?:[/:].*)? | \$[a-z_]+[A-Za-z_]*(?:(?:\.|->).*)? | \$\d | \$env:.* | \$[{(\[].*
    | %\w+% | %(?:[({]|[sdvq](?![A-Za-z0-9])).{0,40}
    | \{\{.* | \{[\w.:!\[\]()'" -]*\}?:? | \#\{.* | <[^>]*>.? | <%.* | \(\(.* | @\w+@ | __\w+__ | ![A-Za-z]+(?:\ .*)?
    | (?:env|vault|op|file|arn|ref|secretref|keychain):.* | \[[\w -]+\]\W* | \[[a-z]+=\w+
    | \([a-z ]+\)
"""
_MASK = r"[\w-]{0,12}?(?:\*{3,}|x{4,}|X{4,}|\.{3}|…|(?:•)+)[xX*.-]* | [^A-Za-z0-9\x80-\xff]*"
_EXAMPLE = r"""
    (?:.*[ _-])?(?:your|insert|paste|replace)(?:[ _-][a-z _-]*|(?:api)?(?:key|token|secret|password)[a-z]*)
    | (?:dummy|fake|example|sample)[_-][a-z_-]* | [a-z _-]*(?:[ _-]here|placeholder|redacted|[ _-]goes[ _-].*)
    | null|nil|none|undefined|true|false|yes|no|on|off|n/a|empty|unset|not[ _-]?(?:set|needed|required|used)|missing
    | hidden|masked|filtered|removed|required|optional|string|unknown|invalid|expired|enabled|disabled|todo|tbd|dummy
    | function|object|boolean|bearer|basic|include|omit|same-origin|ollama|lm-?studio|api[_-]?key|oauth2?|x-oauth-basic
"""
_PLACEHOLDER = compile_lazily(rf"(?x){_REFERENCE}|{_MASK}|(?i:{_EXAMPLE})")


def is_placeholder(value: bytes) -> bool:
    """Return whether `value` is a variable reference, a mask, an example or a keyword."""
    return _PLACEHOLDER.fullmatch(value, 0, 200) is not None
