"""The working directory, its trust, and where each extension, skill and package comes from."""

from typing import Annotated, Literal

from bundler.model.base import Commit, Count, Name, Scope, Section, Version, constrain_pattern
from bundler.model.core import Model

VERSION_RANGE_PATTERN = "[0-9xX*^~<>=|. -]{1,120}"
TrustReason = Literal[
    "nothing-to-trust", "trust-store", "default-setting", "never-decided", "store-unreadable", "before-project-trust"
]
RequirementTarget = Literal["pi", "node"]
Origin = Literal["discovered", "settings", "package"]
SkillRoot = Literal["pi", "agents", "settings", "package"]
"""`pi`: `skills` in the agent directory or in the project's `.pi`. `agents`: an `.agents/skills` directory."""
PackageProblem = Literal["not-installed", "off-pin", "bad-source", "untrusted", "overridden"]
SkipReason = Literal[
    "disabled",  # by a pattern in the settings or in the package's manifest
    "untrusted",
    "ignored",  # by .ignore or .fdignore
    "git-ignored",
    "hidden",  # its name starts with a dot
    "wrong-file-name",
    "wrong-folder",  # a plausible directory that Pi does not search
    "shadowed",  # a SKILL.md or an index file above it ends the search
    "missing",  # the settings or a manifest name a path that does not exist
    "not-in-manifest",  # its package lists other resources
    "only-a-pattern",  # a wildcard in the settings filters paths, and adds none
    "broken-link",
    "unreadable",
    "off-pin",  # Pi skips the whole package
]
SkillProblem = Literal[SkipReason, "no-description", "bad-front-matter", "collision"]
FrontMatterFault = Literal[
    "absent",
    "not-first",
    "unclosed",
    "byte-order-mark",
    "utf-16",
    "unquoted-colon",
    "duplicate-key",
    "syntax",
    "no-description",
    "description-not-text",
    "name-not-text",
]
PackageKind = Literal["npm", "git", "local"]


class Project(Section):
    cwd: Name | None = None
    git_repository: bool = False
    trusted: bool | None = None
    """Inferred from files, which record no flag or choice for one session. None if Pi would prompt."""
    trust_reason: TrustReason | None = None
    trust_inherited: bool = False
    """The stored decision is that of an ancestor directory."""
    needs_trust: tuple[Name, ...] = ()
    """The resources that Pi loads only from a trusted project, such as `.pi/skills`."""


VersionRange = Annotated[str, constrain_pattern(VERSION_RANGE_PATTERN)]
ExtensionEvent = Literal[
    "agent_end", "before_agent_start", "before_provider_request", "context", "input", "tool_call", "turn_end"
]


class UnmetRequirement(Model):
    """A range in a package's `peerDependencies` or `engines` that the installed version does not satisfy."""

    target: RequirementTarget
    range: VersionRange
    installed: Version
    is_too_old: bool = False
    """`installed` is below the range."""
    is_optional: bool = False


class Package(Model):
    name: Name
    kind: PackageKind
    source: Name
    scope: Scope
    version: Version | None = None
    commit: Commit | None = None
    pin: Name | None = None
    off_pin: bool = False
    """Pi skips or reinstalls such an npm package, and loads such a git checkout as it is."""
    filtered: bool = False
    enabled: bool = True
    why_not: PackageProblem | None = None
    unmet_requirements: tuple[UnmetRequirement, ...] = ()
    is_empty: bool = False
    """It is installed, and provides no extension, skill, prompt or theme."""
    public: bool = False
    """There is offline evidence that it is published, so its names are preserved."""
    repository: Name | None = None
    """The repository of a public package, such as `github.com/owner/name`."""
    bugs_url: Name | None = None
    """The issue tracker of a public package, if it is on a known forge."""


class ExtensionSource(Model):
    """What a text search finds in an extension's source. Computed names are missed, and dead code is included."""

    has_tools: bool = False
    tools: tuple[Name, ...] = ()
    has_provider: bool = False
    events: tuple[ExtensionEvent, ...] = ()
    missing_exports: tuple[Name, ...] = ()
    """Values that it imports from Pi, and that the installed Pi does not export."""


class Extension(Model):
    name: Name
    path: Name
    scope: Scope
    origin: Origin
    package: Name | None = None
    version: Version | None = None
    enabled: bool = True
    why_not: SkipReason | None = None
    """`untrusted` only if nothing else is wrong."""
    source: ExtensionSource | None = None
    """None if it is not enabled."""


class Skill(Model):
    name: Name
    path: Name
    scope: Scope
    origin: Origin
    root: SkillRoot = "pi"
    depth: Count = 2
    """How many parts of `path` lie below the root: 2 for `pdf/SKILL.md`, 0 if the path is itself the root."""
    package: Name | None = None
    size: Count | None = None
    """Characters, as for a tool result."""
    enabled: bool = True
    why_not: SkillProblem | None = None
    """`untrusted` only if nothing else is wrong."""
    front_matter: FrontMatterFault | None = None
    line: Count | None = None
    """The line of the YAML error."""
    invalid_name: bool = False
    """Pi warns of it, and loads the skill."""
    command_only: bool = False
    """`disable-model-invocation` is set, so the skill is not listed to the model."""
    tools: tuple[Name, ...] = ()
    """The names under `allowed-tools`."""

    @property
    def relative_parts(self) -> list[str]:
        """The path below the root."""
        return self.path.split("/")[-self.depth :] if self.depth else []


class Resources(Section):
    """In Pi's order of precedence, then the skipped ones. The status is `partial` if a limit was reached."""

    packages: tuple[Package, ...] = ()
    extensions: tuple[Extension, ...] = ()
    skills: tuple[Skill, ...] = ()
