"""Privacy rule 7: scan every output before signing, and drop any private value that a collector missed."""

import re
from collections.abc import Callable
from typing import Any

from bundler.errors import BundleError
from bundler.model.bundle import Bundle, Privacy, Removed
from bundler.model.core import Model
from bundler.model.ids import is_machine_id
from bundler.model.strings import collect_strings
from redaction import Redacted, Redactor

_WORDS_OR_VERSION = r"[A-Za-z][a-z]*(?:[A-Z-][a-z]+){0,2}|[0-9.]{1,10}"
_NAME_ALIAS = re.compile(r"\[name-[0-9]{1,9}\]")
_COMMIT_OR_VERSION = r"[0-9a-f]{7,64}|[0-9].*"


def drop_leaking_fields(bundle: Bundle, redactor: Redactor, *, dropped_line_count: int = 0) -> Bundle:
    """Return `bundle` with each string that `redactor` detects replaced, and with its `privacy` section set.

    `dropped_line_count` is added to the count of dropped fields. Raises `BundleError` if a leak cannot be removed.
    """
    dropped_count = dropped_line_count + (bundle.privacy.dropped_by_gate if bundle.privacy else 0)
    if leaks := _find_leaking_strings(bundle, redactor):
        dropped_count += len(leaks)
        try:
            bundle = _replace_strings(bundle, {leak: redactor.alias("dropped", leak) for leak in leaks})
        except ValueError:  # the field is required
            raise _make_redaction_error() from None
        if _find_leaking_strings(bundle, redactor):
            raise _make_redaction_error()
    removed = tuple(Removed(kind=kind, count=count) for kind, count in sorted(redactor.counts.items()))
    return bundle.replace(privacy=Privacy(removed=removed, dropped_by_gate=dropped_count))


def drop_leaking_lines(text: str, redactor: Redactor) -> tuple[str, int]:
    """Replace each line of `text` in which `redactor` detects a secret. Return the result and the line count.

    Raises `BundleError` if a secret remains.
    """
    if not _contains_secret(text, redactor):
        return text, 0
    lines = text.split("\n")
    leaks = {line for line in lines if _contains_secret(line, redactor)}
    text = "\n".join(redactor.alias("dropped", line) if line in leaks else line for line in lines)
    if _contains_secret(text, redactor):
        raise _make_redaction_error()
    return text, len(leaks)


def _find_leaking_strings(bundle: Bundle, redactor: Redactor) -> set[str]:
    redacted_strings, plain_strings = collect_strings(bundle)
    leaks = _filter_strings(plain_strings, lambda text: _contains_secret(text, redactor))
    numbers = {text for text in plain_strings - {bundle.tool_version} if re.fullmatch(_COMMIT_OR_VERSION, text)}
    leaks |= _filter_strings(numbers, lambda text: any(span.kind == "hidden" for span in redactor.spans(text)))
    ids = set(filter(is_machine_id, redacted_strings))
    return (
        leaks
        | _filter_strings(ids, lambda text: redactor.identifier(text) != text)
        | _filter_strings(redacted_strings - ids, redactor.spans)
    )


def _filter_strings(texts: set[str], predicate: Callable[[str], object]) -> set[str]:
    """Return the `texts` that satisfy `predicate`. They are tested one by one only if their concatenation does."""
    # The paths of many skills differ only in the number of an alias, so one of them represents all.
    representatives = {_NAME_ALIAS.sub("[name-1]", text) if "[" in text else text for text in texts}
    return set(filter(predicate, texts)) if predicate("\n\n".join(representatives)) else set()


def _contains_secret(text: str, redactor: Redactor) -> bool:
    # An enum value, a version or fixed wording may equal a weak password such as "provider", which is no leak.
    matches = (text[span.start : span.end] for span in redactor.spans(text, secrets_only=True))
    return any(not re.fullmatch(_WORDS_OR_VERSION, secret) for secret in matches)


def _replace_strings(value: Any, aliases: dict[str, Redacted]) -> Any:
    if isinstance(value, Model):
        return value.replace(**{name: _replace_strings(field, aliases) for name, field in vars(value).items()})
    if isinstance(value, tuple):
        return tuple(_replace_strings(item, aliases) for item in value)
    if isinstance(value, str) and value in aliases:
        return aliases[value] if isinstance(value, Redacted) else None  # a version or commit field rejects an alias
    return value


def _make_redaction_error() -> BundleError:
    return BundleError("the final scan could not remove a private value, so nothing was written. Please report this.")
