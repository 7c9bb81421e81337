"""Classification of a host name as public, generic or private."""

from functools import cache, lru_cache

from redaction.lazy import compile_lazily
from redaction.resources import read_data_file
from redaction.words import has_only_ordinary_words, load_words

# These rarely end a file name or a property path, so a name that ends in one is a host in any context.
DISTINCT_SUFFIXES = "com net org edu gov mil"
PRIVATE_SUFFIXES = "internal intranet intra corp lan local localdomain home example"
# These also end file names and property paths.
AMBIGUOUS_SUFFIXES = """
    ai app biz cloud co dev info io tech xyz ar at au be br ca ch cl cn cz de dk es eu fi fr gr hk hu ie il in it jp kr
    me mx nl no nz pt ro ru se sg th tr tw ua uk us vn za
"""

_PRIVATE_SUFFIXES = frozenset([*PRIVATE_SUFFIXES.encode().split(), b"test", b"invalid", b"localhost", b"svc"])
_INTRANET_LABELS = frozenset([b"corp", b"intranet"])  # private even under a public domain
_PROJECT_PAGE_DOMAINS = (b"github.io", b"gitlab.io")
_CONTAINER_ID = compile_lazily(r"[0-9a-f]{12}")
_SERIAL_NUMBER = compile_lazily(r"[0-9]{2}|[a-z]-[0-9]")
_REGION = compile_lazily(r"[a-z]{2}(?:-[a-z]+)+-\d|compute-1")


@cache
def _load_domains(file_name: str) -> frozenset[bytes]:
    lines = read_data_file(file_name).splitlines()
    entries = [entry for line in lines if not line.startswith(b"#") for entry in line.split()]
    return frozenset(entry.replace(b"*", suffix) for entry in entries for suffix in (b"com", b"org", b"io"))


@lru_cache(maxsize=4096)
def find_private_part(host: bytes) -> tuple[int, int] | None:
    """Return the span of `host` that identifies a machine or an organization, or None if it is public or generic."""
    labels = host.lower().split(b".")
    if len(labels) == 1:
        return None if is_generic_label(labels[0]) or _CONTAINER_ID.fullmatch(host) else (0, len(host))
    is_intranet = not _INTRANET_LABELS.isdisjoint(labels[:-2])
    for count in () if is_intranet else (2, 3):
        domain, subdomains = b".".join(labels[-count:]), labels[:-count]
        if domain in _load_domains("hosting_domains.txt"):
            label = _find_customer_label(domain, subdomains)
            return (0, host.lower().index(label) + len(label)) if label else None
        if domain in _load_domains("public_domains.txt"):
            is_cluster_name = domain == b"cluster.local" and not all(map(is_generic_label, subdomains))
            return (0, len(host) - len(domain) - 1) if is_cluster_name else None
    if labels[-1] in _PRIVATE_SUFFIXES and all(map(is_generic_label, labels[:-1])):
        return None
    return 0, len(host)


def _find_customer_label(domain: bytes, subdomains: list[bytes]) -> bytes | None:
    """Return the last of `subdomains` that a customer of the hosting `domain` chose."""
    labels = [label for label in subdomains if not _REGION.fullmatch(label)]
    if domain == b"amazonaws.com" and len(labels) == 1 and not labels[0].startswith(b"ec2-"):  # a service
        return None
    if domain in _PROJECT_PAGE_DOMAINS:  # `nvidia.github.io` is as public as `nvidia.com`
        public = _load_domains("public_domains.txt")
        labels = [label for label in labels if public.isdisjoint([label + b".com", label + b".org"])]
    return next((label for label in reversed(labels) if not is_generic_label(label)), None)


def is_generic_label(label: bytes) -> bool:
    """Return whether `label` consists of ordinary words and has no serial number, like `db` or `api-gateway`.

    Two joined words, as in `brightwater`, are the usual form of a company name.
    """
    return label in load_words() or (has_only_ordinary_words(label) and not _SERIAL_NUMBER.search(label))
