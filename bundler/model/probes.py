"""The results of `doctor` and `bisect`."""

from typing import Literal

from bundler.model.base import Count, Integer, Name, Section
from bundler.model.core import Model
from bundler.model.faults import ErrorText

StartupOutcome = Literal["started", "exited", "timed-out"]
StartupStep = Literal["import", "factory", "session_start", "resources_discover"]
CheckSkipReason = Literal[
    "disabled", "no-pi", "not-started", "no-model", "no-url", "no-mcp-client", "unsupported", "no-result"
]
"""`no-result`: Pi exited or blocked during the check."""
McpState = Literal["connected", "failed", "needs-sign-in", "timed-out", "not-installed"]
NetworkStage = Literal["dns", "tcp", "proxy", "tls", "http"]
CertificateIssuer = Literal["public", "system", "unknown"]
"""Which store has the chain's root: Node's bundled public CAs, only the operating system's, or neither."""
BisectMode = Literal["start", "run", "test", "interactive"]
BisectOutcome = Literal["found", "not-extensions", "no-fault", "flaky", "inconclusive"]


class ProbedExtension(Model):
    """An extension that Pi began to load."""

    path: Name
    loaded: bool | None = True
    """None if Pi stopped before it finished loading the extensions."""
    import_ms: Count = 0
    """Includes transpiling, which Pi caches."""
    factory_ms: Count = 0
    handler_ms: Count = 0
    """The time in its handlers of startup events."""
    tools: tuple[Name, ...] = ()
    commands: tuple[Name, ...] = ()
    opens_dialog: bool = False
    notice: ErrorText | None = None
    """The last notification of level `error` that it showed during startup."""


class MissingModel(Model):
    provider: Name
    id: Name


class Startup(Model):
    """One start of the user's Pi. The errors that it printed are in `Bundle.faults`."""

    outcome: StartupOutcome
    duration_ms: Count
    exit_code: Integer | None = None
    """Set if Pi exited by itself, also during the checks. Negative for a signal."""
    pending_extension: Name | None = None
    """The extension whose `pending_step` was running when Pi exited or timed out."""
    pending_step: StartupStep | None = None
    extensions: tuple[ProbedExtension, ...] = ()
    trusted: bool | None = None
    provider: Name | None = None
    model: Name | None = None
    model_requested: bool = False
    """`doctor --model` selected the model."""
    tools: tuple[Name, ...] = ()
    """The tools that the model can call."""
    skill_count: Count = 0
    model_count: Count = 0
    """The models whose provider has a credential."""
    missing_extensions: tuple[Count, ...] = ()
    """Indexes into `Resources.extensions` of the enabled extensions that Pi did not try to load."""
    missing_skills: tuple[Count, ...] = ()
    """Indexes into `Resources.skills` of the enabled skills that Pi did not load."""
    missing_models: tuple[MissingModel, ...] = ()
    """The models of models.json that Pi does not offer."""


class McpServerCheck(Model):
    name: Name
    state: McpState
    """`not-installed`: its runner, such as npx, would have to download it."""
    tool_count: Count = 0
    errors: tuple[ErrorText, ...] = ()
    """The client's error, then the last error that the server printed."""


class McpCheck(Model):
    skipped: CheckSkipReason | None = None
    servers: tuple[McpServerCheck, ...] = ()


class NetworkCheck(Model):
    """One GET, with no credential, to the base URL of the provider in use."""

    skipped: CheckSkipReason | None = None
    https: bool = False
    proxied: bool = False
    failed_stage: NetworkStage | None = None
    """With `proxied`, `dns` and `tcp` refer to the proxy's address."""
    code: Name | None = None
    status: Count | None = None
    """Of the HTTP response, or of the proxy's response to CONNECT."""
    duration_ms: Count | None = None
    issuer: CertificateIssuer | None = None
    inspection_vendor: Name | None = None
    """A TLS inspection product that the certificate's issuer names."""
    login_page: bool = False
    """The response was status 511, a redirect to another host or a login path, or a login form."""
    clock_skew_seconds: Integer | None = None
    """The local time minus the response's `Date`."""


class MachineCheck(Model):
    agent_dir_errno: Name | None = None
    """Why a file cannot be written in the agent directory."""
    shell_skipped: CheckSkipReason | None = None
    shell_works: bool | None = None


class Bisection(Model):
    mode: BisectMode
    outcome: BisectOutcome
    run_count: Count
    candidate_count: Count
    culprits: tuple[tuple[Name, ...], ...] = ()
    """Groups of paths. Each group causes a fault by itself, and needs all of its members for that."""
    kept: tuple[Name, ...] = ()
    """The extensions that every run needed, such as the one that supplies the provider."""


class Probes(Section):
    startup: Startup | None = None
    mcp: McpCheck | None = None
    network: NetworkCheck | None = None
    machine: MachineCheck | None = None
    bisection: Bisection | None = None
