import random
import string
from pathlib import Path

import pytest

from bundler.model.base import PROSE_CHARS
from bundler.pi.layout import Layout
from bundler.privacy.scrubber import Scrubber
from redaction import Known, Redactor


@pytest.fixture
def scrubber():
    home = Path("/home/wilhelminaq")
    return Scrubber(Redactor(), Layout({}, home, home / "shop", home / ".pi" / "agent"))


@pytest.mark.parametrize(
    "name",
    [
        "claude-sonnet-4-5-20250929",
        "us.anthropic.claude-3-7-sonnet-20250219-v1:0",
        "Qwen/Qwen3-Coder-480B-A35B-Instruct",
        "accounts/fireworks/models/kimi-k2-instruct",
        "@cf/meta/llama-3.3-70b-instruct-fp8-fast",
        "CohereLabs/c4ai-command-r7b-12-2024",
        "unsloth/DeepSeek-R1-0528-Qwen3-8B-GGUF:Q4_K_M",
        "GetAddrInfoReqWrap.onlookupall",
        "llama.cpp",
        "mcp__github__create_issue",
        "Timeout._onTimeout",
    ],
)
def test_preserves_public_name(scrubber, name):
    assert scrubber.redact_name(name) == name


@pytest.mark.parametrize(
    ("name", "private", "preserved"),
    [
        ("arn:aws:bedrock:eu-west-1:210987654321:inference-profile/eu.claude", "210987654321", "eu.claude"),
        ("arn:aws:bedrock:us-east-1:210987654321:application-inference-profile/k3v9x2", "k3v9x2", "bedrock"),
        ("ft:gpt-4o-2024-08-06:quillfern:payroll:9aBcDeFg", "quillfern", "gpt-4o-2024-08-06"),
        ("projects/quillfern-prod/locations/global/models/gemini-2.5-pro", "quillfern", "gemini-2.5-pro"),
        ("accounts/quillfern/models/tuned", "quillfern", "models"),
        ("llm.quillfern.internal", "quillfern", ""),
        ("/home/wilhelminaq/clients/quillfern/qwen3.gguf", "quillfern", "qwen3.gguf"),
        ("bash cat layoffs.txt", "layoffs", ""),
        ("Zq4" + "mV8tLw2RbN6xKd0HsPy5FjC9gA", "mV8tLw2R", ""),
    ],
)
def test_redacts_identifying_part_of_name(scrubber, name, private, preserved):
    assert private not in scrubber.redact_name(name)
    assert preserved in scrubber.redact_name(name)


@pytest.mark.parametrize(
    "machine_id",
    [
        "",
        "7",
        "p1",
        "req_12",
        "a1b2c3d4",
        "call_0000",
        "toolu_01" + "7qEkVzzPb7b7o4FkgJLF23",
        "call_" + "Ab3dEf6hIj9kLm2nOp5qRs8t|fc_0123456789abcdef",
        "0198aaaa-0000-7000-8000-000000000001",
    ],
)
def test_preserves_generated_id(scrubber, machine_id):
    assert scrubber.redact_id(machine_id) == machine_id


@pytest.mark.parametrize("chosen", ["quillfern-merger", "req-quillfern", "req_quillfern_2", "call:Quillfern"])
def test_aliases_user_chosen_id_consistently(scrubber, chosen):
    assert scrubber.redact_id(chosen) == scrubber.redact_id(chosen) == "[id-1]"
    assert scrubber.redact_id(chosen + "x") == "[id-2]"


@pytest.mark.parametrize("alphabet", [string.ascii_letters + string.digits, "0123456789abcdef"])
def test_redacts_whole_key_given_as_name(scrubber, alphabet):
    rng = random.Random(1)
    keys = ["".join(rng.choices(alphabet, k=32)) for _ in range(300)]
    assert [key for key in keys if key[:8] in scrubber.redact_name(key) or key[-8:] in scrubber.redact_name(key)] == []


@pytest.mark.parametrize("machine_id", ["call_{}", "0198aaaa-0000-7000-{:.4}-111111111111"])
def test_preserves_id_resembling_card_number(scrubber, machine_id):
    machine_id = machine_id.format("4" + "1" * 15)
    assert scrubber.redact_id(machine_id) == machine_id


def test_equal_values_share_equality_id(scrubber):
    assert [scrubber.get_equality_id(value) for value in ("a", "b", "a")] == [1, 2, 1]


def test_truncates_after_redaction_and_replaces_lone_surrogate(scrubber):
    token = "gh" + "p_" + "aB3dE6gH9" * 4
    text = scrubber.redact_text("\ud83d " + "word " * 386 + token + " word" * PROSE_CHARS)
    assert "aB3dE6gH9" not in text
    assert text.encode().endswith("…".encode())


def test_redacts_known_value_inside_generated_id():
    home = Path("/home/wilhelminaq")
    scrubber = Scrubber(Redactor([Known("secret", "0a1b2c3d4e5f")]), Layout({}, home, home, home))
    assert scrubber.redact_id("call_0a1b2c3d4e5f") == "call_[secret-1]"
