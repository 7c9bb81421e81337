"""`Scrubber` converts raw strings to `Redacted`, the only free-text type that models accept."""

import os
import re
from collections.abc import Hashable, Iterable

from bundler.limits import MAX_PATH_CHARS
from bundler.model.base import NAME_CHARS, TEXT_CHARS
from bundler.model.ids import is_machine_id
from bundler.pi.config.files import PiConfig
from bundler.pi.layout import Layout
from bundler.privacy.aliases import AliasIssuer
from bundler.privacy.declared_names import DeclaredNames
from bundler.privacy.known.public import TOOLS
from bundler.privacy.known.words import IdentityWords
from bundler.privacy.names import NamePolicy
from bundler.privacy.packages import PackageEvidence
from bundler.privacy.path_aliaser import PathAliaser
from bundler.privacy.paths.vocabulary import CODE_SUFFIXES
from redaction import Redacted, Redactor

_PATH_START = re.compile(r"(?:~|\.\.?|[A-Za-z]:)?[/\\]|file:")
_IDENTIFIER = r"[A-Za-z0-9_-]{1,64}"
# A counter or a hexadecimal run. Either could be a phone number or a key, so the redactor's patterns apply.
_PLAIN_ID = re.compile(r"[0-9a-f]{6,32}|[A-Za-z]{0,3}[_-]?[0-9]{1,16}|")
_REQUEST_ID = re.compile(r"(?=.*[0-9A-Z])[A-Za-z0-9_.:-]{1,128}")
_TRUNCATION_MARGIN_CHARS = 50


class Scrubber:
    """Has one method for each kind of string. A string that does not have the form of its kind becomes an alias.

    `identity` holds the user's identity words, and `revealed` the private names that the reporter chose to preserve.
    """

    def __init__(
        self,
        redactor: Redactor,
        layout: Layout,
        identity: IdentityWords | None = None,
        revealed: Iterable[str] = (),
        config: PiConfig | None = None,
    ) -> None:
        self.redactor = redactor
        self.identity = identity or IdentityWords()
        self._aliases = AliasIssuer(redactor)
        self.packages = PackageEvidence(layout, config, self.is_own_identity)
        self.policy = NamePolicy(redactor, self._aliases, self.identity, DeclaredNames(layout, self.packages), revealed)
        self.paths = PathAliaser(layout, self._aliases, self.policy, self.packages, self.redact_private_name)
        self.names: dict[str, Redacted] = {}
        """The redacted form of every name so far. A name has the same form in every section."""
        self._tool_names: dict[str, Redacted] = {}
        self._resource_roots: dict[str, Redacted] = {}
        self._resource_parts: dict[str, Redacted] = {}
        self._ids: dict[str, Redacted] = {}
        self._equality_ids: dict[Hashable, int] = {}

    def redact_name(self, raw: str) -> Redacted:
        """Redact the name `raw`, of unknown origin, under rule 6."""
        if raw not in self.names:
            self.names[raw] = self._redact_uncached_name(raw, may_be_declared=True)
        return self.names[raw]

    def redact_optional_name(self, raw: object) -> Redacted | None:
        """Redact `raw` as a name if it is a non-empty string, and return None otherwise."""
        return self.redact_name(raw) if isinstance(raw, str) and raw else None

    def redact_private_name(self, raw: str) -> Redacted:
        """Redact the name `raw`, which the user chose, so that only the vocabulary can preserve it."""
        if raw not in self.names:
            self.names[raw] = self._redact_uncached_name(raw, may_be_declared=False)
        return self.names[raw]

    def redact_public_name(self, raw: str) -> Redacted:
        """Remove only secrets and the user's identity from `raw`, which is known to be public."""
        if raw not in self.names:
            self.names[raw] = self.redact_text(self.policy.redact_public_name(replace_surrogates(raw)), NAME_CHARS)
        return self.names[raw]

    def is_preserved(self, raw: str) -> bool:
        """Return whether `redact_name` would return `raw` unchanged."""
        return self.names[raw] == raw if raw in self.names else self.policy.is_preserved(raw)

    def has_identity_word(self, text: str) -> bool:
        """Return whether the name `text` contains a word of the user's identity, even an ordinary one."""
        return self.identity.find_kind(text) is not None

    def is_own_identity(self, owner: str) -> bool:
        """Return whether the package owner `owner` is the user or their employer."""
        kinds = {self.identity.find_kind(owner), *(span.kind for span in self.redactor.spans(owner))}
        return bool(kinds - {None, "owner"})

    def redact_tool_name(self, raw: str) -> Redacted:
        """Redact the tool name `raw` from a model's call. Some models put the arguments or a file name there."""
        if raw not in self._tool_names:
            last = raw.rpartition(".")[2]
            is_file = last != raw and len(last) <= 4 and last not in TOOLS
            is_name = re.fullmatch(rf"{_IDENTIFIER}(?:\.{_IDENTIFIER})*|[^\x00-\x7f]*", raw) and not is_file
            self._tool_names[raw] = self.redact_name(raw) if is_name else self._redact_name_with_trailing_text(raw)
        return self._tool_names[raw]

    def redact_skill_name(self, raw: str) -> Redacted:
        """Redact `raw`, the text between `/skill:` and the next space, which may include the start of the prompt."""
        return self.redact_name(raw) if re.fullmatch(_IDENTIFIER, raw) else self._redact_name_with_trailing_text(raw)

    def redact_function(self, function: str | None, file: str | None, *, is_shared: bool = False) -> Redacted | None:
        """Redact the `function` of a stack frame in the unredacted `file`. With `is_shared`, it is public."""
        if function and is_shared:
            return self.redact_public_name(function)
        if not function or not self._is_public_file(file):
            return self.redact_optional_name(function)
        # V8 prefixes the class of `this`, which may be a private subclass.
        receiver, dot, method = function.rpartition(".")
        prefix = self.redact_name(receiver) + dot if receiver else dot
        return self.redact_text(prefix + self.policy.redact_public_name(replace_surrogates(method)), NAME_CHARS)

    def redact_symbol(self, symbol: str | None, file: str | None) -> Redacted | None:
        """Redact `symbol`, such as an error class, which is public if the public `file` contains it."""
        if symbol and file and not self.is_preserved(symbol) and self.packages.contains_symbol(file, symbol):
            return self.redact_public_name(symbol)
        return self.redact_optional_name(symbol)

    def redact_id(self, raw: str) -> Redacted:
        """Preserve the id `raw` only if it is machine-generated, since a chosen id may be a customer's name."""
        if raw not in self._ids:
            self._ids[raw] = self._redact_uncached_id(raw)
        return self._ids[raw]

    def redact_request_id(self, raw: str) -> Redacted:
        """Redact a provider's request id `raw`, which may use any alphabet."""
        is_opaque = not is_machine_id(raw) and _REQUEST_ID.fullmatch(raw)
        return self.redactor.text(raw) if is_opaque else self.redact_id(raw)

    def redact_path(self, raw: object, *, is_file_shared: bool = False) -> Redacted:
        """Redact `raw`, the path of code or configuration. With `is_file_shared`, its file name is preserved.

        For a path to the user's own files, use `get_alias("path", ...)`.
        """
        return self.redact_text(self.paths.redact_path(str(raw), is_file_shared=is_file_shared), NAME_CHARS)

    def redact_resource_path(self, root: str, relative_path: str) -> Redacted:
        """Redact `relative_path` inside the resource directory `root`. This is faster than `redact_path`."""
        if root not in self._resource_roots:
            self._resource_roots[root] = self.redact_path(root)
        path = self._resource_roots[root].join_path(*map(self._redact_resource_part, relative_path.split(os.sep)))
        return path if len(path) <= NAME_CHARS else self.redact_text(path, NAME_CHARS)

    def redact_text(self, masked: str, max_chars: int = TEXT_CHARS) -> Redacted:
        """Redact `masked`, which is fixed wording or already masked, and truncate it to `max_chars`."""
        redacted = masked if isinstance(masked, Redacted) else self.redactor.text(replace_surrogates(masked))
        if len(redacted) <= max_chars:
            return redacted
        # Truncate after redacting, since a partial secret no longer matches. The cut may create a new alias.
        return self.redactor.text(redacted[: max_chars - _TRUNCATION_MARGIN_CHARS] + "…")

    def get_alias(self, kind: str, raw: str) -> Redacted:
        """Return the alias of `kind` for the private value `raw`."""
        return self._aliases.get_alias(kind, raw)

    def restore_names(self, text: str) -> str:
        """Return `text` with real names and paths instead of their aliases. Only for the reporter's terminal."""
        return self._aliases.restore_names(text)

    def get_equality_id(self, value: Hashable) -> int:
        """Return a number that values equal to `value` share in this bundle. Unlike a hash, it confirms no guess."""
        return self._equality_ids.setdefault(value, len(self._equality_ids) + 1)

    def _is_public_file(self, file: str | None) -> bool:
        return file is not None and len(file) <= MAX_PATH_CHARS and self.packages.is_public_file(file)

    def _redact_resource_part(self, part: str) -> Redacted:
        if part not in self._resource_parts:
            self._resource_parts[part] = self.redact_text(self.paths.redact_code_name(part))
        return self._resource_parts[part]

    def _redact_uncached_id(self, raw: str) -> Redacted:
        if len(raw) <= NAME_CHARS and is_machine_id(raw):
            return self.redactor.identifier(raw)
        return self.redactor.text(raw) if _PLAIN_ID.fullmatch(raw) else self.get_alias("id", raw)

    def _redact_name_with_trailing_text(self, raw: str) -> Redacted:
        """Preserve only a prefix of `raw` that the bundle already contains as a name."""
        if raw in self.names:
            return self.names[raw]
        head = re.match(_IDENTIFIER, raw)
        if head and (head[0] in self.names or head[0].lower() in TOOLS):
            return self.redactor.text(self.redact_name(head[0]) + self.get_alias("text", raw[head.end() :]))
        return self.get_alias("name", raw)

    def _redact_uncached_name(self, raw: str, *, may_be_declared: bool) -> Redacted:
        if _PATH_START.match(raw) or ("/" in raw and raw.endswith(CODE_SUFFIXES) and raw[0] not in "@["):
            return self.redact_path(raw)
        return self.redact_text(self.policy.redact_name(raw, may_be_declared=may_be_declared), NAME_CHARS)


def replace_surrogates(text: str) -> str:
    """Replace the lone surrogates in `text`, which JavaScript writes and UTF-8 cannot encode."""
    return text.encode("utf-8", "replace").decode()
