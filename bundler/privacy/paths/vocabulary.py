"""Path parts that describe an installation and identify no user."""

import re

_SYSTEM = """
    usr local lib lib64 libexec bin sbin opt share etc var tmp private home Users mnt Volumes Applications Library
    snap nix store run data files com.termux proc cygdrive wsl$ wsl.localhost $bunfs ~BUN root .. . ~
    AppData Roaming Local LocalLow Programs ProgramData Windows WindowsApps System32 Microsoft Temp Git
    .local .config .cache state Caches Contents Resources resources app.asar app.asar.unpacked MacOS
"""
_INSTALLERS = """
    homebrew Homebrew .linuxbrew Cellar scoop apps shims chocolatey WinGet Packages current latest default
    .nvm nvm nvm4w .fnm fnm fnm_multishells node-versions versions installation .volta Volta tools image packages
    .asdf mise installs .nodenv n .nix-profile node nodejs npm .npm .npm-global _npx pnpm .pnpm global .yarn yarn Yarn
    berry cache .bun bun install .deno .venv venv .pyenv pipx venvs uv conda envs miniconda3 anaconda3 Python Scripts
    .pi agent sessions pi-mono coding-agent
"""
_SOURCE = "dist src build out esm cjs core internal test tests extensions skills prompts themes"
_PROGRAMS = "node nodejs bun deno pi npm npx pnpm yarn python python3 bash sh zsh fish dash nu pwsh powershell cmd wsl"
_FILES = """
    package.json settings.json auth.json models.json mcp.json trust.json crashes.json keybindings.json tsconfig.json
    SKILL.md AGENTS.md SYSTEM.md APPEND_SYSTEM.md README.md pi-crash.log pi-tui-crash.log pi-debug.log native
"""

COMMON_PARTS = frozenset(
    [
        *f"{_SYSTEM} {_INSTALLERS} {_SOURCE} {_PROGRAMS} {_FILES}".split(),
        *("", "Program Files", "Program Files (x86)", "Application Support"),
    ]
)
RESOURCE_DIRECTORIES = frozenset(["extensions", "skills", "prompts", "themes", "extension", "skill"])
"""Directories in the agent directory or a project's `.pi`. The singular forms are typos that discovery reports."""
PACKAGE_DIRECTORIES = frozenset(["node_modules", "site-packages", "dist-packages"])
SKILL_PARENT_DIRECTORIES = frozenset([".agents", ".claude", ".codex"])
"""Directories whose `skills` subdirectory contains skills."""
STRUCTURAL_NAMES = frozenset([*RESOURCE_DIRECTORIES, *PACKAGE_DIRECTORIES, "src", "dist", "SKILL", "index"])
"""Names that occur in most packages. An alias in their position would be trivial to guess."""
CODE_SUFFIXES = (".ts", ".js", ".mjs", ".cjs", ".mts", ".cts", ".tsx", ".jsx", ".py", ".node", ".wasm")
MODEL_SUFFIXES = (".gguf", ".safetensors")
"""A local inference server uses the file name as the model id."""
_PLAIN_SUFFIXES = (".json", ".jsonl", ".md", ".log", ".txt", ".yaml", ".yml", ".toml", ".sh", ".exe", ".zip")

FLAT_GIT_HOSTS = frozenset(["github.com", "gist.github.com", "bitbucket.org", "codeberg.org", "git.sr.ht"])
"""Public forges without subgroups, where a repository is always `owner/name`."""
PUBLIC_GIT_HOSTS = FLAT_GIT_HOSTS | {"gitlab.com", "gitee.com"}
STORE_ENTRY = r"(?P<name>(?:@[\w.-]+\+)?[\w.-]+)(?P<version>@\d+\.\d+\.\d+)"
"""The start of the directory name of a registry package in pnpm's or Bun's store."""

_VERSION_OR_DRIVE = re.compile(r"(?:(?:node|[Pp]ython|bun)[@-]?)?v?\d{1,3}(?:\.\d{1,3}){0,2}(?:_\d)?|[A-Za-z]:")


def is_common_part(part: str) -> bool:
    """Return whether `part` is a standard directory, file or version name."""
    if part in COMMON_PARTS:
        return True
    stem = part.removesuffix(".lock").removesuffix(".exe").removesuffix(".cmd").removesuffix(".ps1")
    return stem in COMMON_PARTS or _VERSION_OR_DRIVE.fullmatch(part) is not None


def get_public_suffix(name: str) -> str:
    """Return the file extension of `name` if an alias may preserve it, or an empty string."""
    suffix = name[name.rfind(".") :]
    return suffix if suffix in _PLAIN_SUFFIXES or suffix in CODE_SUFFIXES else ""
