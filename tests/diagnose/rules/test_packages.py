import pytest

from bundler.diagnose.engine import diagnose_bundle
from tests.support.bundles import collect_findings, make_bundle, prepare_test_bundle
from tests.support.diagnosis import install_package, summarize_findings, write_stderr
from tests.support.environment import write_file
from tests.support.installs import posix_only

PI = "@earendil-works/pi-coding-agent"


@pytest.mark.parametrize(
    ("manifest", "expected"),
    [
        ({"peerDependencies": {PI: "*"}}, []),
        ({"peerDependencies": {PI: "^0.99.0 || ^1.0.0"}}, []),
        ({"peerDependencies": {PI: "workspace:*", "zod": "^99"}}, []),
        ({"peerDependencies": {PI: "^0.70.0"}}, ["info"]),
        ({"peerDependencies": {PI: ">=2.0.0"}}, ["warning"]),
        ({"peerDependencies": {PI: ">=2"}, "peerDependenciesMeta": {PI: {"optional": True}}}, ["info"]),
        pytest.param({"engines": {"node": ">=999"}}, ["warning"], marks=posix_only),
    ],
)
def test_compares_declared_ranges_with_installed_versions(stub_environment, manifest, expected):
    install_package(stub_environment, "pi-search", **manifest)
    findings = collect_findings(stub_environment)
    assert [finding.severity for finding in findings if finding.rule == "package.requirement-unmet"] == expected


@pytest.mark.parametrize(
    ("manifest", "is_empty"),
    [
        (None, True),
        ({"extensions": ["dist/index.js"]}, True),
        ({"themes": ["a.json"]}, False),
        ({"extensions": ["."]}, False),
    ],
)
def test_reports_package_without_loadable_resources(stub_environment, manifest, is_empty):
    install_package(stub_environment, "pi-search", pi=manifest)
    assert summarize_findings(collect_findings(stub_environment)) == [("package.empty", "warning")] * is_empty


def test_reports_only_missing_exports_that_are_used_as_values(stub_environment):
    directory = install_package(stub_environment, "pi-search", 'import "./src/tools.js";')
    imports = "defineTool, getAgentDir, VERSION, ExtensionAPI, type Theme, readTool as read"
    usage = "let a: ExtensionAPI = defineTool(getAgentDir(), VERSION.length, read.execute());"
    write_file(
        directory / "src/tools.ts",
        f'import {{ {imports} }} from "{PI}";\n{usage}',
    )
    assert (
        collect_findings(stub_environment)[0].title == "pi-search 2.1.0 imports readTool, which this Pi does not export"
    )


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('pi.registerTool({\n  name: "edit",\n  description: "x" });', ("edit",)),
        ('const NAME = "edit"; const tool = { name: NAME, label: "x" }; pi.registerTool(tool);', ("edit",)),
        ('const NAMES = { main: "edit" }; pi.registerTool({ name: NAMES.main, label: "x" });', ("edit",)),
        ("pi.registerTool({ ...createEditTool(cwd), execute });", ("edit",)),
        ('// pi.registerTool({ name: "edit" });\npi.registerCommand("edit", { name: "edit" });', ()),
    ],
)
def test_finds_replaced_built_in_tool(stub_environment, source, expected):
    install_package(stub_environment, "pi-search", source)
    prepared = prepare_test_bundle(stub_environment)
    assert prepared.bundle.resources.extensions[0].source.tools == expected
    assert ("extension.replaces-tool" in [finding.rule for finding in prepared.findings]) == bool(expected)


def test_reports_tool_registered_by_two_extensions(stub_environment):
    for name in ("fetch.ts", "search.ts"):
        stub_environment.write_extension(name, 'pi.registerTool({ name: "web" });')
    assert collect_findings(stub_environment)[0].title == "fetch.ts and search.ts each register the tool web"


@pytest.mark.parametrize(("events", "expected"), [(["agent_end"], "run.end-blocked"), (["input"], "run.unsettled")])
def test_attributes_unfinished_run_to_agent_end_handler(events, expected):
    extension = {"name": "a.ts", "path": "a.ts", "scope": "user", "origin": "discovered", "source": {"events": events}}
    timeline = [
        {"kind": "agent-start"},
        {"kind": "assistant", "stop": "stop", "blocks": [{"type": "text", "size": 1}]},
        {"kind": "turn-end"},
    ]
    bundle = make_bundle(timeline={"events": timeline}, resources={"extensions": [extension]})
    assert diagnose_bundle(bundle)[0].rule == expected


@pytest.mark.parametrize(
    ("message", "reason", "confidence"),
    [
        ("pi.registerZorpwidget is not a function", "it uses an API or package name of another Pi version", "certain"),
        ("Zorpwidget quincely unfurled", "its code threw while loading", "likely"),
    ],
)
def test_classifies_load_error_with_redacted_words(stub_environment, message, reason, confidence):
    write_stderr(
        stub_environment, f'Error: Failed to load extension "{stub_environment.agent}/extensions/a.ts": {message}\n'
    )
    first = collect_findings(stub_environment)[0]
    assert (first.title, first.confidence) == (f"a.ts failed to load: {reason}", confidence)


def test_reports_unsupported_engine_warning_of_npm(stub_environment):
    write_stderr(stub_environment, "npm warn EBADENGINE Unsupported engine {\n")
    assert summarize_findings(collect_findings(stub_environment)) == [("install.unsupported-engine", "warning")]
