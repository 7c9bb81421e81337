"""Synthetic private strings that tests write to a Pi home directory and that no output may contain."""

import hashlib

# Credentials are opaque (no vendor prefix); prose is low-entropy, so no secret scanner can spot it.
_CREDENTIALS = (
    "auth_key auth_access auth_refresh models_key provider_header model_header mcp_env mcp_arg "
    "shell_prefix proxy_password env_key env_plain git_token ext_source"
)
CANARIES = {label: "Q" + hashlib.sha256(label.encode()).hexdigest()[:27] for label in _CREDENTIALS.split()}
CANARIES.update(
    user="wilhelminaq",
    project="nightjar-payroll",
    prompt="marigoldmerger",
    reply="saffronverdict",
    file_body="juniperdiagnosis",
    file_name="layoffs-quince",
    bash_output="tamarindledger",
    bash_command="persimmonhost",
    session_name="larkspurlawsuit",
    agents_md="hawthornpolicy",
    skill_body="foxgloverecipe",
    git_org="bramblecorp",
    tool_args="sorrelsalary",
    summary="campionrecap",
    dialog="yarrowdatabase",
)
PROMPT, NOTES = f"Review the {CANARIES['prompt']} plan", CANARIES["file_name"] + ".txt"


def find_leaked_canaries(text):
    """Return the labels of the canaries that share a 12-character substring with `text`."""
    text = text.lower()
    windows = {label: [value[i : i + 12] for i in range(max(1, len(value) - 11))] for label, value in CANARIES.items()}
    return [label for label, parts in windows.items() if any(part.lower() in text for part in parts)]
