"""The session entry types, output record types and RPC commands that Pi defines."""

from datetime import datetime
from typing import get_args

from bundler.model.stream import DialogMethod


def _split_names(words: str) -> frozenset[str]:
    return frozenset(words.split())


ENTRY_TYPES = _split_names(
    """message model_change thinking_level_change usage compaction context_edit branch_summary custom custom_message
    label session_info"""
)
ROLES = _split_names(
    "system user assistant toolResult bashExecution custom hookMessage branchSummary compactionSummary"
)
OUTPUT_TYPES = _split_names(
    """session response agent_start agent_end agent_settled turn_start turn_end message_start message_update message_end
    tool_execution_start tool_execution_update tool_execution_end queue_update entry_appended session_info_changed
    thinking_level_changed compaction_start compaction_end auto_retry_start auto_retry_end bash_execution_update
    summarization_retry_scheduled summarization_retry_attempt_start summarization_retry_finished extension_error
    extension_ui_request"""
)
COMMANDS = _split_names(
    """prompt steer follow_up abort clear_queue new_session get_state set_model cycle_model get_available_models
    set_thinking_level cycle_thinking_level get_available_thinking_levels set_steering_mode set_follow_up_mode compact
    set_auto_compaction set_auto_retry abort_retry bash abort_bash get_session_stats export_html switch_session fork
    clone get_fork_messages get_entries get_tree get_last_assistant_text set_session_name get_messages get_commands
    extension_ui_response"""
)
DIALOG_METHODS = frozenset(get_args(DialogMethod))
"""The `extension_ui_request` methods that require a response."""


def parse_iso_timestamp(value: object) -> int | None:
    """Convert the ISO 8601 string `value` to epoch milliseconds, or return None."""
    try:
        return round(datetime.fromisoformat(value).timestamp() * 1000) if isinstance(value, str) else None
    except ValueError, OverflowError, OSError:
        return None
