"""Summarize a bundle's environment and session, one line per topic."""

from collections.abc import Sequence

from bundler.model.base import Section
from bundler.model.bundle import Bundle
from bundler.model.resources import Extension, Package, Skill
from bundler.report.view.fields import (
    Fact,
    capitalize_first,
    describe_fields,
    format_label,
    format_value,
    iter_set_fields,
    join_nonempty,
)
from bundler.text import format_byte_size, format_count, format_list

NEVER_COLLECTED = "Prompts, replies, tool arguments and output, file contents, credentials and environment values"
_SYSTEM_NAMES = {"linux": "Linux", "macos": "macOS", "windows": "Windows", "android": "Android"}
_TRUST = {True: "trusted", False: "not trusted", None: "trust undecided"}
_REPORT_LABELS = {
    "fixture_reproduces": "A fixture reproduces it",
    "without_extensions": "Happens without extensions",
    "trigger": "Collected by",
}


def list_key_facts(bundle: Bundle) -> list[Fact]:
    """Return one fact for each topic on which `bundle` has data."""
    app, resources = bundle.report.app, bundle.resources
    facts = [
        Fact("Pi", format_pi_install(bundle)),
        Fact("Host app", _join_words(app.name, app.version) if app else ""),
        Fact("System", format_system(bundle)),
        Fact("Terminal", _format_terminal(bundle)),
        Fact("Model", format_active_model(bundle)),
        Fact("Project", _format_project(bundle)),
        Fact("Extensions", _format_resources(resources.extensions)),
        Fact("Skills", _format_resources(resources.skills)),
        Fact("Packages", _format_resources(resources.packages)),
        Fact("MCP servers", format_list(server.name for server in bundle.mcp.servers)),
        Fact("Session", format_session_totals(bundle)),
        Fact("Process", format_process(bundle)),
        Fact("Waiting for", _format_pending_operation(bundle)),
        Fact("Exit", _format_exit_code(bundle.faults.exit_code)),
        Fact("Incomplete", format_incomplete_sections(bundle)),
    ]
    return [fact for fact in facts if fact.value]


def list_reporter_texts(bundle: Bundle) -> list[Fact]:
    """Return the description and reproduction steps in `bundle`. Each can have several lines."""
    report = bundle.report
    texts = [("Description", report.description), ("Reproduction", report.reproduction)]
    return [Fact(title, text) for title, text in texts if text]


def list_reporter_facts(bundle: Bundle) -> list[Fact]:
    """Return the other set fields of `bundle.report`."""
    fields = iter_set_fields(bundle.report, "status", "failure", "app", "description", "reproduction")
    return [
        Fact(_REPORT_LABELS.get(name) or capitalize_first(format_label(name)), format_value(name, item))
        for name, item in fields
    ]


def format_pi_install(bundle: Bundle) -> str:
    """Return the Pi version, install method and runtime of `bundle`."""
    pi, runtime = bundle.install.pi, bundle.install.runtime
    description = "not found"
    if pi:
        description = _join_words(
            pi.app_name, pi.version or "unknown version", pi.method != "unknown" and f"({pi.method})"
        )
    return join_nonempty(description, runtime and _join_words(runtime.name.title(), runtime.version))


def format_system(bundle: Bundle) -> str:
    """Return the operating system and architecture of `bundle`."""
    system = bundle.system
    name = _join_words(_SYSTEM_NAMES.get(system.os or "", system.os), system.os_version)
    return join_nonempty(name, system.architecture, system.wsl and "WSL", system.container and "in a container")


def format_active_model(bundle: Bundle) -> str:
    """Return the active model of `bundle`, with its API, endpoint and credential type."""
    name, model = bundle.get_active_model()
    text = join_nonempty(name, model, separator="/")
    provider = next((provider for provider in bundle.providers.providers if provider.name == name), None)
    if provider is None:
        return text
    auth = provider.auth
    auth_description = auth and _join_words(
        "no credentials" if auth.type == "none" else auth.type,
        auth.source and f"from {auth.source}",
        auth.expired and "(expired)",
    )
    return join_nonempty(text, provider.api, provider.endpoint and f"{provider.endpoint} endpoint", auth_description)


def format_session_totals(bundle: Bundle) -> str:
    """Return the counts of prompts, replies, tool results and compactions in `bundle`."""
    timeline = bundle.timeline
    totals = timeline.totals
    if not totals or not (timeline.session or timeline.events):
        return format_count(len(timeline.events), "event") if timeline.events else "none"
    return join_nonempty(
        format_count(totals.prompts, "prompt"),
        _append_failure_count(format_count(totals.replies, "reply", "replies"), totals.failed_replies),
        totals.tool_results
        and _append_failure_count(format_count(totals.tool_results, "tool result"), totals.failed_tools),
        totals.compactions and format_count(totals.compactions, "compaction"),
        totals.omitted and f"{format_count(totals.omitted, 'event')} omitted",
    )


def format_process(bundle: Bundle) -> str:
    """Return the state and the last memory use of the Pi process that the recorder observed in `bundle`."""
    record = bundle.recorder
    memory = record.samples and f"{format_byte_size(record.samples[-1].memory_bytes)} of memory"
    return join_nonempty(record.process != "unknown" and record.process, memory)


def format_incomplete_sections(bundle: Bundle) -> str:
    """Return the sections of `bundle` whose status is `partial` or `failed`."""
    sections = [(name, section) for name, section in vars(bundle).items() if isinstance(section, Section)]
    return join_nonempty(
        *(
            _join_words(format_label(name), section.status, section.failure and f"({section.failure})")
            for name, section in sections
            if section.status in ("partial", "failed")
        )
    )


def format_redaction_counts(bundle: Bundle) -> str:
    """Return the count of each alias kind in `bundle`, most frequent first."""
    if bundle.privacy is None:
        return "not recorded"
    removed = sorted(bundle.privacy.removed, key=lambda item: -item.count)
    counts = [f"{item.kind} ({item.count:,})" for item in removed]
    return join_nonempty(*counts, *describe_fields(bundle.privacy, "removed")) or "nothing needed an alias"


def _format_pending_operation(bundle: Bundle) -> str:
    """The last ongoing operation is the innermost one."""
    if not (bundle.recorder.pending or bundle.recorder.blocks):
        return ""
    from bundler.report.view.recorder import describe_operations

    ongoing = [operation for operation in describe_operations(bundle.recorder) if operation.is_ongoing]
    return ongoing[-1].summary if ongoing else ""


def _format_terminal(bundle: Bundle) -> str:
    terminal = bundle.system.terminal
    if terminal is None:
        return join_nonempty(bundle.system.shell)
    return join_nonempty(
        _join_words(terminal.program or terminal.term, terminal.version),
        terminal.columns and format_count(terminal.columns, "column"),
        terminal.multiplexer,
        terminal.over_ssh and "over SSH",
        bundle.system.shell,
    )


def _format_project(bundle: Bundle) -> str:
    project = bundle.project
    if project.trust_reason in (None, "nothing-to-trust"):
        return join_nonempty(project.cwd)
    return join_nonempty(project.cwd, f"{_TRUST[project.trusted]} ({project.trust_reason})")


def _format_resources(items: Sequence[Extension | Skill | Package]) -> str:
    ordered = sorted(items, key=lambda item: item.enabled)
    return format_list(
        _join_words(item.name, getattr(item, "version", None), not item.enabled and f"({item.why_not or 'not loaded'})")
        for item in ordered
    )


def _format_exit_code(code: int | None) -> str:
    if code is None:
        return ""
    return f"killed by signal {-code}" if code < 0 else f"code {code}"


def _append_failure_count(text: str, failure_count: int) -> str:
    return f"{text} ({failure_count:,} failed)" if failure_count else text


def _join_words(*parts: object) -> str:
    return join_nonempty(*parts, separator=" ")
