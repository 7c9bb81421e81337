"""Select the issue tracker for a bundle: a configured one, the responsible package's, or Pi's."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from bundler.diagnose.finding import Finding, get_primary_finding
from bundler.model.bundle import Bundle
from bundler.model.resources import Package

DEFAULT_REPOSITORY = "earendil-works/pi"
DEFAULT_FORM = "bug.yml"
_SEGMENT = r"/(?!\.+(?:/|$)|-/|issues\b)[A-Za-z0-9_.-]+"
# A received bundle's URL is untrusted, so only the host and the repository path are taken from it.
_BUGS_URL = (
    rf"https://(?:www\.)?((?:github\.com|codeberg\.org)(?:{_SEGMENT}){{2}}|gitlab\.com(?:{_SEGMENT}){{2,}})"
    r"(?:(?:/-)?/issues\b.*|/?)"
)
_PACKAGE_SKILL_DEFECTS = ("no-description", "bad-front-matter")


class IssueTracker(NamedTuple):
    new_issue_url: str
    form: str = ""
    """A GitHub issue form with the fields `description`, `repro` and `version`. Empty for a blank issue."""
    title_parameter: str = "title"
    body_parameter: str = "body"
    reason: str | None = None
    """Why a package's tracker was selected."""


def select_issue_tracker(
    bundle: Bundle, findings: Sequence[Finding], repository: str | None = None, form: str | None = None
) -> IssueTracker:
    """Return the tracker for the `findings` of `bundle`. A configured GitHub `repository`, with its issue `form`, takes
    precedence over the package's.
    """
    package = None if repository else _find_responsible_package(bundle, findings)
    if package and (match := re.fullmatch(_BUGS_URL, package.bugs_url or "")):
        location = match[1].removesuffix(".git")
        reason = f"The main finding is in the package {package.name}, so the link opens its tracker, not Pi's."
        if location.startswith("gitlab.com/"):
            return IssueTracker(f"https://{location}/-/issues/new", "", "issue[title]", "issue[description]", reason)
        return IssueTracker(f"https://{location}/issues/new", reason=reason)
    new_issue_url = f"https://github.com/{quote(repository or DEFAULT_REPOSITORY)}/issues/new"
    return IssueTracker(new_issue_url, DEFAULT_FORM if form is None else form)


def _find_responsible_package(bundle: Bundle, findings: Sequence[Finding]) -> Package | None:
    """Return the package that owns every file of the primary finding. A list of suspects selects none."""
    finding = get_primary_finding(findings)
    if finding is None or finding.confidence == "undetermined" or finding.layer not in ("extension", "skill", "tool"):
        return None
    package_names = _map_files_to_packages(bundle)
    owners = {package_names.get(file) for file in finding.files}
    packages = (package for package in bundle.resources.packages if package.enabled and owners == {package.name})
    return next(packages, None)


def _map_files_to_packages(bundle: Bundle) -> dict[str | None, str | None]:
    """Omit the resources that the user's settings disable, since their package is not at fault."""
    resources = bundle.resources
    frames = (frame for fault in bundle.faults.faults for frame in fault.frames)
    return {
        **{frame.file: frame.package for frame in frames if frame.owner == "extension"},
        **{extension.path: extension.package for extension in resources.extensions if extension.enabled},
        **{skill.path: skill.package for skill in resources.skills if skill.why_not in _PACKAGE_SKILL_DEFECTS},
    }
