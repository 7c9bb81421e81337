"""Write a `ReplayPlan` as a fixture directory. Only its data files depend on the bundle."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from bundler.diagnose.context import RuleContext
from bundler.diagnose.resource_use import is_project_loaded
from bundler.errors import BundleError
from bundler.files import make_file_error
from bundler.limits import MAX_PLAYED_BYTES
from bundler.replay.filler import Filler
from bundler.replay.machine import build_machine_files
from bundler.replay.plan import ReplayPlan
from bundler.replay.script import build_playback
from bundler.replay.session import build_session_file
from bundler.report.escape import escape_markdown_inline, truncate_text

STATIC_FILES_DIRECTORY = Path(__file__).with_name("fixture")
_FALLBACK_CONTEXT_WINDOW = 10**9  # large enough that Pi never compacts the faulty entries


def require_empty_directory(directory: Path) -> None:
    """Raise `BundleError` unless `directory` is empty or does not exist."""
    try:
        if directory.exists() and any(directory.iterdir()):
            raise BundleError(f"{directory} is not empty; the output directory must be new or empty")
    except OSError as error:
        raise make_file_error("cannot write to", directory, error) from None


def write_fixture(plan: ReplayPlan, directory: Path) -> None:
    """Write the fixture for `plan` into `directory`.

    Raises `BundleError` if `directory` is not empty or a write fails. Partial output is removed.
    """
    require_empty_directory(directory)
    files = _build_fixture_files(plan)
    try:
        for name, data in files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_bytes(data)
    except OSError as error:
        shutil.rmtree(directory / "machine", ignore_errors=True)  # a retry requires an empty directory
        for name in files:
            with suppress(OSError):
                (directory / name).unlink()
        raise make_file_error("cannot write to", directory, error) from None


def _build_fixture_files(plan: ReplayPlan) -> dict[str, bytes]:
    context, scenario = plan.context, plan.scenario
    session = build_session_file(context.bundle.timeline, Filler(), scenario.played_from)
    facts = {
        "rule": plan.finding and plan.finding.rule,
        "expected": scenario.expected,
        "caveat": scenario.caveat,
        "trusted": bool(scenario.skills and is_project_loaded(context)),
        "contextWindow": _get_context_window(context),
        "resumeBytes": session.resume_bytes,
        "stall": scenario.stall,
        "steps": scenario.steps,
        **build_playback(scenario.played, Filler(MAX_PLAYED_BYTES)),
    }
    files = {path.name: path.read_bytes() for path in STATIC_FILES_DIRECTORY.iterdir()}
    files["README.md"] = files["README.md"].replace(b"{fault}", _describe_fault(plan).encode())
    files |= {"facts.json": json.dumps(facts, indent=1).encode(), "session.jsonl": session.data}
    return files | {f"machine/{path}": data for path, data in build_machine_files(context, scenario.skills).items()}


def _describe_fault(plan: ReplayPlan) -> str:
    pi = plan.context.bundle.install.pi
    version = f" It was made on Pi {pi.version}." if pi and pi.version else ""
    if plan.finding is None:
        return f"The bundle shows no fault.{version}"
    title = escape_markdown_inline(truncate_text(plan.finding.title, 200))
    return f"The bundle's fault is `{plan.finding.rule}`: {title}.{version}"


def _get_context_window(context: RuleContext) -> int:
    """Return the context window of the model that wrote the last reply."""
    last_models = [(reply.provider, reply.model) for _, reply in context.replies[-1:]]
    for provider in context.bundle.providers.providers:
        for model in provider.models:
            if (provider.name, model.id) in last_models and model.context_window:
                return model.context_window
    return _FALLBACK_CONTEXT_WINDOW
