"""Describe a bundle's faults and their stack frames."""

from typing import NamedTuple

from bundler.model.bundle import Bundle
from bundler.model.faults import Frame, Thrown
from bundler.report.view.fields import describe_fields, format_error, join_nonempty


class FrameView(NamedTuple):
    function: str
    location: str
    owner: str
    is_third_party: bool
    """The frame is in neither Pi nor the runtime."""


class StackView(NamedTuple):
    headline: str
    message: str
    details: str
    frames: list[FrameView]


def describe_stacks(bundle: Bundle) -> list[StackView]:
    """Return each fault of `bundle`, followed by its causes."""
    views = []
    for fault in bundle.faults.faults:
        views.append(_describe_stack(fault, f"{fault.kind}, from {fault.source}"))
        views += [_describe_stack(cause, "a cause of the error above") for cause in fault.causes]
    return views


def _describe_stack(thrown: Thrown, origin: str) -> StackView:
    headline = join_nonempty(thrown.error_class, thrown.error and format_error(thrown.error), separator=": ")
    details = join_nonempty(
        origin, *describe_fields(thrown, "kind", "source", "error_class", "error", "frames", "causes")
    )
    return StackView(
        headline or "No message",
        thrown.error.message if thrown.error else "",
        details,
        [build_frame_view(frame) for frame in thrown.frames],
    )


def build_frame_view(frame: Frame) -> FrameView:
    """Return the function, location and owner of `frame`."""
    extra_fields = describe_fields(frame, "function", "file", "line", "column", "owner", "package", "source")
    position = join_nonempty(frame.file, frame.line, frame.column, separator=":")
    return FrameView(
        function=frame.function or "(anonymous)",
        location=join_nonempty(position, frame.source and f"from {frame.source}", separator=" "),
        owner=join_nonempty(frame.owner, frame.package, *extra_fields, separator=" "),
        is_third_party=frame.owner not in ("pi", "runtime"),
    )
