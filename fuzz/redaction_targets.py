"""The fuzz target of the redaction engine."""

import json
from pathlib import Path

from fuzz.target import FuzzTarget
from redaction import Redactor
from tests.redaction.synthetic import ValueGenerator, parse_cases

CASES_PATH = Path(__file__).parent.parent / "tests" / "redaction" / "private_lines.txt"
# A short input is repeated to this size, so that libFuzzer's -timeout finds work that grows faster than the input.
REPEATED_BYTES = 20_000


def build_redaction_target(_scratch: Path) -> FuzzTarget:
    """Check that any bytes are accepted, and that JSON around any text stays valid."""

    def check_input(data: bytes) -> None:
        redactor = Redactor(hide=["Project Bluebird"])
        redactor.bytes(data * (REPEATED_BYTES // (len(data) + 1) + 1))
        document = {"text": data.decode(errors="replace"), "next": 1}
        assert json.loads(redactor.text(json.dumps(document))).keys() == document.keys()

    cases = parse_cases(CASES_PATH.read_text("utf-8"))[::25]
    return FuzzTarget(check_input, [ValueGenerator(1).fill_template(case)[0].encode() for case in cases])
