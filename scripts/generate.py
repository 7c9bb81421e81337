"""Write the files that are derived from the code: `python -m scripts.generate`. A test fails if one is stale."""

from pathlib import Path

from scripts.command_reference import render_command_reference
from scripts.json_schemas import generate_json_schemas
from scripts.limit_reference import render_limit_reference
from scripts.rule_reference import render_rule_reference

ROOT = Path(__file__).parents[1]
GENERATED_MARKER = "<!-- Generated from here on by `python -m scripts.generate`. -->\n"


def generate_files() -> dict[Path, str]:
    """Return the expected content of each generated file, by path."""
    files = {ROOT / "schemas" / name: text for name, text in generate_json_schemas().items()}
    pages = {
        "commands.md": render_command_reference(),
        "limits.md": render_limit_reference(ROOT),
        "rules.md": render_rule_reference(),
    }
    for name, reference in pages.items():
        page = ROOT / "docs" / name
        handwritten_text = page.read_text("utf-8").partition(GENERATED_MARKER)[0]
        files[page] = f"{handwritten_text}{GENERATED_MARKER}{reference}"
    return files


if __name__ == "__main__":
    for path, text in generate_files().items():
        path.write_text(text, "utf-8", newline="\n")
