"""The variants of a known name or path."""

import re
from collections.abc import Iterator

from redaction.known.variant import ValueVariant, get_escaped_forms
from redaction.lazy import compile_lazily
from redaction.rules.detector import ALNUM, WORD_START
from redaction.values import encode_text

# Names that many machines share, and words that are frequent in errors and stack frames.
_GENERIC_NAME_TEXT = """
    admin administrator agent alpine android api app application apps arch assistant azureuser backend base bin bot
    build builder bundle centos claude cli client cloud code coder codespace codex coding command computer config
    container core data debian default demo deploy desktop dev developer dist docker docs documents downloads
    ec2-user error example examples extension extensions fedora file files frontend git github guest home host index
    jenkins lab laptop lib library linux local localhost localdomain mac macbook main master message mock model models
    module name new nobody node none null owner package packages pi-bundle pi-mono postgres private prod project
    projects prompt provider public python raspberrypi repo repos root runner sandbox scratch script scripts server
    service session sessions settings shared shell site skill skills source src staging system temp test tester
    testing tests tmp tool tools true false ubuntu unknown user username users utils vagrant vscode web website
    windows work worker workspace workspaces www www-data
"""
GENERIC_NAMES = frozenset(_GENERIC_NAME_TEXT.split())

# The contexts in which a generic or very short name denotes the identity.
_LABEL_TEMPLATES = ("{label}={}", "{label}: {}", '{label}":"{}', '{label}": "{}')
_LABELS = {"user": ("user", "username", "logname"), "host": ("hostname",)}
_CONTEXT_TEMPLATES = {
    "user": ("{}@", "/home/{}", "/users/{}", "\\users\\{}", "-home-{}", "-users-{}", "~{}"),
    "host": ("@{}",),
}
_DISTINCTIVE_LENGTH = 6
_WORD_SEPARATORS = ("+", "-", "_", ".", "\\ ", "")

_WORD_START = compile_lazily(rf"{WORD_START}|(?<=[a-z])(?=[A-Z][a-z])|(?<=[0-9])(?=[A-Za-z]+(?![A-Za-z0-9]))")
_WORD_END = compile_lazily(r"(?![A-Za-z0-9])|(?<=[a-z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z])(?=[0-9]+(?![A-Za-z0-9]))")
_NAME_START = compile_lazily(rf"(?<![_.@-]){WORD_START}")
_NAME_END = compile_lazily(r"(?![A-Za-z0-9_]|[.-][A-Za-z0-9])")
_VERSION = compile_lazily(r"[v^~]?\d+(?:\.\d+){0,2}(?![\d.])|latest|next|\[")


def generate_identity_variants(kind: str, value: str) -> Iterator[ValueVariant]:
    """Yield the variants of `value`, a name or an absolute path, to be aliased as `kind`."""
    raw = encode_text(value)
    is_path = bool(re.match(r"[/\\]|[A-Za-z]:[/\\]", value))
    for case_form in get_case_forms(value):
        if is_path:
            yield from _generate_path_variants(kind, raw, case_form.rstrip("/\\"))
        elif kind != "hidden" and (case_form in GENERIC_NAMES or len(encode_text(case_form)) < 3):
            yield from _generate_contextual_variants(kind, raw, case_form)
        else:
            locate = _locate_anywhere if len(raw) >= _DISTINCTIVE_LENGTH else _locate_word
            joined_forms = {case_form.replace(" ", separator) for separator in _WORD_SEPARATORS}
            for form in get_escaped_forms(case_form) | joined_forms:
                yield ValueVariant(kind, raw, encode_text(form).lower(), locate, ignore_case=True)


def get_case_forms(value: str) -> set[str]:
    """Return the case and normalization forms of `value`. The search folds only ASCII, and macOS file names are NFD."""
    if value.isascii():
        return {value.lower()}
    from unicodedata import normalize

    cases = (value, value.lower(), value.upper(), value.title())
    return {normalize(form, cased) for form in ("NFC", "NFD") for cased in cases}


def _generate_path_variants(kind: str, raw: bytes, path: str) -> Iterator[ValueVariant]:
    if len(path) < 3:  # a file system root is not identifying
        return
    for form in get_escaped_forms(path) | {path.replace("\\", "/"), path.replace(" ", "\\ ")}:
        yield ValueVariant(kind, raw, encode_text(form).lower(), _locate_path, ignore_case=True)
    dashed = re.sub(r"[/\\:]", "-", path.lstrip("/\\"))
    if dashed in GENERIC_NAMES or len(dashed) < 3:
        yield ValueVariant(kind, raw, encode_text(f"--{dashed}--"), _locate_anywhere, ignore_case=True, context=(2, 2))
    else:
        yield ValueVariant(
            kind, raw, encode_text(f"-{dashed}-").lower(), _locate_anywhere, ignore_case=True, context=(1, 1)
        )


def _generate_contextual_variants(kind: str, raw: bytes, name: str) -> Iterator[ValueVariant]:
    labelled = [
        template.replace("{label}", label) for label in _LABELS.get(kind, (kind,)) for template in _LABEL_TEMPLATES
    ]
    for template in (*_CONTEXT_TEMPLATES.get(kind, ()), *labelled):
        prefix, suffix = template.split("{}")
        yield ValueVariant(
            kind,
            raw,
            encode_text(prefix + name + suffix).lower(),
            _locate_in_context,
            ignore_case=True,
            context=(len(prefix), len(suffix)),
        )


def _locate_anywhere(variant: ValueVariant, data: bytes, start: int, end: int) -> tuple[int, int] | None:
    return start + variant.context[0], end - variant.context[1]


def _locate_word(variant: ValueVariant, data: bytes, start: int, end: int) -> tuple[int, int] | None:
    starts = data[start] not in ALNUM or _WORD_START.match(data, start)
    ends = data[end - 1] not in ALNUM or _WORD_END.match(data, end)
    return (start, end) if starts and ends else None


def _locate_path(variant: ValueVariant, data: bytes, start: int, end: int) -> tuple[int, int] | None:
    """Match a path at a name boundary. A one-component path such as /root must not be the end of a longer path."""
    is_inner = variant.text.rfind(b"/") == 0 and not _NAME_START.match(data, start)
    return (start, end) if _NAME_END.match(data, end) and not is_inner else None


def _locate_in_context(variant: ValueVariant, data: bytes, start: int, end: int) -> tuple[int, int] | None:
    prefix, suffix = variant.context
    if suffix:  # user@host, but not package@version
        is_match = _NAME_START.match(data, start) and data[end : end + 1].isalnum() and not _VERSION.match(data, end)
    elif variant.text.startswith(b"-"):
        is_match = data[end] not in ALNUM
    else:
        is_npm_scope = data[start] in b"@" and data[start - 1] not in ALNUM
        is_match = _NAME_END.match(data, end) and not is_npm_scope and data[end] not in b"("
    return (start + prefix, end - suffix) if is_match else None
