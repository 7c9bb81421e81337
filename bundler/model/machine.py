"""The install of Pi and the machine that it runs on."""

from typing import Literal

from bundler.model.base import Count, Name, Section, Time, Version
from bundler.model.core import Model

InstallMethod = Literal[
    "installer", "npm", "pnpm", "yarn", "bun", "volta", "binary", "homebrew", "nix", "source", "unknown"
]
SystemName = Literal["linux", "macos", "windows", "android", "other"]
Multiplexer = Literal["tmux", "screen", "zellij"]
BashState = Literal["found", "shell-path-missing", "wsl-stub", "none"]
RuntimeName = Literal["node", "bun"]
RuntimeSource = Literal["process", "wrapper", "shebang", "path", "built-in"]


class Runtime(Model):
    """The Node or Bun that runs Pi, which need not be the first on PATH."""

    name: RuntimeName
    version: Version | None = None
    path: Name | None = None
    found_by: RuntimeSource | None = None


class PiInstall(Model):
    package: Name | None = None
    app_name: Name | None = None
    """Set for a rebranded fork."""
    version: Version | None = None
    method: InstallMethod = "unknown"
    path: Name | None = None
    minimum_node: Version | None = None


class Install(Section):
    pi: PiInstall | None = None
    named: bool = False
    """The reporter or the host selected this Pi explicitly."""
    runtime: Runtime | None = None
    others: tuple[PiInstall, ...] = ()
    """Further installs on PATH, distinct by real path."""


class Terminal(Model):
    program: Name | None = None
    version: Version | None = None
    term: Name | None = None
    multiplexer: Multiplexer | None = None
    columns: Count | None = None
    rows: Count | None = None
    over_ssh: bool = False


class Process(Model):
    pid: Count
    parent_pid: Count | None = None
    name: Name
    started: Time | None = None
    memory_bytes: Count | None = None
    in_this_project: bool = False
    cpu_percent: Count | None = None
    """Of one core. Measured only for a Pi in this project that was runnable at collection."""
    is_busy: bool = False
    """It used a whole core, or waited for one, throughout the measurement."""


class System(Section):
    os: SystemName | None = None
    os_version: Version | None = None
    distribution: Name | None = None
    architecture: Name | None = None
    wsl: bool = False
    container: bool = False
    terminal: Terminal | None = None
    shell: Name | None = None
    tool_shell: BashState | None = None
    """The shell that Pi's bash tool would get."""
    cpus: Count | None = None
    memory_bytes: Count | None = None
    memory_free_bytes: Count | None = None
    disk_free_bytes: Count | None = None
    pi_processes: tuple[Process, ...] = ()
