"""An isolated, offline environment that runs real Pi."""

import json
import os
import queue
import shutil
import subprocess
import threading
from http.server import ThreadingHTTPServer

from tests.support.canaries import CANARIES, NOTES, PROMPT
from tests.support.provider import MockProviderHandler, make_text_step

MODEL, TIMEOUT_SECONDS = "mock-large-1", 60


def write_file(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(data if isinstance(data, str) else json.dumps(data, indent=1) + "\n", encoding="utf-8")


def format_canary_skill(name, description="Does a thing"):
    return (
        f"---\nname: {name}\n"
        + (f"description: {description}\n" if description else "")
        + f"---\n{CANARIES['skill_body']}\n"
    )


class PiEnvironment:
    """A home directory, a project, a mock provider and the Pi process under test."""

    def __init__(self, pi, root):
        self.pi, self.root, self.proc = pi, root, None
        self.exit_code = None  # set when a recording is restored
        self.home, self.cwd = root / "home" / CANARIES["user"], root / "project" / CANARIES["project"]
        self.agent = self.home / ".pi" / "agent"
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), MockProviderHandler)
        self.set_provider_script(make_text_step())
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        host = f"127.0.0.1:{self.server.server_port}"
        self.private_env = {
            "ACME_API_KEY": CANARIES["env_key"],
            "DEPLOY_TARGET": CANARIES["env_plain"],
            "USER": CANARIES["user"],
        }
        self.env = {
            "PATH": os.path.dirname(shutil.which("node") or "") + os.pathsep + os.defpath,
            "HOME": str(self.home),
            "USERPROFILE": str(self.home),
            "TMPDIR": str(self.home / "tmp"),
            "PI_CODING_AGENT_DIR": str(self.agent),
            "PI_OFFLINE": "1",
            "PI_SKIP_VERSION_CHECK": "1",
            "PI_TELEMETRY": "0",
            "PI_BUNDLE_STRICT": os.environ.get("PI_BUNDLE_STRICT", ""),
            "NO_PROXY": "127.0.0.1",
            "NODE_COMPILE_CACHE": str(root.parent / ".node-cache"),
            **self.private_env,
        }
        (self.home / "tmp").mkdir(parents=True)
        write_file(
            self.agent / "auth.json",
            {
                "mock": {"type": "api_key", "key": CANARIES["auth_key"]},
                "acme-sso": {
                    "type": "oauth",
                    "access": CANARIES["auth_access"],
                    "refresh": CANARIES["auth_refresh"],
                    "expires": 4e12,
                },
            },
        )
        write_file(
            self.agent / "models.json",
            {
                "providers": {
                    "mock": {
                        "baseUrl": f"http://{host}/v1",
                        "api": "openai-completions",
                        "apiKey": CANARIES["models_key"],
                        "headers": {"X-Tenant": CANARIES["provider_header"]},
                        "models": [
                            {"id": MODEL, "contextWindow": 128000, "headers": {"X-Route": CANARIES["model_header"]}}
                        ],
                    }
                }
            },
        )
        write_file(
            self.agent / "mcp.json",
            {
                "mcpServers": {
                    "crm": {
                        "command": "crm-mcp",
                        "args": ["--auth", CANARIES["mcp_arg"]],
                        "env": {"CRM_PAT": CANARIES["mcp_env"]},
                        "enabled": False,
                    }
                }
            },
        )
        write_file(
            self.agent / "settings.json",
            {
                "defaultProvider": "mock",
                "defaultModel": MODEL,
                "retry": {"maxRetries": 2, "baseDelayMs": 5},
                "compaction": {"keepRecentTokens": 1},
                "shellCommandPrefix": f"export DB_PASS={CANARIES['shell_prefix']}",
                "httpProxy": f"http://me:{CANARIES['proxy_password']}@{host}",
                "packages": [f"git:https://oauth2:{CANARIES['git_token']}@{host}/{CANARIES['git_org']}/pi-tools@v1"],
            },
        )
        package = self.agent / "git" / "127.0.0.1" / CANARIES["git_org"] / "pi-tools"  # as if already cloned
        write_file(package / "package.json", {"name": "pi-tools", "version": "1.4.2", "pi": {"skills": ["skills"]}})
        write_file(package / "skills/release/SKILL.md", format_canary_skill("release"))
        write_file(self.cwd / NOTES, f"Patient notes: {CANARIES['file_body']}\n")
        write_file(self.cwd / "ledger.txt", CANARIES["bash_output"] + "\n")
        write_file(self.cwd / "AGENTS.md", f"Follow {CANARIES['agents_md']}.\n")

    def set_provider_script(self, *steps):
        self.server.script, self.server.served = steps, 0

    def write_extension(self, name, body, head="", base=None):
        write_file((base or self.agent) / "extensions" / name, f"{head}\nexport default function (pi) {{\n{body}\n}}\n")

    def start_pi(self, mode, *args):
        with open(self.root / "stderr.txt", "ab") as stderr:
            self.proc = subprocess.Popen(
                [self.pi, "--mode", mode, "--name", CANARIES["session_name"], *args],
                cwd=self.cwd,
                env=self.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
            )
        self.events = queue.Queue()
        self.reader = threading.Thread(target=self._record_events, args=(self.proc, self.events), daemon=True)
        self.reader.start()

    def _record_events(self, process, events):
        with open(self.root / "events.jsonl", "ab") as log:
            for line in process.stdout:
                log.write(line)
                log.flush()
                if line.startswith(b"{") and line.endswith(b"\n"):  # a killed Pi can write a partial line
                    events.put(json.loads(line))
        events.put(None)

    def send_commands(self, *commands):
        data = "".join((c if isinstance(c, str) else json.dumps(c)) + "\n" for c in commands).encode()
        with open(self.root / "commands.jsonl", "ab") as log:
            log.write(data)
        self.proc.stdin.write(data)
        self.proc.stdin.flush()

    def wait_for_event(self, kind, **fields):
        while event := self.events.get(timeout=TIMEOUT_SECONDS):
            if event["type"] == kind and fields.items() <= event.items():
                return event
        raise RuntimeError(f"Pi exited before {kind} {fields}")

    def send_request(self, command_id, kind, **fields):
        self.send_commands({"id": command_id, "type": kind, **fields})
        return self.wait_for_event("response", id=command_id)

    def send_prompt(self, command_id, message=PROMPT, until="agent_settled"):
        self.send_commands({"id": command_id, "type": "prompt", "message": message})
        return self.wait_for_event(until)

    def wait_for_exit(self):
        self.proc.stdin.close()
        self.proc.wait(TIMEOUT_SECONDS)
        self.reader.join(TIMEOUT_SECONDS)

    def run_json_mode(self, *args):
        self.start_pi("json", *args, PROMPT)
        self.wait_for_exit()

    def close(self):
        if self.proc and self.proc.poll() is None:
            self.proc.kill()
        self.server.shutdown()
        self.server.server_close()

    def get_request_fields(self):
        """Return the `CollectOptions` fields for this environment and its logs."""
        logs = {"events": "events.jsonl", "commands": "commands.jsonl", "stderr": "stderr.txt"}
        logs["host_events"] = "host-events.jsonl"
        return {
            "cwd": self.cwd,
            "pi": self.pi,
            "environ": self.env,
            "exit_code": self.proc.returncode if self.proc else self.exit_code,
            **{field: self.root / name for field, name in logs.items() if (self.root / name).exists()},
        }
