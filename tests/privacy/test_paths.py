from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bundler.model.base import NAME_CHARS
from bundler.pi.layout import Layout
from bundler.privacy.scrubber import Scrubber
from redaction import Redactor
from tests.support.installs import posix_only
from tests.support.trees import ResourceTree, SymlinkTarget

HOME, CWD = PurePosixPath("/home/al"), PurePosixPath("/home/al/work/shop")
UNIX = Layout({"npm_config_@web:registry": "https://npm.example.test"}, HOME, CWD, HOME / ".pi/agent")
PROFILE = PureWindowsPath(r"C:\Users\张 三")
WINDOWS = Layout({}, PROFILE, PureWindowsPath(r"D:\客户\shop"), PROFILE / ".pi/agent")


def make_scrubber(layout=UNIX):
    """Return a scrubber with no known values, so that only the path rules apply."""
    return Scrubber(Redactor(), layout)


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("/home/al/.pi/agent/extensions/guard.ts", "[home-1]/.pi/agent/extensions/guard.ts"),
        ("~/.agents/skills/文档/SKILL.md", "[home-1]/.agents/skills/[name-1]/SKILL.md"),
        ("file:///home/al/.pi/agent/extensions/my%20guard.ts?key=x", "[home-1]/.pi/agent/extensions/my guard.ts"),
        ("/home/al/work/shop", "[project-1]"),
        ("/home/al/work/shop/.pi/skills/pdf/skill.md", "[project-1]/.pi/skills/pdf/skill.md"),
        ("/home/al/work/shop/billing/src/main.py", "[project-1]/[dir-1]/src/main.py"),
        ("/home/al/work/shop/src/users/api.ts", "[project-1]/src/[dir-1]/api.ts"),
        ("/home/al/work/shop/salaries.json", "[project-1]/[file-1].json"),
        ("/home/al/work/shopping", "[home-1]/[dir-1]/[dir-2]"),
        ("/home/al/.nvm/versions/node/v22.1.0/bin/node", "[home-1]/.nvm/versions/node/v22.1.0/bin/node"),
        ("/usr/lib/node_modules/@smithy/kit/zq.js", "/usr/lib/node_modules/@smithy/kit/zq.js"),
        ("/usr/lib/node_modules/@web/web-kit/webhook.js", "/usr/lib/node_modules/@[owner-1]/web-kit/webhook.js"),
        ("/usr/lib/node_modules/../../../clients/acme", "/[dir-1]/[dir-2]"),
        ("/usr/lib/python3.12/asyncio/events.py", "/usr/lib/python3.12/asyncio/events.py"),
        ("node_modules/.pnpm/@web+a@1.0.0_peer/node_modules/b", "node_modules/.pnpm/@[owner-1]+a@1.0.0/node_modules/b"),
        ("node_modules/.pnpm/a@file+..+acme/node_modules/a/i.js", "node_modules/.pnpm/[dir-1]/node_modules/a/i.js"),
        ("/home/node/.pi/agent/auth.json", "/home/[user-1]/.pi/agent/auth.json"),
        ("/mnt/c/Users/Bo Li/AppData/Roaming/npm/pi", "/mnt/c/Users/[user-1]/AppData/Roaming/npm/pi"),
        ("~/.pi/agent/sessions/--srv-shop--/2026_a.jsonl", "[home-1]/.pi/agent/sessions/[dir-1]/[file-1].jsonl"),
        ("~/.pi/agent/git/github.com/dev/kit/a.ts", "[home-1]/.pi/agent/git/github.com/[owner-1]/kit/a.ts"),
        ("~/.pi/agent/git/vcs.test/lib/src/a.ts", "[home-1]/.pi/agent/git/[host-1]/[owner-1]/[owner-2]/a.ts"),
        ("../acme/app.js", "../[dir-1]/app.js"),
        ("node:internal/modules/cjs/loader", "node:internal/modules/cjs/loader"),
        ("<frozen importlib._bootstrap>", "<frozen importlib._bootstrap>"),
        ("https://intranet/acme/app.js", "[path-1]"),
        ("/", "/"),
        ("", ""),
    ],
)
def test_aliases_identifying_parts_and_preserves_structure(raw, expected):
    assert make_scrubber().redact_path(raw) == expected


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (r"C:\Users\张 三\.pi\agent\extensions\guard.ts", "[home-1]/.pi/agent/extensions/guard.ts"),
        (r"\\?\c:\users\张 三\AppData\Roaming\npm\pi.cmd", "[home-1]/AppData/Roaming/npm/pi.cmd"),
        ("file:///C:/Users/%E5%BC%A0%20%E4%B8%89/a.js", "[home-1]/a.js"),
        ("/c/Users/张 三/a.js", "[home-1]/a.js"),
        ("/mnt/d/客户/shop/.pi/extensions/a.ts", "[project-1]/.pi/extensions/a.ts"),
        (r"D:\客户\乙\a.js", "D:/[dir-1]/[dir-2]/a.js"),
        (r"C:\Program Files\nodejs\node.exe", "C:/Program Files/nodejs/node.exe"),
        (r"\\data\finance\a.js", "//[host-1]/[dir-1]/a.js"),
        (r"\\?\UNC\data\finance\a.js", "//[host-1]/[dir-1]/a.js"),
        ("file://data/finance/a.js", "//[host-1]/[dir-1]/a.js"),
        (r"\\wsl$\Acme\home\test\a.js", "//wsl$/[dir-1]/home/[user-1]/a.js"),
    ],
)
def test_redacts_windows_paths_on_any_platform(raw, expected):
    assert make_scrubber(WINDOWS).redact_path(raw) == expected


def test_aliases_custom_agent_directory():
    scrubber = make_scrubber(UNIX._replace(agent_dir=PurePosixPath("/srv/acme/bot")))
    assert scrubber.redact_path("/srv/acme/bot/skills/pdf/SKILL.md") == "[agent-1]/skills/pdf/SKILL.md"
    assert scrubber.redact_path("/srv/acme/bot/clients/x") == "[agent-1]/[dir-1]/[dir-2]"


@posix_only
def test_symlinked_directory_shares_alias_with_target(tmp_path):
    tree = ResourceTree(tmp_path).add_files(tmp_path, {"link": SymlinkTarget("me"), "dotfiles/x": ""})
    tree.agent.rmdir()
    tree.agent.symlink_to(tmp_path / "dotfiles")
    scrubber = make_scrubber(tree.layout._replace(home=tree.root / "link", agent_dir=tree.root / "link/.pi/agent"))
    assert scrubber.redact_path(tree.home / "a.js") == scrubber.redact_path(tree.root / "link/a.js") == "[home-1]/a.js"
    assert scrubber.redact_path(tree.root / "dotfiles/extensions/a.ts") == "[home-1]/.pi/agent/extensions/a.ts"


@pytest.mark.parametrize(
    ("raw", "is_code"),
    [
        ("/home/al/.pi/agent/extensions/guard.ts", True),
        ("/home/al/.pi/agent/models.json", True),
        ("/x/node_modules/a/data.bin", True),
        ("/home/al/pi/packages/ai/src/stream.ts", True),
        ("node:fs", True),
        ("/home/al/work/shop/src/billing.ts", False),
        ("/home/al/work/shop/skills/hiring.md", False),
        ("/home/al/.pi/agent/sessions/--srv--/a.jsonl", False),
        ("/x/node_modules/../plan.ts", False),
        ("billing.ts", False),
    ],
)
def test_distinguishes_code_paths_from_user_files(raw, is_code):
    scrubber = make_scrubber(UNIX._replace(package_dir=Path("/home/al/pi/packages/coding-agent")))
    assert scrubber.paths.is_code(raw) is is_code
    assert not scrubber.redactor.counts


def test_declared_resource_is_code_in_any_directory():
    scrubber = make_scrubber()
    scrubber.paths.add_resource("/srv/acme/gate/index.ts", 2)
    assert scrubber.paths.is_code("/srv/acme/gate/index.ts")
    assert scrubber.redact_path("/srv/acme/gate/index.ts") == "/[dir-1]/[dir-2]/gate/index.ts"


PARTS = ["", "..", "~", "C:", "file:", "home", "al", ".pi", "agent", "git", "node_modules", ".pnpm", "@web", "a b"]


@given(st.lists(st.sampled_from(PARTS) | st.text(st.characters(), max_size=8) | st.just("\ud800")))
def test_accepts_arbitrary_text_as_path(parts):
    scrubber, raw = make_scrubber(), "/".join(parts)
    assert len(scrubber.redact_path(raw).encode().decode()) <= NAME_CHARS
    assert "/home/al/" not in scrubber.redact_path(f"/home/al/{raw}") or ".." in parts


@given(
    st.lists(st.sampled_from(["", "..", "~", "C:", "home", "al", ".pi", "agent", "git", "src", "skills"]), max_size=5)
)
def test_preserves_user_directory_only_inside_resource(parts):
    scrubber, raw = make_scrubber(), "/".join([*parts, "merger", "plan.txt"])
    assert scrubber.paths.is_code(raw) or not {"merger", "plan.txt"} & set(scrubber.redact_path(raw).split("/"))
