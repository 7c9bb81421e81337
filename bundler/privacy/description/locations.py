"""Redact the links, host names and absolute paths in typed text whose known values are already redacted."""

import re

from bundler.pi.config.endpoints import is_private_host
from bundler.privacy.error_text.marks import PATH
from bundler.privacy.error_text.paths_and_hosts import find_path_and_url_marks
from bundler.privacy.paths.vocabulary import PUBLIC_GIT_HOSTS
from bundler.privacy.scrubber import Scrubber
from bundler.privacy.vocabulary import is_generic_name, is_product
from redaction import ALIAS_PATTERN

_LINK_TAIL = r"""[^\s'"`<>()，。、；）]*[^\s'"`<>()，。、；）.,;:!?]"""
_TOP_LEVEL_DOMAINS = (
    "com|net|org|io|ai|co|cn|dev|app|cloud|tech|xyz|biz|me|us|uk|de|fr|jp|kr|ru|eu|ca|au|nl|ch|se|br|es|it|at|be|dk|fi"
    "|no|nz|sg|tw|hk|edu|gov|internal|intranet|corp|local|lan"
)
_LABEL = rf"(?:[a-z0-9-]|{ALIAS_PATTERN}){{1,63}}+"
_LINK = (
    rf"(?ai)(?<![\w.@/\\\]-])(?:(?P<scheme>(?!file:)[a-z][a-z0-9+]{{1,12}}://(?:[^\s/@]{{1,200}}@)?)"
    rf"(?P<host>(?u:[\w.\[\]-]){{1,253}}(?<!\.))"
    rf"|(?P<bare_host>(?:{_LABEL}\.){{1,6}}(?:{_TOP_LEVEL_DOMAINS})(?![\w(-]|\.\w)|\[(?:host|ip)-[0-9]+\]))"
    rf"(?P<port>:[0-9]{{1,5}})?(?P<tail>[/?#](?:{_LINK_TAIL})?)?"
)
# Every page of these sites is public.
_DOCUMENTATION_HOSTS = """
    bun.com bun.sh code.visualstudio.com developer.mozilla.org docs.anthropic.com docs.claude.com docs.github.com
    docs.npmjs.com docs.ollama.com docs.python.org example.com json-schema.org learn.microsoft.com
    modelcontextprotocol.io nodejs.org pi.dev stackoverflow.com superuser.com typescriptlang.org
"""
# These sites also serve pages that belong to one user.
_SHARED_HOSTS = ("npmjs.com", "ollama.com", *PUBLIC_GIT_HOSTS)
_PUBLIC_OWNERS = ("earendil-works", "ggml-org", "oven-sh", "vllm-project", "anthropics", "nodejs", "ghostty-org")
_FORGE_PAGE = r"issues|pull|pulls|blob|tree|commit|releases|tag|discussions|-|[0-9]{1,7}|[0-9a-f]{7,40}"
_DIRECTORY_ALIAS = r"\[(?:home|project)-\d+\](?=[/\\])"


def redact_links(text: str, scrubber: Scrubber) -> str:
    """Alias each private host in `text` with `scrubber`, and the part of each link that may belong to the user."""

    def replace_link(match: re.Match[str]) -> str:
        host, tail = match["host"] or match["bare_host"], match["tail"] or ""
        site = host.lower().removeprefix("www.")
        if site in _DOCUMENTATION_HOSTS.split() or scrubber.policy.is_revealed(host + tail):
            return match[0]
        if site in _SHARED_HOSTS or not is_private_host(site):
            tail = _redact_public_tail(site, tail, scrubber)
        elif match["bare_host"] and not tail and _is_member_access(host):
            return match[0]
        else:
            is_kept = re.fullmatch(ALIAS_PATTERN, host) or scrubber.policy.is_revealed(host)
            host = host if is_kept else scrubber.get_alias("host", site)
            tail = tail[0] + scrubber.get_alias("path", tail[1:]) if len(tail) > 1 else tail
        return f"{match['scheme'] or ''}{host}{match['port'] or ''}{tail}"

    return re.sub(_LINK, replace_link, text)


def find_link_spans(text: str) -> list[tuple[int, int]]:
    """Return the span of each link in `text`."""
    return [match.span() for match in re.finditer(_LINK, text)]


def redact_paths(text: str, scrubber: Scrubber) -> str:
    """Redact each absolute path in `text` as `scrubber` redacts the path of code."""
    rooted = re.sub(_DIRECTORY_ALIAS, lambda alias: "/".ljust(len(alias[0]), "_"), text)
    parts, offset = [], 0
    for start, end, kind in find_path_and_url_marks(rooted):
        if kind == PATH:
            parts += [text[offset:start], _redact_path(text[start:end], scrubber)]
            offset = end
    return "".join([*parts, text[offset:]])


def _is_member_access(host: str) -> bool:
    """Distinguish code and file names, such as `config.dev` or `env.local`, from a host."""
    name, _, ending = host.rpartition(".")
    return ending not in ("com", "net", "org", "io") and "." not in name and is_generic_name(name)


def _redact_public_tail(site: str, tail: str, scrubber: Scrubber) -> str:
    """Preserve the segments of `tail` up to the first one that is neither public nor generic."""
    path, query = re.split(r"(?=[?#])|$", tail, maxsplit=1)
    segments = path.split("/")
    owner = segments[1] if len(segments) > 1 else ""
    is_forge = site in PUBLIC_GIT_HOSTS
    is_public = is_forge and (
        is_product(owner) or owner in _PUBLIC_OWNERS or "/".join([site, *segments[1:3]]) in scrubber.names
    )
    for index, segment in enumerate(segments if not is_public else ()):
        is_owner = is_forge and index == 1
        if scrubber.policy.is_revealed(segment) or re.fullmatch(_FORGE_PAGE if is_forge and index > 2 else "", segment):
            continue
        if is_owner or not (scrubber.is_preserved(segment) or scrubber.is_preserved("/".join(segments[index:]))):
            return "/".join([*segments[:index], scrubber.get_alias("path", "/".join(segments[index:]) + query)])
    is_anchor = re.fullmatch(r"(?:#[A-Za-z_-]{0,30}[0-9L-]{0,20})?", query)
    return path + (query if is_anchor else query[0] + scrubber.get_alias("query", query[1:]))


def _redact_path(path: str, scrubber: Scrubber) -> str:
    if root := re.match(rf"{_DIRECTORY_ALIAS}|~(?=/)", path):
        return root[0] + re.sub(f"^{ALIAS_PATTERN}", "", scrubber.redact_path(f"~{path[root.end() :]}"))
    # A slash command or a relative path is redacted word by word.
    return path if re.match(r"/[^/\\ ]*(?: |$)|\./", path) else scrubber.redact_path(path)
