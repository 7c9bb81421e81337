"""The paths of the recorder extension's logs. They must match bundler/hosts/node/recorder-files.mjs."""

import re
from pathlib import Path


def get_recorder_directory(agent_dir: Path) -> Path:
    """Return the recorder's directory inside `agent_dir`."""
    return agent_dir / "pi-bundle"


def get_recorder_log_path(agent_dir: Path, session_id: str) -> Path:
    """Return the path of the recorder log for `session_id` under `agent_dir`."""
    file_name = re.sub(r"[^A-Za-z0-9_-]", "_", session_id)[:100]
    return get_recorder_directory(agent_dir) / "logs" / f"{file_name}.jsonl"


def get_error_log_path(agent_dir: Path, session_id: str) -> Path:
    """Return the path of the file under `agent_dir` with the unredacted errors and notices of `session_id`."""
    return get_recorder_log_path(agent_dir, session_id).with_suffix(".errors.jsonl")


def is_recorder_source(file: str | None) -> bool:
    """Return whether `file`, as a stack frame names it, belongs to the installed extension."""
    return file is not None and re.search(r"[/\\]extensions[/\\]pi-bundle[/\\][\w-]+\.m?js$", file) is not None
