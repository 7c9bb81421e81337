"""Find the page elements that are the evidence for a finding."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from bundler.diagnose.finding import Finding
from bundler.model.verdict import Layer
from bundler.report.view.details import FactGroup
from bundler.report.view.recorder import OperationView
from bundler.report.view.stacks import FrameView, StackView

# A finding can truncate the message that it quotes.
_QUOTED_PREFIX_CHARS = 40
_RESOURCE_RULES = ("performance.high-memory", "performance.high-cpu")
_OPERATION_RULE_PREFIXES = ("hang.", "run.in-progress", "performance.")
# The facts that a rule has read if it cites no event, file or error. The rule id's prefix is tried before the layer.
_GROUPS_BY_RULE_PREFIX = {
    "performance": ("Pi processes", "Startup timings", "Loaded extensions"),
    "recorder": ("Recorder",),
    "mcp": ("MCP servers",),
    "package": ("Packages",),
    "trust": ("Project",),
    "auth": ("Providers and models",),
}
_GROUPS_BY_LAYER: dict[Layer, tuple[str, ...]] = {
    "install": ("Install", "Other installs"),
    "config": ("Configuration", "Configuration files", "Settings"),
    "provider": ("Providers and models",),
    "network": ("Providers and models",),
    "session": ("Session",),
    "skill": ("Skills",),
    "extension": ("Extensions",),
    "worker": ("Process", "Recorder"),
}


class EvidenceIndex(NamedTuple):
    """The parts of the page other than events. Element ids are built from the same indexes as in the templates."""

    operations: Sequence[OperationView]
    stacks: Sequence[StackView]
    groups: Sequence[FactGroup]
    has_resource_history: bool

    def find_evidence(self, finding: Finding) -> list[str]:
        """Return the ids of the elements that support `finding`, the most relevant last. The list can be empty."""
        prefix = finding.rule.partition(".")[0]
        event_ids = [f"e{index}" for index in finding.events]
        if recorder_ids := self._find_recorder_evidence(finding.rule):
            return event_ids + recorder_ids
        if event_ids:
            return event_ids
        titles = _GROUPS_BY_RULE_PREFIX.get(prefix) or _GROUPS_BY_LAYER.get(finding.layer, ())
        element_ids = [*self._iter_quoted_stacks(finding), *self.find_files(finding.files)] or [
            f"group{index}" for title in titles for index, group in enumerate(self.groups) if group.title == title
        ]
        return list(dict.fromkeys(element_ids))[::-1]

    def find_files(self, files: Sequence[str]) -> list[str]:
        """Return the ids of the elements that name one of `files`, in page order."""
        return [element_id for element_id, text in self._iter_texts() if any(file and file in text for file in files)]

    def _find_recorder_evidence(self, rule_id: str) -> list[str]:
        if rule_id in _RESOURCE_RULES:
            return ["resources"] if self.has_resource_history else []
        if not rule_id.startswith(_OPERATION_RULE_PREFIXES):
            return []
        is_ongoing = not rule_id.startswith("performance.")
        indexes = [index for index, operation in enumerate(self.operations) if operation.is_ongoing == is_ongoing]
        return [f"operation{index}" for index in indexes or range(len(self.operations))]

    def _iter_quoted_stacks(self, finding: Finding) -> Iterator[str]:
        for index, stack in enumerate(self.stacks):
            if stack.message and stack.message[:_QUOTED_PREFIX_CHARS] in finding.detail:
                yield f"stack{index}"

    def _iter_texts(self) -> Iterator[tuple[str, str]]:
        for index, stack in enumerate(self.stacks):
            yield f"stack{index}", _join_locations(stack.details, stack.frames)
        for index, operation in enumerate(self.operations):
            yield f"operation{index}", _join_locations(operation.details, operation.frames)
        for group_index, group in enumerate(self.groups):
            for index, fact in enumerate(group.facts):
                yield f"fact{group_index}-{index}", f"{fact.label}\n{fact.value}"


def _join_locations(text: str, frames: Iterable[FrameView]) -> str:
    return "\n".join([text, *(frame.location for frame in frames)])
