"""Usage: python -m fuzz TARGET DIRECTORY [libFuzzer's options, such as -max_total_time=60]

DIRECTORY holds the corpus and each failing input. Needs `pip install atheris`.
"""

import sys
import tempfile
from pathlib import Path
from random import Random

import atheris

with atheris.instrument_imports(include=["bundler", "redaction", "zipfile"], enable_loader_override=False):
    import bundler.privacy.error_text.batch
    import bundler.privacy.error_text.evidence  # noqa: F401  (the product imports it lazily)
    from fuzz.target import mutate_json_value
    from fuzz.targets import TARGETS


def mutate_input(data: bytes, max_size: int, seed: int) -> bytes:
    changed = mutate_json_value(data, Random(seed)) if seed % 2 else data
    return atheris.Mutate(data, max_size) if changed == data else changed[:max_size]


def main(arguments: list[str]) -> None:
    if len(arguments) < 2 or arguments[0] not in TARGETS:
        sys.exit(f"{__doc__}\nTargets: {', '.join(TARGETS)}")
    name, directory, *options = arguments
    (corpus := Path(directory, name)).mkdir(parents=True, exist_ok=True)
    target = TARGETS[name](Path(tempfile.mkdtemp(dir=directory)).resolve())
    for number, seed in enumerate(target.seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    defaults = [f"-artifact_prefix={corpus}-", "-timeout=10", "-max_len=50000"]
    atheris.Setup([name, str(corpus), *defaults, *options], target.check, custom_mutator=mutate_input)
    atheris.Fuzz()


main(sys.argv[1:])
