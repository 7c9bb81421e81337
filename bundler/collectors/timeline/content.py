"""Reduce the content blocks of a message to kinds and sizes."""

import re
from typing import NamedTuple

import msgspec

from bundler.collectors.timeline.builder import get_text_equality_id
from bundler.model.entries import Content, ToolCall
from bundler.pi.json_values import Record, as_list, as_object, as_text
from bundler.pi.session.images import get_decoded_size, read_pixel_size
from bundler.privacy.scrubber import Scrubber
from redaction import Redacted

_encode_canonical = msgspec.json.Encoder(order="sorted").encode
_SKILL_FILE_PATTERN = r"([^/\\\s'\"]{1,100})[/\\]SKILL\.md"
_PARTIAL_READ_PATTERN = r"\b(?:head|tail|sed|grep|rg|awk)\b"
_MARKUP_SEARCH_CHARS = 2_000
# Only at the end of the text: a reply that explains such syntax has it in a code block, or continues after it.
_TOOL_CALL_MARKUP = (
    r"(?:</(?:[\w:｜|]{0,20})(?:tool_calls?|function(?:_calls)?|invoke)>|<\|?tool_call[\w]{0,20}\|>|<｜tool▁call\w?▁end｜>"
    r"|<\|call\|>|\[TOOL_CALLS\].*|\A\s*\{\s*\"name\":\s*\"\w+\",\s*\"arguments\":(?s:.*)\})\s*\Z"
)


class PromptSummary(NamedTuple):
    equality_id: int
    skill: Redacted | None = None
    is_skill_expanded: bool = False


def get_blocks(content: object) -> list[Record]:
    """Return the blocks of a message's `content`. A plain string is one text block."""
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(map(as_object, as_list(content)))


def join_text_blocks(blocks: list[Record]) -> str:
    """Return the unredacted text of `blocks`."""
    return "\n".join([as_text(block.get("text")) for block in blocks if block.get("type") == "text"])


def summarize_block(block: Record) -> Content:
    """Return the type and size of a `block` that is not a tool call."""
    kind = block.get("type")
    if kind == "text":
        return Content(type="text", size=len(as_text(block.get("text"))), signed=bool(block.get("textSignature")))
    if kind == "thinking":
        size = len(as_text(block.get("thinking")))
        return Content(type="thinking", size=size, signed=bool(block.get("thinkingSignature")))
    if kind == "image":
        data = as_text(block.get("data"))
        width, height = read_pixel_size(data) or (None, None)
        return Content(type="image", size=get_decoded_size(data), width=width, height=height)
    return Content(type="other")


def summarize_reply_block(block: Record) -> Content:
    """Return the type and size of the assistant's `block`, and the kind of unparsed model syntax in it."""
    content, text = summarize_block(block), as_text(block.get("text") or block.get("thinking"))
    tail = text[-_MARKUP_SEARCH_CHARS:]
    if ("<" in tail or "[TOOL" in tail or '"arguments"' in tail) and re.search(_TOOL_CALL_MARKUP, tail):
        return content.replace(markup="tool-call")
    is_thinking = content.type == "text" and text.lstrip().startswith(("<think>", "<thought>", "<|channel"))
    return content.replace(markup="thinking") if is_thinking else content


def summarize_tool_call(scrubber: Scrubber, block: Record) -> ToolCall:
    """Return the tool call `block`, with its arguments reduced by `scrubber` to a size and an equality id."""
    arguments, tool = block.get("arguments"), as_text(block.get("name"))
    try:
        canonical = _encode_canonical(arguments).decode()
    except RecursionError:
        canonical = ""
    skill, is_partial = None, False
    if "SKILL.md" in canonical:
        skill, is_partial = _detect_skill_read(scrubber, tool, as_object(arguments))
    return ToolCall(
        type="tool-call",
        id=scrubber.redact_id(as_text(block.get("id"))),
        tool=scrubber.redact_tool_name(tool),
        size=len(canonical),
        same=get_text_equality_id(scrubber, "arguments", canonical) if canonical else None,
        arguments_are_object=type(arguments) is dict,
        reads_skill=skill,
        partial_read=is_partial,
    )


def summarize_prompt(scrubber: Scrubber, text: str) -> PromptSummary:
    """Summarize the prompt `text` with `scrubber`.

    An expanded skill has the equality id of its `/skill:name` command.
    """
    if expanded := text.startswith("<skill ") and re.match(r'<skill name="([^"\n]+)" location="', text):
        text = f"/skill:{expanded[1]} {text.rpartition('</skill>')[2].strip()}".rstrip()
    equality_id = get_text_equality_id(scrubber, "prompt", text)
    if requested := text.startswith("/skill:") and re.match(r"/skill:(\S+)", text):
        redact_skill = scrubber.redact_name if expanded else scrubber.redact_skill_name
        return PromptSummary(equality_id, redact_skill(requested[1]), bool(expanded))
    return PromptSummary(equality_id)


def _detect_skill_read(scrubber: Scrubber, tool: str, arguments: Record) -> tuple[Redacted | None, bool]:
    """Return the skill that a call reads, and whether it reads only a part. An unknown directory is the user's."""
    argument_name = {"read": "path", "bash": "command"}.get(tool, "")
    text = as_text(arguments.get(argument_name))[:10_000]
    directories = re.findall(_SKILL_FILE_PATTERN, text)
    skill = next((scrubber.names[directory] for directory in directories if directory in scrubber.names), None)
    if tool == "bash":
        is_partial = bool(re.search(_PARTIAL_READ_PATTERN, text))
    else:
        is_partial = arguments.get("limit") is not None or arguments.get("offset") not in (None, 0, 1)
    return skill, is_partial and skill is not None
