import base64
import json
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bundler.pi.config.files import read_config
from bundler.pi.layout import locate_pi
from bundler.privacy.known.redactor import build_machine_redactor, build_redactor, find_known_values
from tests.support.canaries import CANARIES, find_leaked_canaries
from tests.support.cli import ROOT
from tests.support.environment import MODEL, write_file

WORD = "plumtree"  # matches no secret pattern
OPAQUE = CANARIES["auth_key"]


@pytest.fixture
def find_values(tmp_path):
    """Return a function that maps each known value to its kind, for a home with `files` and `variables`."""

    def find_values(files=None, session_cwd=None, **variables):
        for name, content in (files or {}).items():
            write_file(tmp_path / (name if name.startswith(".") else f".pi/agent/{name}"), content)
        layout = locate_pi({"HOME": str(tmp_path), "USERPROFILE": str(tmp_path), **variables}, cwd=tmp_path)
        return {value: kind for kind, value in find_known_values(layout, read_config(layout), session_cwd)}

    return find_values


def make_provider_files(**fields):
    return {"models.json": {"providers": {"corp": fields}}}


def make_server_files(**fields):
    return {"mcp.json": {"mcpServers": {"crm": fields}}}


def test_redacts_every_planted_credential_and_identity(offline_environment):
    layout = locate_pi(offline_environment.env, cwd=offline_environment.cwd)
    redactor = build_redactor(layout, find_known_values(layout, read_config(layout)), hide=["hawthornpolicy"])
    labels = [label for label, value in CANARIES.items() if value.startswith("Q") and label != "ext_source"]
    text = " ".join(CANARIES[label] for label in [*labels, "user", "project", "git_org", "agents_md"])
    assert find_leaked_canaries(redactor.text(text)) == []
    assert redactor.text(f"mock {MODEL} openai-completions pi-tools") == f"mock {MODEL} openai-completions pi-tools"


@pytest.mark.parametrize(
    "files",
    [
        {"auth.json": {"a": {"type": "oauth", "refresh": WORD}}},
        {"auth.json": {"a": {"type": "api_key", "env": {"AWS_SECRET_ACCESS_KEY": WORD}}}},
        {"auth.json": f'{{"a": {{"key": "{WORD}", "key": "newer-one"}}}}'},
        {"auth.json": f'{{"a": {{"type": "api_key" "key": "{WORD}'},
        {"auth.json": f"{{a: {{key: '{WORD}'}}}}"},
        {"auth.json": f"{{“a”: {{“key”: “{WORD}”}}}}"},
        {"models.json": f'{{"providers": {{}} // "apiKey": "{WORD}"\n}}'},
        {"models.json": f'{{"providers": {{}} /* "apiKey": "{WORD}" */}}'},
        {"mcp-auth.json": {"crm": {"tokens": {"access_token": WORD}}}},
        make_provider_files(headers={"Authorization": f"Bearer {WORD}"}),
        make_provider_files(modelOverrides={"m": {"headers": {"x-api-key": WORD}}}),
        make_provider_files(baseUrl=f"https://me:{WORD}@example.test/v1"),
        make_provider_files(baseUrl=f"https://example.test/v1?api-version=1&key={WORD}"),
        make_provider_files(apiKey=f"!vault read --password {WORD} llm"),
        make_provider_files(apiKey=f"!VAULT_TOKEN='{WORD}' vault read llm"),
        make_provider_files(apiKey=f"!echo {WORD}"),
        make_provider_files(apiKey=f"!curl -u me:{WORD} example.test"),
        make_provider_files(apiKey=f'!curl -H "Authorization: Bearer {WORD}" example.test'),
        make_provider_files(apiKey=f"!sh -c 'get --token={WORD}'"),
        make_provider_files(headers={"Authorization": "Basic " + base64.b64encode(f"me:{WORD}".encode()).decode()}),
        make_server_files(env={"LOGIN": json.dumps({"user": "me", "password": WORD})}),
        make_server_files(args=["--api-key", WORD]),
        make_server_files(args=[f"postgres://app:{WORD}@db/app"]),
        make_server_files(args=["--header", f"Authorization:Bearer {WORD}"]),
        make_server_files(env={"DB_PASS": WORD}),
        make_server_files(oauth={"clientSecret": WORD}),
        make_server_files(command=f"crm --token {WORD}"),
        {"settings.json": {"httpProxy": f"me:{WORD}@proxy:8080"}},
        {"settings.json": {"shellCommandPrefix": f'export A=1; export PGPASSWORD="{WORD}"'}},
        {"settings.json": {"packages": [{"source": f"https://x:{WORD}@github.com/o/r"}]}},
        {"settings.json": {"packages": [f"git:x:{WORD}@github.com/o/r@v1"]}},
        {"settings.json": {"packages": [f"npm:kit@https://x:{WORD}@example.test/kit.tgz"]}},
        {".git/config": f'[remote "origin"]\n\turl = https://x:{WORD}@github.com/o/r.git\n'},
        {"settings.json": {"someExtension": {"apiKey": WORD}}},
        {".pi/settings.json": {"npmCommand": ["npm", f"--_authToken={WORD}"]}},
        {".npmrc": f"//npm.example.test/:_authToken={WORD}\r\n"},
    ],
    ids=lambda files: json.dumps(files)[:90],
)
def test_finds_secret_by_config_location(find_values, files):
    assert find_values(files).get(WORD) == "secret"


def test_finds_url_password_with_reserved_characters(find_values):
    known = find_values(HTTPS_PROXY="http://me:a/b#c@d@proxy.example.test:8080", DATABASE_URL="pg://u:x%21yz9@db/app")
    assert [known.get(value) for value in ("a/b#c@d", "x!yz9", "proxy.example.test")] == ["secret", "secret", "host"]


def test_finds_referenced_variable_value_but_not_its_name(find_values):
    known = find_values(make_provider_files(apiKey="$CORP_LLM"), CORP_LLM=WORD)
    assert known[WORD] == "secret"
    assert not any("CORP_LLM" in value for value in known)


def test_does_not_execute_credential_command(find_values, tmp_path):
    find_values(make_provider_files(apiKey=f"!touch {tmp_path}/ran"))
    assert not (tmp_path / "ran").exists()


def test_finds_hosts_owners_and_people(find_values):
    known = find_values(
        {
            **make_provider_files(baseUrl=f"https://llm.corp.test/{OPAQUE}/v1"),
            "settings.json": {"packages": ["git:git@code.corp.test:wrenlab/tools@v1", "git:github.com/quinceco/kit"]},
            ".npmrc": "@hedgerow:registry=https://npm.corp.test/\n",
            ".gitconfig": '[user]\n\tname = "Mei Tan"\n[include]\n\tpath = ~/.gitwork\n',
            ".gitwork": "[user]\nemail = mei@corp.test # work\n",
        },
        session_cwd="C:\\Users\\李雷\\clients\\orchard\\src",
        PATH="/usr/bin:/mnt/c/Users/meit/bin",
        DEPLOY_TARGET="blue-heron-7",
    )
    expected = {
        **dict.fromkeys(["llm.corp.test", "code.corp.test", "npm.corp.test"], "host"),
        **dict.fromkeys(["wrenlab", "quinceco"], "owner"),
        "hedgerow": "org",
        **dict.fromkeys(["李雷", "meit"], "user"),
        OPAQUE: "secret",
        "Mei Tan": "name",
        "mei@corp.test": "email",
        "orchard": "project",
        "blue-heron-7": "env",
    }
    assert {value: known.get(value) for value in expected} == expected


@pytest.mark.parametrize("separator", ["@", "#", "/tree/"])
def test_ignores_pinned_commit(find_values, separator):
    commit = "0a1b2c3d4e" * 4
    known = find_values({"settings.json": {"packages": [f"https://github.com/quinceco/kit{separator}{commit}"]}})
    assert (known.get("quinceco"), known.get(commit)) == ("owner", None)


def test_ignores_public_values(find_values):
    baseline = find_values()
    files = {
        **make_server_files(
            command="npx", args=["-y", "@modelcontextprotocol/server-filesystem@2025.8.21", "--port", "8080"]
        ),
        "settings.json": {"packages": ["npm:@scope/kit@1.2.3", "git:github.com/earendil-works/pi"], "theme": "dark"},
        "models.json": {
            "providers": {
                "ollama": {"apiKey": "ollama", "baseUrl": "http://localhost:11434/v1", "models": [{"id": "phi4:14b"}]},
                "my-vllm": {"apiKey": "my-vllm", "headers": {"anthropic-beta": "context-1m-2025-08-07"}},
                "router": {"apiKey": "not-needed", "baseUrl": "https://openrouter.ai/api/v1"},
            }
        },
    }
    variables = """
        PATH=/usr/local/bin:/opt/bin TERM=xterm-256color LANG=en_US.UTF-8 SHELL=/bin/zsh NODE_VERSION=22.19.0 USER=pi
        PI_MODEL=big-2 PI_PROVIDER=my-vllm PI_SESSION_ID=0198aaaa-0000-7000-8000-000000000001 STAGE=production
        LLM=claude-sonnet-4-5 FALLBACK=phi4:14b MAX_TOKENS=128000 TOKEN_LIMIT=128000 USE_AUTH=true AWS_REGION=us-east-1
        SSH_AUTH_SOCK=/tmp/ssh-a/agent.1 NVM_DIR=/home/node/.nvm NO_PROXY=localhost,127.0.0.1 OPENAI_API_KEY=none
        AUTH_STRATEGY=session MAX_TOKEN=131072 CONTEXT_TOKEN_WINDOW=200000
    """
    known = find_values(files, session_cwd="/workspace/app", **dict(pair.split("=") for pair in variables.split()))
    assert known == baseline


FRAGMENTS = [
    "://",
    "git:",
    "npm:",
    "http",
    "@",
    ":",
    "/",
    "[",
    "?key=",
    "!",
    "$",
    "{",
    '"',
    " ",
    "Basic ",
    "a1",
    "\0",
    "\ud800",
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(FRAGMENTS)).map("".join))
def test_accepts_arbitrary_text_in_every_field(find_values, text):
    files = {
        **make_provider_files(apiKey=text, baseUrl=text, headers={"a": text}),
        **make_server_files(command=text, args=[text], env={"A": text}),
        "settings.json": {"packages": [text, f"git:{text}"], "shellCommandPrefix": text},
        "trust.json": {text: True},
    }
    known = find_values(files, session_cwd=text, A=text, A_TOKEN=text, HTTP_PROXY=text, NO_PROXY=text)
    assert all(value.strip() for value in known)


def test_redacts_project_of_session_from_other_machine(offline_environment):
    layout = locate_pi(offline_environment.env, cwd=offline_environment.cwd)
    known = find_known_values(layout, read_config(layout), "/Users/bartholomew/heronsgate")
    text = build_redactor(layout, known).text("bartholomew opened heronsgate")
    assert text == "[user-1] opened [project-1]"


def test_machine_redactor_applies_user_config(scratch_home, monkeypatch):
    write_file(scratch_home / "own.toml", 'hide = ["heronsgate"]\n')
    write_file(scratch_home / ".pi/agent/auth.json", {"a": {"key": WORD}})
    monkeypatch.setenv("PI_BUNDLE_CONFIG", str(scratch_home / "own.toml"))
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(scratch_home / "another"))
    assert (
        build_machine_redactor(["larkfield"]).text(f"{WORD} heronsgate larkfield") == "[secret-1] [hidden-1] [hidden-2]"
    )


def test_machine_redactor_does_not_import_pydantic():
    script = (
        "import sys; from bundler.privacy.known.redactor import build_machine_redactor;"
        "build_machine_redactor(); sys.exit('pydantic' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0
