"""The checklist that `doctor` animates on a terminal while Pi runs. It is local, so it shows real names."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from bundler.probes.doctor import ProgressCallback
from bundler.probes.observations import ObservationLog
from bundler.text import escape_control_characters

_LABELS = {"loaded": "Extensions", "started": "Startup", "mcp": "MCP", "network": "Network", "shell": "Shell"}


@contextmanager
def show_live_checklist(*, network: bool) -> Iterator[ProgressCallback]:
    """Yield a callback that updates the checklist, which is erased on exit. `network` includes that row."""
    spinner = Spinner("line", style="cyan")
    steps = [step for step in _LABELS if network or step != "network"]
    with Live(console=Console(stderr=True), transient=True, refresh_per_second=8) as live:
        yield lambda log: live.update(_build_table(log, steps, spinner))


def _build_table(log: ObservationLog, steps: list[str], spinner: Spinner) -> Table:
    table = Table.grid(padding=(0, 1))
    current_step = "started" if log.get_last("loaded") else "loaded"
    for step in steps:
        symbol: RenderableType = spinner
        detail = ""
        if log.get_last(step):
            symbol, detail = "·", "done"
        elif step == current_step and log.pending:
            path, extension_step = log.pending
            detail = escape_control_characters(f"{os.sep.join(path.split(os.sep)[-2:])} ({extension_step})")
        elif step != current_step and not log.get_last("started"):
            symbol = " "
        table.add_row(symbol, Text(_LABELS[step], "bold"), Text(detail, "dim"))
    return table
