"""The result type of every recipe."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from bundler.diagnose.context import RuleContext
from bundler.diagnose.finding import Finding
from bundler.model.entries import BaseEvent
from bundler.model.resources import Skill
from bundler.replay.filler import Json
from bundler.replay.script import build_prompt_step


class ReplayScenario(NamedTuple):
    """The steps of a replay and its expected results. The default resumes the whole session and sends one prompt."""

    expected: Sequence[Json] = ()
    """The expectations to check, in order. fixture/expectations.mjs defines them."""
    steps: Sequence[Json] = (build_prompt_step(),)
    played_from: int | None = None
    """The index of the first replayed event. Pi resumes the session as it was before that event."""
    played: Sequence[BaseEvent] = ()
    """The replies and tool results to replay."""
    stall: Literal["reply", "kill", "dialog"] | None = None
    """`reply`: the provider never responds. `kill`, `dialog`: what a call with no recorded result causes."""
    skills: Sequence[Skill] = ()
    caveat: str = ""
    """Text that is appended to the reason if no expectation is met."""


type Recipe = Callable[[RuleContext, Finding], ReplayScenario | None]
"""Returns None if the bundle lacks the data to replay the finding."""


def expect_reproduced(expectation: str, **details: object) -> Json:
    """Return an `expectation`, with `details` as its arguments, that gives the outcome `reproduced`."""
    return {"expectation": expectation, "outcome": "reproduced", **details}


def expect_scripted(expectation: str, **details: object) -> Json:
    """Return an `expectation`, with `details` as its arguments, that gives the outcome `scripted`."""
    return {"expectation": expectation, "outcome": "scripted", **details}
