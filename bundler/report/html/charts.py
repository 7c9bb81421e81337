"""Step charts: the use of the model's context window, and the recorder's resource history."""

from collections.abc import Iterator
from typing import NamedTuple

from bundler.model.bundle import Bundle
from bundler.model.entries import AssistantMessage, Compaction, ModelChange
from bundler.model.recorder import FlightRecord
from bundler.model.stream import Response
from bundler.report.html.axis import Axis
from bundler.report.view.recorder import ResourceSeries, get_history_range, list_resource_series

Y_AXIS_MARGIN = 1.12


class ContextSample(NamedTuple):
    left: float
    tokens: int
    window: int | None

    @property
    def share(self) -> float:
        """The fraction of `window` that is used, or 0 if the window is unknown."""
        return self.tokens / self.window if self.window else 0


class ContextChart(NamedTuple):
    """`used_path` and `window_path` are SVG paths in a 100 by 100 view box."""

    used_path: str
    window_path: str
    peak_usage: ContextSample
    """The sample with the highest share of its window."""
    peak_tokens: int


class ResourceChart(NamedTuple):
    series: ResourceSeries
    path: str
    """An SVG path in a 100 by 100 view box."""


def build_resource_charts(record: FlightRecord) -> list[ResourceChart]:
    """Return a step chart for each resource in `record`. Time is linear, and each step ends at its sample."""
    if not record.samples:
        return []
    timestamps = [sample.time for sample in record.samples]
    start, end = get_history_range(record)
    rights = [100 * (timestamp - start) / (end - start) if end > start else 100 for timestamp in timestamps]
    charts = []
    for series in list_resource_series(record):
        scale = 100 / (series.full_scale * Y_AXIS_MARGIN)
        steps = (f"V{100 - value * scale:.1f}H{right:.2f}" for value, right in zip(series.values, rights, strict=True))
        charts.append(ResourceChart(series, f"M0 100{''.join(steps)}V100"))
    return charts


def build_context_chart(bundle: Bundle, axis: Axis) -> ContextChart | None:
    """Return the chart of `bundle` on `axis`, or None if no reply reports its usage.

    The y axis is the share of the window if every window is known, and otherwise the token count.
    """
    samples = list(_iter_samples(bundle, axis))
    if not samples:
        return None
    has_all_windows = all(sample.window for sample in samples)
    levels = [(sample.share, 1) if has_all_windows else (sample.tokens, sample.window or 0) for sample in samples]
    scale = 100 / (max(map(max, levels)) * Y_AXIS_MARGIN)
    ends = [*(sample.left for sample in samples[1:]), 100]
    used_path, window_path, last_window = [f"M{samples[0].left:.3f} 100"], [], 0.0
    for sample, (used, window), end in zip(samples, levels, ends, strict=True):
        used_path.append(f"V{100 - used * scale:.1f}H{end:.3f}")
        if window and window != last_window:
            window_path.append(f"M{sample.left:.3f} {100 - window * scale:.1f}")
        if window:
            window_path.append(f"H{end:.3f}")
        last_window = window
    peak_usage = max(samples, key=lambda sample: sample.share)
    peak_tokens = max(sample.tokens for sample in samples)
    return ContextChart("".join(used_path) + "V100", "".join(window_path), peak_usage, peak_tokens)


def _iter_samples(bundle: Bundle, axis: Axis) -> Iterator[ContextSample]:
    """A failed request and a final model change report no usage, so they take the last count to their own window."""
    windows = _get_context_windows(bundle)
    last_tokens, after_model_change = 0, None
    for index, event in enumerate(bundle.timeline.events):
        if not isinstance(event, AssistantMessage | ModelChange | Compaction) or event.abandoned:
            continue
        if isinstance(event, Compaction):
            last_tokens = 0
            continue
        sample = ContextSample(axis.get_position(index - 1), last_tokens, windows.get((event.provider, event.model)))
        after_model_change = sample if isinstance(event, ModelChange) else None
        if isinstance(event, AssistantMessage):
            tokens = event.usage.prompt_tokens + event.usage.output if event.usage else 0
            last_tokens = tokens or last_tokens
            if tokens or (last_tokens and event.stop == "error"):
                yield sample._replace(tokens=last_tokens)
    if after_model_change and after_model_change.tokens:
        yield after_model_change


def _get_context_windows(bundle: Bundle) -> dict[tuple[str | None, str | None], int | None]:
    """Map (provider, model) to its context window. An RPC response overrides the configuration files."""
    windows: dict[tuple[str | None, str | None], int | None] = {}
    for provider in bundle.providers.providers:
        windows.update({(provider.name, model.id): model.context_window for model in provider.models})
    for event in bundle.timeline.events:
        if isinstance(event, Response) and event.context_window:
            windows[event.provider, event.model] = event.context_window
    return windows
