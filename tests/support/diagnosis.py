"""Arrangement of sessions, packages and stderr for tests of diagnosis rules."""

from tests.support.bundles import collect_findings
from tests.support.environment import write_file
from tests.support.installs import edit_config
from tests.support.sessions import SessionLog


def start_session(environment):
    """Return a session in the project of `environment` that has one prompt."""
    log = SessionLog(environment.cwd)
    log.add_user_message()
    return log


def add_call(log, tool, error=None, arguments=None, ran=True, **fields):
    """Append to `log` a call of `tool` and its result, which fails with `error` if that is given."""
    call_id = f"call_{log.count}"
    log.add_reply(call_id, tool=tool, arguments=arguments or {"index": log.count})
    log.add_tool_result(call_id, error or "done", tool, bool(error), **({"durationMs": 1} if ran else {}), **fields)


def diagnose_log(environment, log, **options):
    return collect_findings(environment, session=str(log.write_file(environment.root / "s.jsonl")), **options)


def write_stderr(environment, text):
    write_file(environment.root / "stderr.txt", text)


def install_package(environment, name, source="export default () => {};", **manifest):
    """Install the public npm package `name` as the only one. `manifest` overrides fields of its package.json."""
    directory = environment.agent / "npm/node_modules" / name
    defaults = {"name": name, "version": "2.1.0", "license": "MIT", "pi": {"extensions": ["index.ts"]}}
    write_file(directory / "package.json", defaults | manifest)
    write_file(directory / "index.ts", source)
    edit_config(environment, "settings.json", packages=[f"npm:{name}"])
    return directory


def summarize_findings(findings):
    """Return `(rule, severity)` for each finding above `info` that is not a symptom."""
    return [(f.rule, f.severity) for f in findings if f.severity != "info" and f.symptom_of is None]
