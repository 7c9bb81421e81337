"""manifest.json: the signed list of a bundle's contents."""

from typing import Annotated, Literal

from bundler.model.base import Count, Version, constrain_pattern
from bundler.model.core import Model

Digest = Annotated[str, constrain_pattern("[0-9a-f]{64}")]
"""A SHA-256, in hexadecimal."""

ValidState = Literal["intact", "trusted"]
VerificationState = Literal["invalid", ValidState]


class Member(Model):
    name: Literal["SUMMARY.md", "bundle.json.zst"]
    size: Count
    sha256: Digest


class Manifest(Model):
    format: Literal[1]
    tool_version: Version
    members: tuple[Member, Member]
