"""Privacy rule 5: issue aliases, and map them back to real names for the reporter's own terminal."""

import re

from redaction import ALIAS_PATTERN, Redacted, Redactor

_RESTORABLE_KINDS = frozenset(["name", "owner", "ref", "home", "project", "agent", "dir", "file", "user", "host"])


class AliasIssuer:
    """Issues the aliases of one bundle, and remembers the names and path parts that they replace."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._originals: dict[str, str] = {}

    def get_alias(self, kind: str, value: str, original: str | None = None) -> Redacted:
        """Return the alias of `kind` for `value`. `original` is the text that the alias replaces, if that is not
        `value`.
        """
        alias = self._redactor.alias(kind, value)
        if kind in _RESTORABLE_KINDS:
            self._originals.setdefault(alias, value if original is None else original)
        return alias

    def restore_names(self, text: str) -> str:
        """Replace each alias of a name or a path in `text` by the original. A secret is never restored."""

        def restore_name(match: re.Match[str]) -> str:
            original = self._originals.get(match[0])
            return match[0] if original is None or self._redactor.spans(original, secrets_only=True) else original

        return re.sub(ALIAS_PATTERN, restore_name, text)
