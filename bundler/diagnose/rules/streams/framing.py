"""Section 17: JSONL framing errors."""

from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.pi_sources import RPC_MODE
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.stream import BadLine
from bundler.text import format_count

_JSONL = "coding-agent/src/modes/rpc/jsonl.ts"
_FRAMING = {
    "not-json": "is not JSON",
    "not-an-object": "is JSON but not an object",
    "several-records": "holds several records",
    "part-of-a-record": "holds part of a record that spans lines",
    "torn": "stops in the middle of a record",
    "too-long": "is too long to read",
    "blank": "is blank",
    "byte-order-mark": "starts with a byte-order mark",
}


def _find_bad_lines(context: RuleContext, stream: str) -> list[tuple[int, BadLine]]:
    return [(index, line) for index, line in context.bad_lines if line.stream == stream]


@rule("rpc.bad-framing", section=17, layer="rpc", stage=Stage.STATE, pi_source=[_JSONL], explains=["rpc.unanswered"])
def check_rpc_bad_framing(context: RuleContext) -> Iterator[RuleMatch]:
    """A line from the host is not exactly one JSON object."""
    parse_errors = [index for index, reply in context.responses if reply.command == "parse"]
    # A partial last line indicates a truncated log, unless Pi also failed to parse it.
    lines = [
        (index, line) for index, line in _find_bad_lines(context, "commands") if parse_errors or line.problem != "torn"
    ]
    if not lines and not parse_errors:
        return
    first = lines[0][1] if lines else None
    location = f"Line {first.line} of the commands {_FRAMING[first.problem]}. " if first else ""
    yield RuleMatch(
        "The host sent a line that is not one JSON command",
        f"{location}Pi answers each such line with an error that has no id, so a client that waits for its id waits "
        "indefinitely.",
        "Write each command as compact JSON on one line, end it with LF, and never interleave two writes. "
        "Treat a `parse` response as fatal to the commands in flight.",
        events=[*(index for index, _ in lines), *parse_errors],
        signature=[first.problem] if first else [],
    )


@rule(
    "rpc.null-command",
    section=17,
    layer="rpc",
    stage=Stage.START,
    pi_source=[RPC_MODE],
    explains=["worker.crashed", "rpc.bad-framing"],
)
def check_rpc_null_command(context: RuleContext) -> Iterator[RuleMatch]:
    """The host sent the line `null`, which crashes Pi."""
    lines = [index for index, line in _find_bad_lines(context, "commands") if line.is_null and not line.answered]
    if lines and (context.has_crashed or context.bundle.faults.exit_code is None):
        yield RuleMatch(
            "The line `null` crashed Pi",
            "Pi reads the id of every command, and JSON's null has none.",
            "Find where the host serializes a missing command. Send only JSON objects.",
            events=lines,
        )


@rule("rpc.noise-on-stdout", section=17, layer="rpc", stage=Stage.STATE, pi_source=[_JSONL])
def check_rpc_noise_on_stdout(context: RuleContext) -> Iterator[RuleMatch]:
    """Pi's stdout contains a line that is not a JSON record."""
    lines = [
        (index, line) for index, line in _find_bad_lines(context, "events") if line.problem not in ("torn", "too-long")
    ]
    if lines:
        first = lines[0][1]
        yield RuleMatch(
            "Pi's output holds lines that are not JSON records",
            f"{format_count(len(lines), 'line')} would break a client's parser. Line {first.line} "
            f"{_FRAMING[first.problem]}.",
            "Split the output on LF only: Node's readline also splits at U+2028. Keep stderr apart from stdout, and "
            "look for a wrapper script, extension or child process that prints to stdout.",
            severity="warning",
            events=[index for index, _ in lines],
            signature=[first.problem],
        )
