"""Describe where a package comes from. Only a public package's name, owner and links are preserved whole."""

import os
import re

from bundler.model.base import NAME_CHARS, parse_version_string
from bundler.model.resources import Package
from bundler.pi.json_values import as_object, as_text
from bundler.pi.resources.package_source import parse_source
from bundler.pi.resources.packages import DiscoveredPackage
from bundler.privacy.paths.vocabulary import PUBLIC_GIT_HOSTS
from bundler.privacy.scrubber import Scrubber
from redaction import Redacted

_NPM_NAME = r"(?:@[\w.~-]+/)?\w[\w.~-]*"
_VERSION_RANGE = r"[0-9xX*.^~<>=|v -]{1,60}"
_REPOSITORY_PATH = r"(?a)[\w.~-]{1,100}(?:/[\w.-]{1,100}){1,4}"
_SHORT_COMMIT_CHARS = 12
_ISSUE_PATHS = {"github.com": "issues", "codeberg.org": "issues", "gitlab.com": "-/issues"}


class Provenance:
    """The redacted description of `package`, in `model`, and the redaction of the names inside it."""

    def __init__(self, package: DiscoveredPackage, scrubber: Scrubber) -> None:
        self._package, self._scrubber = package, scrubber
        self.is_public = package.source.kind != "local" and scrubber.packages.is_public_package(package.path)
        self.model = self._build_model()

    def redact_name(self, raw: str) -> Redacted:
        """Redact `raw`, the name of the package or of a resource inside it."""
        return self._scrubber.redact_public_name(raw) if self.is_public else self._scrubber.redact_private_name(raw)

    def _build_model(self) -> Package:
        package = self._package
        source, name = self._redact_source()
        declared_name = as_text(package.package_json.get("name"))
        if package.source.kind != "npm" and re.fullmatch(_NPM_NAME, declared_name):
            name = self.redact_name(declared_name)
        untrusted = not package.settings.trusted and package.problem != "bad-source"  # Pi installs it once trusted
        why_not = "untrusted" if untrusted else package.problem
        repository = self._find_repository() if self.is_public else None
        return Package(
            name=name,
            kind=package.source.kind,
            source=source,
            scope=package.settings.scope,
            version=parse_version_string(package.package_json.get("version")),
            commit=None if self._is_users_hosted_repository() else package.commit,
            pin=self._redact_pin(package.source.pin) if package.source.pin else None,
            off_pin=package.off_pin,
            filtered=package.filters is not None,
            enabled=why_not is None,
            why_not=why_not,
            public=self.is_public,
            repository=self._redact_link(repository),
            bugs_url=self._redact_link(self._find_issue_tracker(repository) if self.is_public else None),
        )

    def _redact_source(self) -> tuple[Redacted, Redacted]:
        """Return the redacted source, and the package name that it implies."""
        package, scrubber = self._package, self._scrubber
        kind, name, host, _ = package.source
        if kind == "local" and package.problem != "bad-source":
            path = scrubber.redact_path(package.path)
            return path, scrubber.redact_text(path.rpartition("/")[2]) if os.path.isfile(package.path) else path
        text = ""
        if kind == "git":
            *owners, repository = name.rstrip("/").split("/")
            redact_owner = scrubber.policy.redact_public_name if self.is_public else scrubber.policy.redact_owner
            redacted_name = self.redact_name(repository)
            text = "/".join([f"git:{scrubber.paths.redact_git_host(host)}", *map(redact_owner, owners), redacted_name])
        elif kind == "npm" and re.fullmatch(_NPM_NAME, name):
            redacted_name = self.redact_name(name)
            text = f"npm:{redacted_name}"
        if text and len(source := scrubber.redact_text(text)) <= NAME_CHARS:
            return source, redacted_name
        alias = scrubber.get_alias("source", name)  # a URL or a path, which may contain credentials
        return alias, alias

    def _redact_pin(self, pin: str) -> Redacted:
        scrubber = self._scrubber
        if re.fullmatch("[0-9a-f]{7,64}", pin):
            short_commit = pin[:_SHORT_COMMIT_CHARS]
            return (
                scrubber.get_alias("ref", pin)
                if self._is_users_hosted_repository()
                else scrubber.redact_id(short_commit)
            )
        if re.fullmatch(_VERSION_RANGE, pin):
            return scrubber.redact_text(pin)
        # A branch with a slash is often named after a person, and any other form is a URL.
        return self.redact_name(pin) if re.fullmatch(r"[\w.^~+-]+", pin) else scrubber.get_alias("ref", pin)

    def _is_users_hosted_repository(self) -> bool:
        """A forge's search resolves a commit id to its repository, and so to the owner."""
        source = self._package.source
        return source.host in PUBLIC_GIT_HOSTS and self._scrubber.is_own_identity(source.name.partition("/")[0])

    def _find_repository(self) -> str | None:
        source = self._package.source
        if source.kind == "npm":
            source = parse_source(f"git:{self._get_manifest_url('repository').removeprefix('git+')}")
        is_valid = source.host in PUBLIC_GIT_HOSTS and re.fullmatch(_REPOSITORY_PATH, source.name)
        return f"{source.host}/{source.name}" if is_valid else None

    def _find_issue_tracker(self, repository: str | None) -> str | None:
        if declared := self._get_manifest_url("bugs"):
            tracker = re.fullmatch(r"https?://(?:www\.)?([^/]+/.+?)(?:/-)?/issues(?:/new(?:/choose)?)?/?", declared)
            repository = tracker[1] if tracker else None
        host, _, path = (repository or "").partition("/")
        is_valid = host in _ISSUE_PATHS and re.fullmatch(_REPOSITORY_PATH, path)
        return f"https://{repository}/{_ISSUE_PATHS[host]}" if is_valid else None

    def _get_manifest_url(self, field: str) -> str:
        value = self._package.package_json.get(field)
        return as_text(value) or as_text(as_object(value).get("url"))

    def _redact_link(self, link: str | None) -> Redacted | None:
        """Drop `link` if it contains the user's identity, since a link with an alias is useless."""
        if link is None or len(link) > NAME_CHARS or self._scrubber.policy.redact_public_name(link) != link:
            return None
        return self._scrubber.redact_public_name(link)
