"""Write the demo's files, with secrets that are generated at random on each run."""

import json
import secrets
from pathlib import Path
from typing import NamedTuple

from bundler.demo.session import MODEL, PROVIDER, build_session_text
from bundler.options import CollectOptions
from bundler.pi.install.package import PACKAGE

USER, PROJECT, GIT_OWNER = "demouser42", "secret-launch", "hushworks"
_NODE_VERSION = "#define NODE_MAJOR_VERSION 26\n#define NODE_MINOR_VERSION 1\n#define NODE_PATCH_VERSION 0\n"


class DemoMachine(NamedTuple):
    """The options that collect the demo, and the private values in its files."""

    options: CollectOptions
    planted: dict[str, str]
    """The values that must not appear in the bundle, keyed by description."""


def build_demo(root: Path) -> DemoMachine:
    """Write the demo's home directory, Pi package and session under `root`."""
    home = root / USER
    agent, project, install = home / ".pi" / "agent", home / PROJECT, home / "node_modules" / PACKAGE
    node = home / ".nvm" / "versions" / "node" / "v26.1.0"
    package = agent / "git" / "github.com" / GIT_OWNER / "release-tools"
    key, token, password = f"sk-ant-api03-{secrets.token_urlsafe(70)}", secrets.token_hex(20), secrets.token_hex(8)
    files: dict[Path, object] = {
        install / "package.json": {
            "name": PACKAGE,
            "version": "1.12.0",
            "piConfig": {"configDir": ".pi"},
        },
        node / "bin" / "node": "",
        node / "include" / "node" / "node_version.h": _NODE_VERSION,
        agent / "auth.json": {PROVIDER: {"type": "api_key", "key": key}},
        agent / "models.json": {"providers": {PROVIDER: {"models": [{"id": MODEL, "contextWindow": 200_000}]}}},
        agent / "settings.json": {
            "defaultProvider": PROVIDER,
            "defaultModel": MODEL,
            "shellCommandPrefix": f"export DB_PASSWORD={password}",
            "packages": [f"git:https://bot:{token}@github.com/{GIT_OWNER}/release-tools"],
        },
        agent / "extensions" / "guard.ts": "export default function (pi) {}\n",
        agent / "skills" / "changelog" / "SKILL.md": "---\nname: changelog\n---\nThis skill lacks a description.\n",
        package / "package.json": {"name": "release-tools", "version": "2.1.0"},
        package / "skills" / "release" / "SKILL.md": "---\nname: release\ndescription: Cut a release\n---\n",
        project / "README.md": "",
        root / "session.jsonl": build_session_text(project, key),
    }
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    (node / "bin" / "node").chmod(0o700)
    environ = {"PATH": str(node / "bin"), "HOME": str(home), "USERPROFILE": str(home), "USER": USER}
    options = CollectOptions(cwd=project, pi=install, session=root / "session.jsonl", environ=environ)
    planted = {"API key": key, "git token": token, "password": password}
    return DemoMachine(
        options, {**planted, "user name": USER, "project": PROJECT, "git owner": GIT_OWNER, "prompt": "embargo"}
    )
