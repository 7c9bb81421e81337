"""Generate the rule lists of docs/rules.md."""

import inspect
from itertools import groupby

from bundler.diagnose.engine import load_rules
from scripts.markdown import render_definitions

SECTIONS = {
    1: "The model does not answer",
    2: "Streamed text is doubled or missing",
    3: "The UI stays running",
    4: "A tool did not run",
    5: "A tool ran twice",
    6: "Approved arguments differ from executed ones",
    7: "A skill is not found",
    8: "A skill is found but not followed",
    9: "An extension fails to load",
    10: "Behaviour doubles after a reload",
    11: "A provider has no models",
    12: "History shrinks after a resume",
    13: "Messages double after a resume",
    14: "Old events follow a session switch",
    15: "An SDK extension gets no `session_start`",
    16: "Extensions are not cleaned up on exit",
    17: "RPC does not answer",
    18: "An RPC dialog does not work",
    19: "A worker crashed",
}


def render_rule_reference() -> str:
    """Return a Markdown list of the rules in each section."""
    text = ""
    ordered = sorted(load_rules(), key=lambda rule: rule.section or len(SECTIONS) + 1)
    for section, rules in groupby(ordered, key=lambda rule: rule.section):
        heading = f"{section}. {SECTIONS[section]}" if section else "Install, configuration and session files"
        definitions = (
            (f"`{rule.id}` ({rule.layer})", (inspect.getdoc(rule.check) or "").partition("\n\n")[0]) for rule in rules
        )
        text += f"\n## {heading}\n\n{render_definitions(definitions)}"
    return text
