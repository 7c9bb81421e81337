"""The tables of docs/figures.md. Each follows a comment that names the module that measures it."""

import importlib
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tests.support.live import VERSIONS, LivePi, get_live_pis

FIGURES_PATH = Path(__file__).parents[1] / "docs" / "figures.md"
VERSION_HEADER = ("Measure", *(f"Pi {version}" for version in VERSIONS), "Target")
_MARKER = "<!-- benchmarks/{}.py -->\n"


class Row(NamedTuple):
    label: str
    result: str
    target: str = ""


def make_target_row(label: str, result: str, target: str, *, is_met: bool) -> Row:
    """Return the row `label`, with `result` in bold unless `target` `is_met`."""
    return Row(label, result if is_met else f"**{result}**", target)


def compare_pi_versions(measure: Callable[[LivePi, Path], Iterable[Row]], root: Path) -> Iterator[Sequence[str]]:
    """Yield the rows of `measure` for `VERSION_HEADER`. It gets each Pi, and a new directory under `root`."""
    columns = []
    for pi in get_live_pis():
        (root / pi.version).mkdir()
        columns.append(list(measure(pi, root / pi.version)))
    for rows in zip(*columns, strict=True):
        yield rows[0].label, *(row.result for row in rows), rows[0].target


def measure_table(name: str) -> str:
    """Return the Markdown table of the module `name`, which defines `HEADER` and `measure_rows(root)`."""
    module = importlib.import_module(f"benchmarks.{name}")
    with tempfile.TemporaryDirectory() as root:
        header, *rows = (f"| {' | '.join(row)} |\n" for row in (module.HEADER, *module.measure_rows(Path(root))))
    return "".join([header, "|---" * len(module.HEADER) + "|\n", *rows])


def list_table_names(page: str) -> list[str]:
    """Return the module name in each marker of `page`."""
    return re.findall(_MARKER.format(r"(\w+)"), page)


def replace_table(page: str, name: str, table: str) -> str:
    """Return `page` with `table` in place of the table after the marker of `name`."""
    marker = _MARKER.format(name)
    return re.sub(rf"{re.escape(marker)}(?:\|.*\n)*", lambda _: marker + table, page)
