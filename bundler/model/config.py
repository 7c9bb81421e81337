"""Pi's configuration: its files, settings, providers and MCP servers. Never a credential's value."""

from typing import Literal

from bundler.model.base import Count, Integer, Name, Scope, Section, Text, Time, Version
from bundler.model.core import Model

ConfigName = Literal["settings.json", "auth.json", "models.json", "mcp.json", "trust.json", "keybindings.json"]
ViolationKind = Literal["invalid", "missing", "unknown"]
UrlProblem = Literal["no-scheme", "endpoint-path", "extra-version", "no-path"]
FileProblem = Literal[
    "unreadable", "too-large", "byte-order-mark", "utf-16", "comments", "trailing-comma", "syntax", "wrong-shape"
]
RequiredModelField = Literal["api", "baseUrl"]
AuthSource = Literal["auth.json", "models.json", "environment"]
AuthType = Literal["api-key", "oauth", "cloud", "none"]
ModelSource = Literal["models.json", "catalog", "cache"]
Endpoint = Literal["official", "local", "gateway"]


class SchemaViolation(Model):
    """A field that fails the installed Pi's JSON Schema. Its value is never stored."""

    kind: ViolationKind
    field: Name
    """The dotted path, with `*` for each user-defined key."""
    key: Name | None = None
    """The first user-defined key in the path, such as the provider or MCP server."""
    unknown_key: Name | None = None
    """For `unknown`: the name of the field."""
    expected: Text | None = None
    """The required form. For `unknown`, the most similar valid name."""


class ConfigFile(Model):
    name: ConfigName
    scope: Scope = "user"
    problem: FileProblem | None = None
    rejected_by_pi: bool = False
    """Whether the installed version of Pi cannot read the file."""
    line: Count | None = None
    field: Name | None = None
    """For `wrong-shape`: the path of the invalid field, with `*` for each user-defined key."""
    violations: tuple[SchemaViolation, ...] = ()


class Setting(Model):
    """A setting or compat flag. `value` is None if the allow-list excludes the value."""

    key: Name
    value: bool | Integer | float | Name | None = None
    scope: Scope = "user"
    known: bool = True
    resembles: Name | None = None
    """For an unknown key: the known setting that differs from it by one edit."""
    wrong_type: bool = False
    """Such as the string "false" for a boolean."""


class Lock(Model):
    file: Name
    age_seconds: Count
    stuck: bool = False
    """Pi cannot reclaim the lock: it is a file, a non-empty directory, or dated in the future."""


class MisplacedFile(Model):
    """A file that looks like Pi's configuration, in a location or with a name that Pi does not read."""

    path: Name
    intended: ConfigName


class Config(Section):
    agent_dir: Name | None = None
    files: tuple[ConfigFile, ...] = ()
    settings: tuple[Setting, ...] = ()
    """Keys are dotted, as in `retry.maxRetries`. Settings of a file that Pi rejects are omitted."""
    variables_set: tuple[Name, ...] = ()
    """Which of the proxy, CA, Node and Pi variables are set."""
    locks: tuple[Lock, ...] = ()
    misplaced_files: tuple[MisplacedFile, ...] = ()
    default_tools: tuple[Name, ...] | None = None
    """The tools that the `defaultTools` setting selects. None if it is not set."""


class Auth(Model):
    type: AuthType
    source: AuthSource | None = None
    form: Literal["literal", "variable", "command", "bare-variable-name"] | None = None
    variable: Name | None = None
    """The variable that the credential comes from, or that a bare name stands for."""
    expired: bool | None = None
    expires: Time | None = None
    refreshable: bool | None = None
    overrides: tuple[AuthSource, ...] = ()
    """Other sources that hold a credential, which Pi does not use."""


class ModelEntry(Model):
    id: Name
    source: ModelSource | None = None
    """None for a model that was used or chosen, and that no file lists."""
    api: Name | None = None
    context_window: Count | None = None
    max_tokens: Count | None = None
    reasoning: bool | None = None
    images: bool | None = None
    compat: tuple[Setting, ...] = ()


class Provider(Model):
    name: Name
    built_in: bool = False
    in_models_json: bool = False
    in_rejected_file: bool = False
    """It has an entry in a models.json or auth.json that Pi cannot read."""
    lacks: RequiredModelField | None = None
    """The required field that one of its models in models.json lacks, so that Pi drops the provider."""
    api: Name | None = None
    has_unknown_api: bool = False
    """`api` is not one that the installed Pi implements. An extension can still register it."""
    similar_api: Name | None = None
    endpoint: Endpoint | None = None
    url_problem: UrlProblem | None = None
    """How `baseUrl` differs from the form that `api` expects. `no-path` is valid for some servers."""
    auth: Auth | None = None
    has_malformed_auth: bool = False
    """Its entry in auth.json has no valid `type` or no `key`, so Pi ignores it."""
    unset_variables: tuple[Name, ...] = ()
    """Variables that its key or headers refer to, and that have no value."""
    compat: tuple[Setting, ...] = ()
    model_count: Count | None = None
    """How many models the files list for it. None when Pi's catalog could not be read."""
    non_chat_model_count: Count = 0
    """Image and classifier models in models.json, which `model_count` excludes."""
    needs_catalog_refresh: bool = False
    """Its models come only from its server, and none is cached."""
    models: tuple[ModelEntry, ...] = ()
    """Those in use, then those of models.json."""


class Providers(Section):
    default_provider: Name | None = None
    default_model: Name | None = None
    providers: tuple[Provider, ...] = ()


McpProblem = Literal[
    "bad-name",
    "bad-url",
    "no-command-or-url",
    "unsupported-transport",
    "wrong-shape",
    "command-line",
    "name-collision",
    "project-auth",
]
McpExposure = Literal["codemode", "deferred", "direct", "hidden"]
McpTransport = Literal["stdio", "http", "sse", "unknown"]
McpSkipReason = Literal[
    "disabled", "untrusted", "overridden", "invalid", "file-rejected", "pi-too-old", "builtin-disabled"
]


class McpServer(Model):
    name: Name
    scope: Scope = "user"
    transport: McpTransport = "unknown"
    enabled: bool = True
    why_not: McpSkipReason | None = None
    problem: McpProblem | None = None
    """`command-line`: `command` holds arguments as well as the program."""
    command: Name | None = None
    """The program's name, without its directory."""
    command_found: bool | None = None
    package: Name | None = None
    """The package that a runner such as npx or uvx starts."""
    version: Version | None = None
    """The version that the package is pinned to."""
    endpoint: Literal["local", "remote"] | None = None
    exposure: McpExposure | None = None
    """None if unset, which Pi's built-in client treats as `codemode`."""
    violations: tuple[SchemaViolation, ...] = ()
    unset_variables: tuple[Name, ...] = ()


class Mcp(Section):
    servers: tuple[McpServer, ...] = ()
    uses_adapter: bool = False
    """The pi-mcp-adapter package replaces Pi's built-in client, and reads files of its own."""
    ignored_files: tuple[Name, ...] = ()
    """Files that define servers, and that neither Pi nor an installed adapter reads."""
    invalid_files: tuple[Name, ...] = ()
    """Files of the adapter that are not valid JSON."""
