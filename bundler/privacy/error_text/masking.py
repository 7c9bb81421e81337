"""Mask one message: by its templates, then by pattern, then by echo detection, then by vocabulary."""

import re
from collections.abc import Iterator, Sequence, Set
from itertools import groupby

from bundler.privacy.error_text.accounts import find_account_marks
from bundler.privacy.error_text.echo_markers import find_echo_start
from bundler.privacy.error_text.echoes import EchoDetector
from bundler.privacy.error_text.marks import EXPRESSION, NAME, PATH, PUBLIC_NAME, WORDING, Mark, MarkedText
from bundler.privacy.error_text.message import Message
from bundler.privacy.error_text.numbers import find_number_marks
from bundler.privacy.error_text.paths_and_hosts import find_file_and_host_marks, find_path_and_url_marks
from bundler.privacy.error_text.private_text import find_interpolated_marks, starts_with_public_wording
from bundler.privacy.error_text.proper_names import find_proper_name_marks
from bundler.privacy.error_text.prose import find_prose_marks
from bundler.privacy.error_text.quoting import find_quoted_marks
from bundler.privacy.error_text.slots import PRIVATE_SLOTS, SUBPATH_SLOTS, TYPED_SLOTS, find_pattern_marks
from bundler.privacy.error_text.template_slots import find_slot_marks
from bundler.privacy.error_text.templates.matching import IDENTIFIER, TemplateMatch
from bundler.privacy.error_text.tokens import Token, classify_word, reads_like_error, tokenize_message
from bundler.privacy.error_text.unquoted import find_unquoted_marks
from bundler.privacy.scrubber import Scrubber
from bundler.privacy.vocabulary import is_generic_name


class MessageMasker:
    """Masks in two steps, `list_phrases` and `render_message`, so that one search of the logs serves all messages."""

    def __init__(
        self, message: Message, scrubber: Scrubber, matches: Sequence[TemplateMatch], public_identifiers: Set[str]
    ) -> None:
        self._message, self._scrubber = message, scrubber
        self._marks, self._tokens = MarkedText(message.text), tokenize_message(message.text)
        echo_start = find_echo_start(message.text)
        matches = [match for match in matches if match.wording[0][0] < echo_start]
        secrets = [Mark(*span) for span in scrubber.redactor.spans(message.text)]
        self._mark_wording(matches, secrets)
        self._mark_values(echo_start, secrets, public_identifiers)
        if message.origin == "unverified":
            self._marks.override_marks(list(self._find_unverified_text(has_wording=bool(matches))))
        else:
            self._marks.override_marks(list(find_slot_marks(self._marks, self._tokens, matches)))
        is_public_notice = message.kind == "notice" and starts_with_public_wording(message.text, self._tokens, matches)
        if message.kind not in (None, "runtime") and not is_public_notice:
            is_thrown = message.kind == "thrown"
            self._marks.override_marks(
                list(find_interpolated_marks(self._marks, self._tokens, matches, is_thrown=is_thrown))
            )
        self._mark_free_text()
        self._echoes = EchoDetector(self._tokens, self._marks)

    def list_phrases(self) -> list[str]:
        """Return the phrases to search for in the user's content."""
        return self._echoes.list_phrases()

    def list_constant_segments(self) -> tuple[str, ...]:
        """Return the runs of words that every copy of this error contains, or none if it may be all user content."""
        text, segments = self._message.text, []
        if not reads_like_error(self._tokens, is_from_server=self._message.origin == "server"):
            return ()
        for is_constant, group in groupby(self._tokens, self._is_constant):
            if is_constant and (run := list(group)):
                segment = text[run[0].start : run[-1].end]
                segments += segment.split(": ") if self._message.has_layers else [segment]
        return tuple(segments)

    def render_message(self, original_phrases: Set[str]) -> str:
        """Return the masked message. A phrase that is not in `original_phrases` is masked as an echo."""
        self._marks.override_marks(self._echoes.find_marks(original_phrases))
        # After the echo marks, whose boundaries are more precise.
        is_from_server = self._message.origin == "server"
        self._marks.override_marks(list(find_unquoted_marks(self._marks, self._tokens, is_from_server)))
        self._marks.override_marks(
            list(find_prose_marks(self._marks, self._tokens, is_strict=self._message.has_user_data))
        )
        self._marks.add_marks(list(self._find_unknown_words()))
        return self._marks.render_text(self._scrubber)

    def _is_constant(self, token: Token) -> bool:
        is_word = token.kind not in ("number", "unknown") and not self._marks.get_mark(token.start)
        return is_word or self._marks.is_wording(token.start)

    def _mark_wording(self, matches: Sequence[TemplateMatch], secrets: list[Mark]) -> None:
        """Preserve public wording verbatim. Private wording is only exempt from the detectors of user content."""
        for match in matches:
            for start, end in match.wording:
                self._marks.set_wording(start, end)
                if match.is_public and not any(secret.start < end and start < secret.end for secret in secrets):
                    self._marks.add_marks([Mark(start, end, WORDING)])

    def _mark_values(self, echo_start: int, secrets: list[Mark], public_identifiers: Set[str]) -> None:
        marks, text = self._marks, self._message.text
        marks.override_marks([Mark(echo_start, len(text), "text")])
        marks.add_marks(find_pattern_marks(text, SUBPATH_SLOTS))
        if "/" in text or "\\" in text:
            self._mark_paths()
        marks.add_marks(secrets)
        marks.add_marks(find_pattern_marks(text, PRIVATE_SLOTS))
        marks.add_marks(self._classify_name(slot, public_identifiers) for slot in find_pattern_marks(text, TYPED_SLOTS))
        marks.add_marks(filter(self._is_private_name, find_account_marks(text, self._tokens)))
        marks.add_marks(self._find_bundle_names())
        marks.add_marks(find_file_and_host_marks(text, self._tokens))
        if public_identifiers and self._message.origin != "server":
            words = (token for token in self._tokens if token.text in public_identifiers)
            marks.add_marks(Mark(word.start, word.end, PUBLIC_NAME) for word in words)

    def _mark_free_text(self) -> None:
        marks, text = self._marks, self._message.text
        marks.override_marks(list(find_quoted_marks(marks, self._tokens)))
        marks.add_marks(filter(self._is_private_name, find_proper_name_marks(text, self._tokens)))
        marks.add_marks(find_number_marks(text, self._tokens))

    def _mark_paths(self) -> None:
        """The path pattern allows spaces, so the words of the wording are hidden from it."""
        blanked = re.sub(r"\w+", self._blank_marked_word, self._message.text)
        for mark in find_path_and_url_marks(blanked):
            is_split = mark.kind == PATH and not self._marks.is_unmarked(mark.start, mark.end)
            self._marks.add_marks([Mark(mark.start, mark.end, "path") if is_split else mark])

    def _blank_marked_word(self, word: re.Match[str]) -> str:
        return "\n" * len(word[0]) if self._marks.get_mark(word.start()) else word[0]

    def _is_private_name(self, mark: Mark) -> bool:
        """A server names the user's account. In a local program's error, lowercase generic words are wording."""
        name = self._message.text[mark.start : mark.end]
        pattern = "[a-z ]+|[a-z]+[A-Z][A-Za-z]+|[A-Z]{2,}[A-Za-z_ /]*" if mark.kind == "account" else "[a-z-]+"
        is_wording = re.fullmatch(pattern, name) and is_generic_name(name)
        return self._message.origin == "server" or not is_wording

    def _classify_name(self, slot: Mark, public_identifiers: Set[str]) -> Mark:
        """Mark a name as public if it is a public program's, or consists of its identifiers and generic words."""
        name = self._message.text[slot.start : slot.end]
        if slot.kind not in (NAME, EXPRESSION) or not public_identifiers:
            return slot
        rest = re.sub(IDENTIFIER, lambda word: "" if word[0] in public_identifiers else word[0], name)
        is_public = name in public_identifiers or (rest != name and is_generic_name(rest))
        return Mark(slot.start, slot.end, PUBLIC_NAME) if is_public else slot

    def _find_bundle_names(self) -> Iterator[Mark]:
        """Yield the names that the bundle already contains. An unquoted dictionary word is taken as wording."""
        text = self._message.text
        for match in re.finditer(r"(?a)@?\w(?:[\w@.:/+-]*\w)?", text):
            if match[0] not in self._scrubber.names:
                continue
            kind = classify_word(match[0]) if match[0].isalpha() else "unknown"
            if kind == "unknown" or (kind != "grammar" and text.endswith(("'", '"', "`"), 0, match.start())):
                yield Mark(*match.span(), NAME)

    def _find_unverified_text(self, *, has_wording: bool) -> Iterator[Mark]:
        """Yield each run of text outside the wording, except for the constants and names in a runtime's errors."""

        def is_safe(token: Token) -> bool:
            mark = self._marks.get_mark(token.start)
            is_constant = token.kind == "jargon" and re.fullmatch("E[A-Z]{3,}|undefined|null", token.text)
            is_name = has_wording and mark is not None and mark.kind in (NAME, EXPRESSION, PUBLIC_NAME)
            return bool(is_constant or is_name or self._marks.is_wording(token.start))

        if not has_wording:
            yield Mark(0, len(self._message.text), "text")
            return
        for is_preserved, group in groupby(self._tokens, is_safe):
            if not is_preserved and (run := list(group)):
                yield Mark(run[0].start, run[-1].end, "text")

    def _find_unknown_words(self) -> Iterator[Mark]:
        """Yield the words outside the vocabulary. Adjacent words share one mark."""
        run: Mark | None = None
        for token in tokenize_message(self._marks.get_unmarked_text()):
            if token.kind != "unknown":
                continue
            if run and self._marks.text[run.end : token.start] in ("", " "):
                run = Mark(run.start, token.end, "word")
                continue
            if run:
                yield run
            run = Mark(token.start, token.end, "word")
        if run:
            yield run
