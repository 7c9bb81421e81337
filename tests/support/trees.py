"""Temporary resource directories, and Pi's SDK as the test oracle for resource discovery."""

import json
import os
import subprocess
from pathlib import Path

from bundler.collectors.context import Context
from bundler.collectors.project import collect_project
from bundler.collectors.resources import collect_resources
from bundler.options import CollectOptions
from bundler.pi.config.files import read_config
from bundler.pi.layout import Layout
from bundler.pi.resources.discovery import ResourceDiscovery
from bundler.pi.resources.skills import load_skills
from bundler.privacy.error_text import ErrorRedactor
from bundler.privacy.scrubber import Scrubber
from redaction import Redactor

FACTORY = "export default function (pi) {}\n"


def format_skill(name, extra=""):
    return f"---\nname: {name}\ndescription: Does a thing\n{extra}---\nBody\n"


class SymlinkTarget(str):
    """The target of a symbolic link."""


class ResourceTree:
    def __init__(self, root, version="1.12.0"):
        self.root = root.resolve()
        self.home, self.cwd = self.root / "me", self.root / "repo" / "app"
        self.agent = self.home / ".pi" / "agent"
        for directory in (self.agent, self.cwd, self.root / "repo" / ".git"):
            directory.mkdir(parents=True)
        self.layout = Layout({}, self.home, self.cwd, self.agent, version=tuple(map(int, version.split("."))))

    def add_files(self, base, files):
        """Write `files` under `base`. It maps paths to text, bytes, a JSON object or a `SymlinkTarget`."""
        for name, content in files.items():
            path = base / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, SymlinkTarget):
                path.symlink_to(content)
            else:
                text = json.dumps(content) if isinstance(content, dict) else content
                path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return self

    def discover_resources(self, trusted=True):
        discovery = ResourceDiscovery(self.layout, read_config(self.layout), trusted=trusted)
        return discovery.find_resources("extensions"), load_skills(discovery.find_resources("skills"), self.layout)

    def make_context(self):
        """Return a collector context with no known values, so that only the collector's redaction is tested."""
        scrubber = Scrubber(Redactor(), self.layout)
        errors = ErrorRedactor(scrubber, self.layout, [])
        return Context(CollectOptions(), self.layout, read_config(self.layout), None, scrubber, errors)

    def collect_resources(self):
        return collect_resources(self.make_context())

    def collect_sections(self):
        """Return the project and resources sections in JSON form."""
        context = self.make_context()
        sections = {"project": collect_project(context), "resources": collect_resources(context)}
        return {name: section.model_dump(mode="json") for name, section in sections.items()}


class DiscoveryOracle:
    def __init__(self, pi, scratch):
        self.version = pi.version
        env = {"PATH": os.environ["PATH"], "HOME": str(scratch), "PI_OFFLINE": "1", "PI_TELEMETRY": "0"}
        command = ["node", Path(__file__).with_name("oracle.mjs"), pi.package_dir]
        self._node = subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def query_pi(self, tree, trusted=True):
        request = {"home": str(tree.home), "cwd": str(tree.cwd), "agentDir": str(tree.agent), "trusted": trusted}
        self._node.stdin.write(json.dumps(request).encode() + b"\n")
        self._node.stdin.flush()
        response = json.loads(self._node.stdout.readline())
        assert "error" not in response, response["error"]
        return response

    def assert_same_discovery(self, tree, trusted=True):
        """Assert that discovery in `tree` matches Pi's, and return the names of the loaded skills."""
        pi = self.query_pi(tree, trusted)
        extensions, skills = tree.discover_resources(trusted)
        listed = [found for found in extensions if found.listed_by_pi]
        actual = [
            [e.path, e.skip is None, e.search_root.settings.scope, e.search_root.package is not None] for e in listed
        ]
        assert sorted(actual) == sorted(pi["extensions"])
        # Pi follows a symlink cycle until ELOOP, so it reports the same file under a longer path.
        loaded = {s.name: s.found.real_path for s in skills if s.problem is None and s.found.listed_by_pi}
        assert loaded == {name: os.path.realpath(path) for name, path in pi["skills"]}
        shadowed_paths = {skill.found.real_path for skill in skills if skill.problem == "collision"}
        assert shadowed_paths == set(map(os.path.realpath, pi["collisions"]))
        return set(loaded)

    def close(self):
        self._node.communicate()
