"""Section 1: a model definition that silently limits what Pi sends to the model."""

from collections.abc import Iterator

from bundler.diagnose.context import RuleContext
from bundler.diagnose.pi_sources import MODEL_CONFIG, TRANSFORM_MESSAGES
from bundler.diagnose.rule import RuleMatch, Stage, rule
from bundler.model.config import ModelEntry
from bundler.model.entries import ToolResult, UserMessage


@rule("model.images-dropped", section=1, layer="config", stage=Stage.SETUP, pi_source=[TRANSFORM_MESSAGES])
def check_model_images_dropped(context: RuleContext) -> Iterator[RuleMatch]:
    """The last turn contains an image, and the model is not declared to accept images."""
    messages: list[tuple[int, UserMessage | ToolResult]] = [*context.get_events(UserMessage), *context.results]
    recent = ((index, message) for index, message in messages if context.is_in_last_turn(index))
    events = [index for index, message in recent if any(block.type == "image" for block in message.blocks)]
    if events and context.replies and (model := _find_current_model(context)) and model.images is False:
        yield RuleMatch(
            f"Pi did not send the image to {model.id}",
            "The model's `input` does not include image, so Pi replaces each image with a text placeholder.",
            'Use a vision model. If this one accepts images, set "input": ["text", "image"] on it in models.json.',
            severity="warning",
            confidence="likely",
            events=events,
            files=["models.json"],
        )


@rule("model.reasoning-off", section=1, layer="config", stage=Stage.SETUP, pi_source=[MODEL_CONFIG])
def check_model_reasoning_off(context: RuleContext) -> Iterator[RuleMatch]:
    """A default thinking level is set, and the custom model is not declared to support reasoning."""
    level, model = context.get_setting("defaultThinkingLevel"), _find_current_model(context)
    if level not in (None, "off") and model and model.source == "models.json" and model.reasoning is False:
        yield RuleMatch(
            f"The thinking level {level} has no effect on {model.id}",
            "A model in models.json defaults to `reasoning: false`, and Pi then keeps thinking off.",
            'If the model supports thinking, set "reasoning": true on it in models.json.',
            severity="info",
            files=["models.json"],
        )


@rule("model.window-too-small", section=1, layer="config", stage=Stage.SETUP, pi_source=[MODEL_CONFIG])
def check_model_window_too_small(context: RuleContext) -> Iterator[RuleMatch]:
    """The tokens reserved by automatic compaction fill the model's whole context window."""
    model, reserve = _find_current_model(context), context.compaction_reserve
    if reserve and model and model.context_window and model.context_window <= reserve:
        yield RuleMatch(
            f"The context window of {model.id} does not exceed compaction.reserveTokens",
            f"Pi compacts when usage exceeds the window ({model.context_window:,}) minus the reserve ({reserve:,}), "
            "which is then true after every reply.",
            "Raise contextWindow in models.json, or lower reserveTokens and keepRecentTokens under compaction.",
            severity="warning",
            confidence="likely",
            files=["models.json", "settings.json"],
        )


def _find_current_model(context: RuleContext) -> ModelEntry | None:
    """Return the model of the last reply, or else the default model."""
    if context.replies:
        _, reply = context.replies[-1]
        return context.get_model(reply.provider, reply.model)
    return context.get_model(context.bundle.providers.default_provider, context.bundle.providers.default_model)
