"""Section 17: responses that a client cannot match to its commands."""

from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.pi_sources import MAIN, RPC_MODE
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.stream import Response
from bundler.text import format_count, format_list


@rule(
    "rpc.wrong-mode",
    section=17,
    layer="rpc",
    stage=Stage.START,
    pi_source=[MAIN],
    explains=["rpc.unanswered", "rpc.noise-on-stdout", "prompt.handled"],
)
def check_rpc_wrong_mode(context: RuleContext) -> Iterator[RuleMatch]:
    """The host sent RPC commands to a Pi that runs in JSON, print or interactive mode."""
    commands = context.commands
    if not commands or context.responses:
        return
    is_json = context.bundle.timeline.json_mode
    has_text = any(line.stream == "events" and line.problem == "not-json" for _, line in context.bad_lines)
    if is_json or context.lifecycle_steps or (has_text and not context.has_crashed):
        yield RuleMatch(
            "Pi ran in JSON mode where the host expected RPC mode" if is_json else "Pi did not run in RPC mode",
            f"It answered none of the commands ({format_list(command.command for _, command in commands)}). "
            + ("Its output starts with a session header, which RPC mode does not print. " if is_json else "")
            + "Outside RPC mode, Pi reads stdin to its end as the prompt.",
            "Start Pi with --mode rpc, and check that a wrapper or fork passes that option on.",
            confidence="certain" if is_json else "likely",
            events=[index for index, _ in commands],
        )


@rule("rpc.duplicate-response", section=17, layer="rpc", stage=Stage.STATE, pi_source=[RPC_MODE])
def check_rpc_duplicate_response(context: RuleContext) -> Iterator[RuleMatch]:
    """One command received two responses."""
    previous: dict[tuple[str, str], tuple[int, Response]] = {}
    pairs = []
    for index, response in context.responses:
        if response.id is None:
            continue
        if (earlier := previous.get((response.id, response.command))) and _is_duplicate(
            context, earlier, index, response
        ):
            pairs.append((earlier, (index, response)))
        previous[response.id, response.command] = index, response
    if pairs:
        (_, first), (_, second) = pairs[-1]
        is_contradictory = first.success != second.success
        yield RuleMatch(
            "One command got two responses",
            f"{second.command} ({second.id}) got {'a failure and a success' if is_contradictory else 'two responses'}. "
            "A client resolves the id on the first, and drops the second.",
            "Update Pi: older versions answer a failed prompt twice. Have the host treat a failure as final."
            if is_contradictory
            else "Look for a command that is written twice, and for two readers or workers on one stream.",
            severity="warning",
            confidence="certain" if context.has_source("commands") and is_contradictory else "likely",
            events=[index for pair in pairs for index, _ in pair],
            signature=["contradictory"] if is_contradictory else [],
        )


def _is_duplicate(context: RuleContext, earlier: tuple[int, Response], index: int, response: Response) -> bool:
    """Without the command log, a retry with the same id looks alike, so only an adjacent contradiction counts."""
    earlier_index, earlier_response = earlier
    if context.has_source("commands"):
        return earlier_response.answers_line is not None and response.answers_line is None
    return index == earlier_index + 1 and response.success != earlier_response.success


@rule("rpc.response-without-id", section=17, layer="rpc", stage=Stage.STATE, pi_source=[RPC_MODE])
def check_rpc_response_without_id(context: RuleContext) -> Iterator[RuleMatch]:
    """A response lacks the id of its command."""
    lines_with_id = {command.line for _, command in context.commands if command.id is not None}
    responses = [
        (index, response)
        for index, response in context.responses
        if response.id is None and response.answers_line is not None and response.answers_line in lines_with_id
    ]
    if responses:
        yield RuleMatch(
            f"{format_count(len(responses), 'response')} had no id, so the host's request never resolves",
            f"The response to {format_list(response.command for _, response in responses)} lacks the id that its "
            "command had. Older versions of Pi omit it from some failures, such as an unknown command.",
            "Update Pi. Give every request a timeout, and fail the pending request when a failure has no id.",
            severity="warning",
            events=[index for index, _ in responses],
        )
