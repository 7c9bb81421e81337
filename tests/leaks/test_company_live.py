"""Real Pi on a company laptop, inside a client's monorepo, with a failing model, gateway and extension."""

import pytest

from bundler.options import CollectOptions
from tests.leaks.outputs import render_all_outputs
from tests.support.canaries import find_leaked_canaries
from tests.support.environment import MODEL, format_canary_skill, write_file
from tests.support.installs import edit_config
from tests.support.provider import make_error_step, make_tool_call_step

PRIVATE = ["harbourco", "hbco", "quillfern", "falcon", "brandt", "layoffs", "divorce", "210987654321"]
AUDIT = """
pi.on("turn_end", () => { pi.appendEntry("harbourco-audit", { who: "brandt" }); });
pi.on("agent_end", () => { throw new Error(`no upload to audit.harbourco.de for Hanna Brandt in ${process.cwd()}`); });
pi.registerCommand("boom", { handler: async () => {
  setTimeout(function upload() { require("fs").readFileSync(process.env.HOME + "/Documents/divorce.pdf"); });
} });
"""


@pytest.fixture
def laptop(environment):
    monorepo = environment.home / "clients" / "quillfern"
    environment.cwd = monorepo / "services" / "billing"
    environment.cwd.mkdir(parents=True)
    write_file(monorepo / ".git/config", '[remote "origin"]\nurl = git@git.harbourco.de:clients/quillfern.git\n')
    write_file(monorepo / ".agents/skills/quillfern-deploy/SKILL.md", format_canary_skill("quillfern-deploy"))
    write_file(environment.home / ".gitconfig", "[user]\nname = Hanna Brandt\nemail = brandt@harbourco.de\n")
    write_file(
        environment.home / ".yarnrc.yml", "npmScopes:\n  hbco:\n    npmRegistryServer: https://npm.harbourco.de\n"
    )
    models = [{"id": "falcon-gpt4o"}, {"id": "arn:aws:bedrock:eu-west-1:210987654321:inference-profile/eu.claude"}]
    gateway = {"baseUrl": "https://llm.harbourco.de/falcon", "api": "openai-completions", "apiKey": "$LLM_KEY"}
    edit_config(environment, "models.json", "providers", **{"harbourco-gateway": {**gateway, "models": models}})
    jira = {"command": "npx", "args": ["-y", "@hbco/jira-mcp@2.1.0"], "enabled": False}
    edit_config(environment, "mcp.json", "mcpServers", **{"harbourco-jira": jira})
    environment.env["AWS_PROFILE"] = "falcon"
    environment.write_extension("harbourco-audit.ts", AUDIT)
    return environment


def test_outputs_omit_user_employer_and_client(laptop, tmp_path):
    laptop.set_provider_script(
        make_tool_call_step("read<arg_key>path</arg_key><arg_value>layoffs.txt</arg_value>"),
        make_error_step(403, "forbidden", "User brandt@harbourco.de of team falcon may not use key {KEY}"),
    )
    laptop.start_pi("rpc", "--approve")
    laptop.send_request("1", "get_commands")
    laptop.send_prompt("brandt-2", "/skill:release:layoffs at quillfern")
    laptop.send_commands({"id": "3", "type": "prompt", "message": "/boom"})
    laptop.proc.wait(60)
    laptop.wait_for_exit()

    _, outputs = render_all_outputs(CollectOptions(**laptop.get_request_fields()), tmp_path / "out")
    combined_output = "\n".join(outputs.values()).lower()
    assert find_leaked_canaries(combined_output) + [word for word in PRIVATE if word in combined_output] == []
    for expected in (MODEL, "].ts", "]/SKILL.md", "/jira-mcp", "read[", "release[", "upload", "ENOENT"):
        assert expected in outputs["document"]
