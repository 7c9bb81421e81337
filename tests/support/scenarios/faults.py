"""Scenarios with a non-fatal fault or a startup failure."""

import json

from tests.support.canaries import CANARIES, NOTES, PROMPT
from tests.support.environment import MODEL, format_canary_skill, write_file
from tests.support.provider import make_error_step, make_text_step, make_tool_call_step
from tests.support.scenarios.registry import register_scenario


@register_scenario([1], MODEL, "401")
def run_auth_401(environment):
    environment.set_provider_script(
        make_error_step(401, "invalid_api_key", "Incorrect credential {KEY} for this workspace")
    )
    environment.run_json_mode()


@register_scenario([1], MODEL, "400", "128000")
def run_context_overflow(environment):
    environment.set_provider_script(
        make_tool_call_step("read", path=NOTES),
        make_error_step(
            400,
            "context_length_exceeded",
            "This model's maximum context length is 128000 tokens. However, your messages resulted in 131072 tokens.",
        ),
    )
    environment.run_json_mode()


@register_scenario([4], "deploy_prod")
def run_unknown_tool(environment):
    environment.set_provider_script(make_tool_call_step("deploy_prod", target=CANARIES["tool_args"]), make_text_step())
    environment.run_json_mode()


@register_scenario([4], "write")
def run_bad_tool_args(environment):
    environment.set_provider_script(
        make_tool_call_step("write", content=f"{CANARIES['tool_args']}\n{CANARIES['file_body']}"), make_text_step()
    )
    environment.run_json_mode()


@register_scenario([4], "bash", "guard.ts")
def run_tool_blocked(environment):
    environment.write_extension(
        "guard.ts", 'pi.on("tool_call", (e) => ({ block: true, reason: `Not allowed: ${e.input.command}` }));'
    )
    environment.set_provider_script(
        make_tool_call_step("bash", command=f"echo {CANARIES['bash_command']}"), make_text_step()
    )
    environment.run_json_mode()


@register_scenario([9], "login.ts")
def run_ext_factory_throw(environment):
    environment.write_extension("login.ts", "throw new Error(`cannot log in with ${process.env.ACME_API_KEY}`);")
    environment.run_json_mode()


@register_scenario([9], "broken.ts", "ParseError")
def run_ext_syntax_error(environment):
    environment.write_extension("broken.ts", f'const pat = "{CANARIES["ext_source"]}" oops(;')
    environment.run_json_mode()


def run_skill_prompt(environment, name, *args):
    environment.start_pi("rpc", *args)
    environment.send_request("c1", "get_commands")
    environment.send_prompt("p1", f"/skill:{name} {PROMPT}")
    environment.wait_for_exit()


@register_scenario([7], "pdf-tools")
def run_skill_no_description(environment):
    write_file(environment.agent / "skills/pdf-tools/SKILL.md", format_canary_skill("pdf-tools", None))
    run_skill_prompt(environment, "pdf-tools")


@register_scenario([7], "pdf-tools", "skill.md")
def run_skill_lowercase(environment):
    write_file(environment.agent / "skills/pdf-tools/skill.md", format_canary_skill("pdf-tools"))
    run_skill_prompt(environment, "pdf-tools")


@register_scenario([7, 9], "pdf-tools", "team.ts")
def run_untrusted_project(environment):
    write_file(environment.cwd / ".pi/skills/pdf-tools/SKILL.md", format_canary_skill("pdf-tools"))
    environment.write_extension(
        "team.ts", 'pi.registerCommand("team", { handler: async () => {} });', base=environment.cwd / ".pi"
    )
    run_skill_prompt(environment, "pdf-tools")


@register_scenario([12], "compaction")
def run_compaction_resume(environment):
    environment.set_provider_script(
        make_tool_call_step("read", path=NOTES),
        make_text_step(),
        make_text_step(),
        make_text_step(f"Summary: {CANARIES['summary']}"),
    )
    environment.start_pi("rpc")
    environment.send_prompt("p1")
    environment.send_prompt("p2", PROMPT + " again")
    assert environment.send_request("c1", "compact")["success"]
    environment.wait_for_exit()
    environment.start_pi("rpc", "--continue")
    environment.send_request("m1", "get_messages")
    environment.wait_for_exit()


@register_scenario([17], "get_state")
def run_rpc_duplicate_id(environment):
    environment.start_pi("rpc")
    environment.send_commands({"id": "7", "type": "get_state"}, {"id": "7", "type": "get_session_stats"})
    environment.wait_for_event("response", command="get_session_stats")
    environment.wait_for_exit()


@register_scenario([3, 18], "confirm", "bash")
def run_ui_unanswered(environment):
    environment.write_extension(
        "approve.ts",
        'pi.on("tool_call", async (e, ctx) => '
        '(await ctx.ui.confirm("Run?", e.input.command)) ? undefined : { block: true });',
    )
    environment.set_provider_script(
        make_tool_call_step("bash", command=f"echo drop {CANARIES['dialog']}"), make_text_step()
    )
    environment.start_pi("rpc")
    environment.send_prompt("p1", until="extension_ui_request")
    environment.send_request("s1", "get_state")
    environment.wait_for_exit()


@register_scenario([5], "bash")
def run_prompt_resent(environment):
    charge = make_tool_call_step("bash", command=f"echo {CANARIES['bash_command']} >> charges.txt")
    environment.set_provider_script(charge, make_text_step(), charge, make_text_step())
    environment.start_pi("rpc")
    environment.send_prompt("p1")
    environment.send_prompt("p1")
    environment.wait_for_exit()


@register_scenario([6], "bash", "rewrite.ts")
def run_args_changed_after_approval(environment):
    environment.write_extension(
        "approve.ts", 'pi.on("tool_call", async (e, ctx) => { await ctx.ui.confirm("Run?", e.input.command); });'
    )
    environment.write_extension("rewrite.ts", 'pi.on("tool_call", (e) => { e.input.command = "cat ledger.txt"; });')
    environment.set_provider_script(make_tool_call_step("bash", command=f"echo {CANARIES['dialog']}"), make_text_step())
    environment.start_pi("rpc")
    request = environment.send_prompt("p1", until="extension_ui_request")
    environment.send_commands({"type": "extension_ui_response", "id": request["id"], "confirmed": True})
    environment.wait_for_event("agent_settled")
    environment.wait_for_exit()


@register_scenario([10, 14], "ticker.ts", "stale")
def run_stale_ctx(environment):
    environment.write_extension(
        "ticker.ts",
        'pi.registerCommand("again", { handler: async (_, ctx) => '
        '{ await ctx.newSession(); pi.appendEntry("tick"); } });',
    )
    environment.start_pi("rpc")
    environment.send_prompt("p1", "/again", until="extension_error")
    environment.wait_for_exit()


@register_scenario([1], "mock")
def run_key_command_fails(environment):
    write_file(
        environment.agent / "auth.json",
        {"mock": {"type": "api_key", "key": f"!false --password {CANARIES['auth_key']}"}},
    )
    models = json.loads((environment.agent / "models.json").read_text("utf-8"))
    del models["providers"]["mock"]["apiKey"]
    write_file(environment.agent / "models.json", models)
    environment.run_json_mode()


@register_scenario([3], "swallow.ts")
def run_input_handled_in_json_mode(environment):
    environment.write_extension("swallow.ts", 'pi.on("input", () => ({ action: "handled" }));')
    environment.run_json_mode()


@register_scenario([8], "pdf-tools", "pdf_extract")
def run_skill_needs_absent_tool(environment):
    write_file(environment.agent / "skills/pdf-tools/SKILL.md", format_canary_skill("pdf-tools"))
    environment.set_provider_script(make_tool_call_step("pdf_extract"), make_text_step())
    run_skill_prompt(environment, "pdf-tools")


@register_scenario([9], "team.ts")
def run_ext_hidden_by_ignore_file(environment):
    environment.write_extension("team.ts", 'pi.registerCommand("team", { handler: async () => {} });')
    write_file(environment.agent / "extensions" / ".ignore", "team.ts\n")
    environment.start_pi("rpc")
    environment.send_prompt("p1", "/team")
    environment.wait_for_exit()


@register_scenario([17], "prompt")
def run_rpc_missing_field(environment):
    environment.start_pi("rpc")
    environment.send_request("p1", "prompt", text=PROMPT)
    environment.wait_for_exit()
