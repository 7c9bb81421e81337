"""Parsing of the npm, git and local sources in the `packages` setting."""

import re
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, urlsplit

if TYPE_CHECKING:
    from bundler.model.resources import PackageKind

_SHORTCUTS = {"github": "github.com", "gitlab": "gitlab.com", "bitbucket": "bitbucket.org", "sourcehut": "git.sr.ht"}


class PackageSource(NamedTuple):
    """A parsed source. It never includes the credentials of a URL."""

    kind: PackageKind
    name: str
    """The npm package name, the `owner/repository` path, or the local path."""
    host: str = ""
    pin: str | None = None


def parse_source(text: str) -> PackageSource:
    """Parse the `packages` entry `text`. As in Pi, an unrecognized source is a local path."""
    if text.startswith("npm:"):
        spec = text.removeprefix("npm:").strip()
        name, _, pin = spec[1:].partition("@")
        return PackageSource("npm", spec[:1] + name, pin=pin or None)
    url = text.strip()
    if url.startswith(("git:", "http://", "https://", "ssh://")):
        return _parse_git_source(url.removeprefix("git:").strip()) or PackageSource("local", text)
    return PackageSource("local", text)


def _parse_git_source(url: str) -> PackageSource | None:
    host, path = _split_host_and_path(url)
    if host.removeprefix("www.") in _SHORTCUTS.values():
        host, path = host.removeprefix("www."), _normalize_hosted_path(host, path)
    path, _, pin = path.partition("#")[0].partition("@")
    path = path.removesuffix(".git")
    parts = unquote(path).split("/")
    if not host or len(parts) < 2 or not parts[0] or ".." in [host, *parts] or re.search(r"[\\\0]", host + path):
        return None
    return PackageSource("git", path, host, pin or None)


def _split_host_and_path(url: str) -> tuple[str, str]:
    if "://" in url:
        try:
            parts = urlsplit(url)
        except ValueError:
            return "", ""
        host = parts.hostname or ""
        if not parts.scheme.startswith("http"):  # WHATWG URLs lowercase only the hosts of special schemes
            host = parts.netloc.rpartition("@")[2].partition(":")[0]
        return host, parts.path.lstrip("/") + (f"#{parts.fragment}" if parts.fragment else "")
    if scp := re.fullmatch(r"git@([^:]+):(.+)", url):
        return scp[1], scp[2]
    shortcut, _, path = url.partition(":")
    if shortcut in _SHORTCUTS:
        return _SHORTCUTS[shortcut], path
    if re.fullmatch(r"[^/:@.][^/:@]*/[^/@]+(?:[@#].*)?", url):
        return "github.com", url
    host, _, path = url.partition("/")
    if host.rpartition("@")[2] in _SHORTCUTS.values():
        host = host.rpartition("@")[2]
    return (host, path) if "." in host or host == "localhost" else ("", "")


def _normalize_hosted_path(host: str, path: str) -> str:
    """Convert the `#ref` and GitHub `/tree/ref` forms in `path` to `@ref`."""
    path = path.rstrip("/").replace("#", "@", 1)
    tree = re.match(r"([^/@]+/[^/@]+)/tree/([^/]+)", path)
    return f"{tree[1]}@{tree[2]}" if tree and host.endswith("github.com") else path
