"""Section 1: requests that ended without an error and without a usable reply."""

from collections.abc import Iterator

from bundler.diagnose.branch import get_call_ids
from bundler.diagnose.cause_details import describe_context_usage, describe_network
from bundler.diagnose.context import BUILT_IN_TOOLS, RuleContext
from bundler.diagnose.evidence import is_pi_still_running
from bundler.diagnose.extensions import describe_enabled_extensions, find_tool_owners
from bundler.diagnose.pi_sources import AGENT_LOOP, HTTP_DISPATCHER
from bundler.diagnose.request_failures import is_truncation_notice
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.entries import AssistantMessage, ToolCall, ToolResult, UserMessage
from bundler.text import format_count

_CUT_OFF_TITLE = "A reply was cut off at the output limit"
_CUT_OFF_ADVICE = "Ask the model to continue, lower the thinking level, or raise maxTokens in models.json."
_MESSAGES = (UserMessage, AssistantMessage, ToolResult)
HANG_SECONDS = 120
IDLE_TIMEOUT_SECONDS = range(295, 311)  # Node's HTTP client and many proxies time out at 300 seconds


@rule(
    "model.hang",
    section=1,
    layer="network",
    stage=Stage.REQUEST,
    pi_source=[HTTP_DISPATCHER],
)
def check_model_hang(context: RuleContext) -> Iterator[RuleMatch]:
    """A request produced no content for minutes and ended in an abort or idle timeout."""
    hung = [
        (index, reply) for index, reply in context.replies if reply.stop in ("aborted", "error") and _is_hung(reply)
    ]
    if not hung:
        return
    index, reply = hung[-1]
    timed_out = _get_duration_seconds(reply) in IDLE_TIMEOUT_SECONDS
    ending = "which matches an idle timeout of 300 seconds" if timed_out else "and was then aborted"
    facts = [
        f"{format_count(len(hung), 'request')} returned no content. The last waited {_get_duration_seconds(reply):,} "
        f"seconds, {ending}."
    ]
    yield RuleMatch(
        "A model request hung",
        " ".join([*facts, *describe_network(context, index, reply)]),
        "Try the provider with no proxy or gateway between, and with the transport setting `sse`. "
        "For a slow local model, raise httpIdleTimeoutMs.",
        severity="info" if context.has_reply_after(index) else "warning",
        confidence="likely",
        events=[index for index, _ in hung],
    )


@rule("model.no-reply", section=1, layer="provider", stage=Stage.SYMPTOM, pi_source=[AGENT_LOOP])
def check_model_no_reply(context: RuleContext) -> Iterator[RuleMatch]:
    """The session ends with a request that has no reply, and Pi is no longer running."""
    messages = (pair for pair in reversed(context.branch) if isinstance(pair[1], _MESSAGES))
    index, last = next(messages, (0, None))
    is_waiting = isinstance(last, UserMessage) or (isinstance(last, ToolResult) and _starts_request(context, last))
    is_reported_elsewhere = (
        context.has_source("events") or context.has_crashed or context.bundle.recorder.started is not None
    )
    if last and is_waiting and not is_reported_elsewhere and not is_pi_still_running(context, last.time):
        yield RuleMatch(
            "The last request received no reply",
            "Pi stores a reply, an error or an abort when a request ends, so it was still waiting when it exited. "
            f"The provider, the network or an extension can cause such a hang.{describe_enabled_extensions(context)}",
            "Run `pi-bundle doctor` to test the connection. After `pi-bundle hook install`, a bundle shows what Pi "
            "waits for.",
            severity="warning",
            confidence="undetermined",
            events=[index],
        )


@rule("model.empty-reply", section=1, layer="provider", stage=Stage.REQUEST, pi_source=[AGENT_LOOP])
def check_model_empty_reply(context: RuleContext) -> Iterator[RuleMatch]:
    """The last reply ended normally with no text and no tool call."""
    if not context.replies:
        return
    index, reply = context.replies[-1]
    # After a tool's result, a model may simply have nothing to add.
    follows_tool = len(context.replies) > 1 and context.replies[-2][1].stop == "toolUse"
    if reply.stop == "stop" and not _has_visible_content(reply):
        content = "only thinking" if any(block.size for block in reply.blocks) else "nothing"
        yield RuleMatch(
            "The model's reply was empty",
            f"The last reply ended normally and contained {content}.",
            "Ask the model to continue. If it repeats, check that the model's api and thinking format in models.json "
            "suit the server, and try the provider without a gateway.",
            severity="info" if follows_tool else "warning",
            confidence="likely",
            events=[index],
        )


@rule("model.cut-short", section=1, layer="provider", stage=Stage.REQUEST, pi_source=[AGENT_LOOP])
def check_model_cut_short(context: RuleContext) -> Iterator[RuleMatch]:
    """A reply stopped at the output token limit or the end of the context window."""
    truncated = [(index, reply) for index, reply in context.replies if reply.stop == "length"]
    if not truncated:
        if any(map(is_truncation_notice, context.bundle.faults.faults)):
            yield RuleMatch(_CUT_OFF_TITLE, "Print mode reported it on stderr.", _CUT_OFF_ADVICE, severity="warning")
        return
    index, reply = truncated[-1]
    output = reply.usage.output if reply.usage else 0
    is_context_full = not output and not any(block.size for block in reply.blocks)
    facts = [
        f"{format_count(len(truncated), 'reply', 'replies')} stopped for length, the last after "
        f"{format_count(output, 'token')}."
    ]
    yield RuleMatch(
        "The context window has no space for a reply" if is_context_full else _CUT_OFF_TITLE,
        " ".join([*facts, *describe_context_usage(context, index, reply)]),
        "Run /compact, and check contextWindow in models.json." if is_context_full else _CUT_OFF_ADVICE,
        severity="info" if context.has_reply_after(index) else "warning",
        cause="context-overflow" if is_context_full else None,
        events=[index for index, _ in truncated],
    )


def _starts_request(context: RuleContext, result: ToolResult) -> bool:
    """Return whether Pi sends a request after the final `result`. Only an extension's tool can end a run."""
    if result.failure or not context.replies:
        return False
    last_index, last_reply = context.replies[-1]
    is_batch_complete = sum(index > last_index for index, _ in context.results) >= len(get_call_ids(last_reply))
    is_built_in = result.tool in BUILT_IN_TOOLS and not find_tool_owners(context, result.tool)
    return is_batch_complete and (is_built_in or context.is_interrupted)


def _get_duration_seconds(reply: AssistantMessage) -> int:
    return (reply.time - reply.started) // 1000 if reply.time and reply.started else 0


def _is_hung(reply: AssistantMessage) -> bool:
    seconds = _get_duration_seconds(reply)
    is_long = seconds >= HANG_SECONDS if reply.stop == "aborted" else seconds in IDLE_TIMEOUT_SECONDS
    return is_long and not any(block.size for block in reply.blocks)


def _has_visible_content(reply: AssistantMessage) -> bool:
    return any(isinstance(block, ToolCall) or (block.type != "thinking" and block.size) for block in reply.blocks)
