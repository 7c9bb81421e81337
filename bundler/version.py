"""The release number, and the ordering of version numbers."""

VERSION = "0.2.0"


def parse_version(version: str) -> tuple[int, ...]:
    """Return the numeric components of `version`, without its pre-release suffix."""
    return tuple(map(int, version.partition("-")[0].split(".")))
