"""`python -m benchmarks [--write] [NAME...]` measures the tables of docs/figures.md."""

import argparse
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from benchmarks.tables import FIGURES_PATH, list_table_names, measure_table, replace_table
from tests.support.live import VERSIONS, get_live_pis


def main() -> None:
    table_names = list_table_names(FIGURES_PATH.read_text("utf-8"))
    parser = argparse.ArgumentParser("python -m benchmarks", description="Measure the tables of docs/figures.md.")
    parser.add_argument("names", nargs="*", choices=table_names, help="the tables to measure; by default, all")
    parser.add_argument("--write", action="store_true", help="also replace them in docs/figures.md")
    arguments = parser.parse_args()
    if len(get_live_pis()) < len(VERSIONS):
        sys.exit(f"The benchmarks need Pi {' and '.join(VERSIONS)}; see docs/contributing.md.")
    for name in arguments.names or table_names:
        started = time.monotonic()
        # Linux counts a parent's memory towards its child's peak, so each table is measured from a new process.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            table = executor.submit(measure_table, name).result()
        print(f"{name} ({time.monotonic() - started:.0f} s)\n\n{table}", flush=True)
        if arguments.write:
            FIGURES_PATH.write_text(replace_table(FIGURES_PATH.read_text("utf-8"), name, table), "utf-8")


if __name__ == "__main__":
    main()
