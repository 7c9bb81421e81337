"""Privacy rule 6: a private name is preserved only if it is generic, and an alias keeps its shape."""

import pytest

from tests.leaks.machine import Machine
from tests.support.environment import format_canary_skill
from tests.support.sessions import SessionLog

CLIENT = "tarvelo"


def write_skills(machine, *names):
    return machine.write_files({f".pi/agent/skills/{name}/SKILL.md": format_canary_skill(name) for name in names})


def format_stack(error_class, *frames):
    return "".join([f"{error_class}: failed\n", *(f"    at {name} ({file}:1:2)\n" for name, file in frames)]).encode()


def test_aliases_private_names_of_every_kind(machine):
    server = {"command": f"/opt/{CLIENT}-mcp", "env": {"A": f"${{{CLIENT.upper()}_PASSWORD}}"}}
    provider = {"apiKey": f"${CLIENT.upper()}_KEY", "models": [{"id": f"{CLIENT}-v2"}, {"id": "qwen3-8b"}]}
    settings = {f"{CLIENT}Mode": True, "packages": [f"git:github.com/someone/kit@{CLIENT}-fix"]}
    files = {
        "mcp.json": {"mcpServers": {f"{CLIENT}-db": server}},
        "models.json": {"providers": {f"{CLIENT}-gateway": provider}},
        "settings.json": settings,
        f"extensions/{CLIENT}sso.ts": "",
    }
    write_skills(machine, f"{CLIENT}-deploy", "ivf-cycle-tracker", "岚山对账")
    machine.write_files({f".pi/agent/{name}": content for name, content in files.items()})
    machine.log.add_reply("call_1", tool=f"mcp__{CLIENT}-db__query")
    prepared = machine.prepare_bundle()
    bundle, output = prepared.bundle, prepared.bundle.to_json() + prepared.summary
    assert [word for word in (CLIENT, "ivf", "岚山", "someone") if word in output.lower()] == []
    assert f'"mcp__{bundle.mcp.servers[0].name}__query"' in output
    assert bundle.resources.extensions[0].path.endswith("].ts")
    assert len({skill.name for skill in bundle.resources.skills}) == 3
    assert "qwen3-8b" in output


def test_aliases_generic_skill_unless_used_or_skipped(machine):
    write_skills(machine, "code-review", "pdf-tools").write_files(
        {".pi/agent/skills/lint/SKILL.md": "# No front matter"}
    )
    machine.log.add_message(
        "system", content="", sections={"skills": "    <name>code-review</name>\n    <name>pdf-tools</name>"}
    )
    machine.log.add_user_message("/skill:pdf-tools now")
    prepared = machine.prepare_bundle()
    skills = prepared.bundle.resources.skills
    assert {skill.name for skill in skills} == {"[name-1]", "pdf-tools", "lint"}
    assert ("[name-1]", "pdf-tools") in [getattr(event, "skills", None) for event in prepared.bundle.timeline.events]
    assert "code-review" not in prepared.bundle.to_json() + prepared.summary


def test_aliases_generic_directories_of_unused_skill_with_private_name(machine):
    machine.write_files({".pi/agent/skills/audit/pdf-tools/SKILL.md": format_canary_skill(CLIENT)})
    (skill,) = machine.prepare_bundle().bundle.resources.skills
    assert (skill.name, skill.relative_parts) == ("[name-1]", ["[name-2]", "[name-3]", "SKILL.md"])


def test_colliding_skills_share_an_alias(machine):
    write_skills(machine, CLIENT).write_files({f".agents/skills/{CLIENT}/SKILL.md": format_canary_skill(CLIENT)})
    skills = machine.prepare_bundle().bundle.resources.skills
    assert [(skill.name, skill.why_not) for skill in skills] == [("[name-1]", None), ("[name-1]", "collision")]


@pytest.mark.parametrize("source", ["option", "config"])
def test_preserves_only_the_revealed_name(machine, source):
    write_skills(machine, f"{CLIENT}-deploy", f"{CLIENT}-audit")
    machine.environ["PI_BUNDLE_CONFIG"] = str(machine.home / "config.toml")
    machine.write_files({"config.toml": f'allow = ["{CLIENT}-deploy"]' if source == "config" else ""})
    options = {"reveal": [f"{CLIENT}-deploy"]} if source == "option" else {}
    bundle = machine.prepare_bundle(describe=f"{CLIENT}-deploy is slow", **options).bundle
    assert [skill.relative_parts[0] for skill in bundle.resources.skills] == ["[name-1]", f"{CLIENT}-deploy"]
    assert bundle.report.description == f"{CLIENT}-deploy is slow"


def test_hide_overrides_reveal(machine):
    output = write_skills(machine, f"{CLIENT}-deploy").collect_output(reveal=[CLIENT], hide=[CLIENT])
    assert CLIENT not in output
    assert "/SKILL.md" in output


def test_preserves_public_frames_and_aliases_private_frames(machine):
    machine.install_package("pi-kit", {"zorbify.js": "class ZorbError extends Error {}"})
    public_file = machine.home / ".pi/agent/npm/node_modules/pi-kit/zorbify.js"
    frames = [("LayoffPlanner.zorbify", public_file), ("rankEmployees", machine.cwd / f"{CLIENT}.ts")]
    stack = format_stack("ZorbError", *frames, ("runTask", machine.cwd / "worker.ts"))
    (fault,) = machine.prepare_bundle(stderr=stack, exit_code=1).bundle.faults.faults
    assert fault.error_class == "ZorbError"
    assert [(frame.function, frame.file.rpartition("/")[2]) for frame in fault.frames] == [
        ("[name-1].zorbify", "zorbify.js"),
        ("[name-3]", "[name-2].ts"),
        ("runTask", "worker.ts"),
    ]


@pytest.mark.parametrize(("trigger", "is_shared"), [("node-host", True), ("supervisor", False)])
def test_host_with_crash_handler_shares_its_frames(machine, trigger, is_shared):
    stack = format_stack("ZorbError", ("zorbify", machine.cwd / "zorb.js"))
    bundle = machine.prepare_bundle(stderr=stack, exit_code=1, trigger=trigger, app="zorb@2.0.0").bundle
    (fault,) = bundle.faults.faults
    names = [bundle.report.app.name, fault.error_class, fault.frames[0].function, fault.frames[0].file]
    assert ["zorb" in name.lower() for name in names] == [is_shared] * 4


def test_preserves_names_that_a_public_package_declares(machine):
    source = 'pi.registerTool({ name: "zorbify" }); const nicknames = ["otter", "falcon"];'
    machine.install_package("pi-quux", {"index.ts": source}).add_model_reply("quux", "quux-2.5-flash")
    for number, tool in enumerate(["zorbify", "falcon"]):
        machine.log.add_reply(f"call_{number}", tool=tool)
    output = machine.collect_output()
    assert [word for word in ("zorbify", "quux-2.5-flash", "falcon") if word in output] == ["zorbify", "quux-2.5-flash"]


def test_names_extension_by_package_or_directory(machine):
    machine.install_package("pi-zorb", {"dist/index.js": ""}, pi={"extensions": ["dist/index.js"]})
    machine.install_package("pi-quux", {"extensions/zap.ts": "", "extensions/zip/index.ts": ""})
    manifest = {"pi": {"extensions": ["bundle/index.js"]}}
    machine.write_files({".pi/agent/extensions/guard/package.json": manifest})
    machine.write_files({".pi/agent/extensions/guard/bundle/index.js": ""})
    names = {extension.name for extension in machine.prepare_bundle().bundle.resources.extensions}
    assert names == {"pi-zorb", "pi-quux:zap.ts", "pi-quux:zip", "guard"}


@pytest.mark.parametrize("word", ["quota", "context", "conflict", "rate-limit"])
def test_ordinary_project_name_is_redacted_only_in_names_and_paths(tmp_path, word):
    machine = Machine(tmp_path, project=word).write_files({f".pi/agent/extensions/{word}-guard.ts": ""})
    machine.log.add_failed_reply(
        message := "429 Request conflicts with the quota, the rate-limit and the context window"
    )
    bundle = machine.prepare_bundle().bundle
    assert bundle.timeline.events[-1].error.message == message
    assert (bundle.project.cwd, bundle.resources.extensions[0].name) == ("[project-1]", "[name-1].ts")


@pytest.mark.parametrize(("provider", "is_preserved"), [("openrouter", True), ("llama.cpp", False), ("gateway", False)])
def test_preserves_cached_model_only_from_public_catalog(machine, provider, is_preserved):
    machine.write_files({".pi/agent/models-store.json": {provider: {"models": [{"id": "zorb/quux-2"}]}}})
    reply = machine.add_model_reply(provider, "zorb/quux-2").prepare_bundle().bundle.timeline.events[-1]
    assert reply.model == ("zorb/quux-2" if is_preserved else "[name-1]/[name-2]")


def test_preserves_misspelled_setting_but_not_an_appended_word(machine):
    machine.write_files({".pi/agent/settings.json": {"defaultProvidr": "a", "defaultThinkingLevelZorb": "a"}})
    assert [setting.key for setting in machine.prepare_bundle().bundle.config.settings] == [
        "defaultProvidr",
        "[name-1]",
    ]


def test_aliases_unused_skill_in_child_session(machine):
    child = SessionLog(machine.cwd, session_id="0193ffff-0000-7000-8000-000000000002")
    child.records[0]["parentSession"] = str(machine.root / "session.jsonl")
    child.add_message("system", content="", sections={"skills": "    <name>code-review</name>"})
    child.add_failed_reply()
    child.write_file(machine.root / "session/run/session.jsonl")
    (collected,) = write_skills(machine, "code-review").prepare_bundle().bundle.timeline.children
    assert collected.events[0].skills == ("[name-1]",)


def test_preserves_generic_skill_that_the_model_read(machine):
    path = machine.home / ".pi/agent/skills/code-review/SKILL.md"
    machine.log.add_reply("call_1", tool="read", arguments={"path": str(path)})
    bundle = write_skills(machine, "code-review", "release-notes").prepare_bundle().bundle
    assert [skill.name for skill in bundle.resources.skills] == ["code-review", "[name-1]"]
    assert bundle.timeline.events[-1].blocks[-1].reads_skill == "code-review"
