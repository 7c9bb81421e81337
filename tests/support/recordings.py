"""The files that real Pi wrote in each scenario, so that tests need no Node.

`python -m tests.support.recordings` records them again. Paths and planted strings are stored as `<<name>>`.
"""

import json
import tempfile
from pathlib import Path

from tests.support.canaries import CANARIES
from tests.support.environment import PiEnvironment, write_file
from tests.support.live import PACKAGE, VERSIONS, get_live_pis
from tests.support.scenarios import SCENARIOS

RECORDINGS_DIRECTORY = Path(__file__).parents[1] / "recordings"
RECORDED = [(version, name) for version in VERSIONS for name in SCENARIOS]
KEPT_SECTIONS = ("skills", "project_context", "cwd")


def restore_recording(version, name, root):
    """Restore the `PiEnvironment` of a recorded scenario, with a stub of Pi's package."""
    recording = json.loads((RECORDINGS_DIRECTORY / version / f"{name}.json").read_text("utf-8"))
    package_dir = root.parent / "node_modules" / PACKAGE
    write_file(package_dir / "package.json", {"name": PACKAGE, "version": version, "piConfig": {"configDir": ".pi"}})
    environment = PiEnvironment(package_dir, root)
    environment.close()
    for path, lines in recording["files"].items():
        text = "\n".join(lines)
        for label, value in _get_placeholders(environment, package_dir).items():
            path, text = path.replace(f"<<{label}>>", value), text.replace(f"<<{label}>>", value)
        write_file(root / path, text)
    environment.exit_code = recording["exit_code"]
    return environment


def _get_placeholders(environment, package_dir):
    dashed = str(environment.root).strip("/").replace("/", "-")
    return {"pi": package_dir.as_posix(), "root": environment.root.as_posix(), "dashed": dashed, **CANARIES}


def _read_files(environment):
    paths = (
        path for path in environment.root.rglob("*") if path.is_file() and environment.home / "tmp" not in path.parents
    )
    return {path.relative_to(environment.root).as_posix(): path.read_text("utf-8") for path in sorted(paths)}


def _strip_system_prompt(value):
    """Pi's system prompt and tool descriptions are long, and are Pi's own text."""
    if value.get("role") == "system":
        sections = {name: text for name, text in value.get("sections", {}).items() if name in KEPT_SECTIONS}
        if skills := sections.get("skills"):
            sections["skills"] = skills[skills.index("<available_skills>") :]
        value.update(sections=sections, toolsAdded=[{"name": tool["name"]} for tool in value.get("toolsAdded", [])])
    return value


def _strip_line(line):
    try:
        return json.dumps(json.loads(line, object_hook=_strip_system_prompt), separators=(",", ":"))
    except ValueError:
        return line


def _record_scenario(pi, name, root):
    environment = PiEnvironment(pi.executable, root)
    before = _read_files(environment)
    try:
        SCENARIOS[name].run(environment)
    finally:
        environment.close()
    files = {}
    for path, text in _read_files(environment).items():
        if before.get(path) != text:
            if path.endswith(".jsonl") and path != "commands.jsonl":
                text = "\n".join(map(_strip_line, text.split("\n")))
            for label, value in _get_placeholders(environment, pi.package_dir).items():
                path, text = path.replace(value, f"<<{label}>>"), text.replace(value, f"<<{label}>>")
            files[path] = text.split("\n")
    write_file(
        RECORDINGS_DIRECTORY / pi.version / f"{name}.json", {"exit_code": environment.proc.returncode, "files": files}
    )


if __name__ == "__main__":
    for live_pi in get_live_pis():
        for scenario in SCENARIOS:
            with tempfile.TemporaryDirectory() as scratch:
                _record_scenario(live_pi, scenario, Path(scratch).resolve() / "environment")
