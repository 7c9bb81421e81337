"""Helpers that crash real processes and inspect the crash directory."""

import os
import select
import subprocess
import sys
import time

from bundler.archive.receive import verify
from bundler.diagnose.engine import diagnose_bundle
from bundler.hosts import extension
from tests.support.bundles import filter_problems
from tests.support.canaries import CANARIES, PROMPT, find_leaked_canaries
from tests.support.environment import TIMEOUT_SECONDS

PI_BUNDLE = [sys.executable, "-m", "bundler"]
SUPERVISED = [*PI_BUNDLE, "run", "--"]
MODES = {"tui": [PROMPT], "print": ["-p", PROMPT], "json": ["--mode", "json", PROMPT], "rpc": ["--mode", "rpc"]}
_THROWN = f"new TypeError(`cannot flush {CANARIES['prompt']} with ${{process.env.ACME_API_KEY}}`)"
CRASH_SNIPPETS = {
    "throw": f"throw {_THROWN}; // {CANARIES['ext_source']}",
    "rejection": f"Promise.reject({_THROWN});",
    "sigkill": 'process.kill(process.pid, "SIGKILL");',
    "heap": "for (const arrays = []; ; ) arrays.push(new Array(1e6).fill(0.5));",
}


def get_crash_environment(environment):
    """Add a crash directory and the shared cache to the variables of `environment`, and return them."""
    environment.env |= {
        "PI_BUNDLE_DIR": str(environment.root / "crashes"),
        "XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"],
    }
    return environment.env


def install_recorder(environment):
    get_crash_environment(environment)
    extension.install_extension(environment.agent)


def add_crashing_extension(environment, crash_kind):
    """Write an extension that crashes Pi in the way `crash_kind` names."""
    if crash_kind == "load":
        environment.write_extension("flush.ts", f"throw {_THROWN};")
        return
    wait = "await new Promise((resolve) => setTimeout(resolve, 50_000));"
    environment.write_extension(
        "flush.ts",
        f'pi.on("turn_end", async () => {{ setTimeout(() => {{\n{CRASH_SNIPPETS[crash_kind]}\n}}); {wait} }});',
    )
    if crash_kind == "heap":
        environment.env["NODE_OPTIONS"] = "--max-old-space-size=200"


def run_pi(environment, mode, command_prefix=()):
    """Prompt Pi in `mode`, and return its exit status and output."""
    command = [*command_prefix, str(environment.pi), *MODES[mode]]
    if mode == "tui":
        with PtyProcess(command, get_crash_environment(environment), environment.cwd) as terminal:
            return terminal.wait(), terminal.screen
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    stdin = subprocess.PIPE if mode == "rpc" else subprocess.DEVNULL
    with subprocess.Popen(
        command, env=get_crash_environment(environment), cwd=environment.cwd, stdin=stdin, **pipes
    ) as process:
        if mode == "rpc":
            os.write(process.stdin.fileno(), b'{"id":"p1","type":"prompt","message":"%s"}\n' % PROMPT.encode())
        output = process.stdout.read().decode(errors="replace")
        return process.wait(TIMEOUT_SECONDS), output


def list_bundles(directory):
    return sorted(directory.glob("*.zip"))


def open_single_bundle(directory):
    """Verify the only bundle in `directory` and check it for leaks. Return it and its primary finding."""
    (path,) = list_bundles(directory)
    verification = verify(path)
    assert verification.state == "intact"
    assert find_leaked_canaries(verification.bundle.to_json() + path.read_bytes().decode("latin-1")) == []
    return verification.bundle, next(iter(filter_problems(diagnose_bundle(verification.bundle))), None)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


class PtyProcess:
    """A command in a pseudo-terminal that it controls."""

    def __init__(self, command, env, cwd):
        import fcntl
        import termios

        self.master_fd, self.slave_fd = os.openpty()
        self.screen = ""
        self.resize(30, 200)
        self.process = subprocess.Popen(
            command,
            env={**env, "TERM": "xterm-256color"},
            cwd=cwd,
            **dict.fromkeys(["stdin", "stdout", "stderr"], self.slave_fd),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.master_fd)  # sends SIGHUP to the remaining processes
        os.close(self.slave_fd)
        self.process.wait(TIMEOUT_SECONDS)

    def resize(self, rows, columns):
        import termios

        termios.tcsetwinsize(self.master_fd, (rows, columns))

    def send_keys(self, keys):
        os.write(self.master_fd, keys.encode())

    def read_output(self):
        while select.select([self.master_fd], [], [], 0.02)[0]:
            self.screen += os.read(self.master_fd, 65536).decode(errors="replace")

    def expect(self, text):
        """Wait for `text`, and clear the screen up to its end."""
        wait_until(lambda: self.read_output() or text in self.screen)
        self.screen = self.screen.partition(text)[2]

    def wait(self):
        wait_until(lambda: self.read_output() or self.process.poll() is not None)
        self.read_output()
        return self.process.returncode
