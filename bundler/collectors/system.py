"""Collect the operating system, its resources and the running Pi processes."""

import os
import platform
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from bundler.collectors.context import Context
from bundler.collectors.terminal import describe_terminal, get_shell_name
from bundler.model.base import parse_time, parse_version_string
from bundler.model.machine import Process, System, SystemName
from bundler.pi.config.settings import get_effective_setting
from bundler.pi.execution.processes import RunningPi, measure_cpu_load, measure_memory
from bundler.pi.execution.shell import detect_bash_state
from bundler.pi.json_values import as_text
from bundler.pi.jsonfile import read_text

_SYSTEMS: dict[str, SystemName] = {"linux": "linux", "darwin": "macos", "win32": "windows", "android": "android"}
# An allow-list, since the id of an in-house distribution would identify the company.
_DISTRIBUTIONS = "almalinux alpine amzn arch centos debian fedora gentoo linuxmint manjaro nixos pop rhel rocky ubuntu"


def collect_system(context: Context) -> System:
    """Build the `system` section from `context`."""
    layout, scrubber = context.layout, context.scrubber
    environ = layout.environ
    system = "android" if "TERMUX_VERSION" in environ else _SYSTEMS.get(sys.platform, "other")
    memory_bytes, memory_free_bytes = measure_memory()
    shell_path = as_text(get_effective_setting(context.config, "shellPath", trusted=context.is_trusted))
    distribution = _read_distribution() if system == "linux" else None
    shell = get_shell_name(environ)
    return System(
        status="ok",
        os=system,
        os_version=parse_version_string(_get_os_release(system)),
        distribution=scrubber.redact_text(distribution) if distribution else None,
        architecture=scrubber.redact_public_name(platform.machine()) or None,
        wsl=system == "linux" and ("WSL_DISTRO_NAME" in environ or "microsoft" in platform.release().lower()),
        container=_is_in_container(environ),
        terminal=describe_terminal(environ, scrubber),
        shell=scrubber.redact_text(shell) if shell else None,
        tool_shell=detect_bash_state(layout, shell_path, windows=system == "windows"),
        cpus=os.cpu_count(),
        memory_bytes=memory_bytes,
        memory_free_bytes=memory_free_bytes,
        disk_free_bytes=_get_free_disk_bytes(layout.agent_dir),
        pi_processes=tuple(_describe_process(pi, context) for pi in context.pi_processes),
    )


def _describe_process(pi: RunningPi, context: Context) -> Process:
    load = measure_cpu_load(pi)
    return Process(
        pid=pi.pid,
        parent_pid=pi.parent_pid,
        name=context.scrubber.redact_name(pi.name),
        started=parse_time(int(pi.started * 1000)),
        memory_bytes=pi.memory_bytes,
        in_this_project=pi.in_this_project,
        cpu_percent=load.percent if load else None,
        is_busy=bool(load and load.is_busy),
    )


def _get_os_release(system: SystemName) -> str:
    if system == "macos":
        return platform.mac_ver()[0]
    return platform.version() if system == "windows" else platform.release()


def _read_distribution() -> str | None:
    fields = dict(re.findall(r'(?m)^(ID|VERSION_ID)="?([\w.-]+)', read_text(Path("/etc/os-release"))))
    if fields.get("ID") not in _DISTRIBUTIONS.split():
        return None
    return "-".join(filter(None, [fields["ID"], parse_version_string(fields.get("VERSION_ID"))]))


def _is_in_container(environ: Mapping[str, str]) -> bool:
    has_variable = any(name in environ for name in ("container", "KUBERNETES_SERVICE_HOST", "REMOTE_CONTAINERS"))
    return has_variable or any(os.path.exists(marker) for marker in ("/.dockerenv", "/run/.containerenv"))


def _get_free_disk_bytes(agent_dir: Path) -> int | None:
    """Return the free space of the file system that contains `agent_dir`, where Pi writes sessions."""
    for directory in (agent_dir, *agent_dir.parents):
        try:
            return shutil.disk_usage(directory).free
        except OSError:
            continue
    return None
