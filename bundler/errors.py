"""The errors that reach users."""

import os


class BundleError(Exception):
    """Refused input or a failed check. The message is one line, names the cause, and quotes no file's content."""


class OptionError(BundleError):
    """An invalid value of `option`. The message starts with the option's Python name."""

    def __init__(self, option: str, problem: str) -> None:
        super().__init__(option, problem)
        self.option = option
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.option} {self.problem}"

    def format_for_cli(self) -> str:
        """Return the message with the option spelled as a command-line flag."""
        return f"--{self.option.replace('_', '-')} {self.problem}"


def is_strict_mode() -> bool:
    """Whether `PI_BUNDLE_STRICT` is set, so that an exception of a collector or a rule propagates."""
    return bool(os.environ.get("PI_BUNDLE_STRICT"))
