"""Privacy rule 6: preserve a public or generic name, and replace any other by an alias of the same shape."""

import re
from collections.abc import Iterable
from functools import cache

from bundler.privacy.aliases import AliasIssuer
from bundler.privacy.declared_names import DeclaredNames
from bundler.privacy.known.public import is_model_name, is_pi_name
from bundler.privacy.known.words import IdentityWords
from bundler.privacy.packages import is_well_known_package
from bundler.privacy.paths.vocabulary import get_public_suffix
from bundler.privacy.vocabulary import is_generic_name, is_product
from redaction import ALIAS_PATTERN, Redactor
from redaction.lazy import compile_text_lazily

_NAME = re.compile(r"[\w@.:/+~#$<>\[\]-]{0,160}")
# No detector matches generic words in this form, so the faster scan for known values is sufficient.
_PLAIN_NAME = re.compile(r"[A-Za-z_-]+[0-9]{0,4}")
# Segments are judged separately, so that `mcp__server__tool` and `vendor/model:tag` keep their structure.
_SEPARATOR = re.compile(r"([/:]|(?<=[^_])__(?=[^_]))")
# Each alternative captures the part of a name that identifies a cloud account, which may consist of generic words.
_ACCOUNT = compile_text_lazily(
    r"""(?x)
      \bft:[^:]+:(.+) | \.ft-(.+) | \btunedModels/(.+)      # a fine-tune's organization and label
    | \b(?:accounts/|projects/|orgs/|organizations/|workspaces/|gpt://)(?!fireworks/)([^/]+)
    | (?:application-inference-profile|(?:custom|imported|provisioned)-model|prompt-router|endpoints?|deployments)/(.+)
    | ((?:\w+://)?[\w.-]{1,100}\.(?:com|net|org|io|cn|dev|cloud|internal|corp|local|lan)(?![\w.-]))
    | ((?<![\w.-])(?:[a-z0-9-]{1,63}\.){2,6}(?:ai|app|au|br|ca|ch|de|eu|fr|in|it|jp|kr|nl|ru|se|uk)(?![\w.-]))
    | ([0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})
    """
)
# Every match of `_ACCOUNT`, which is slow, contains this.
_ACCOUNT_HINT = re.compile(r"[:/.]|-[0-9a-fA-F]{12}")
_PUBLIC_MODEL_SCOPES = ("cf", "hf")


class NamePolicy:
    """Decides which names a bundle preserves. The results still have to pass the redactor.

    `revealed` holds the names that the reporter chose to preserve.
    """

    def __init__(
        self,
        redactor: Redactor,
        aliases: AliasIssuer,
        identity: IdentityWords,
        declared: DeclaredNames,
        revealed: Iterable[str],
    ) -> None:
        self._redactor, self._aliases, self._identity, self._declared = redactor, aliases, identity, declared
        self._redact_known_values = cache(redactor.identifier)
        segments = {_split_stem(part)[1].lstrip("@") for name in revealed for part in _SEPARATOR.split(name)[::2]}
        alternatives = "|".join(map(re.escape, sorted(filter(None, segments), key=len, reverse=True)))
        self._revealed = re.compile(rf"(?i)(?<![^\W_])(?:{alternatives})(?![^\W_])") if alternatives else None
        self.preserved: dict[str, None] = {}
        """The private names that were preserved, in order."""
        self.aliased: dict[str, str] = {}
        """The alias of each private name segment that was replaced."""

    def redact_public_name(self, raw: str) -> str:
        """Return the public name `raw` without the user's identity."""
        return self._identity.redact_distinctive_words(self._redactor.text(raw), self._aliases.get_alias)

    def redact_name(self, raw: str, *, may_be_declared: bool = False) -> str:
        """Return `raw`, or its aliased form. With `may_be_declared`, Pi's catalog and public packages are searched."""
        if self._is_public(raw, may_be_declared):
            return self.redact_public_name(raw)
        if not _NAME.fullmatch(raw) or (_SEPARATOR.search(raw) and self._redactor.spans(raw, secrets_only=True)):
            return raw if self.is_revealed(raw) else self._aliases.get_alias("name", raw)
        has_account = _has_account_id(raw) and not self.is_revealed(raw)
        parts = _SEPARATOR.split(_ACCOUNT.sub(self._replace_account_id, raw) if has_account else raw)
        parts[::2] = map(self._redact_segment, parts[::2])
        name = parts[0] if len(parts) == 1 else "".join(parts)
        if name == raw and not is_model_name(raw):
            self.preserved[raw] = None
        return name

    def is_preserved(self, raw: str) -> bool:
        """Return whether `redact_name` would return `raw` unchanged."""
        if self._is_public(raw, may_be_declared=True):
            return is_pi_name(raw) or self.redact_public_name(raw) == raw
        return bool(_NAME.fullmatch(raw)) and not _has_account_id(raw) and self._is_generic_name(raw)

    def is_revealed(self, raw: str) -> bool:
        """Return whether the reporter revealed every word of `raw`."""
        return self._revealed is not None and not re.search(r"[^\W_]", self._revealed.sub("", _split_stem(raw)[1]))

    def _has_identity(self, text: str) -> bool:
        """Return whether the name `text` contains an identity word, a known value or a detected private value."""
        if self._identity.find_kind(text) is not None:
            return True
        if _PLAIN_NAME.fullmatch(text):
            return self._redact_known_values(text) != text
        return bool(self._redactor.spans(text))

    def redact_owner(self, owner: str) -> str:
        """Return the alias of `owner`, the npm scope or git owner of a private package."""
        return owner if self.is_revealed(owner) else self._aliases.get_alias("owner", owner.lower(), owner)

    def _is_public(self, raw: str, may_be_declared: bool) -> bool:
        if is_pi_name(raw) or (raw.startswith("@") and _NAME.fullmatch(raw) and is_well_known_package(raw)):
            return True
        if not (may_be_declared and _NAME.fullmatch(raw)):
            return False
        is_generic = raw[:1] != "@" and all(map(is_generic_name, _SEPARATOR.split(raw)[::2]))
        return not is_generic and self._declared.is_declared(raw)

    def _is_generic_name(self, raw: str) -> bool:
        return all(map(self._is_generic_segment, _SEPARATOR.split(raw)[::2]))

    def _is_generic_segment(self, segment: str) -> bool:
        remainder = self._revealed.sub(" ", segment) if self._revealed else segment
        scope = remainder[1:].partition("+")[0].strip() if segment.startswith("@") else ""
        if scope and not (is_product(scope) or scope in _PUBLIC_MODEL_SCOPES):
            return False  # a scope names its owner even if it is a generic word
        return is_generic_name(remainder, self._declared.package_words) and not self._has_identity(remainder)

    def _redact_segment(self, segment: str) -> str:
        if (segment.startswith("[") and re.fullmatch(ALIAS_PATTERN, segment)) or self._is_generic_segment(segment):
            return self._redact_known_values(segment) if _PLAIN_NAME.fullmatch(segment) else segment
        if segment.startswith("@") and "+" not in segment:
            return "@" + self.redact_owner(segment[1:])
        prefix, stem, suffix = _split_stem(segment)
        self.aliased[stem] = self._aliases.get_alias("name", stem)
        return prefix + self.aliased[stem] + suffix if prefix or suffix else self.aliased[stem]

    def _replace_account_id(self, match: re.Match[str]) -> str:
        group = match.lastindex or 0
        return match.string[match.start() : match.start(group)] + self._aliases.get_alias("account", match[group])


def _has_account_id(name: str) -> bool:
    return bool(_ACCOUNT_HINT.search(name) and _ACCOUNT.search(name))


def _split_stem(name: str) -> tuple[str, str, str]:
    """Split `name` into the dot of a hidden file, the stem and the file extension."""
    prefix = "." if name.startswith(".") else ""
    suffix = get_public_suffix(name[len(prefix) :])
    return prefix, name[len(prefix) : len(name) - len(suffix)], suffix
