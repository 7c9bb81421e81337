"""Redact the text that the reporter typed: the description and the reproduction steps."""

import re

from bundler.model.base import PROSE_CHARS
from bundler.privacy.description.locations import redact_links, redact_paths
from bundler.privacy.description.words import redact_private_words
from bundler.privacy.known.values import is_opaque
from bundler.privacy.scrubber import Scrubber, replace_surrogates
from redaction import Redacted

# The lookarounds exclude a commit, a digest, and a part of a link or of an id such as `req_...`.
_LONG_WORD = r"(?a)(?<![\w/-])(?![0-9a-f]{40}\b|[0-9a-f]{64}\b)[A-Za-z0-9]{20,}"


def redact_description(raw: str, scrubber: Scrubber) -> Redacted:
    """Redact `raw` with the aliases of `scrubber`: secrets, links, paths, and every word that may be a private name."""

    def replace_key(match: re.Match[str]) -> str:
        # The redactor preserves an unlabelled random word, since logs are full of ids. Typed text is not.
        return scrubber.get_alias("secret", match[0]) if is_opaque(match[0]) else match[0]

    # Known values come first: after any other replacement, one that overlaps it would no longer match.
    text: str = scrubber.redactor.prose(replace_surrogates(raw))
    text = re.sub(_LONG_WORD, replace_key, text[: 2 * PROSE_CHARS])
    text = redact_paths(redact_links(text, scrubber), scrubber)
    text = scrubber.identity.redact_distinctive_words(redact_private_words(text, scrubber), scrubber.get_alias)
    return scrubber.redact_text(_redact_chinese_names(text, scrubber), PROSE_CHARS)


def _redact_chinese_names(text: str, scrubber: Scrubber) -> str:
    if not any("\u4e00" <= character <= "\u9fff" for character in text):
        return text
    from bundler.privacy.description.chinese import find_chinese_name_spans  # loads the segmenter

    parts, offset = [], 0
    for start, end in find_chinese_name_spans(text):
        if not scrubber.policy.is_revealed(name := text[start:end]):
            parts += [text[offset:start], scrubber.get_alias("name", name)]
            offset = end
    return "".join([*parts, text[offset:]])
