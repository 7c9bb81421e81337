"""Find the user's identity: account, host, project, and the git and npm configuration."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bundler.limits import MAX_GIT_CONFIG_FILES
from bundler.pi.install.programs import expand_home, resolve_real_path
from bundler.pi.json_values import as_text
from bundler.pi.jsonfile import read_object, read_text
from bundler.pi.resources.git_checkout import find_config_files, read_head_branch
from bundler.pi.resources.package_source import parse_source
from bundler.privacy.known import values as known_values
from bundler.privacy.known.public import is_model_name, is_public_name
from bundler.privacy.packages import PackageEvidence
from bundler.privacy.registries import RegistrySetting, find_private_scopes
from redaction import Known

# Prefixes of the home root: a drive in the syntax of Windows or its shells, the WSL share, /var or /export.
_MOUNT = r"[a-z]:|(?:/mnt|/cygdrive)?/[a-z]|[/\\]{2}wsl[^/\\]*[/\\][^/\\]+|/var|/export"
_HOME_IN_PATH = rf"(?i)(?<![\w.-])(?:{_MOUNT})?[/\\](?:home|Users)[/\\]([^/\\:;\n]+)"
_IDENTITY_VARIABLES = {
    "user": ("USER", "USERNAME", "LOGNAME", "SUDO_USER"),
    "host": ("HOSTNAME", "COMPUTERNAME", "USERDOMAIN", "USERDNSDOMAIN"),
    "name": ("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"),
    "email": ("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL", "EMAIL"),
    "account": (
        *("AWS_PROFILE", "AZURE_OPENAI_RESOURCE_NAME", "CLOUDFLARE_GATEWAY_ID", "CLOUDSDK_CORE_PROJECT"),
        *("GCLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT", "OPENAI_ORG_ID"),
    ),
}
_GIT_IDENTITIES = {
    **{f"{section}.{kind}": kind for section in ("user", "author", "committer") for kind in ("name", "email")},
    **dict.fromkeys(["github.user", "credential.username"], "user"),
}


def iter_account_values(environ: Mapping[str, str], home: Path) -> Iterator[Known]:
    """Yield the user, host and cloud account names in `environ` and in the path `home`."""
    for kind, names in _IDENTITY_VARIABLES.items():
        yield from (known for name in names for known in iter_identity(kind, environ.get(name, "")))
    if sys.platform != "win32":
        hostname = os.uname().nodename
        for name in (hostname, hostname.partition(".")[0]):
            yield from iter_identity("host", name)
    for directory in (home, resolve_real_path(home)):
        if _find_identifying_parts(str(directory)):
            yield Known("home", str(directory))
        yield from iter_identity("user", directory.name)
    # Under WSL, PATH contains the Windows account name.
    for user in re.findall(_HOME_IN_PATH, environ.get("PATH", "")):
        yield from iter_identity("user", user)


def iter_directory_values(directory: str, *, with_name: bool = True) -> Iterator[Known]:
    """Yield the project path `directory`, in any platform's syntax, and its user.

    With `with_name`, also yield its last identifying part.
    """
    directory = directory.rstrip("/\\")
    below_home = directory
    if home := re.match(_HOME_IN_PATH, directory):
        below_home = directory[home.end() :]
        for user in iter_identity("user", home[1]):
            yield from (user, Known("home", home[0]))
    if parts := _find_identifying_parts(below_home):
        yield Known("project", directory)
        if with_name:
            yield Known("project", parts[-1])


def iter_repository_values(text: str, *, is_project: bool = False) -> Iterator[Known]:
    """Yield the credentials and private host in the package source or git remote `text`.

    With `is_project`, also yield the owners and the name of the repository.
    """
    source = parse_source(text)
    if source.kind != "git":
        yield from known_values.iter_embedded_url_values(text)
        return
    *owners, repository = source.name.rstrip("/").split("/")
    yield from known_values.iter_userinfo_values(text.strip().removeprefix("git:"))
    yield from known_values.iter_query_values(text)
    yield from known_values.iter_host_values(source.host)
    if is_project:
        yield from (known for owner in owners for known in iter_identity("org", owner))
        yield from iter_identity("project", repository)


def iter_owner_values(packages: PackageEvidence) -> Iterator[Known]:
    """Yield the owners of each configured git package that is not public according to `packages`."""
    for source, directory, _ in packages.configured_packages:
        if source.kind == "git" and not packages.is_public_package(directory):
            owners = source.name.rstrip("/").split("/")[:-1]
            yield from (known for owner in owners for known in iter_identity("owner", owner))


def iter_git_values(environ: Mapping[str, str], home: Path, checkouts: Sequence[Path]) -> Iterator[Known]:
    """Yield the identities and remotes in the git configuration of `environ`, `home` and `checkouts`."""
    files = [home / ".gitconfig", Path(environ.get("XDG_CONFIG_HOME") or home / ".config") / "git" / "config"]
    files += [Path(global_config) for global_config in [environ.get("GIT_CONFIG_GLOBAL")] if global_config]
    files += [Path(path) for checkout in checkouts for path in find_config_files(str(checkout))]
    for file in files:  # includes are appended during iteration
        section = ""
        for header, key, value in re.findall(r"(?m)^[ \t]*(?:\[(\w+)|(\w+)[ \t]*=(.*))", read_text(file)):
            section, value = header.lower() or section, re.split(r"\s[#;]", value)[0].strip().strip('"')
            if kind := _GIT_IDENTITIES.get(f"{section}.{key.lower()}"):
                yield from iter_identity(kind, value)
            elif section == "remote" and key.lower() in ("url", "pushurl"):
                # Git accepts any user or SSH alias before the colon, but `parse_source` only `git@`.
                url = re.sub(r"^([^/:]{2,}):(?!//)", r"ssh://\1/", value)
                yield from iter_repository_values(f"git:{url}", is_project=True)
            elif section.startswith("include") and key == "path" and len(files) < MAX_GIT_CONFIG_FILES:
                files.append(file.parent / expand_home(value, home))


def iter_branch_values(checkouts: Sequence[Path]) -> Iterator[Known]:
    """Yield each current branch of `checkouts` that has a prefix or a ticket number.

    A simpler branch name often equals the name of the skill or model under test.
    """
    for branch in map(read_head_branch, map(str, checkouts)):
        if re.search(r"/|^[A-Za-z]+-[0-9]+-[A-Za-z]", branch) and not is_model_name(branch):
            yield Known("branch", branch)


def iter_scope_values(directories: Sequence[Path]) -> Iterator[Known]:
    """Yield the npm scope of the package in each of `directories`, which names the project's owner."""
    for directory in dict.fromkeys(directories):
        if scope := re.match(r"@([^/]+)/", as_text(read_object(directory / "package.json").get("name"))):
            yield from iter_identity("org", scope[1])


def iter_registry_values(settings: Sequence[RegistrySetting]) -> Iterator[Known]:
    """Yield the tokens, private registries and private scopes in `settings`."""
    yield from (known for scope in find_private_scopes(settings) for known in iter_identity("org", scope))
    for key, value in settings:
        if known_values.is_sensitive(key.rpartition(":")[2]) and not value.startswith("$"):
            yield from known_values.iter_secret_values(value)
        else:
            yield from known_values.iter_embedded_url_values(value)


def iter_employer_values(values: Sequence[Known]) -> Iterator[Known]:
    """Yield the organization of each domain that has both an e-mail address and a host in `values`."""
    hosts = [value for kind, value in values if kind == "host"]
    for domain in {value.rpartition("@")[2].lower() for kind, value in values if kind == "email"}:
        if any(f".{host}".endswith(f".{domain}") for host in hosts):
            yield from iter_identity("org", max(domain.split(".")[:-1], key=len, default=""))


def iter_identity(kind: str, name: str) -> Iterator[Known]:
    """Yield `name` as a known value of `kind`, unless it is too short or public."""
    if _is_identifying(name := name.strip()):
        yield Known(kind, name)


def _find_identifying_parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", path) if _is_identifying(part) and part[0] != "." and part[-1] != ":"]


def _is_identifying(name: str) -> bool:
    too_short = len(name.encode(errors="replace")) < 2 or (name.isdigit() and len(name) < 7)
    return not (too_short or is_public_name(name))
