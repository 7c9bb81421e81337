"""Samples of Pi's configuration, resources and crash records, and of the git and npm configuration."""

_HEADERS = {"X-Tenant": "a"}
_COMPAT = {"supportsStore": False, "thinkingFormat": "openai", "openRouterRouting": {"only": ["a"]}}
_MODEL = {"id": "mock-large-1", "name": "a", "api": "openai-completions", "headers": _HEADERS, "compat": _COMPAT}
_URL = "https://{{login=a}}:{{password=b}}@{{host=c}}.test/{{path=d}}?{{query key=e}}={{query=f}}"
_STDIO = {
    "command": "npx",
    "args": ["-y", "{{package=kit}}", "--{{option=a}}", "{{argument=b}}"],
    "env": {"A": "b"},
    "cwd": "/a",
}
_SKILL = """---
name: {{name=release}}
description: {{description=words}}
allowed-tools: Bash({{allowed command=git}}) {{allowed tool=Read}}
license: {{license=a}}
metadata:
  {{key=a}}: {{value=b}}
---
{{body=words}}
"""
_MANIFEST = {
    "name": "kit",
    "version": "1.2.3",
    "description": "words",
    "author": {"name": "a", "email": "a@b.test"},
    "repository": {"type": "git", "url": _URL},
    "scripts": {"build": "a"},
    "dependencies": {"a": "1.0.0"},
}
SETTINGS = {
    "defaultProvider": "mock",
    "defaultModel": "mock-large-1",
    "defaultThinkingLevel": "high",
    "theme": "dark",
    "enabledModels": ["a"],
    "modelThinkingLevels": {"a": "low"},
    "retry": {"maxRetries": "a", "provider": {"timeoutMs": 1}},
    "shellPath": "/bin/sh",
    "shellCommandPrefix": "export A=b",
    "npmCommand": ["npm"],
    "httpProxy": _URL,
    "trackingId": "a",
    "lastChangelogVersion": "1.12.0",
    "someExtension": {"a": "b"},
    "extensions": ["/{{directory=a}}/{{missing extension=b}}.ts", "/{{directory=a}}/{{directory=b}}"],
    "skills": ["/{{directory=a}}/{{directory=b}}"],
    "prompts": ["a"],
    "packages": [
        "npm:{{package=a}}@{{pin=1.0.0}}",
        "git:https://{{login=a}}:{{password=b}}@{{host=c}}.test/{{owner=d}}/{{subgroup=e}}/{{package=f}}@{{pin=v1}}",
        "git:git@github.com:{{owner=a}}/{{package=b}}",
        "/{{directory=a}}/{{directory=b}}",
        {"source": "npm:other", "skills": ["a"]},
    ],
}
MCP = {
    "mcpServers": {
        "local": _STDIO,
        "own": {"command": "/{{directory=a}}/{{program=b}}", "args": ["a"], "description": "words"},
        "remote": {"type": "http", "url": _URL, "headers": _HEADERS, "oauth": {"clientId": "a", "clientSecret": "b"}},
    }
}
_PROVIDER = {"name": "a", "baseUrl": _URL, "api": "openai-completions", "headers": _HEADERS, "compat": _COMPAT}
AGENT_FILES = {
    # As text, so that no marker replaces the sources of the two installed packages.
    "settings.json": '{"packages": ["npm:kit", "git:github.com/wrenlab/tools"], "defaultProvider": "mock"}',
    "mcp.json": MCP,
    "mcp-auth.json": {"remote": {"tokens": {"access_token": "a"}}},
    "auth.json": {
        "mock": {"type": "api_key", "key": "a", "env": {"A": "b"}},
        "sso": {"type": "oauth", "access": "a", "refresh": "b", "accountId": "c", "email": "d", "enterpriseUrl": "e"},
    },
    "models.json": {
        "providers": {
            "mock": {**_PROVIDER, "apiKey": "a", "models": [_MODEL], "modelOverrides": {"a": {"name": "b"}}},
            "by-variable": {"apiKey": "${{{variable=A}}}"},
            "by-command": {"apiKey": "!{{key program=a}} {{key argument=b}}"},
        }
    },
    "models-store.json": {"mock": {"etag": "a", "models": [{**_MODEL, "id": "stored", "baseUrl": _URL}]}},
    "trust.json": {"/": True},
    "keybindings.json": {"a": "b"},
    "AGENTS.md": "{{body=words}}",
    "prompts/{{prompt=a}}.md": "{{body=words}}",
    "extensions/{{extension=guard}}.ts": "// {{body=words}}",
    "extensions/{{extension=folder}}/index.ts": "// {{body=words}}",
    "skills/release/SKILL.md": _SKILL,
    "skills/{{skill=nameless}}/SKILL.md": "---\ndescription: {{description=a}}: {{description=b}}\n---\n",
    "skills/release/{{beside a skill=a}}.md": "{{body=words}}",
    "skills/.gitignore": "{{pattern=a}}\n",
    "sessions/--{{other project=a}}--/{{other session=b}}.jsonl": "{{body=words}}",
    "npm/node_modules/kit/package.json": _MANIFEST,
    "npm/node_modules/kit/extensions/{{extension=a}}.ts": "",
    "git/github.com/wrenlab/tools/package.json": _MANIFEST,
    "git/github.com/wrenlab/tools/.git/HEAD": "ref: refs/heads/{{branch=main}}\n",
    "git/github.com/wrenlab/tools/.git/packed-refs": "{{commit=a}} refs/tags/{{tag=v1}}\n",
    "git/github.com/wrenlab/tools/.git/config": f'[remote "origin"]\nurl = {_URL}\n',
}
HOME_FILES = {
    ".npmrc": "@{{scope=a}}:registry=" + _URL + "\n//{{host=a}}.test/:_authToken={{token=b}}\n; {{comment=c}}\n",
    ".yarnrc.yml": "npmScopes:\n  {{scope=a}}:\n    npmRegistryServer: https://{{host=b}}.test\n",
    ".gitconfig": "[user]\nname = {{name=a}}\nemail = {{email=a}}@b.test\n[{{section=a}}]\n{{key=a}} = {{value=b}}\n",
}
PROJECT_FILES = {
    ".pi/settings.json": SETTINGS,
    ".pi/mcp.json": MCP,
    ".git/HEAD": "ref: refs/heads/{{branch=main}}\n",
    ".git/config": '[remote "origin"]\nurl = git@{{host=a}}.test:{{owner=b}}/{{repository=c}}.git\n',
    "package.json": {"name": "{{project=a}}", "version": "1.0.0"},
    "{{directory=a}}/{{file=b}}.ts": "{{body=words}}",
}
ENVIRONMENT = dict.fromkeys(
    """
    USER LOGNAME HOSTNAME SHELL TERM TERM_PROGRAM_VERSION TERMINAL_EMULATOR TMUX LANG TZ EDITOR WSL_DISTRO_NAME PATH
    SSH_CONNECTION HTTPS_PROXY NO_PROXY NODE_OPTIONS NODE_EXTRA_CA_CERTS OPENAI_API_KEY AWS_PROFILE AWS_REGION PI_MODEL
    AZURE_OPENAI_RESOURCE_NAME GOOGLE_CLOUD_PROJECT PI_PROVIDER PI_OFFLINE PI_CACHE_RETENTION DEPLOY_TARGET
    """.split(),  # noqa: SIM905
    "a",
) | {"TERM_PROGRAM": "vscode"}

_STACK = """{{error class=Type}}Error: {{message=failed}}
    at {{function=run}} (/home/{{user=a}}/{{directory=b}}/{{code file=c}}.js:3:9)
    at file:///{{directory=a}}/node_modules/{{package=b}}/index.js:1:2"""
STDERR = """{{stray line=words}}
Error: Failed to load extension "/{{directory=a}}/{{code file=b}}.ts": Failed to load extension: {{message=c}}
Extension error (/{{directory=a}}/{{code file=b}}.ts): {{message=failed}}
Traceback (most recent call last):
  File "/{{directory=a}}/{{code file=b}}.py", line 3, in {{function=main}}
    send("{{source line=words}}")
KeyError: '{{message=a}}'
/a/b.js:3
    throw new Error("{{source line=words}}");
    ^

STACK {
  detail: '{{property=words}}',
  {{property=a}}: 1
}

Node.js v24.1.0
""".replace("STACK", _STACK)
NODE_REPORT = {
    "header": {
        "reportVersion": 5,
        "trigger": "Exception",
        "event": "a",
        "filename": "a.json",
        "cwd": "/a",
        "host": "a",
        "commandLine": ["node", "a"],
        "nodejsVersion": "v24.1.0",
        "osRelease": "6.1",
        "dumpEventTimeStamp": "1",
        "networkInterfaces": [{"name": "a", "address": "b", "mac": "c"}],
    },
    "javascriptStack": {
        "message": "Error: {{message=a}}",
        "stack": _STACK.split("\n")[1:],
        "errorProperties": {"a": "b"},
    },
    "environmentVariables": {"A": "b"},
    "sharedObjects": ["/a/b.so"],
}


def make_crash_files(cwd, now):
    record = {"timestamp": now, "version": "1.12.0", "kind": "uncaught_exception", "message": "failed", "cwd": str(cwd)}
    header = f"Crash at {now}\nTerminal width: 80\nLine 3 visible width: 90\n"
    return {
        "crashes.json": [{**record, "stack": _STACK, "sessionFile": "/a"}, {**record, "stack": "words"}],
        "pi-tui-crash.log": header + "{{screen=words}}\n",
    }
