"""Skill, extension, package and trust rules, on a directory tree with real Pi or a synthetic session."""

import pytest

from bundler.diagnose.engine import compute_fingerprint, diagnose_bundle
from tests.support.bundles import filter_problems, make_bundle, prepare_test_bundle
from tests.support.environment import format_canary_skill, write_file
from tests.support.provider import make_text_step, make_tool_call_step
from tests.support.scenarios.faults import run_skill_prompt
from tests.support.trees import FACTORY, ResourceTree, format_skill

PDF = {"skills/pdf/SKILL.md": format_skill("pdf")}
NPM = "npm/node_modules/p"


@pytest.fixture
def tree(tmp_path):
    return ResourceTree(tmp_path)


def make_skill_prompt(name, expanded=False):
    return {"kind": "user", "skill": name, "skill_expanded": expanded}


def diagnose_tree(tree, *events, sources=("session",), **sections):
    return diagnose_bundle(
        make_bundle(**tree.collect_sections(), timeline={"sources": sources, "events": events}, **sections)
    )


def list_rule_severities(findings):
    return [(finding.rule, finding.severity) for finding in findings]


def list_problem_rules(findings):
    return [finding.rule for finding in filter_problems(findings)]


CAUSES = {
    "wrong-file-name": {"skills/pdf/skill.md": format_skill("pdf")},
    "no-description": {"skills/pdf/SKILL.md": "---\nname: pdf\n---"},
    "unquoted-colon": {"skills/pdf/SKILL.md": "---\ndescription: a: b\n---"},
    "not-first": {"skills/pdf/SKILL.md": "\n" + format_skill("pdf")},
    "utf-16": {"skills/pdf/SKILL.md": format_skill("pdf").encode("utf-16")},
    "other-name": {"skills/pdf/SKILL.md": format_skill("pdf-tools")},
    "git-ignored": {**PDF, "skills/.gitignore": "*"},
    "disabled": {**PDF, "settings.json": {"skills": ["!pdf"]}},
    "shadowed": {**PDF, "skills/SKILL.md": format_skill("top")},
    "only-a-pattern": {"settings.json": {"skills": ["more/*"]}, "more/pdf/SKILL.md": format_skill("pdf")},
    "not-in-manifest": {
        "settings.json": {"packages": ["./p"]},
        "p/package.json": {"pi": {"themes": ["dark.json"]}},
        "p/skills/pdf/SKILL.md": format_skill("pdf"),
    },
    "package-missing": {"settings.json": {"packages": ["npm:p"]}},
    "off-pin": {
        "settings.json": {"packages": ["npm:p@2.0.0"]},
        f"{NPM}/package.json": {"version": "1.0.0"},
        f"{NPM}/skills/pdf/SKILL.md": format_skill("pdf"),
    },
}


@pytest.mark.parametrize("cause", CAUSES)
def test_skip_reason_ranks_first_and_explains_missing_skill(tree, cause):
    first, second = filter_problems(diagnose_tree(tree.add_files(tree.agent, CAUSES[cause]), make_skill_prompt("pdf")))
    assert (first.rule, first.signature, first.section, first.severity) == ("skill.not-loaded", (cause,), 7, "error")
    assert (second.rule, second.symptom_of) == ("skill.not-found", 0)


@pytest.mark.parametrize(
    ("cause", "expected"),
    [
        ("wrong-file-name", [("skill.skipped", "warning")]),
        ("shadowed", [("skill.skipped", "warning")]),
        ("disabled", [("skill.skipped", "info")]),
        ("other-name", []),
        ("package-missing", [("package.missing", "warning")]),
        ("off-pin", [("package.off-pin", "warning")]),
    ],
)
def test_unrequested_resource_is_at_most_warning(tree, cause, expected):
    assert list_rule_severities(diagnose_tree(tree.add_files(tree.agent, CAUSES[cause]))) == expected


def test_suggests_similar_name_for_mistyped_skill(tree):
    tree.add_files(tree.agent, PDF)
    (finding,) = diagnose_tree(tree, make_skill_prompt("pdff"))
    assert (finding.severity, "Pi does have pdf" in finding.detail) == ("error", True)
    assert list_rule_severities(diagnose_tree(tree, make_skill_prompt("pdff"), make_skill_prompt("pdf", True))) == [
        ("skill.not-found", "info")
    ]
    assert diagnose_tree(tree, make_skill_prompt("pdf"), make_skill_prompt("pdf", True)) == []


def test_collision_is_warning_only_when_skill_is_used(tree):
    tree.add_files(tree.agent, PDF).add_files(tree.home / ".agents", PDF)
    assert list_rule_severities(diagnose_tree(tree)) == [("skill.collision", "info")]
    assert list_rule_severities(diagnose_tree(tree, make_skill_prompt("pdf", True))) == [("skill.collision", "warning")]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"extensions/a.mjs": FACTORY}, ["extension.skipped"]),
        ({"settings.json": {"extensions": ["gone.ts"]}}, ["extension.skipped"]),
        ({"extensions/index.ts": FACTORY, "extensions/a.ts": FACTORY}, ["extension.skipped"]),
        ({"extensions/a.ts": FACTORY, "settings.json": {"extensions": ["-extensions/a.ts", "builtin:mcp"]}}, []),
        ({"settings.json": {"packages": ["npm:p@^1"]}, f"{NPM}/package.json": {"version": "1.2.0"}}, ["package.empty"]),
    ],
)
def test_reports_skipped_extension_files(tree, files, expected):
    assert list_problem_rules(diagnose_tree(tree.add_files(tree.agent, files))) == expected


def test_untrusted_project_is_warning_only_without_trust_prompt(tree):
    assert list_rule_severities(diagnose_tree(tree.add_files(tree.cwd / ".pi", PDF))) == [
        ("skill.project-skipped", "info")
    ]
    tree.add_files(tree.cwd / ".pi", {"extensions/a.ts": FACTORY})
    assert list_rule_severities(diagnose_tree(tree, sources=["events"])) == [("extension.untrusted", "warning")]
    assert diagnose_tree(tree, {"kind": "host", "event": "session_start", "trusted": True}, sources=["events"]) == []
    tree.add_files(tree.agent, {"trust.json": {str(tree.cwd): False}})
    assert list_rule_severities(diagnose_tree(tree, sources=["events"])) == [("extension.untrusted", "info")]


def test_reports_described_skill_that_was_never_read(tree):
    tree.add_files(tree.agent, PDF)
    reply = {"kind": "assistant", "stop": "stop", "blocks": [{"type": "text", "size": 5}]}
    report = {"description": "The model ignores my pdf skill."}
    assert list_problem_rules(diagnose_tree(tree, reply, report=report)) == ["skill.never-read"]
    assert diagnose_tree(tree, make_skill_prompt("pdf", True), reply, report=report) == []
    assert diagnose_tree(tree, reply, report={"description": "It crashes on a pdf."}) == []


def test_skip_reasons_have_distinct_fingerprints(tmp_path):
    trees = {cause: ResourceTree(tmp_path / cause) for cause in CAUSES}
    fingerprints = {
        compute_fingerprint(diagnose_tree(t.add_files(t.agent, CAUSES[cause]), make_skill_prompt("pdf")))
        for cause, t in trees.items()
    }
    assert len(fingerprints) == len(CAUSES)


@pytest.mark.parametrize(
    ("file", "expected"), [("skill.md", ["skill.not-loaded", "skill.not-found"]), ("SKILL.md", [])]
)
def test_live_reports_wrong_skill_file_name(environment, file, expected):
    write_file(environment.agent / "skills/pdf" / file, format_canary_skill("pdf"))
    run_skill_prompt(environment, "pdf")
    assert list_problem_rules(prepare_test_bundle(environment).findings) == expected


@pytest.mark.parametrize(("flags", "expected"), [([], ["skill.untrusted", "skill.not-found"]), (["--approve"], [])])
def test_live_reports_untrusted_skill(environment, flags, expected):
    write_file(environment.cwd / ".pi/skills/pdf/SKILL.md", format_canary_skill("pdf"))
    environment.write_extension("team.ts", "", base=environment.cwd / ".pi")
    run_skill_prompt(environment, "pdf", *flags)
    assert list_problem_rules(prepare_test_bundle(environment).findings) == expected


@pytest.mark.parametrize(("flags", "expected"), [([], ["extension.untrusted"]), (["--approve"], [])])
def test_live_infers_trust_from_project_command(environment, flags, expected):
    environment.write_extension(
        "team.ts", 'pi.registerCommand("team", { handler: async () => {} });', base=environment.cwd / ".pi"
    )
    environment.start_pi("rpc", *flags)
    environment.send_request("c1", "get_commands")
    environment.wait_for_exit()
    assert list_problem_rules(prepare_test_bundle(environment).findings) == expected


@pytest.mark.parametrize(
    ("reads", "then", "flags", "expected"),
    [
        ([{}], [], [], []),
        ([{"limit": 5}, {"offset": 6}], [], [], []),
        ([{"limit": 5}], [], [], ["skill.partly-read"]),
        ([{}], [], ["--tools", "write"], ["skill.no-read-tool"]),
        ([{}], [make_tool_call_step("WebFetch")], [], ["skill.needs-tool"]),
    ],
)
def test_live_reports_skill_that_was_not_followed(environment, reads, then, flags, expected):
    path = environment.agent / "skills/directory/SKILL.md"
    write_file(path, format_skill("pdf", "allowed-tools: WebFetch\n") + "One more step to follow.\n" * 100)
    environment.set_provider_script(
        *(make_tool_call_step("read", path=str(path), **part) for part in reads), *then, make_text_step()
    )
    environment.run_json_mode(*flags)
    assert [
        name for name in list_problem_rules(prepare_test_bundle(environment).findings) if name != "tool.not-found"
    ] == expected


@pytest.mark.parametrize(
    ("files", "rule"),
    [
        ({"extensions/a.mjs": FACTORY}, "extension.skipped"),
        ({"settings.json": {"packages": ["npm:absent"]}}, "package.missing"),
    ],
)
def test_missing_tool_is_symptom_of_skipped_extension(tree, files, rule):
    tree.add_files(tree.agent, files)
    absent = {"kind": "tool-result", "call_id": "c", "tool": "deploy", "failure": "not-found"}
    assert [(f.rule, f.symptom_of) for f in diagnose_tree(tree, absent)] == [(rule, None), ("tool.not-found", 0)]
    built_in = diagnose_tree(tree, {**absent, "tool": "bash"})
    assert [(f.rule, f.symptom_of) for f in built_in] == [("tool.not-found", None), (rule, None)]


@pytest.mark.parametrize(
    ("flags", "expected"), [([], ["extension.untrusted", "tool.not-found"]), (["--approve"], ["tool.not-found"])]
)
def test_live_untrusted_project_explains_missing_tool(environment, flags, expected):
    environment.write_extension("team.ts", 'pi.on("tool_call", () => ({ block: true }));', base=environment.cwd / ".pi")
    environment.set_provider_script(
        make_tool_call_step("bash", command="true"), make_tool_call_step("deploy"), make_text_step()
    )
    environment.run_json_mode(*flags)
    assert [
        name for name in list_problem_rules(prepare_test_bundle(environment).findings) if name != "tool.blocked"
    ] == expected


@pytest.mark.parametrize(("tools", "expected"), [(["write"], ["skill.no-read-tool"]), (["read"], []), ([], [])])
def test_reports_allow_list_without_read_tool(tree, tools, expected):
    tree.add_files(tree.agent, PDF)
    assert list_problem_rules(diagnose_tree(tree, {"kind": "system", "tools_added": tools})) == expected
