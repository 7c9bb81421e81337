"""Realistic home directories. The user's identity and employer must be redacted."""

import platform

import pytest

from tests.leaks.machine import COMPANY, Machine
from tests.support.environment import format_canary_skill
from tests.support.installs import create_symlink, posix_only

SCOPED = {
    ".pi/agent/settings.json": {"packages": [f"npm:@{COMPANY}/pi-kit@1.2.0"]},
    f".pi/agent/npm/node_modules/@{COMPANY}/pi-kit/package.json": {"version": "1.2.0", "license": "MIT"},
}
REGISTRY = "https://packages.corp.test/npm/"


@pytest.mark.parametrize(
    "files",
    [
        {".npmrc": f"@{COMPANY}:registry={REGISTRY}\n"},
        {".npmrc": f"registry = {REGISTRY}\n"},
        {".config/pnpm/rc": f"@{COMPANY}:registry={REGISTRY}\n"},
        {".yarnrc": f'"@{COMPANY}:registry" "{REGISTRY}"\n'},
        {".yarnrc": f'registry "{REGISTRY}"\n'},
        {".yarnrc.yml": f'npmScopes:\n  {COMPANY}:\n    npmAlwaysAuth: true\n    npmRegistryServer: "{REGISTRY}"\n'},
        {"work/cider/.yarnrc.yml": f"npmRegistryServer: {REGISTRY}\n"},
        {".bunfig.toml": f'[install.scopes]\n"@{COMPANY}" = {{ token = "$T", url = "{REGISTRY}" }}\n'},
        {".config/.bunfig.toml": f'[install.scopes]\n{COMPANY} = "{REGISTRY}"\n'},
        {"work/bunfig.toml": f'[install]\nregistry = "{REGISTRY}"\n'},
        {"work/cider/.pi/settings.json": {"npmCommand": ["npm", "--registry", REGISTRY]}},
        {
            ".pi/agent/mcp.json": {
                "mcpServers": {"a": {"command": "npx", "args": [f"--@{COMPANY}:registry={REGISTRY}"]}}
            }
        },
    ],
    ids=lambda files: next(iter(files)),
)
def test_redacts_scope_on_private_registry(machine, files):
    output = machine.write_files(SCOPED | files).collect_output()
    assert COMPANY not in output
    assert "/pi-kit" in output


@pytest.mark.parametrize(
    "files",
    [
        {".npmrc": f"# @{COMPANY}:registry={REGISTRY}\n;registry={REGISTRY}\n"},
        {".yarnrc.yml": f"nodeLinker: pnp\nnpmScopes:\n  other:\n    npmRegistryServer: {REGISTRY}\n"},
        {".bunfig.toml": f'[install.scopes]\nother = "{REGISTRY}"\n'},
        {".bunfig.toml": "[install\n", ".yarnrc.yml": "a: [\n"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_preserves_public_scope(machine, files):
    assert f"@{COMPANY}/pi-kit" in machine.write_files(SCOPED | files).collect_output()


@pytest.mark.parametrize(
    "variable", ["AWS_PROFILE", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "AZURE_OPENAI_RESOURCE_NAME", "OPENAI_ORG_ID"]
)
def test_redacts_plain_word_cloud_account(tmp_path, variable):
    output = Machine(tmp_path, **{variable: COMPANY}).collect_output(describe=f"only in {COMPANY}")
    assert '"description":"only in [account-1]"' in output


@pytest.mark.parametrize(
    "remote",
    [
        f"git@github.com:{COMPANY}/shop.git",
        f"org-1234@github.com:{COMPANY}/shop.git",
        f"github-work:{COMPANY}/shop.git",
        f"ssh://git@code.corp.test:7999/{COMPANY}/shop.git",
        f"https://me@dev.azure.com/{COMPANY}/shop/_git/shop",
        f"git@ssh.dev.azure.com:v3/{COMPANY}/shop/shop",
        f"https://github.com/wrenlab/{COMPANY}.git",
    ],
)
def test_redacts_project_repository_owner_and_name(machine, remote):
    machine.write_files({"work/.git/config": f'[remote "origin"]\n\turl = {remote}\n'})
    machine.install_package("pi-kit", {f"extensions/{COMPANY}-guard.ts": ""})
    output = machine.add_model_reply("deepseek", "deepseek-v3").collect_output()
    assert COMPANY not in output
    assert "]-guard.ts" in output
    assert "deepseek-v3" in output


def test_redacts_monorepo_name_from_nested_directory(tmp_path):
    machine = Machine(tmp_path, project=f"clients/{COMPANY}/services/billing")
    machine.write_files(
        {
            f"clients/{COMPANY}/.git/HEAD": "",
            f"clients/{COMPANY}/.agents/skills/ship/SKILL.md": format_canary_skill("ship"),
        }
    )
    stack = f"Error: boom\n    at run ({machine.home}/clients/{COMPANY}/node_modules/@{COMPANY}/kit/index.js:1:1)\n"
    output = machine.collect_output(stderr=stack.encode(), describe=f"only in {COMPANY}")
    assert COMPANY not in output
    assert '"description":"only in [project-' in output


def test_redacts_employer_shared_by_email_and_gateway_domain(machine):
    providers = {
        f"{COMPANY}-gateway": {"baseUrl": f"https://llm.{COMPANY}.co.uk/v1"},
        "hedgerow": {"baseUrl": "hedgerow.ai"},
    }
    files = {".gitconfig": f"[user]\nemail = wren@{COMPANY}.co.uk\n", ".pi/agent/models.json": {"providers": providers}}
    output = machine.write_files(files).collect_output(describe=f"at {COMPANY}")
    assert COMPANY not in output
    assert '"description":"at [org-1]"' in output


@pytest.mark.parametrize(
    "cwd",
    [
        f"/Users/bartholomew/{COMPANY}",
        f"C:\\Users\\bartholomew\\source\\{COMPANY}",
        f"/mnt/c/Users/bartholomew/{COMPANY}",
        f"\\\\wsl.localhost\\Ubuntu\\home\\bartholomew\\{COMPANY}",
        f"/var/home/bartholomew/{COMPANY}",
        f"/cygdrive/c/Users/bartholomew/{COMPANY}",
        f"/c/Users/bartholomew/{COMPANY}",
    ],
)
def test_redacts_user_and_project_of_session_from_other_machine(machine, cwd):
    machine.log.records[0]["cwd"] = cwd
    output = machine.install_package("pi-kit", {f"extensions/bartholomew-{COMPANY}.ts": ""}).collect_output()
    assert "bartholomew" not in output
    assert COMPANY not in output


@pytest.mark.parametrize("user", ["李雷", "Mei Ling Tan", "José", "o'hara", "wren.tan@corp.test"])
def test_redacts_any_username(tmp_path, user):
    machine = Machine(tmp_path, user).write_files({f".pi/agent/extensions/{user}-notes.ts": ""})
    stack = f"Error: no {machine.home}/a\n    at run ({(machine.home / 'a.js').as_uri()}:1:1)\n"
    assert user not in machine.collect_output(stderr=stack.encode(), describe=f"as {user}")


@posix_only
def test_redacts_symlinked_home_and_target(tmp_path):
    real = tmp_path / COMPANY / "u4711"
    real.mkdir(parents=True)
    create_symlink(tmp_path / "home" / "wren", real)
    machine = Machine(tmp_path).write_files({".pi/agent/extensions/guard.ts": ""})
    stack = f"Error: boom\n    at run ({real}/.pi/agent/extensions/guard.ts:1:1)\n"
    output = machine.collect_output(stderr=stack.encode(), describe=f"see {real}/a as u4711")
    assert COMPANY not in output
    assert "u4711" not in output


def test_strips_hostname_from_kernel_release(machine, monkeypatch):
    monkeypatch.setattr(platform, "release", lambda: f"6.8.0-{COMPANY}-laptop")
    assert COMPANY not in machine.collect_output()


def test_redacts_superproject_owner_from_submodule(machine):
    remote = f'[remote "origin"]\nurl = git@github.com:{COMPANY}/shop.git\n'
    machine.write_files({"work/.git/config": remote, "work/cider/.git": "gitdir: ../.git/modules/cider\n"})
    assert '"description":"at [org-1]"' in machine.collect_output(describe=f"at {COMPANY}")
