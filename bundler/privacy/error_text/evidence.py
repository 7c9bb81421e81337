"""Search the programs for the templates of a batch of messages, and the logs for their echoes, once each."""

from collections.abc import Mapping, Sequence, Set

from bundler.files import Source
from bundler.limits import MAX_ECHO_PHRASES
from bundler.pi.layout import Layout
from bundler.pi.session.user_content import PhraseQuery, find_in_content
from bundler.privacy.error_text.masking import MessageMasker
from bundler.privacy.error_text.message import Message, starts_like_known_message
from bundler.privacy.error_text.templates.matching import TemplateMatch
from bundler.privacy.scrubber import Scrubber


def mask_messages(
    first_seen: Mapping[Message, float],
    local_texts: list[str],
    scrubber: Scrubber,
    layout: Layout,
    logs: list[Source],
    code_paths: Sequence[str],
) -> dict[Message, str]:
    """Return the masked text of each key of `first_seen`, which maps messages to their earliest times.

    Its last messages are searched for first. Templates are searched for `local_texts`, newest first. The other
    parameters are those of `redact_errors`.
    """
    matches, public_identifiers = _find_templates(local_texts, scrubber, layout, code_paths)
    maskers: dict[Message, MessageMasker] = {}
    queries: dict[str, PhraseQuery] = {}
    for message, time in reversed(list(first_seen.items())):
        can_query = len(queries) < MAX_ECHO_PHRASES
        message_matches = matches.get(message.text, ())
        # A phrase that is not searched for counts as an echo, so only known wording or one token could be preserved.
        if can_query or message_matches or " " not in message.text or starts_like_known_message(message.text):
            maskers[message] = masker = MessageMasker(message, scrubber, message_matches, public_identifiers)
            if can_query and (phrases := masker.list_phrases()):
                # The earliest error sets the deadline: content that follows it cannot be the phrase's origin.
                query = PhraseQuery(time, masker.list_constant_segments())
                queries |= {phrase: min(query, queries.get(phrase, query)) for phrase in phrases}
    original_phrases = queries.keys() - find_in_content(queries, layout, logs)
    return {
        message: maskers[message].render_message(original_phrases)
        if message in maskers
        else scrubber.get_alias("text", message.text)
        for message in first_seen
    }


def _find_templates(
    texts: list[str], scrubber: Scrubber, layout: Layout, code_paths: Sequence[str]
) -> tuple[Mapping[str, Sequence[TemplateMatch]], Set[str]]:
    """Return the template matches in each of `texts`, and the identifiers of public programs that they contain."""
    if not texts:
        return {}, frozenset()

    from bundler.privacy.error_text.templates.index import TemplateIndex  # a provider's errors need no templates
    from bundler.privacy.error_text.templates.sources import list_sources

    index = TemplateIndex(list_sources(layout, scrubber.packages, code_paths), scrubber.packages)
    return index.find_matches(list(dict.fromkeys(texts))), index.public_identifiers
