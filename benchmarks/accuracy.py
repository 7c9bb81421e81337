"""Score diagnosis and redaction on the model-labelled cases of the tests, and on inputs that no test uses."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.logs import read_standard_library
from bundler.diagnose.causes import classify_error
from redaction import Redactor
from tests.privacy.error_text.cases import CASES, join_error_fields, redact_error
from tests.redaction.synthetic import ValueGenerator, is_exactly_redacted
from tests.redaction.test_rules import PRESERVED_CASES, PRIVATE_CASES
from tests.support.bundles import filter_problems, get_shared_text, prepare_test_bundle
from tests.support.canaries import find_leaked_canaries
from tests.support.live import get_live_pis
from tests.support.recordings import RECORDED, restore_recording
from tests.support.scenarios import SCENARIOS

HEADER = ("Cases", "Check", "Result")
UNUSED_SEEDS = range(1_000, 1_010)
"""No test generates its values from these."""
UNLABELLED_KEY_COUNT = 1_000


def measure_rows(root: Path) -> Iterator[tuple[str, str, str]]:
    yield from _score_recordings(root)
    yield from _score_provider_errors()
    yield from _score_labelled_lines()
    yield from _score_unlabelled_keys()
    pi_docs = [path.read_text("utf-8") for path in sorted((get_live_pis()[-1].package_dir / "docs").glob("*.md"))]
    for name, texts in (("Python's standard library", read_standard_library()), ("Pi's manual", pi_docs)):
        yield name, "Lines unchanged", _format_score(_iter_unchanged_lines(texts))


def _score_recordings(root: Path) -> Iterator[tuple[str, str, str]]:
    are_leak_free, are_diagnosed, are_quiet = [], [], []
    for version, name in RECORDED:
        prepared = prepare_test_bundle(restore_recording(version, name, root / version / name))
        are_leak_free.append(not find_leaked_canaries(get_shared_text(prepared)))
        problems, expected_sections = filter_problems(prepared.findings), SCENARIOS[name].sections
        if expected_sections:
            are_diagnosed.append(bool(problems) and problems[0].section in expected_sections)
        else:
            are_quiet.append(not problems)
    yield "Recorded runs", "No planted string leaks", _format_score(are_leak_free)
    yield "Those with a fault", "First finding correct", _format_score(are_diagnosed)
    yield "The others", "No warning or error", _format_score(are_quiet)


def _score_provider_errors() -> Iterator[tuple[str, str, str]]:
    are_redacted, are_preserved, are_classified = [], [], []
    for case in CASES:
        error = redact_error(case.message)
        text = join_error_fields(error)
        are_redacted += (value.lower() not in text.lower() for value in case.private)
        are_preserved += (value in text for value in case.keep)
        if case.cause != "-":
            are_classified.append(classify_error(error).cause == case.cause)
    yield "Provider errors", "Cause correct", _format_score(are_classified)
    yield "Their private values", "Redacted", _format_score(are_redacted)
    yield "Their diagnostic strings", "Preserved", _format_score(are_preserved)


def _score_labelled_lines() -> Iterator[tuple[str, str, str]]:
    redactor = Redactor(remember=False)
    are_exact = (is_exactly_redacted(redactor, line, seed) for line in PRIVATE_CASES for seed in UNUSED_SEEDS)
    yield "Private lines", "Exactly the value redacted", _format_score(are_exact)
    yield "Harmless lines", "Preserved", _format_score(Redactor().text(line) == line for line in PRESERVED_CASES)


def _score_unlabelled_keys() -> Iterator[tuple[str, str, str]]:
    generator, redactor = ValueGenerator(UNUSED_SEEDS[0]), Redactor(remember=False)
    keys = (generator.make_string(generator.rng.randint(20, 48)) for _ in range(UNLABELLED_KEY_COUNT))
    are_redacted = (key not in redactor.text(f"retried with {key} and failed") for key in keys)
    yield "Unlabelled alphanumeric keys", "Redacted", _format_score(are_redacted)


def _iter_unchanged_lines(texts: Iterable[str]) -> Iterator[bool]:
    for text in texts:
        redacted_lines = set(Redactor().text(text).splitlines())
        yield from (line in redacted_lines for line in text.splitlines() if line.strip())


def _format_score(outcomes: Iterable[bool]) -> str:
    results = list(outcomes)
    return f"{sum(results):,} of {len(results):,}"
