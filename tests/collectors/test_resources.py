import os
import re
import subprocess
import sys

import pytest

from bundler.collectors import resources
from bundler.collectors.project import collect_project
from bundler.model.resources import Resources
from tests.support.bundles import prepare_test_bundle
from tests.support.cli import ROOT
from tests.support.environment import MODEL, write_file
from tests.support.trees import FACTORY, ResourceTree, SymlinkTarget, format_skill

COMMIT, OTHER_COMMIT = "1a2b3c4d5e" * 4, "f0e9d8c7b6" * 4


@pytest.fixture
def tree(tmp_path):
    return ResourceTree(tmp_path)


def get_skip_reasons(items):
    return {item.name: item.why_not for item in items}


def test_reports_skip_reason_of_each_skill(tree):
    names = ["good", "off", "draft", "secret", ".dot", "good/inner"]
    tree.add_files(
        tree.agent / "skills", {f"{name}/SKILL.md": format_skill(name.split("/")[-1].strip(".")) for name in names}
    )
    tree.add_files(
        tree.agent,
        {
            "settings.json": {"skills": ["-skills/off"]},
            "skills/.ignore": "draft",
            "skills/.gitignore": "secret",
            "skills/lower/skill.md": format_skill("lower"),
            "skills/notepad/SKILL.md.txt": format_skill("notepad"),
            "skills/self/self.md": format_skill("self"),
            "skills/bare/SKILL.md": "# Bare",
            "skills/colon/SKILL.md": "---\nname: colon\ndescription: Use when: asked\n---",
            "skills/symlink/SKILL.md": SymlinkTarget("nowhere"),
        },
    )
    tree.add_files(tree.home, {".pi/skills/parent/SKILL.md": format_skill("parent")})
    tree.add_files(tree.cwd, {".pi/skills/ours/SKILL.md": format_skill("ours")})
    (tree.agent / "skills/pipe").mkdir()
    os.mkfifo(tree.agent / "skills/pipe/SKILL.md")
    skills = tree.collect_resources().skills
    assert get_skip_reasons(skills) == {
        "good": None,
        "off": "disabled",
        "draft": "ignored",
        "secret": "git-ignored",
        "dot": "hidden",
        **dict.fromkeys(["lower", "notepad", "self"], "wrong-file-name"),
        "inner": "shadowed",
        "bare": "no-description",
        "colon": "bad-front-matter",
        "symlink": "broken-link",
        "parent": "wrong-folder",
        "ours": "untrusted",
        "pipe": "unreadable",
    }
    colon = next(skill for skill in skills if skill.name == "colon")
    assert (colon.root, colon.relative_parts) == ("pi", ["colon", "SKILL.md"])
    assert (colon.front_matter, colon.line) == ("unquoted-colon", 3)


def test_reports_unclosed_flow_sequence_on_last_line_of_front_matter(tree):
    tree.add_files(tree.agent, {"skills/a/SKILL.md": "---\nname: a\nf: [d: e\n---\n"})
    (skill,) = tree.collect_resources().skills
    assert (skill.front_matter, skill.line) == ("syntax", 3)


def test_reports_skip_reason_of_each_extension(tree):
    files = ["good.ts", "boxed/index.js", "off.ts", "module.mjs", "folder/main.ts", ".dot.ts", "draft.ts"]
    tree.add_files(
        tree.agent / "extensions", {**dict.fromkeys(files, FACTORY), "boxed/package.json": {"version": "2.1.0"}}
    )
    tree.add_files(
        tree.agent, {"settings.json": {"extensions": ["!off.ts", "gone.ts"]}, "extensions/.ignore": "draft.ts"}
    )
    extensions = tree.collect_resources().extensions
    assert get_skip_reasons(extensions) == {
        "good.ts": None,
        "boxed": None,
        "off.ts": "disabled",
        ".dot.ts": "hidden",
        "draft.ts": "ignored",
        "module.mjs": "wrong-file-name",
        "main.ts": "wrong-file-name",
        "gone.ts": "missing",
    }
    assert [extension.version for extension in extensions if extension.version] == ["2.1.0"]


def test_omits_readme_files_and_helper_modules(tree):
    notes = "---\ntitle: Notes\n---\n"
    for base in (tree.agent, tree.home / ".agents"):
        tree.add_files(
            base / "skills", {"README.md": "# Mine", "group/README.md": notes, "group/a/references/b.md": notes}
        )
        tree.add_files(
            base / "skills", {"group/a/SKILL.md": format_skill("a"), "agents/critic.md": "---\nname: x\n---"}
        )
    tree.add_files(
        tree.agent / "extensions",
        {
            "main.ts": 'import part from "./parts/status.js";\n' + FACTORY,
            "parts/status.ts": FACTORY,
            "lib/format.mjs": "export default function (text) {}",
            "tests/main.test.ts": FACTORY,
            "README.md": FACTORY,
        },
    )
    found = tree.collect_resources()
    assert [(skill.name, skill.why_not) for skill in found.skills] == [("a", None), ("a", "collision")]
    assert get_skip_reasons(found.extensions) == {"main.ts": None}


@pytest.mark.parametrize(("version", "fault"), [("0.82.0", "byte-order-mark"), ("1.12.0", None)])
def test_reports_byte_order_mark_only_on_old_pi(tmp_path, version, fault):
    tree = ResourceTree(tmp_path, version)
    tree.add_files(tree.agent, {"skills/x/SKILL.md": format_skill("pdf").replace("\n", "\r\n").encode("utf-8-sig")})
    assert [(skill.name, skill.front_matter) for skill in tree.collect_resources().skills] == [("pdf", fault)]


def test_aliases_owners_hosts_and_tokens_of_private_packages(tree):
    token = "tok" + "3n-of-mine"
    sources = [f"https://bot:{token}@git.zeta.test/web/ops/kit@ana/fix", "npm:@team/lint@^1.0.0", "npm:@open/a"]
    sources += [f"https://bot:{token}@zeta.test", "git@github.com:web/kit", f"npm:b@https://{token}@zeta.test/b.tgz"]
    tree.add_files(tree.home, {".npmrc": "\ufeff@team:registry = https://npm.zeta.test/\r\n"})
    tree.add_files(tree.agent, {"settings.json": {"packages": sources}})
    checkout = {"package.json": {"name": "@zeta/kit", "version": "1.2.0"}, ".git/HEAD": COMMIT, "extensions/a.ts": ""}
    tree.add_files(tree.agent / "git/git.zeta.test/web/ops/kit", checkout)
    for name in ("@team/lint", "@open/a"):
        tree.add_files(tree.agent / "npm/node_modules" / name, {"package.json": {"version": "1.0.1", "license": "MIT"}})
    found = tree.collect_resources()
    assert [word for word in (token, "zeta", "web", "ops", "team", "ana/", "bot") if word in found.to_json()] == []
    git, private, public, *_ = found.packages
    assert (git.source, git.version, git.commit) == ("git:[host-1]/[owner-1]/[owner-2]/kit", "1.2.0", COMMIT)
    assert (private.source, private.pin, public.source) == ("npm:@[owner-4]/lint", "^1.0.0", "npm:@open/a")
    assert [package.why_not for package in found.packages[3:]] == ["bad-source", "bad-source", "not-installed"]


def test_private_default_registry_makes_every_scope_private(tree):
    tree.add_files(tree.cwd, {".npmrc": "registry=https://npm.example.test"})
    tree.add_files(tree.agent, {"settings.json": {"packages": ["npm:@team/a", "npm:@earendil-works/b"]}})
    assert [package.name for package in tree.collect_resources().packages] == ["@[owner-1]/a", "@earendil-works/b"]


def test_aliases_parent_directories_of_resource(tree):
    settings = {"skills": ["~/acme", "~/merger"], "extensions": ["~/layoffs", "~/acme/x"], "packages": ["~/acme/kit"]}
    tree.add_files(tree.agent, {"settings.json": settings})
    tree.add_files(
        tree.home / "acme", {"audit/pdf/SKILL.md": format_skill("pdf"), "x/index.ts": "", "kit/extensions/a.ts": ""}
    )
    found = tree.collect_resources()
    assert [word for word in ("acme", "merger", "layoffs", "audit") if word in found.to_json()] == []
    assert found.skills[0].path.endswith("]/pdf/SKILL.md")


@pytest.mark.parametrize(
    ("git_files", "pin", "off_pin"),
    [
        ({".git/HEAD": "ref: refs/heads/main\n", ".git/refs/heads/main": COMMIT + "\n"}, "main", False),
        ({".git/HEAD": "ref: refs/heads/main", ".git/packed-refs": f"{COMMIT} refs/heads/main"}, COMMIT[:8], False),
        ({".git": "gitdir: w", "w/HEAD": "ref: refs/a", "w/commondir": "../c", "c/refs/a": COMMIT}, "v1", False),
        ({".git/HEAD": COMMIT, ".git/packed-refs": f"{OTHER_COMMIT} refs/tags/v1\n^{COMMIT}\n"}, "v1", False),
        ({".git/HEAD": COMMIT, ".git/packed-refs": f"{OTHER_COMMIT} refs/tags/v1\n"}, "v1", True),
        ({".git/HEAD": COMMIT}, OTHER_COMMIT, True),
    ],
)
def test_reads_commit_from_checkout(tree, git_files, pin, off_pin):
    tree.add_files(tree.agent, {"settings.json": {"packages": [f"git:github.com/o/r@{pin}"]}})
    (package,) = tree.add_files(tree.agent / "git/github.com/o/r", git_files).collect_resources().packages
    assert (package.commit, package.off_pin, package.pin) == (COMMIT, off_pin, pin[:12])


def test_finds_package_in_npm_global_directory(tree):
    tree.add_files(tree.home, {".npmrc": "prefix=~/g", "g/lib/node_modules/p/package.json": {"version": "3.0.0"}})
    (package,) = tree.add_files(tree.agent, {"settings.json": {"packages": ["npm:p"]}}).collect_resources().packages
    assert (package.version, package.enabled) == ("3.0.0", True)


@pytest.mark.parametrize(
    "invalid", [None, 1, "", "\0", "\ud800", "npm:", "git:", "https://[", "!{a,b}" * 40, [], {"source": 1}]
)
def test_invalid_value_does_not_affect_other_resources(tree, invalid):
    packages = [invalid, {"source": "./p", "skills": invalid, "extensions": [invalid]}]
    tree.add_files(tree.agent, {"settings.json": {"packages": packages, "skills": [invalid], "extensions": invalid}})
    tree.add_files(
        tree.agent,
        {"p/package.json": {"name": invalid, "version": invalid, "pi": {"extensions": [invalid], "skills": invalid}}},
    )
    found = tree.add_files(tree.agent, {"skills/a/SKILL.md": format_skill("a")}).collect_resources()
    assert "a" in get_skip_reasons(Resources.model_validate_json(found.to_json()).skills)


def test_bounds_deep_nesting_and_alias_expansion_in_yaml(tree):
    alias_chain = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(99))
    files = {"deep": format_skill("deep", "x: " + "[" * 100_000 + "\n"), "wide": format_skill("wide", alias_chain)}
    tree.add_files(tree.agent, {f"skills/{name}/SKILL.md": text for name, text in files.items()})
    assert get_skip_reasons(tree.collect_resources().skills) == {"deep": "bad-front-matter", "wide": None}


def test_allowed_tools_preserves_names_and_omits_commands(tree):
    extra = "allowed-tools: Read, Bash(deploy (prod) acme:*) WebFetch\ndisable-model-invocation: true\n"
    (skill,) = tree.add_files(tree.agent, {"skills/a/SKILL.md": format_skill("a", extra)}).collect_resources().skills
    assert (skill.tools, skill.command_only) == (("Read", "Bash", "WebFetch"), True)


def test_truncated_list_has_partial_status(tree, monkeypatch):
    monkeypatch.setattr(resources, "MAX_RESOURCES", 1)
    found = tree.add_files(tree.agent, {"extensions/a.ts": "", "extensions/b.ts": ""}).collect_resources()
    assert (found.status, len(found.extensions)) == ("partial", 1)


def test_plain_skills_avoid_heavy_imports(tree):
    tree.add_files(
        tree.agent, {"skills/a/SKILL.md": format_skill("a"), "settings.json": {"skills": ["-skills/b", "!c"]}}
    )
    code = (
        "import sys; from bundler.pi import layout; from bundler.pi.config import files as config;"
        "from bundler.pi.resources import discovery, skills;"
        "pi = layout.locate_pi({'HOME': sys.argv[1]});"
        "found = discovery.ResourceDiscovery(pi, config.read_config(pi), trusted=True).find_resources('skills');"
        "print(len(skills.load_skills(found, pi)), *{'pathspec', 'wcmatch', 'nodesemver'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tree.home], cwd=ROOT, text=True).split() == ["1"]


@pytest.mark.parametrize(
    ("version", "files", "expected"),
    [
        ("1.12.0", {}, (None, "never-decided")),
        ("0.78.0", {}, (True, "before-project-trust")),
        ("1.12.0", {"settings.json": {"defaultProjectTrust": "always"}}, (True, "default-setting")),
        ("1.12.0", {"settings.json": {"defaultProjectTrust": "never"}}, (False, "default-setting")),
        ("0.82.0", {"trust.json": "\ufeff{}"}, (None, "store-unreadable")),
    ],
)
def test_reports_project_trust_and_reason(tmp_path, version, files, expected):
    tree = ResourceTree(tmp_path, version)
    project = collect_project(
        tree.add_files(tree.agent, files).add_files(tree.cwd, {".pi/SYSTEM.md": ""}).make_context()
    )
    assert (project.trusted, project.trust_reason) == expected
    assert (project.cwd, project.git_repository) == ("[project-1]", True)


def test_untrusted_project_cannot_add_external_search_roots(tree):
    settings = {"skills": ["~/notes/skills", "../../shared"], "packages": ["~/notes", "./p"]}
    tree.add_files(
        tree.cwd, {".pi/settings.json": settings, ".pi/p/package.json": {"pi": {"skills": [f"{tree.home}/n*"]}}}
    )
    tree.add_files(
        tree.root, {"me/notes/skills/draft.md": format_skill("draft"), "repo/shared/a/SKILL.md": format_skill("a")}
    )
    assert get_skip_reasons(tree.collect_resources().skills) == {"a": "untrusted"}
    tree.add_files(tree.agent, {"trust.json": {str(tree.cwd): True}})
    assert get_skip_reasons(tree.collect_resources().skills) == {"draft": None, "a": None}


@pytest.mark.parametrize(
    ("source", "directory"),
    [("npm:@web/kit", "npm/node_modules/@web/kit"), ("git:gitlab.com/web/app/kit", "git/gitlab.com/web/app/kit")],
)
def test_crash_in_private_package_omits_owner(environment, source, directory):
    settings = {"defaultProvider": "mock", "defaultModel": MODEL, "packages": [source]}
    write_file(environment.agent / "settings.json", settings)
    write_file(environment.home / ".npmrc", "@web:registry=https://npm.example.test")
    write_file(environment.agent / directory / "package.json", {"name": "@web/kit", "version": "1.0.0"})
    environment.write_extension("poll.ts", "setTimeout(() => pi.queue.flush());", base=environment.agent / directory)
    environment.run_json_mode()
    prepared = prepare_test_bundle(environment)
    assert any(
        "/kit/extensions/poll.ts" in (f.file or "") for fault in prepared.bundle.faults.faults for f in fault.frames
    )
    assert re.findall(r".{0,30}\bweb\b.{0,30}", prepared.bundle.to_json() + prepared.summary) == []
