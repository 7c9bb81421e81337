"""The request loop of the service. Requests are handled sequentially."""

import re
from collections.abc import Callable
from typing import Any, BinaryIO

from pydantic import BaseModel, TypeAdapter, ValidationError

from bundler.archive.document import describe_validation_error
from bundler.errors import BundleError
from bundler.limits import MAX_ID_CHARS
from bundler.service.framing import InvalidRequest, encode_reply, read_requests
from bundler.service.protocol import CollectRequest, Id, RedactRequest, VerifyRequest
from bundler.service.redactor import ServiceRedactor

type RequestHandler = Callable[[Any], dict[str, Any]]
_INVALID_ID = f"the id must be an integer or a string of at most {MAX_ID_CHARS} characters"
_SUBJECT = r"--([a-z-]+) |(key|config|allowed signers|cannot write) "


class Service:
    """Dispatches requests to `redactor`, `collect` and `verify`."""

    def __init__(self, redactor: ServiceRedactor) -> None:
        self._redactor = redactor
        self._ids = TypeAdapter[Id | None](Id | None, config={"strict": True})
        self._commands: dict[str, tuple[type[BaseModel], RequestHandler]] = {
            "redact": (RedactRequest, self._handle_redact),
            "collect": (CollectRequest, self._handle_collect),
            "verify": (VerifyRequest, self._handle_verify),
        }

    def serve_requests(self, requests: BinaryIO, replies: BinaryIO) -> None:
        """Write one reply to `replies` for each line of `requests`, until end of file. Errors become replies."""
        for request in read_requests(requests):
            replies.write(self._handle_request(request))
            replies.flush()

    def _handle_request(self, request: dict[str, Any] | InvalidRequest) -> bytes:
        if isinstance(request, InvalidRequest):
            return _build_reply(request.id, "parse", error=request.reason)
        try:
            request_id = self._ids.validate_python(request.get("id"))
        except ValidationError:
            return _build_reply(None, "parse", error=_INVALID_ID)
        command = request.get("type")
        if not isinstance(command, str) or command not in self._commands:
            return _build_reply(request_id, "unknown", error=f"the type must be one of {', '.join(self._commands)}")
        model, handle = self._commands[command]
        try:
            return _build_reply(request_id, command, data=handle(_validate_request(model, request)))
        except BundleError as error:
            return _build_reply(request_id, command, error=_strip_values(str(error)))
        except Exception as error:  # its message could quote the request
            return _build_reply(request_id, command, error=f"internal error: {type(error).__name__}")

    def _handle_redact(self, request: RedactRequest) -> dict[str, Any]:
        field = "text" if "text" in request.model_fields_set else "data"
        redacted, counts = self._redactor.redact_value(getattr(request, field), request.hide)
        return {field: redacted, "counts": counts}

    def _handle_collect(self, request: CollectRequest) -> dict[str, Any]:
        from bundler.api import collect

        options = {name: value for name, value in request if name not in ("id", "type")}
        options["hide"] = [*self._redactor.hide, *request.hide]
        return collect(**options).to_dict()

    def _handle_verify(self, request: VerifyRequest) -> dict[str, Any]:
        from bundler.archive.receive import verify

        return verify(request.path, allowed_signers=request.allowed_signers, expect=request.expect).to_dict()


def _validate_request(model: type[BaseModel], request: dict[str, Any]) -> BaseModel:
    try:
        return model.model_validate(request)
    except ValidationError as error:
        if model is RedactRequest and ("text" in request) == ("data" in request):
            raise BundleError("the request must have either text or data") from None
        raise BundleError(f"the request has {describe_validation_error(error)}") from None


def _strip_values(message: str) -> str:
    """Remove request values from `message`: `--events /some/path: no such file` becomes `events: no such file`."""
    if subject := re.match(_SUBJECT, message):
        return f"{subject[2] or subject[1].replace('-', '_')}: {message.rpartition(': ')[2]}"
    return message.rpartition(": ")[2]


def _build_reply(request_id: str | int | None, command: str, **outcome: object) -> bytes:
    head = {} if request_id is None else {"id": request_id}
    return encode_reply({**head, "type": "response", "command": command, "success": "data" in outcome, **outcome})
