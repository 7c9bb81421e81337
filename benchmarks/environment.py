"""Generated home directories for `collect` and the commands that read its bundle."""

import json
import os
import random
import tempfile
from pathlib import Path
from typing import Self

from benchmarks.harness import PI_BUNDLE, Timing, time_command
from bundler.pi.session.directories import encode_directory_name
from bundler.privacy.vocabulary import load_word_list
from tests.support.environment import format_canary_skill, write_file
from tests.support.live import get_live_pis
from tests.support.sessions import SessionLog, write_large_session

OFFLINE_VARIABLES = {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}
WORDS_PER_ERROR = 250
FILES_PER_PACKAGE = 40
# No template matches all of it, so every installed program is searched.
UNMATCHED_ERROR = "Could not resume the run: its transcript is not available after the worker restarted"


class BenchmarkEnvironment:
    """A home directory under `root` with the latest Pi, one project and a session of `session_bytes`."""

    def __init__(self, root: Path, session_bytes: int, **session_options: int) -> None:
        self.root, self.pi = root, get_live_pis()[-1]
        self.cwd, self.agent = root / "project", root / "home/.pi/agent"
        self.cwd.mkdir(parents=True)
        self.sessions = self.agent / "sessions" / encode_directory_name(os.path.realpath(self.cwd))
        self.session = self.sessions / "2026-01-01T00-00-00-000Z_a.jsonl"
        write_large_session(self.session, self.cwd, session_bytes, **session_options)
        self.env = {
            "PATH": f"{self.pi.executable.parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(root / "home"),
            **OFFLINE_VARIABLES,
        }

    def create_directory(self) -> Path:
        """Return a new, empty directory."""
        return Path(tempfile.mkdtemp(dir=self.root))

    def write_bundle(self) -> Path:
        """Return the path of a new bundle of this environment."""
        path = self.create_directory() / "bundle.zip"
        self.time_pi_bundle("collect", "-o", path)
        return path

    def time_pi_bundle(self, *arguments: object) -> Timing:
        return time_command([PI_BUNDLE, *arguments], self.env, self.cwd)

    def time_collect(self, *options: str) -> Timing:
        return self.time_pi_bundle("collect", "-o", self.create_directory(), *options)

    def time_cold_collect(self) -> Timing:
        directory = self.create_directory()
        env = {**self.env, "XDG_CACHE_HOME": str(directory)}
        return time_command([PI_BUNDLE, "collect", "-o", directory], env, self.cwd)

    def time_pi_session_open(self) -> Timing:
        """Time the least that Pi's `/bug` costs: start Pi on the session, with stdin closed."""
        return time_command([self.pi.executable, "--mode", "rpc", "--session", self.session], self.env, self.cwd)

    def add_old_sessions(self, session_count: int) -> Self:
        for index in range(session_count):
            log = SessionLog(self.cwd, session_id=f"{index:08x}").add_turns()
            os.utime(log.write_file(self.sessions / f"2025-01-01T00-00-00-000Z_{index:08x}.jsonl"), (index, index))
        return self

    def add_skills(self, skill_count: int) -> Self:
        for index in range(skill_count):
            write_file(self.agent / f"skills/task-{index}/SKILL.md", format_canary_skill(f"task-{index}"))
        return self

    def add_packages(self, package_count: int) -> Self:
        """Install `package_count` public packages of 600 KB each."""
        names = [f"pi-tool-{index}" for index in range(package_count)]
        statements = "".join(f'  const item{n} = await load("part/{n}.ts", {{ retries: 3 }});\n' for n in range(24))
        throw = "  if (!item0) throw new Error(`Step ${name} is not available`);\n"
        source = "".join(f"export async function runStep{n}(name) {{\n{statements}{throw}}}\n" for n in range(10))
        for name in names:
            directory = self.agent / "npm/node_modules" / name
            manifest = {"name": name, "version": "1.0.0", "license": "MIT", "pi": {"extensions": ["src/0.ts"]}}
            write_file(directory / "package.json", manifest)
            for index in range(FILES_PER_PACKAGE):
                write_file(directory / f"src/{index}.ts", source)
        write_file(self.agent / "settings.json", {"packages": [f"npm:{name}" for name in names]})
        return self

    def write_unmatched_error(self) -> Self:
        """Replace the session with one that ends in `UNMATCHED_ERROR`."""
        log = SessionLog(self.cwd).add_turns(50)
        log.add_failed_reply(UNMATCHED_ERROR)
        log.write_file(self.session)
        return self

    def write_long_errors(self, error_count: int, *, is_from_provider: bool) -> Self:
        """Replace the session with `error_count` distinct errors of random words."""
        rng, words, log = random.Random(1), sorted(load_word_list("software")), SessionLog(self.cwd)
        for index in range(error_count):
            message = f"Request {index} failed: {' '.join(rng.choices(words, k=WORDS_PER_ERROR))}"
            log.add_user_message()
            log.add_failed_reply(f"400 {json.dumps({'error': {'message': message}})}" if is_from_provider else message)
        log.write_file(self.session)
        return self
