"""Escape, wrap and style lines for a terminal."""

import codecs
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple, Self, TextIO

from bundler.report.escape import escape_lines
from bundler.text import escape_control_characters

MIN_WIDTH = 20
MAX_TEXT_WIDTH = 120
_MAX_LABEL_WIDTH = 32
_MIN_VALUE_WIDTH = 24
_SGR_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "cyan": 36}
SPARKLINE_LEVELS = "▁▂▃▄▅▆▇█"
_ASCII_FALLBACKS = str.maketrans(
    {"·": "-", "…": "...", "│": "|", "→": "->", "✗": "x", "✓": "+", "▲": "!", "└": "`"}
    | dict(zip(SPARKLINE_LEVELS, "_.-~=+*#", strict=True))
)


class OutputFormat(NamedTuple):
    """The capabilities of an output stream."""

    color: bool = False
    width: int | None = None
    """None for a pipe, whose lines are not wrapped so that they can be searched."""
    encoding: str = "utf-8"
    restore_names: Callable[[str], str] | None = None
    """Replaces aliases by real names. It is set only for the reporter's own terminal."""

    @classmethod
    def from_stream(
        cls, stream: TextIO, environ: Mapping[str, str] = os.environ, restore_names: Callable[[str], str] | None = None
    ) -> Self:
        """Detect the format of `stream`, honouring `NO_COLOR`, `FORCE_COLOR` and `TERM` in `environ`.

        `restore_names` is ignored unless `stream` is a terminal, since a file or a pipe may be shared.
        """
        is_terminal = stream.isatty()
        # The legacy Windows console prints SGR codes as text. Terminals that support them set one of these variables.
        supports_ansi = sys.platform != "win32" or any(
            name in environ for name in ("WT_SESSION", "TERM_PROGRAM", "TERM")
        )
        color = is_terminal and supports_ansi and environ.get("TERM") != "dumb"
        forced = environ.get("FORCE_COLOR", "") not in ("", "0")
        width = None
        if is_terminal:
            try:
                width = max(MIN_WIDTH, os.get_terminal_size(stream.fileno()).columns or 80)
            except OSError:  # on Windows, `isatty` is true for NUL
                width = None
        encoding = codecs.lookup(stream.encoding or "utf-8").name
        color = (color or forced) and not environ.get("NO_COLOR")
        return cls(color, width, encoding, restore_names if is_terminal else None)

    def escape_text(self, text: str) -> str:
        """Escape the characters of `text` that are control characters or that `encoding` lacks."""
        text = escape_control_characters(text)
        if self.encoding.startswith("utf"):
            return text
        return text.translate(_ASCII_FALLBACKS).encode(self.encoding, "backslashreplace").decode(self.encoding)

    def apply_style(self, text: str, style: str) -> str:
        """Wrap `text` in the SGR codes of `style`, a space-separated list of `_SGR_CODES` keys."""
        if not (self.color and style and text.strip()):
            return text
        return f"\x1b[{';'.join(str(_SGR_CODES[word]) for word in style.split())}m{text}\x1b[0m"


class TerminalWriter:
    """Accumulates terminal lines. Every method takes raw text and escapes it."""

    def __init__(self, output_format: OutputFormat) -> None:
        self.output_format = output_format
        self._lines: list[str] = []

    def __str__(self) -> str:
        return "\n".join(self._lines).strip("\n")

    def has_width(self, width: int) -> bool:
        """Return whether a line of `width` cells fits."""
        return self.output_format.width is None or width <= self.output_format.width

    def write_blank_line(self) -> None:
        """Write a blank line, unless the last line is blank."""
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def write_heading(self, title: str) -> None:
        """Write `title` in bold, after a blank line."""
        self.write_blank_line()
        self.write_text(title, "bold")

    def write_text(
        self, text: str, style: str = "", *, indent: int = 0, prefix: str = "", prefix_style: str = ""
    ) -> None:
        """Write `text` in `style` after `indent` spaces. `prefix`, in `prefix_style`, precedes its first line, and
        later lines are aligned with that line.
        """
        self.write_columns([(" " * indent, ""), (prefix, prefix_style)], text, style)

    def write_columns(self, prefixes: Iterable[tuple[str, str]], text: str, style: str = "", suffix: str = "") -> None:
        """Write `text` in `style` after `prefixes`, which are (text, style) pairs. `suffix` follows it, dimmed."""
        escape_text, apply_style = self.output_format.escape_text, self.output_format.apply_style
        escaped_prefixes = [(escape_text(prefix), prefix_style) for prefix, prefix_style in prefixes]
        line_start = "".join(apply_style(*prefix) for prefix in escaped_prefixes)
        margin = count_cells("".join(prefix for prefix, _ in escaped_prefixes)) if self.output_format.width else 0
        restore_names = self.output_format.restore_names
        text = escape_text(restore_names(text) if restore_names else text)
        full_text, offset = text + escape_text(suffix), 0
        for line in self._wrap_lines(full_text, margin):
            offset = full_text.index(line, offset)
            suffix_offset = max(0, len(text) - offset)
            styled_line = apply_style(line[:suffix_offset], style) + apply_style(line[suffix_offset:], "dim")
            self._lines.append((line_start + styled_line).rstrip())
            line_start, offset = " " * margin, offset + len(line)

    def write_unwrapped(self, text: str, style: str = "", *, indent: int = 0, prefix: str = "") -> None:
        """Write `text` (a path, digest or URL) in `style` after `indent` spaces and `prefix`, with no line break, so
        that it can be copied.
        """
        escape_text, apply_style = self.output_format.escape_text, self.output_format.apply_style
        self._lines.append(" " * indent + apply_style(prefix, "dim") + apply_style(escape_text(text), style))

    def write_quote(self, text: str, indent: int = 2) -> None:
        """Write each line of the untrusted `text` after `indent` spaces and a bar, so that it cannot imitate the tool's
        own output.
        """
        escape_text = self.output_format.escape_text
        bar = " " * indent + self.output_format.apply_style(escape_text("│"), "dim")
        for source_line in escape_lines(text):
            self._lines += [f"{bar} {line}".rstrip() for line in self._wrap_lines(escape_text(source_line), indent + 2)]

    def write_pairs(self, pairs: Iterable[tuple[str, str]], indent: int = 2, label_style: str = "dim") -> None:
        """Write the (label, value) `pairs` in two columns, or on separate lines if the terminal is too narrow.

        Labels are in `label_style`, after `indent` spaces.
        """
        rows = [(self.output_format.escape_text(label), value) for label, value in pairs]
        label_widths = [count_cells(label) for label, _ in rows]
        column_width = max((width for width in label_widths if width <= _MAX_LABEL_WIDTH), default=0) + 2
        for (label, value), label_width in zip(rows, label_widths, strict=True):
            if label_width < column_width and self.has_width(indent + column_width + _MIN_VALUE_WIDTH):
                padded_label = label + " " * (column_width - label_width)
                self.write_text(value, indent=indent, prefix=padded_label, prefix_style=label_style)
            else:
                self.write_text(label, label_style, indent=indent)
                if value:
                    self.write_text(value, indent=indent + 2)

    def _wrap_lines(self, text: str, margin: int) -> Iterable[str]:
        if self.output_format.width is None:
            return [text]
        available_width = min(self.output_format.width, margin + MAX_TEXT_WIDTH) - margin
        return wrap_text(text, max(2, available_width))


def count_cells(text: str) -> int:
    """Return the number of terminal columns that the printable `text` occupies."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # imported here, as piped `collect` output never needs it

    return cell_len(text)


def wrap_text(text: str, width: int) -> Iterator[str]:
    """Split `text` at spaces into lines of at most `width` cells. A word wider than `width` is split too."""
    line, line_width = "", 0
    for index, word in enumerate(text.split(" ")):
        word_width = count_cells(word)
        if index and (line_width + 1 + word_width <= width or (word_width > width and line_width + 3 <= width)):
            line, line_width = line + " ", line_width + 1
        elif index:
            yield line
            line, line_width = "", 0
        for piece in [word] if word_width <= width else word:
            if line_width + count_cells(piece) > width:
                yield line
                line, line_width = "", 0
            line, line_width = line + piece, line_width + count_cells(piece)
    yield line
