"""Parsing of Pi's configuration files, and detection of files that the installed Pi rejects."""

import codecs
import errno
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bundler.files import read_bytes
from bundler.limits import MAX_CONFIG_BYTES
from bundler.pi.config.schemas import RawViolation, validate_config
from bundler.pi.config.shapes import find_invalid_field
from bundler.pi.json_values import as_object
from bundler.pi.jsonfile import parse_lenient_json
from bundler.pi.layout import Layout
from redaction.decoding import decode_bytes, detect_encoding

if TYPE_CHECKING:
    from bundler.model.config import ConfigName, FileProblem


MCP_SINCE = (0, 99, 0)
_BYTE_ORDER_MARK_SINCE = {"mcp.json": (1, 4, 0)}
_DEFAULT_BYTE_ORDER_MARK_SINCE = (0, 84, 3)
_MODELS_COMMENTS_SINCE = (0, 73, 1)
_MAY_BE_EMPTY = ("settings.json", "auth.json")


class RawConfigFile(NamedTuple):
    """An unredacted configuration file and its parse result."""

    path: Path
    data: dict[str, Any]
    """The recoverable content, even if Pi rejects the file."""
    exists: bool = True
    problem: FileProblem | None = None
    rejected: bool = False
    """Whether the installed Pi rejects or ignores the file because of `problem`."""
    line: int | None = None
    field: str | None = None
    """For `wrong-shape`: the path of the invalid field, with `*` for each user-defined key."""
    text: str = ""
    violations: list[RawViolation] | None = None
    """None if the installed Pi has no schema for the file."""

    @property
    def effective(self) -> dict[str, Any]:
        """The content that Pi applies: empty if Pi rejects the file."""
        return {} if self.rejected else self.data


class PiConfig(NamedTuple):
    """The user-level and project-level configuration files."""

    settings: RawConfigFile
    project_settings: RawConfigFile
    auth: RawConfigFile
    models: RawConfigFile
    trust: RawConfigFile
    mcp: RawConfigFile
    project_mcp: RawConfigFile
    mcp_auth: RawConfigFile
    mcp_adapter: tuple[RawConfigFile, ...] = ()
    """The files that only pi-mcp-adapter reads, lowest precedence first."""

    @property
    def files(self) -> list[RawConfigFile]:
        return [*(field for field in self if isinstance(field, RawConfigFile)), *self.mcp_adapter]


def read_config(layout: Layout) -> PiConfig:
    """Read every configuration file of `layout`. An unreadable file sets `problem` instead of raising."""
    agent, project = layout.agent_dir, layout.cwd / layout.config_dir
    shared = [layout.home / name for name in (".config/mcp/mcp.json", ".agents/mcp.json", ".agents/mcp/mcp.json")]
    adapter_paths = [*shared, agent / "mcp-adapter.json", layout.cwd / ".mcp.json", project / "mcp-adapter.json"]
    adapter_files = (read_config_file(path, layout, is_read_by_pi=False) for path in adapter_paths)
    return PiConfig(
        mcp_adapter=tuple(adapter_files),
        settings=read_config_file(agent / "settings.json", layout),
        project_settings=read_config_file(project / "settings.json", layout),
        auth=read_config_file(agent / "auth.json", layout),
        models=read_config_file(agent / "models.json", layout),
        trust=read_config_file(agent / "trust.json", layout),
        mcp=read_config_file(agent / "mcp.json", layout),
        project_mcp=read_config_file(project / "mcp.json", layout),
        mcp_auth=read_config_file(agent / "mcp-auth.json", layout),
    )


def find_misplaced_files(layout: Layout) -> Iterator[tuple[Path, ConfigName]]:
    """Yield each existing file of `layout` that is a common mistake for a configuration file, with the name meant."""
    user_root, project = layout.home / layout.config_dir, layout.cwd / layout.config_dir
    names: tuple[ConfigName, ...] = ("models.json", "auth.json", "settings.json", "mcp.json")
    for name in names:
        paths = [user_root / name, project / name, layout.agent_dir / f"{name}c"]
        paths += [project / "agent" / name] if project != user_root else []
        paths += [layout.agent_dir / "model.json"] if name == "models.json" else []
        read_paths = [layout.agent_dir / name, *([project / name] if name in ("settings.json", "mcp.json") else [])]
        yield from ((path, name) for path in dict.fromkeys(paths) if path not in read_paths and os.path.isfile(path))


def read_config_file(path: Path, layout: Layout, *, is_read_by_pi: bool = True) -> RawConfigFile:
    """Parse the file at `path`. If `is_read_by_pi`, check it against the Pi version and schemas of `layout`."""
    try:
        raw = read_bytes(path, MAX_CONFIG_BYTES)
    except FileNotFoundError, NotADirectoryError, ValueError:
        return RawConfigFile(path, {}, exists=False)
    except OSError as error:
        too_large = error.errno == errno.EFBIG  # `MAX_CONFIG_BYTES` does not apply to Pi
        return RawConfigFile(path, {}, problem="too-large" if too_large else "unreadable", rejected=not too_large)
    if not raw and path.name in _MAY_BE_EMPTY:
        return RawConfigFile(path, {})

    encoding = detect_encoding(raw) or "utf-8"
    text = decode_bytes(raw, encoding)
    parsed = parse_lenient_json(text)
    is_parsed = parsed.problem != "syntax"
    violations = validate_config(path, text, parsed.value, layout) if is_parsed and is_read_by_pi else None
    file = RawConfigFile(path, as_object(parsed.value), text=text, violations=violations)
    problems: list[RawConfigFile] = []
    if encoding.startswith(("utf-16", "utf-32")):
        problems.append(file._replace(problem="utf-16"))
    elif raw.startswith(codecs.BOM_UTF8):
        problems.append(file._replace(problem="byte-order-mark"))
    if parsed.problem:
        problems.append(file._replace(problem=parsed.problem, line=parsed.line))
    if is_parsed and (field := _find_rejected_field(file, parsed.value)):
        problems.append(file._replace(problem="wrong-shape", field=field))
    is_read = path.name != "mcp.json" or layout.is_at_least(*MCP_SINCE)  # only extensions read it in older versions
    for found in problems:
        if is_read and not _is_tolerated(path.name, found.problem, layout):
            return found._replace(rejected=True)
    return problems[0] if problems else file


def _find_rejected_field(file: RawConfigFile, value: object) -> str | None:
    """Pi rejects all of models.json for any schema violation. In its other files, it skips or ignores the field."""
    if file.path.name == "models.json" and file.violations is not None:
        field = next((violation.field for violation in file.violations if violation.kind != "unknown"), None)
        return field and re.sub(r"\.[0-9]+", ".*", field)
    return find_invalid_field(file.path.name, value)


def _is_tolerated(name: str, problem: FileProblem | None, layout: Layout) -> bool:
    if problem == "byte-order-mark":
        return layout.is_at_least(*_BYTE_ORDER_MARK_SINCE.get(name, _DEFAULT_BYTE_ORDER_MARK_SINCE))
    if problem in ("comments", "trailing-comma"):
        return name == "models.json" and layout.is_at_least(*_MODELS_COMMENTS_SINCE)
    return False
