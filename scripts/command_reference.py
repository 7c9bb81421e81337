"""Generate the reference in docs/commands.md from the declarations that `--help` uses."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

import typer

from bundler.cli.main import build_app
from scripts.markdown import render_definitions


def render_command_reference() -> str:
    """Return a Markdown section for each visible command, and one for the options that several commands share."""
    commands = dict(_iter_commands(typer.main.get_command(build_app()), ""))
    usage_counts = Counter(
        _describe_parameter(parameter)
        for command in commands.values()
        for parameter in command.params
        if parameter.param_type_name == "option"
    )
    shared = [definition for definition, count in usage_counts.items() if count > 1]
    sections = (_render_command(name, command, shared) for name, command in commands.items())
    return f"\n## Shared options\n\n{render_definitions(shared)}{''.join(sections)}"


def _iter_commands(command: Any, name: str) -> Iterator[tuple[str, Any]]:
    if not hasattr(command, "commands"):
        yield name, command
        return
    for word, subcommand in command.commands.items():
        if not subcommand.hidden:
            yield from _iter_commands(subcommand, f"{name} {word}".strip())


def _render_command(name: str, command: Any, shared: list[tuple[str, str]]) -> str:
    definitions, shared_flags = [], []
    for parameter in command.params:
        if (definition := _describe_parameter(parameter)) in shared:
            shared_flags.append(f"`{parameter.opts[0]}`")
        else:
            definitions.append(definition)
    if shared_flags:
        definitions.append(("Shared", ", ".join(shared_flags)))
    summary = " ".join(command.help.split())
    return f"\n## {name}\n\n{summary}\n" + (f"\n{render_definitions(definitions)}" if definitions else "")


def _describe_parameter(parameter: Any) -> tuple[str, str]:
    return f"`{_format_usage(parameter)}`", parameter.help or ""


def _format_usage(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return str(parameter.metavar or parameter.name.upper())
    annotation = parameter.type_descriptor.validation_annotation
    choices = "|".join(get_args(annotation)) if get_origin(annotation) is Literal else ""
    value = "" if parameter.is_flag else parameter.metavar or choices or "VALUE"
    return f"{', '.join(parameter.opts)} {value}".strip()
