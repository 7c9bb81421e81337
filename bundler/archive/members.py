"""The members of format 1, and how to locate them in a bundle that was unpacked or zipped again."""

from collections.abc import Sequence

from bundler.errors import BundleError
from bundler.limits import (
    MAX_ARCHIVE_BYTES,
    MAX_ARCHIVE_ENTRIES,
    MAX_MANIFEST_BYTES,
    MAX_SIGNATURE_BYTES,
    MAX_SUMMARY_BYTES,
)

FORMAT = 1
SUMMARY = "SUMMARY.md"
MANIFEST = "manifest.json"
SIGNATURE = "manifest.json.sig"
DOCUMENT = "bundle.json.zst"

MAX_MEMBER_BYTES = {
    SUMMARY: MAX_SUMMARY_BYTES,
    MANIFEST: MAX_MANIFEST_BYTES,
    SIGNATURE: MAX_SIGNATURE_BYTES,
    DOCUMENT: MAX_ARCHIVE_BYTES,
}

_METADATA_FILES = {".ds_store", "thumbs.db", "desktop.ini", ".directory"}


def is_metadata_file(name: str) -> bool:
    """Return whether `name` is file-manager metadata, such as macOS's `._*` or WSL's `*Zone.Identifier`."""
    return name.lower() in _METADATA_FILES or name.startswith("._") or name.endswith("Zone.Identifier")


def locate_members(paths: Sequence[str]) -> dict[str, str]:
    """Map each member name to its item of `paths`, which may have a common parent directory.

    Raises `BundleError` unless `paths` has exactly one manifest, no duplicate and no file in another directory.
    """
    split = {path: path.replace("\\", "/").rpartition("/") for path in paths}
    if len(split) < len(paths):
        raise BundleError("two members have the same name")
    files = {
        path: (directory, name) for path, (directory, _, name) in split.items() if name and not is_metadata_file(name)
    }
    bundle_directories = [directory for directory, name in files.values() if name == MANIFEST]
    if not bundle_directories:
        raise BundleError(_describe_non_bundle({name for _, name in files.values()}))
    if len(bundle_directories) > 1:
        raise BundleError(f"it contains more than one {MANIFEST}; pass each bundle separately")
    if any(map(_is_path_traversal, paths)):
        raise BundleError("a member's name points outside the bundle")
    if any(directory != bundle_directories[0] for directory, _ in files.values()):
        raise make_added_member_error()
    located = {name: path for path, (_, name) in files.items()}
    if len(located) < len(files):
        raise BundleError("two members have the same name")
    return located


def make_added_member_error() -> BundleError:
    """Return the error for a file that the manifest does not list."""
    return BundleError("it contains a file that the manifest does not cover")


def make_entry_limit_error() -> BundleError:
    """Return the error for more than `MAX_ARCHIVE_ENTRIES` files."""
    return BundleError(f"not a bundle: it contains more than {MAX_ARCHIVE_ENTRIES} files, and a bundle has four")


def check_member_size(name: str, size: int) -> None:
    """Raise `BundleError` if `size` exceeds the limit for the member `name`."""
    if size > MAX_MEMBER_BYTES[name]:
        raise BundleError(f"{name} is larger than the limit of {MAX_MEMBER_BYTES[name]:,} bytes")


def _is_path_traversal(path: str) -> bool:
    return path.startswith(("/", "\\")) or path[1:2] == ":" or ".." in path.replace("\\", "/").split("/")


def _describe_non_bundle(names: set[str]) -> str:
    if {"report.json", "diagnostics.json"} <= names:
        return "this is a report from Pi's own /bug, which can contain secrets; make a bundle with `pi-bundle collect`"
    if names & {SIGNATURE, DOCUMENT}:
        return f"{MANIFEST} is missing"
    if any(name.lower().endswith(".zip") for name in names):
        return "not a bundle, but it contains a zip file; pass that file instead"
    return f"not a bundle: it has no {MANIFEST}" if names else "not a bundle: it contains no files"
