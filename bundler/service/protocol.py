"""The requests and replies of `pi-bundle serve`, modelled on Pi's RPC commands and responses."""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from bundler.limits import MAX_ID_CHARS
from bundler.model.base import Count, Integer
from bundler.model.core import Model
from bundler.model.manifest import VerificationState
from bundler.options import UserOptions, Words

Id = Annotated[str, Field(max_length=MAX_ID_CHARS)] | Integer
LocalPath = Annotated[str, Field(min_length=1, max_length=32_767, pattern=r"^[^\x00]*$")]
Command = Literal["redact", "collect", "verify"]


class _Request(Model):
    id: Id | None = None
    """Repeated in the reply."""


class RedactRequest(_Request):
    """Remove secrets and identifiers from `text`, or from every key and string of `data`."""

    model_config = ConfigDict(json_schema_extra={"oneOf": [{"required": ["text"]}, {"required": ["data"]}]})

    type: Literal["redact"]
    text: str = ""
    data: Any = None
    hide: Words = ()
    """Further text to redact, in this request and in all later ones."""

    @model_validator(mode="after")
    def _require_text_or_data(self) -> Self:
        if len(self.model_fields_set & {"text", "data"}) != 1:
            raise ValueError
        return self


class CollectRequest(UserOptions, _Request):
    """Write a bundle. The fields are the options of `pi-bundle collect`."""

    type: Literal["collect"]
    output: LocalPath | None = None
    key: LocalPath | None = None
    passphrase: str | None = None


class VerifyRequest(_Request):
    """Check a bundle. One that fails a check is a successful reply whose `ok` is false."""

    type: Literal["verify"]
    path: LocalPath
    allowed_signers: LocalPath | None = None
    expect: str | None = None


class RedactData(Model):
    """Has `text` or `data`, as the request did."""

    text: str = ""
    data: Any = None
    counts: dict[str, Count]
    """The number of values redacted by this request, by kind."""


class CollectData(Model):
    path: str
    digest: str
    size: Count
    fingerprint: str
    findings: list[dict[str, Any]]
    """As `pi-bundle diagnose --json` prints them."""


class VerifyData(Model):
    ok: bool
    state: VerificationState
    reason: str | None
    digest: str | None
    signer: str | None
    principal: str | None
    secrets: tuple[str, ...]


class Success(Model):
    id: Id | None = None
    type: Literal["response"]
    command: Command
    success: Literal[True]
    data: RedactData | CollectData | VerifyData


class Failure(Model):
    id: Id | None = None
    type: Literal["response"]
    command: Command | Literal["parse", "unknown"]
    success: Literal[False]
    error: str
    """The cause. It contains no value from the request."""


ServiceRequest = Annotated[RedactRequest | CollectRequest | VerifyRequest, Field(discriminator="type")]
ServiceReply = Success | Failure
