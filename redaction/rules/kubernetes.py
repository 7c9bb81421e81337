"""The data of a Kubernetes secret."""

from collections.abc import Iterator

from redaction.lazy import compile_lazily
from redaction.rules.detector import Detector, TriggerHit, mark_open_block
from redaction.rules.opaque import is_encoded_text
from redaction.rules.prefixed import LINE_BREAK, is_actual_value
from redaction.values import Detection

_DATA = compile_lazily(rf"(?:(?<=\s)|(?<=\\n)|(?<=\"))(?:data|(?P<plain>stringData)):(?={LINE_BREAK}(?P<indent> +))")
_ENTRY = compile_lazily(
    rf"""{LINE_BREAK}(?P<indent> +)[\w.-]+: +(?:\\?["'])?(?P<value>[^\s"'\\]*+)(?<!:)(?:\\"|"(?=\r?\n)|')?"""
)


def _find_secret_data(data: bytes, hits: list[TriggerHit]) -> Iterator[Detection]:
    """kubectl prints `kind: Secret` after the data, so base64 values are what distinguishes it from a ConfigMap."""
    offset = 0
    for start, _ in hits:
        if start < offset or not (block := _DATA.match(data, start)):
            continue
        offset = block.end()
        while (entry := _ENTRY.match(data, offset)) and entry["indent"] == block["indent"]:
            value, offset = entry["value"], entry.end()
            if is_actual_value(value) if block["plain"] else is_encoded_text(value):
                yield *entry.span("value"), "secret", value
        if len(data) - offset <= len(b"\r\n\n"):
            yield mark_open_block(data, block[0] + b"\n" + block["indent"] + b"key: \n")


DETECTORS = (
    Detector("data:", rf"(?:stringD|d)ata:{LINE_BREAK} +[A-Za-z0-9_.-]+: ", _find_secret_data, reads_blocks=True),
)
