"""Read the observations that node/probe.js appends while Pi starts."""

from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import msgspec

from bundler.pi.json_values import as_text

if TYPE_CHECKING:
    from bundler.model.probes import StartupStep

type Observation = dict[str, Any]


class _Step(msgspec.Struct):
    """The start of a step of the extension at `path`. With no `path`, only the end of the previous step."""

    time_ms: int
    path: str | None = None
    step: str = ""


class ObservationLog:
    """The observations in the file at `path`, which may still grow."""

    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0
        self._by_type: dict[str, list[Observation]] = defaultdict(list)
        self._step_start_ms = 0
        self.pending: tuple[str, StartupStep] | None = None
        """The path of the extension that Pi is waiting for, and its step."""
        self.step_durations: dict[str, Counter[str]] = defaultdict(Counter)
        """Milliseconds by step, for each extension in load order."""

    def read_new_lines(self) -> None:
        """Read the complete lines that were appended since the last call."""
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            file.seek(self._offset)
            for line in file.read().split(b"\n")[:-1]:
                self._offset += len(line) + 1
                with suppress(ValueError, RecursionError):  # the write was cut off by a full disk
                    self._add_observation(msgspec.json.decode(line, type=dict))

    def get_all(self, observation_type: str) -> list[Observation]:
        """Return the observations of `observation_type`, oldest first."""
        return self._by_type[observation_type]

    def get_last(self, observation_type: str) -> Observation:
        """Return the latest observation of `observation_type`, or an empty dict."""
        return next(reversed(self._by_type[observation_type]), {})

    def _add_observation(self, observation: Observation) -> None:
        observation_type = as_text(observation.get("type"))
        if observation_type == "step":
            self._start_step(msgspec.convert(observation, _Step))
        self._by_type[observation_type].append(observation)

    def _start_step(self, started: _Step) -> None:
        if self.pending:
            path, step = self.pending
            self.step_durations[path][step] += max(0, started.time_ms - self._step_start_ms)
        self._step_start_ms, self.pending = started.time_ms, None
        if started.path is not None:
            self.pending = started.path, cast("StartupStep", started.step)
            self.step_durations.setdefault(started.path, Counter())
