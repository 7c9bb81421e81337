"""The fuzz targets by name. Each factory takes a scratch directory."""

from fuzz import collector_targets, parser_targets, receiver_targets, redaction_targets

TARGETS = {
    "archive": receiver_targets.build_archive_target,
    "members": receiver_targets.build_members_target,
    "document": receiver_targets.build_document_target,
    "signers": receiver_targets.build_signers_target,
    "requests": receiver_targets.build_requests_target,
    "redaction": redaction_targets.build_redaction_target,
    "session": collector_targets.build_session_target,
    "streams": collector_targets.build_streams_target,
    "stderr": collector_targets.build_stderr_target,
    "crash_records": collector_targets.build_crash_records_target,
    "recorder": collector_targets.build_recorder_target,
    "identity": collector_targets.build_identity_target,
    "config": collector_targets.build_config_target,
    "skills": collector_targets.build_skills_target,
    "error_text": collector_targets.build_error_text_target,
    "log_formats": parser_targets.build_log_formats_target,
    "stacks": parser_targets.build_stacks_target,
    "lenient_json": parser_targets.build_lenient_json_target,
    "config_values": parser_targets.build_config_values_target,
    "front_matter": parser_targets.build_front_matter_target,
    "envelopes": parser_targets.build_envelopes_target,
    "tool_errors": parser_targets.build_tool_errors_target,
    "templates": parser_targets.build_templates_target,
    "host_log": parser_targets.build_host_log_target,
    "observations": parser_targets.build_observations_target,
    "extension_source": parser_targets.build_extension_source_target,
    "wrappers": parser_targets.build_wrappers_target,
    "user_config": parser_targets.build_user_config_target,
}
