"""Normalize the paths of any platform, on any platform."""

import os
import posixpath
import re
from functools import lru_cache
from urllib.parse import unquote


def normalize_path(path: str | os.PathLike[str]) -> str:
    """Return `path` with forward slashes, and without `..` parts, which could escape a public directory."""
    text = os.fspath(path).replace("\\", "/")
    if text.startswith("file:"):
        url_path = unquote(re.split("[?#]", text.removeprefix("file:"))[0])
        text = re.sub(r"^//(?:localhost)?(?=/)(?:/(?=[A-Za-z]:))?", "", url_path)
    if text.startswith(("//?/", "//./")):
        text = "/" + text[7:] if text[4:8].upper() == "UNC/" else text[4:]
    return posixpath.normpath(text) if text else ""


@lru_cache(maxsize=8)  # each path is looked up several times in a row
def get_comparison_key(path: str | os.PathLike[str]) -> str:
    """Return a key that is equal for every form of `path`: Windows ignores case, and its shells rename drives."""
    text = normalize_path(path)
    drive = re.match(r"(?:/mnt|/cygdrive)?/([a-z])(?=/)|([A-Za-z]):", text)
    if drive:
        return f"{drive[1] or drive[2]}:{text[drive.end() :]}".lower()
    return text.lower() if text.startswith("//") else text
