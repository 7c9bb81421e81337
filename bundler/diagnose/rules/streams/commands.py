"""Sections 5 and 17: RPC commands with a missing, ambiguous or failed response."""

import re
from collections import defaultdict
from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.crashes import RECOVERY_ORDER
from bundler.diagnose.error_format import normalize_error_message, quote_error, strip_alias_numbers
from bundler.diagnose.evidence import NO_KEY_FOUND, UNKNOWN_MODEL
from bundler.diagnose.extensions import describe_enabled_extensions, has_extensions
from bundler.diagnose.known_errors import is_javascript_error
from bundler.diagnose.pi_sources import RPC_MODE
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.limits import MAX_FINDINGS
from bundler.model.stream import Command, Response
from bundler.text import format_count, format_list

_RUN_IN_PROGRESS, _COMPACTION_IN_PROGRESS = "already processing", "compaction is in progress"
_REPORTED_ELSEWHERE = (
    rf"Unknown command|^Nothing to|{_RUN_IN_PROGRESS}|{_COMPACTION_IN_PROGRESS}|{NO_KEY_FOUND}|{UNKNOWN_MODEL}"
)


@rule("rpc.duplicate-id", section=17, layer="rpc", stage=Stage.REQUEST, pi_source=[RPC_MODE])
def check_rpc_duplicate_id(context: RuleContext) -> Iterator[RuleMatch]:
    """Two possibly concurrent commands have the same id."""
    responses: dict[str | None, list[Response]] = defaultdict(list)
    for _, reply in context.responses:
        responses[reply.id].append(reply)
    reused = [uses for uses in _group_commands_by_id(context) if len(uses) > 1]
    collisions = [
        uses for uses in reused if not _is_sequential_reuse([use for _, use in uses], responses[uses[0][1].id])
    ]
    if collisions:
        uses = [use for collision in collisions for use in collision]
        yield RuleMatch(
            "The host used one id for several commands",
            f"{format_list(command.command for _, command in uses)} went out under id "
            f"{format_list(command.id for _, command in uses)}. Responses come in any order, so one caller can get "
            "another's answer while a second waits indefinitely.",
            "Give every command a fresh id, and match responses by id, never by order.",
            events=[index for index, _ in uses],
        )


def _group_commands_by_id(context: RuleContext) -> Iterator[list[tuple[int, Command]]]:
    """Yield the commands that share an id within one worker lifetime."""
    commands = sorted(
        ((index, command) for index, command in context.commands if command.id is not None),
        key=lambda use: use[1].line or 0,
    )
    uses: dict[str | None, list[tuple[int, Command]]] = defaultdict(list)
    for index, command in commands:
        opening = commands[0][1]
        # A restarted host counts from the start again, and opens with the same command.
        if len(uses) > 1 and (command.id, command.command) == (opening.id, opening.command):
            yield from uses.values()
            uses.clear()
        uses[command.id].append((index, command))
    yield from uses.values()


def _is_sequential_reuse(uses: list[Command], responses: list[Response]) -> bool:
    """Return whether each of `uses` provably received its response before the next was sent."""
    # Pi accepts a plain prompt only once the run before it has ended.
    if all(use.command == "prompt" and not use.streaming_behavior and not use.slash for use in uses):
        return len(responses) >= len(uses) - 1 and all(response.success for response in responses[: len(uses)])
    pairs = zip(responses, uses[1:], strict=False)
    return len(responses) >= len(uses) - 1 and all(a.time and use.time and a.time < use.time for a, use in pairs)


@rule(
    "rpc.unknown-command",
    section=17,
    layer="rpc",
    stage=Stage.REQUEST,
    pi_source=[RPC_MODE],
    explains=["rpc.response-without-id"],
)
def check_rpc_unknown_command(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi does not recognize a command type."""
    unknown = [
        (index, reply)
        for index, reply in context.responses
        if reply.error and reply.error.message.startswith("Unknown command")
    ]
    if not unknown:
        return
    name = unknown[-1][1].command
    if name == "undefined":
        title, detail = "The host sent a command with no `type`", "Pi's protocol is not JSON-RPC: it reads no `method`."
    else:
        title = f"Pi does not know the command {format_list(reply.command for _, reply in unknown)}"
        detail = "The protocol has no version handshake, so a mismatch shows only in this way."
    yield RuleMatch(
        title,
        detail,
        "Check the command's `type` against the RPC docs of the installed Pi, and pin the Pi that the host starts.",
        events=[index for index, _ in unknown],
        signature=[strip_alias_numbers(name)],
    )


@rule("prompt.while-busy", section=5, layer="host", stage=Stage.REQUEST, pi_source=[RPC_MODE])
def check_prompt_while_busy(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi rejected a prompt sent during a compaction, or during a run without `streamingBehavior`."""
    if refused := _find_rejections(context, _RUN_IN_PROGRESS):
        yield RuleMatch(
            "A prompt was refused because a run was in progress",
            f"{format_count(len(refused), 'prompt')} arrived before agent_settled, with no streamingBehavior.",
            "Wait for agent_settled, not agent_end, or set streamingBehavior to steer or followUp. If this was a "
            "retry, drop it: the first prompt is still running.",
            events=refused,
        )
    if refused := _find_rejections(context, _COMPACTION_IN_PROGRESS):
        yield RuleMatch(
            "A prompt was refused because a compaction was in progress",
            f"Pi rejected {format_count(len(refused), 'prompt')}. It does not queue one during a compaction.",
            "Wait for compaction_end, and send the prompt again.",
            severity="info" if context.has_reply_after(refused[-1]) else "error",
            events=refused,
            signature=["compaction"],
        )


def _find_rejections(context: RuleContext, message: str) -> list[int]:
    return [index for index, response in context.responses if response.error and message in response.error.message]


@rule("rpc.refused", section=17, layer="rpc", stage=Stage.SETUP, pi_source=[RPC_MODE])
def check_rpc_refused(context: RuleContext) -> Iterator[RuleMatch]:
    """A command failed with an error that no other rule covers, and was not retried successfully."""
    latest = {reply.command: (index, reply) for index, reply in context.responses}
    failed = [
        (index, reply)
        for index, reply in latest.values()
        if reply.error
        and reply.command not in ("parse", "compact")
        and not re.search(_REPORTED_ELSEWHERE, reply.error.message)
    ]
    for index, reply in failed[-MAX_FINDINGS:]:
        yield RuleMatch(
            f"Pi refused the command {reply.command}",
            f"It answered {quote_error(reply.error)}."
            + (" A field may be missing: Pi does not check for them." if is_javascript_error(reply.error) else ""),
            "Compare the command's fields with the RPC docs of the installed Pi, and have the host act on "
            "`success: false` instead of waiting for events.",
            severity="info" if context.has_reply_after(index) else "warning",
            events=[index],
            signature=[strip_alias_numbers(reply.command), normalize_error_message(reply.error)],
        )


@rule("rpc.unanswered", section=17, layer="rpc", stage=Stage.SYMPTOM, pi_source=[RPC_MODE])
def check_rpc_unanswered(context: RuleContext) -> Iterator[RuleMatch]:
    """A command has no response in the event stream."""
    pending = [(index, command) for index, command in context.commands if command.answered is False]
    if not pending:
        return
    names = format_list(f"{command.command} ({command.id or 'no id'})" for _, command in pending)
    exit_code = context.bundle.faults.exit_code
    unterminated = any(command.unterminated for _, command in pending)
    if unterminated:
        explanation, advice = "No LF ends its line, so Pi has not read it yet.", "End every command with LF."
    elif _is_blocked_by_handler(context, pending[-1][1]):
        explanation = (
            f"Pi answered later commands, so an extension is blocking it.{describe_enabled_extensions(context)}"
        )
        advice = "Look for an input or before_agent_start handler that never returns, and try pi -ne."
    elif context.has_crashed:
        explanation, advice = "The worker crashed first.", RECOVERY_ORDER
    elif exit_code is not None:
        explanation = f"The worker exited with code {exit_code} first."
        advice = "Keep stdin open until every response has come, and fail pending commands when the worker exits."
    else:
        explanation = "Pi may still be working on it, or may be stalled on a full pipe."
        advice = (
            "Read stdout and stderr without pause, wait for stdin to drain, and collect again with --exit-code. "
            "If Pi has printed nothing, check that it runs with --mode rpc."
        )
    yield RuleMatch(
        f"{format_count(len(pending), 'command')} got no response",
        f"Left open: {names}. {explanation}",
        advice,
        severity="info" if context.is_interrupted else "warning",
        confidence="certain" if context.has_exited else "undetermined",
        events=[index for index, _ in pending],
        signature=["unterminated"] if unterminated else [],
    )


def _is_blocked_by_handler(context: RuleContext, pending: Command) -> bool:
    """Pi responds to a prompt after the extension handlers return and before the model request."""
    later = (command for _, command in context.commands if (command.line or 0) > (pending.line or 0))
    return pending.command == "prompt" and has_extensions(context) and any(command.answered for command in later)
