"""docs/figures.md and the benchmarks that write its tables agree."""

import importlib
import sys
from subprocess import CalledProcessError

import pytest

from benchmarks.harness import Timing, make_ratio_row, measure_overhead, time_command
from benchmarks.tables import FIGURES_PATH, list_table_names, replace_table
from tests.support.installs import posix_only

PAGE = FIGURES_PATH.read_text("utf-8")


@pytest.mark.parametrize("name", list_table_names(PAGE))
def test_each_table_has_header_of_its_benchmark_and_rows(name):
    header = importlib.import_module(f"benchmarks.{name}").HEADER
    rule = "|---" * len(header)
    assert f"<!-- benchmarks/{name}.py -->\n| {' | '.join(header)} |\n{rule}|\n| " in PAGE


def test_every_table_is_written_by_a_benchmark():
    page = PAGE
    for name in list_table_names(PAGE):
        page = replace_table(page, name, "")
    assert "|" not in page
    assert page.count("\n## ") == PAGE.count("\n## ")


def test_marks_missed_target_in_bold():
    rows = [make_ratio_row("collect", Timing(seconds), Timing(1), "Pi", 0.9) for seconds in (0.5, 2)]
    assert [row.result for row in rows] == ["500 ms, 0.50× Pi", "**2 s, 2.00× Pi**"]


def test_overhead_can_be_negative():
    row = measure_overhead("start", lambda: Timing(0.1), lambda: Timing(0.103), rounds=5, max_seconds=0.025)
    assert row.result == "-3.0±0.0 ms"


@posix_only
def test_failed_command_is_not_timed():
    with pytest.raises(CalledProcessError):
        time_command([sys.executable, "-c", "raise SystemExit(3)"])
