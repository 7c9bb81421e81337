"""Section 18: extension dialogs over RPC."""

from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.evidence import has_pi_started
from bundler.diagnose.extensions import describe_enabled_extensions, get_enabled_extension_paths
from bundler.diagnose.pi_sources import RPC_MODE
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.stream import SESSION_SWITCH_COMMANDS, Dialog
from bundler.text import format_count, format_list

_RESPONSE_ADVICE = (
    "Answer each select, confirm, input and editor request with an extension_ui_response of the same id, "
    "and cancel open ones when the worker exits. Pi's RpcClient has no call for this: write the line yourself."
)


@rule(
    "dialog.unanswered",
    section=18,
    layer="host",
    stage=Stage.REQUEST,
    pi_source=[RPC_MODE, "coding-agent/src/modes/rpc/rpc-client.ts"],
    explains=["tool.indeterminate", "run.unsettled", "rpc.unanswered", "prompt.handled", "prompt.while-busy"],
)
def check_dialog_unanswered(context: RuleContext) -> Iterator[RuleMatch]:
    """An `extension_ui_request` has no response, and Pi made no progress after it."""
    dialogs, pending = context.dialogs, context.open_dialogs
    if not pending:
        return
    names = format_list(f"{dialog.method} ({dialog.id})" for _, dialog in pending)
    requested = {dialog.id for _, dialog in dialogs if dialog.kind == "dialog-request"}
    unmatched = [index for index, dialog in dialogs if dialog.id not in requested]
    from_a_command = any(command.slash for _, command in context.commands)
    if not has_pi_started(context) and not from_a_command:
        kind, explanation = (
            "at-start",
            "It was opened during start-up, before Pi reads its input, so Pi cannot continue.",
        )
        advice = "Do not await a dialog in session_start under RPC: open it from a command or a later event."
    elif unmatched:
        kind, explanation = "wrong-id", "The host did answer, but under an id that no dialog has, and Pi ignores that."
        advice = "Copy the id of the extension_ui_request into the extension_ui_response."
    else:
        kind, explanation = (
            "no-answer",
            "The extension waits for the host, and so does any tool that needs its approval.",
        )
        advice = _RESPONSE_ADVICE
    yield RuleMatch(
        "An extension's dialog was never answered",
        f"Left open: {names}. {explanation}{describe_enabled_extensions(context)}",
        advice,
        severity="info" if context.is_interrupted else "error",
        confidence="certain" if context.has_source("commands") else "likely",
        events=[*(index for index, _ in pending), *unmatched],
        files=get_enabled_extension_paths(context),
        signature=[kind],
    )


@rule("dialog.ignored", section=18, layer="host", stage=Stage.SYMPTOM, pi_source=[RPC_MODE])
def check_dialog_ignored(context: RuleContext) -> Iterator[RuleMatch]:
    """A dialog without a timeout has no response, and Pi continued with other work."""
    withdrawing = ("abort", *SESSION_SWITCH_COMMANDS)
    withdrawn = max(
        (index for index, command in context.commands if command.command in withdrawing),
        default=-1,
    )
    blocking = dict(context.open_dialogs)
    unanswered = (
        (index, dialog) for index, dialog in context.dialogs if dialog.answered is False and not dialog.timeout_ms
    )
    if ignored_dialogs := [
        (index, dialog) for index, dialog in unanswered if index > withdrawn and index not in blocking
    ]:
        yield RuleMatch(
            "The host ignored an extension's dialog",
            f"No answer to {format_list(f'{dialog.method} ({dialog.id})' for _, dialog in ignored_dialogs)}. Unless "
            "the extension withdrew it, the work that depends on the answer never "
            f"happened.{describe_enabled_extensions(context)}",
            _RESPONSE_ADVICE,
            severity="warning",
            confidence="likely",
            events=[index for index, _ in ignored_dialogs],
            files=get_enabled_extension_paths(context),
        )


@rule(
    "dialog.wrong-answer", section=18, layer="host", stage=Stage.STATE, pi_source=[RPC_MODE], explains=["tool.blocked"]
)
def check_dialog_wrong_answer(context: RuleContext) -> Iterator[RuleMatch]:
    """A dialog response lacks the field that its method requires, so Pi treats it as a refusal."""
    methods = {dialog.id: dialog.method for _, dialog in context.dialogs if dialog.method}
    responses = [
        (index, dialog)
        for index, dialog in context.dialogs
        if dialog.kind == "dialog-response" and dialog.id in methods
    ]
    last_block = max((index for index, _ in context.get_failed_results("blocked")), default=-1)
    wrong = [
        (index, methods[d.id])
        for index, d in responses
        if not _is_valid_response(d, methods[d.id], blocks=index < last_block)
    ]
    if wrong:
        yield RuleMatch(
            f"The host's answer to a {wrong[-1][1]} dialog has the wrong form",
            f"Pi could not use {format_count(len(wrong), 'answer')}, and told the extension that the user declined.",
            "Answer confirm with `confirmed`, and select, input and editor with `value`. `cancelled: true` suits all.",
            events=[index for index, _ in wrong],
            signature=[wrong[-1][1]],
        )


def _is_valid_response(response: Dialog, method: str, *, blocks: bool) -> bool:
    if method == "confirm":
        return response.outcome in ("cancelled", "confirmed", "refused")
    # An answer with `confirmed` may hold a `value` too, which the outcome does not show.
    return response.outcome in ("cancelled", "value") or (response.outcome is not None and not blocks)
