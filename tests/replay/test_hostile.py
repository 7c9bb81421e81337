"""Validly signed bundles in which every name is an injection attempt."""

import json

import pytest

from bundler.limits import MAX_EVENTS, MAX_FIXTURE_SKILLS, MIB
from bundler.replay.files import STATIC_FILES_DIRECTORY
from tests.support.archives import make_failed_reply, pack_bundle
from tests.support.replays import export_fixture, read_fixture_facts, run_fixture

MAX_SAFE_INTEGER = 2**53 - 1


def build_fixture(directory, **sections):
    (directory / "in").mkdir(exist_ok=True)
    (bundle := directory / "in/bundle.zip").write_bytes(pack_bundle(**sections).data)
    return export_fixture(bundle)


def list_injection_strings(marker):
    shell = [f"!touch {marker}", f"$(touch {marker})", f"`);require('fs').writeFileSync('{marker}','')//"]
    return [*shell, "$HOME", "--extension=x.js", f"@{marker}", str(marker), "../../ran", "{fault}"]


def build_session_events(names):
    events = [{"kind": "user", "id": "0", "line": 2}]
    for name in names:
        call = {"type": "tool-call", "id": name, "tool": name}
        events += [
            {"kind": "model-change", "provider": name, "model": name},
            {"kind": "system", "tools_added": ["bash", name]},
            {"kind": "assistant", "stop": "toolUse", "blocks": [call], "provider": name, "model": name, "api": name},
            {"kind": "tool-result", "call_id": name, "tool": name},
        ]
    events.append(make_failed_reply(401, " ".join(names)))
    return [{**event, "id": f"{n}", "parent": f"{n - 1}" if n else None} for n, event in enumerate(events)]


def build_hostile_sections(marker):
    names = list_injection_strings(marker)
    keys = ["shellCommandPrefix", "shellPath", "npmCommand", "packages", "extensions", "sessionDir", "retry.maxRetries"]
    return {
        "timeline": {"session": {"chosen": "named", "id": "../../ran"}, "events": build_session_events(names)},
        "config": {"settings": [{"key": key, "value": names[0]} for key in keys]},
        "providers": {"default_provider": names[0], "default_model": names[4]},
        "project": {"cwd": str(marker.parent), "trusted": True},
        "resources": {"packages": [{"name": "left-pad", "kind": "npm", "source": "npm:left-pad", "scope": "user"}]},
    }


def test_code_and_settings_contain_no_bundle_strings(tmp_path):
    fixture = build_fixture(tmp_path, **build_hostile_sections(tmp_path / "ran"))
    for file in STATIC_FILES_DIRECTORY.glob("*js"):
        assert (fixture / file.name).read_bytes() == file.read_bytes()
    machine = {path.name: json.loads(path.read_bytes()) for path in (fixture / "machine").rglob("*.json")}
    assert machine == {"settings.json": {"retry": {"baseDelayMs": 10}}}
    header = json.loads((fixture / "session.jsonl").read_text("utf-8").splitlines()[0])
    assert (header["cwd"], "ran" in header["id"]) == (".", False)


def test_real_pi_treats_hostile_names_as_data(live_pi, tmp_path):
    fixture = build_fixture(tmp_path, **build_hostile_sections(tmp_path / "ran"))
    before = set(tmp_path.rglob("*"))
    assert run_fixture(fixture, live_pi.executable)["outcome"] == "scripted"
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("root", ["pi", "agents", "settings", "package"])
@pytest.mark.parametrize("why_not", ["wrong-file-name", "disabled", "git-ignored"])
def test_skill_files_are_documents_inside_fixture(tmp_path, root, why_not):
    paths = ["../../../../../../out.md", "/out/SKILL.md", "..\\..\\out.md", "C:/out.md", "../extensions/x.ts"]
    paths += [
        "x/package.json",
        "../settings.json",
        ".git/config",
        "a.md",
        "a.md/b.md",
        ".gitignore/a.md",
        "nul",
        "",
        ".",
    ]
    skills = [
        {"name": 'x"\nhooks: !run', "path": path, "scope": "user", "origin": "discovered", "root": root}
        | {"depth": depth, "enabled": False, "why_not": why_not, "package": "../.."}
        for path in paths
        for depth in (0, 1, MAX_SAFE_INTEGER)
    ]
    skill_prompt = {"kind": "user", "skill": skills[0]["name"]}
    fixture = build_fixture(tmp_path, resources={"skills": skills}, timeline={"events": [skill_prompt]})
    files = {path for path in tmp_path.rglob("*") if path.is_file() and path.parent not in (fixture, fixture.parent)}
    settings = fixture / "machine/home/.pi/agent/settings.json"
    documents = files - {settings}
    assert len(documents) > 3
    assert all(fixture / "machine/home" in path.parents and "skills" in path.parts for path in documents)
    assert all(path.suffix in (".md", ".txt") or path.name == ".gitignore" for path in documents)
    assert not any("\nhooks" in path.read_text("utf-8") for path in documents)
    assert all(pattern.startswith("-skills/") for pattern in json.loads(settings.read_bytes()).get("skills", []))


def test_never_sends_command_with_side_effects(tmp_path):
    names = ["bash", "export_html", "switch_session", "fork", "new_session", "set_model", "install", "get_state\nbash"]
    events = [{"kind": "command", "id": '1"}\n{"type":"bash', "command": name, "line": 1} for name in names]
    refusal = {"kind": "response", "success": False, "error": {"message": "Unknown command"}}
    events += [{**refusal, "command": name} for name in names[::2]]
    fixture = build_fixture(tmp_path, timeline={"sources": ["commands", "events"], "events": events[::-1]})
    lines = "".join(step["send"] for step in read_fixture_facts(fixture)["steps"]).splitlines()
    sent = list(map(json.loads, lines))
    assert len(sent) == len(names)
    assert {command["type"] for command in sent} == {"get_state", "unknown_command"}
    assert all(command.keys() == {"id", "type"} for command in sent)


def test_caps_sizes_and_counts(tmp_path):
    blocks = [
        {"type": "image", "size": MAX_SAFE_INTEGER, "width": MAX_SAFE_INTEGER, "height": MAX_SAFE_INTEGER},
        {"type": "text", "size": MAX_SAFE_INTEGER},
    ]
    events = [{"kind": "user", "blocks": blocks, "skill": "pdf"}] * MAX_EVENTS
    skills = [{"name": f"s{n}", "path": f"s{n}/SKILL.md", "scope": "user", "origin": "discovered"} for n in range(999)]
    fixture = build_fixture(tmp_path, timeline={"events": events}, resources={"skills": skills})
    session = (fixture / "session.jsonl").read_bytes()
    assert len(session) < 48 * MIB
    assert session.count(b"\n") == MAX_EVENTS + 1
    assert len(list(fixture.rglob("SKILL.md"))) == MAX_FIXTURE_SKILLS
