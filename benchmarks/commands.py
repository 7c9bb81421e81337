"""Time each command and interface on a small, a usual and a ten-times input."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import bundler
from benchmarks.environment import BenchmarkEnvironment
from benchmarks.harness import KB, MB, PI_BUNDLE, Job, Timing, format_seconds, time_call, time_command, time_interleaved
from benchmarks.logs import generate_agent_lines, write_log
from benchmarks.service import ServiceProcess
from bundler.archive.receive import open_bundle
from bundler.hosts import extension
from redaction import Redactor
from tests.support.environment import write_file

SIZES = {"10 KB": 10 * KB, "2 MB": 2 * MB, "20 MB": 20 * MB}
HEADER = ("Command", *SIZES)
HOST_MODULE = Path(extension.__file__).with_name("node") / "host.mjs"
PYTHON_HOST = "import bundler, sys; bundler.install_crash_handler(session=sys.argv[1]); raise RuntimeError"
NODE_HOST = f"""
import {{ attachCrashHandler }} from "{HOST_MODULE.as_uri()}";
attachCrashHandler({{ command: [process.argv[1]], session: process.argv[2] }});
throw new Error();
"""
CRASHING_EXTENSION = """
export default (pi) => pi.on("session_start", () => new Promise(() => setTimeout(() => { throw new Error(); })));
"""


def measure_rows(root: Path) -> Iterator[Sequence[str]]:
    columns = [_measure_column(BenchmarkEnvironment(root / str(size), size), size) for size in SIZES.values()]
    for label in columns[0]:
        yield label, *(format_seconds(column[label].seconds) for column in columns)


def _measure_column(environment: BenchmarkEnvironment, size: int) -> dict[str, Timing]:
    bundle, log = environment.write_bundle(), write_log(environment.root / "agent.log", generate_agent_lines, size)
    with ServiceProcess(environment.env, environment.cwd) as service:
        jobs = {
            **_list_command_jobs(environment, bundle, log),
            **_list_interface_jobs(environment, service, bundle, log.read_text("utf-8")),
            **_list_crash_jobs(environment),
        }
        return dict(zip(jobs, time_interleaved(*jobs.values(), rounds=3), strict=True))


def _list_command_jobs(environment: BenchmarkEnvironment, bundle: Path, log: Path) -> dict[str, Job]:
    run = environment.time_pi_bundle
    return {
        "`collect`": environment.time_collect,
        "`diagnose`": partial(run, "diagnose"),
        "`doctor`": partial(run, "doctor", "--no-network"),
        "`redact`": partial(run, "redact", log),
        "`verify`": partial(run, "verify", bundle),
        "`show`": partial(run, "show", bundle),
        "`show --html`": partial(run, "show", bundle, "--html", bundle.with_suffix(".html")),
        "`diff`": partial(run, "diff", bundle, bundle),
        "`replay -o`": lambda: run("replay", bundle, "-o", environment.create_directory()),
    }


def _list_interface_jobs(
    environment: BenchmarkEnvironment, service: ServiceProcess, bundle: Path, log_text: str
) -> dict[str, Job]:
    collect = partial(time_call, bundler.collect, cwd=environment.cwd, environ=environment.env)
    request = partial(time_call, service.send_request)
    return {
        "`bundler.collect()`": lambda: collect(output=environment.create_directory()),
        "`bundler.verify()`": partial(time_call, bundler.verify, bundle),
        "`Redactor.text()`": lambda: time_call(Redactor().text, log_text),
        "`serve`: `collect`": lambda: request("collect", output=environment.create_directory()),
        "`serve`: `verify`": partial(request, "verify", path=bundle),
        "`serve`: `redact`": partial(request, "redact", text=log_text),
    }


def _list_crash_jobs(environment: BenchmarkEnvironment) -> dict[str, Job]:
    session, agent_directory = environment.session, environment.create_directory()
    extension.install_extension(agent_directory)
    write_file(agent_directory / "extensions/throw.js", CRASHING_EXTENSION)

    def time_crash(*command: object, **variables: str) -> Timing:
        crash_directory = environment.create_directory()
        env = {**environment.env, "PI_BUNDLE_DIR": str(crash_directory), **variables}
        timing = time_command(command, env, environment.cwd, expected_status=1)
        if not any(open_bundle(path).bundle.timeline.events for path in crash_directory.glob("*.zip")):
            raise RuntimeError(f"the crash of {command[0]} wrote no bundle of the session")
        return timing

    pi_command = (environment.pi.executable, "--mode", "rpc", "--session", session)
    return {
        "Crash under `run`": partial(time_crash, PI_BUNDLE, "run", "--", "false", "--session", session),
        "Crash of a Python host": partial(time_crash, sys.executable, "-c", PYTHON_HOST, session),
        "Crash of a Node host": partial(time_crash, "node", "-e", NODE_HOST, PI_BUNDLE, session),
        "Crash of Pi, with `hook`": partial(time_crash, *pi_command, PI_CODING_AGENT_DIR=str(agent_directory)),
    }
