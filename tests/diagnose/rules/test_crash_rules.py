import pytest

from bundler.diagnose.engine import compute_fingerprint, diagnose_bundle
from tests.support.bundles import filter_problems, make_bundle, prepare_test_bundle
from tests.support.canaries import find_leaked_canaries
from tests.support.diagnosis import install_package
from tests.support.environment import write_file

PI = {"owner": "pi", "file": "dist/main.js", "line": 1}
LIBRARY = {"owner": "package", "package": "got", "file": "node_modules/got/index.js", "line": 2}
EXTENSION = {"owner": "extension", "package": "poller.ts", "file": "[home-1]/.pi/agent/extensions/poller.ts", "line": 3}
HOST = {"owner": "host", "file": "[dir-1]/desktop.js", "line": 4}


def diagnose_faults(*faults, exit_code=None):
    findings = diagnose_bundle(make_bundle(faults={"faults": faults, "exit_code": exit_code}))
    return [finding for finding in filter_problems(findings) if finding.section in (9, 10, 19)]


def make_crash(*frames, message="queue is closed", **fields):
    return {"source": "stderr", "kind": "uncaught", "error": {"message": message}, "frames": frames, **fields}


@pytest.mark.parametrize(
    ("fault", "title", "layer"),
    [
        (make_crash(PI, EXTENSION, HOST), "The extension poller.ts crashed Pi", "extension"),
        (make_crash(LIBRARY, EXTENSION, PI), "The extension poller.ts crashed Pi", "extension"),
        (make_crash(LIBRARY, PI), "The process crashed in the library got", "worker"),
        (make_crash(PI), "Pi crashed in its own code", "worker"),
        (make_crash(PI, causes=[{"frames": [EXTENSION]}]), "The extension poller.ts crashed Pi", "extension"),
        (make_crash(HOST), "The process crashed in desktop.js", "host"),
        (make_crash(HOST, language="python"), "The Python host crashed", "host"),
        (
            make_crash(kind="line-too-wide", line_width=90, terminal_width=80),
            "Pi crashed on a line wider than the terminal",
            "worker",
        ),
    ],
)
def test_attributes_crash_to_first_frame_outside_pi(fault, title, layer):
    assert [(finding.title, finding.layer) for finding in diagnose_faults(fault, exit_code=1)] == [(title, layer)]


def test_heap_exhaustion_is_not_reported_as_kill():
    findings = diagnose_faults(make_crash(kind="heap-exhausted"), exit_code=134)
    assert [finding.title for finding in findings] == ["Node ran out of heap memory"]


@pytest.mark.parametrize("kind", ["logged", "warning", "terminal-lost"])
def test_logged_error_is_not_reported_as_crash(kind):
    assert diagnose_faults(make_crash(EXTENSION, kind=kind), exit_code=0) == []


@pytest.mark.parametrize(
    ("exit_code", "expected"),
    [
        *[(code, [("worker.killed", "SIGKILL")]) for code in (-9, 137)],
        *[(code, [("worker.killed", "an access violation")]) for code in (3221225477, -1073741819)],
        (1, [("worker.bad-exit", "1")]),
        *[(code, []) for code in (None, 0, -2, 130, 143, 3221225786)],
    ],
)
def test_classifies_exit_status(exit_code, expected):
    assert [(finding.rule, *finding.signature) for finding in diagnose_faults(exit_code=exit_code)] == expected


def test_crash_fingerprint_is_machine_independent():
    def compute_crash_fingerprint(*frames, message):
        return compute_fingerprint(diagnose_faults(make_crash(*frames, message=message)))

    moved_frame = {**EXTENSION, "file": "[project-1]/.pi/extensions/poller.ts", "line": 30}
    expected_fingerprint = compute_crash_fingerprint(EXTENSION, message="queue 7 of [word-1] is closed")
    assert expected_fingerprint == compute_crash_fingerprint(PI, moved_frame, message="queue 12 of [word-3] is closed")
    assert expected_fingerprint != compute_crash_fingerprint(EXTENSION, message="queue is full")
    assert expected_fingerprint != compute_crash_fingerprint(HOST, message="queue 7 of [word-1] is closed")


FACTORY = "export default function (pi) {{ {} }}"
TOOL = 'pi.registerTool({ name: "twin", label: "t", description: "t", parameters: { type: "object" }, execute() {} });'
BROKEN = {
    "export": "export const helper = 1;",
    "syntax": "export default function (pi) { oops(; }",
    "dependency": 'import pad from "left-pad-absent";' + FACTORY.format("pad();"),
    "missing-file": 'import util from "./absent.js";' + FACTORY.format("util();"),
    "pi-version": FACTORY.format("pi.registerWidget();"),
    "runtime": FACTORY.format("Bun.file('x');"),
    "too-early": FACTORY.format("pi.getActiveTools();"),
    "provider": FACTORY.format('pi.registerProvider("half", { models: [{ id: "m" }] });'),
    "factory": FACTORY.format('throw new Error("cannot log in");'),
    "conflict": FACTORY.format(TOOL),
}


def test_live_distinguishes_extension_load_failures(environment):
    for kind, source in {"a-twin": FACTORY.format(TOOL), **BROKEN}.items():
        write_file(environment.agent / "extensions" / f"{kind}.ts", source)
    environment.run_json_mode("-e", str(environment.agent / "extensions" / "path.ts"))
    findings = [
        finding for finding in prepare_test_bundle(environment).findings if finding.rule == "extension.load-failed"
    ]
    assert sorted(finding.signature[:2] for finding in findings) == sorted((k, f"{k}.ts") for k in [*BROKEN, "path"])
    assert len({finding.next_step for finding in findings}) == len(findings)


@pytest.mark.parametrize("mode", ["json", "rpc"])
def test_live_reports_throwing_handler(environment, mode):
    environment.write_extension("logger.ts", 'pi.on("turn_start", () => { throw new Error("queue is closed"); });')
    environment.write_extension("quiet.ts", 'pi.on("turn_start", () => {});')
    if mode == "json":
        environment.run_json_mode()
    else:
        environment.start_pi("rpc")
        environment.send_prompt("p1")
        environment.wait_for_exit()
    findings = filter_problems(prepare_test_bundle(environment).findings)
    assert [(finding.rule, *finding.signature) for finding in findings] == [
        ("extension.handler-failed", "logger.ts", "queue is closed")
    ]


def test_stale_context_explains_crash():
    findings = diagnose_faults(
        make_crash(PI, EXTENSION, message="This extension ctx is stale after session replacement")
    )
    assert [(f.rule, f.symptom_of) for f in findings] == [("extension.stale-context", None), ("worker.crashed", 0)]


def test_live_reports_heap_exhaustion_from_node_report(environment):
    environment.env["NODE_OPTIONS"] = (
        f"--max-old-space-size=160 --report-on-fatalerror --report-filename={environment.root}/r.json"
    )
    environment.write_extension(
        "hog.ts", 'pi.on("turn_start", () => { const all = []; for (;;) all.push(Array(1e5).fill(1)); });'
    )
    environment.run_json_mode()
    prepared = prepare_test_bundle(environment, node_report=environment.root / "r.json")
    assert (prepared.findings[0].rule, prepared.findings[0].signature) == ("worker.crashed", ("heap",))
    assert [bool(fault.heap_limit_bytes) for fault in prepared.bundle.faults.faults] == [True]
    assert find_leaked_canaries(prepared.bundle.to_json()) == []


@pytest.mark.parametrize(("event", "subject"), [("command", "A command"), ("turn_end", "A handler")])
def test_distinguishes_command_error_from_handler_error(event, subject):
    fault = make_crash(source="recorder", kind="extension-handler", event=event, extension=EXTENSION["file"])
    assert [finding.title for finding in diagnose_faults(fault)] == [f"{subject} of poller.ts threw"]


def test_rejected_extension_message_advises_delivery_mode():
    fault = make_crash(kind="extension-handler", extension="<runtime>", message="Agent is already processing.")
    (finding,) = diagnose_faults(fault)
    assert (finding.title, "deliverAs" in finding.next_step) == ("Pi rejected a message that an extension sent", True)


@pytest.mark.parametrize(
    ("package", "title"),
    [("pi-search", "The extension pi-search crashed Pi"), ("got", "The library got of an extension crashed Pi")],
)
def test_dependency_of_package_is_not_named_as_extension(stub_environment, package, title):
    file = install_package(stub_environment, "pi-search").parent / package / "index.js"
    write_file(file.with_name("package.json"), {"name": package, "version": "1.0.0", "license": "MIT"})
    stderr = f"Error: queue is closed\n    at send ({file}:3:7)\n\nNode.js v26.1.0\n".encode()
    assert prepare_test_bundle(stub_environment, stderr=stderr).findings[0].title == title
