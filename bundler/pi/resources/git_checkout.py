"""Parsing of a checkout's `.git` directory. Running git could execute the repository's hooks and helpers."""

import os
import re

from bundler.pi.resources.disk import read_utf8_text

_COMMIT = r"[0-9a-f]{40}|[0-9a-f]{64}"


def read_head_commit(checkout: str) -> str | None:
    """Return the commit hash of HEAD in the directory `checkout`, or None."""
    git_dir = _resolve_git_dir(checkout)
    head = read_utf8_text(f"{git_dir}/HEAD").strip()
    commit = _resolve_ref(git_dir, head.removeprefix("ref: ")) if head.startswith("ref: refs/") else head
    return commit if re.fullmatch(_COMMIT, commit) else None


def read_head_branch(checkout: str) -> str:
    """Return the current branch of the directory `checkout`, or an empty string if HEAD is detached."""
    return read_utf8_text(f"{_resolve_git_dir(checkout)}/HEAD").strip().partition("ref: refs/heads/")[2]


def find_config_files(checkout: str) -> list[str]:
    """Return the paths of the git configuration of the directory `checkout`, which may be a worktree or submodule."""
    git_dir = _resolve_git_dir(checkout)
    return [os.path.join(_resolve_common_dir(git_dir), "config"), os.path.join(git_dir, "config.worktree")]


def is_off_pin(checkout: str, pin: str) -> bool:
    """Whether HEAD in `checkout` provably differs from the tag or commit `pin`. A branch pin returns False."""
    commit = read_head_commit(checkout)
    if commit is None:
        return False
    git_dir = _resolve_git_dir(checkout)
    if tagged := _read_packed_refs(git_dir).get(f"refs/tags/{pin}"):
        # A loose tag overrides the packed tag, and can point to a tag object that only git can dereference.
        return tagged != commit and not os.path.exists(f"{git_dir}/refs/tags/{pin}")
    return bool(re.fullmatch("(?=.*[a-f])[0-9a-f]{7,64}", pin)) and not commit.startswith(pin)


def _resolve_git_dir(checkout: str) -> str:
    git_dir = os.path.join(checkout, ".git")
    link = read_utf8_text(git_dir).strip()  # `.git` is a file in a worktree or submodule
    return os.path.join(checkout, link.removeprefix("gitdir: ")) if link.startswith("gitdir: ") else git_dir


def _resolve_common_dir(git_dir: str) -> str:
    return os.path.join(git_dir, read_utf8_text(f"{git_dir}/commondir").strip())


def _resolve_ref(git_dir: str, ref: str) -> str:
    common = _resolve_common_dir(git_dir)
    loose = "" if ".." in ref else read_utf8_text(os.path.join(common, ref)).strip()
    return loose or _read_packed_refs(common).get(ref, "")


def _read_packed_refs(git_dir: str) -> dict[str, str]:
    refs, name = {}, ""
    for line in read_utf8_text(os.path.join(git_dir, "packed-refs")).splitlines():
        if line.startswith("^"):  # the commit of the annotated tag on the line before
            refs[name] = line[1:]
        else:
            target, _, name = line.partition(" ")
            refs[name] = target
    return refs
