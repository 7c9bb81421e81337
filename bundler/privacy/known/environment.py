"""Find the private values in environment variables."""

import os
import re
from collections.abc import Iterator, Mapping

from bundler.privacy.known import values as known_values
from bundler.privacy.known.public import is_model_name, is_public_name
from redaction import Known

# These describe the system, the terminal or the model, so their values may appear in a bundle.
_PUBLIC_NAMES = frozenset(
    """
    _ BROWSER COLORFGBG COLORTERM COMSPEC DESKTOP_SESSION DISPLAY EDITOR HOME HOMEPATH HOSTNAME HOSTTYPE LANG LANGUAGE
    LOGNAME LSCOLORS MACHTYPE MSYSTEM NODE_ENV OLDPWD OS OSTYPE PATHEXT PROMPT PS1 PS2 PWD SHELL SHLVL TERM TERMINFO
    TMUX TZ USER USERNAME USERPROFILE VISUAL WAYLAND_DISPLAY WSL_DISTRO_NAME WSLENV
    """.split()  # noqa: SIM905
)
_PUBLIC_PREFIXES = ("BASH_FUNC_", "LC_", "LESS", "NPM_LIFECYCLE_", "PROCESSOR_", "TERM_", "TERMINAL_", "XDG_", "__CF")
_PUBLIC_WORDS = frozenset(
    """
    ARCH COLORS ENCODING FLAGS FORMAT LEVEL LOCALE MODEL MODELS OPTIONS OPTS PAGER PLATFORM PROVIDER REGION THEME
    VERSION
    """.split()  # noqa: SIM905
)
_SYSTEM_DIRECTORIES = (
    r"(?i)/(?:usr|bin|sbin|lib|etc|dev|tmp|var|run|proc|nix|snap|private)\b|[a-z]:\\(?:windows|program)"
)


def iter_environment_values(environ: Mapping[str, str], pi_prefix: str = "PI") -> Iterator[Known]:
    """Yield the private values in `environ`. `pi_prefix` is the prefix of Pi's own variables."""
    for name, value in environ.items():
        yield from iter_variable_values(name, value, pi_prefix)


def iter_variable_values(name: str, value: str, pi_prefix: str = "PI") -> Iterator[Known]:
    """Yield the private parts of the variable `name` with `value`. `pi_prefix` is that of Pi's own variables."""
    upper = name.upper()
    if upper in _PUBLIC_NAMES or len(value) < known_values.MIN_SECRET_CHARS:
        return
    if known_values.is_secret_assignment(name, value) and not (os.path.isabs(value) and os.path.exists(value)):
        yield from known_values.iter_assignment_values(name, value)
    elif upper == "NO_PROXY":
        domains = re.findall(r"(?<![\w-])[\w-]++(?:\.[A-Za-z][\w-]*)+", value.lower())
        yield from (known for domain in domains for known in known_values.iter_host_values(domain))
    elif upper.endswith("_PROXY"):
        yield from known_values.iter_url_values(value)
    elif upper.endswith(("_OPTS", "_OPTIONS", "_ARGS", "_COMMAND", "_HEADERS")):
        yield from known_values.iter_command_values(value)
    elif "://" in value or not _is_public_variable(upper, value, pi_prefix):
        yield from known_values.iter_assignment_values("", value)


def _is_public_variable(name: str, value: str, pi_prefix: str) -> bool:
    if name.startswith((*_PUBLIC_PREFIXES, f"{pi_prefix}_SESSION_", f"{pi_prefix}_CODING_AGENT", "PI_BUNDLE_")):
        return True
    if name.endswith(("PATH", "PACKAGE_DIR", "MODEL")):
        return True
    if _PUBLIC_WORDS.intersection(name.split("_")):
        return not known_values.is_opaque(value)
    # The home prefix is aliased separately, and the remainder, such as `.nvm`, is diagnostic.
    in_home = re.match(r"(?i)~|/root\b|/home/|/Users/|[a-z]:\\Users\\", value)
    return bool(in_home or re.match(_SYSTEM_DIRECTORIES, value) or is_public_name(value) or is_model_name(value))
