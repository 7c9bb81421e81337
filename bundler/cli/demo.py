"""`pi-bundle demo`."""

import sys
import tempfile
from pathlib import Path

from bundler.cli import options
from bundler.cli.outcome import print_written_bundle
from bundler.demo.machine import build_demo
from bundler.errors import BundleError
from bundler.pipeline import prepare_bundle, validate_output_path, write_bundle


def demo(output: options.Output = None, as_json: options.AsJson = False) -> None:
    """Collect a bundle from a synthetic Pi installation with generated secrets. Does not need Pi."""
    path = validate_output_path(output)
    with tempfile.TemporaryDirectory() as root:
        machine = build_demo(Path(root))
        prepared = prepare_bundle(machine.options)
    shared_text = prepared.bundle.to_json() + prepared.summary
    if leaked := [label for label, value in machine.planted.items() if value in shared_text]:
        raise BundleError(f"the demo's {', '.join(leaked)} reached the bundle. Please report this.")
    print_written_bundle(prepared, write_bundle(prepared, path), as_json=as_json)
    print(f"\nPlanted in the demo, and absent from its bundle: {', '.join(machine.planted)}.", file=sys.stderr)
