"""A key that matches no pattern is stored in an unusual config location, then pasted into the description."""

import pytest

KEY = "k7q2m9x4w1z8"


def make_provider_files(**fields):
    return {".pi/agent/models.json": {"providers": {"corp": fields}}}


def make_server_files(**fields):
    return {".pi/agent/mcp.json": {"mcpServers": {"crm": fields}}}


LOCATIONS = {
    "path of a URL": make_provider_files(baseUrl=f"https://gateway.test/{KEY}/v1"),
    "fragment of a URL": make_server_files(url=f"https://mcp.test/sse#{KEY}"),
    "query with no name": make_server_files(url=f"https://mcp.test/sse?{KEY}"),
    "login of a URL": make_provider_files(baseUrl=f"https://{KEY}@gateway.test"),
    "cookie": make_provider_files(headers={"Cookie": f"theme=dark; sid={KEY}"}),
    "header's name": make_provider_files(headers={KEY: "1"}),
    "misspelt field": make_provider_files(api_kye=KEY),
    "field for the api": make_provider_files(api=KEY),
    "provider's name": {".pi/agent/auth.json": {KEY: {"type": "api_key"}}},
    "comment": {".pi/agent/models.json": f'// old one: {KEY}\n{{"providers": {{}}}}'},
    "bare argument": make_server_files(command="crm", args=[KEY]),
    "argument in a package's location": make_server_files(command="npx", args=["-y", KEY]),
    "argument that holds JSON": make_server_files(command="crm", args=["--config", f'{{"apiKey":"{KEY}"}}']),
    "option for docker": make_server_files(command="docker", args=["run", "-e", f"CRM={KEY}"]),
    "extension's own setting": {".pi/agent/settings.json": {"search": {"brave": KEY}}},
    "query of a git source": {".pi/agent/settings.json": {"packages": [f"https://git.test/a/b?private_token={KEY}"]}},
    "comment in .npmrc": {".npmrc": f"# //npm.test/:_authToken={KEY}\n"},
    "Yarn's login": {".yarnrc.yml": f"npmAuthToken: {KEY}\n"},
    "Bun's login": {".bunfig.toml": f'[install]\nregistry = {{ url = "https://npm.test", token = "{KEY}" }}\n'},
}


@pytest.mark.parametrize("location", LOCATIONS)
def test_redacts_key_from_unusual_config_location(machine, location):
    description = (
        machine.write_files(LOCATIONS[location]).prepare_bundle(describe=f"tried {KEY}").bundle.report.description
    )
    assert description in ("tried [secret-1]", "tried [env-1]")


def test_same_string_is_no_known_value_when_absent_from_config(machine):
    assert machine.prepare_bundle(describe=f"tried {KEY}").bundle.report.description == "tried [name-1]"
