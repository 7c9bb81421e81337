"""Every limit on size, count, depth, rate and time. docs/limits.md is generated from the comments here.

Input above a limit is omitted or truncated, unless its comment or heading says otherwise.
"""

KIB = 1024
MIB = 1024 * KIB
HOUR_MS = 60 * 60 * 1000

# --- What `collect` reads ---

# A config, skill or crash file of Pi's; a larger one is not read.
MAX_CONFIG_BYTES = 16 * MIB
# In a longer config file of Pi's, only the first schema error is reported.
MAX_FULLY_VALIDATED_CHARS = 500_000
# pi-bundle's config file; larger is refused.
MAX_USER_CONFIG_BYTES = 1 * MIB
# A signing key; larger is refused.
MAX_KEY_BYTES = 64 * KIB
# A decompressed, transcoded or prefixed log, held in memory; larger is refused.
MAX_CONVERTED_LOG_BYTES = 512 * MIB
# A session or log line; longer counts as damaged.
MAX_LINE_BYTES = 256 * MIB
# Nesting read in that line.
MAX_RECORD_DEPTH = 200
# The parsed tail of stderr; three times more is parsed around earlier errors.
MAX_STDERR_BYTES = 1 * MIB
# Newest files examined as child sessions.
MAX_CHILD_CANDIDATES = 200
# Their directory depth.
MAX_CHILD_DEPTH = 4
# One stderr line.
MAX_STDERR_LINE_CHARS = 8_000
# One error's text.
MAX_ERROR_CHARS = 64_000
# Nested error envelopes.
MAX_ENVELOPE_DEPTH = 8
# Error phrases checked for echoes; further ones are redacted.
MAX_ECHO_PHRASES = 4_000
# Latest messages whose templates are searched for.
MAX_TEMPLATE_MESSAGES = 50
# Program text per template search.
MAX_TEMPLATE_SEARCH_BYTES = 96 * MIB
# Literals parsed per program.
MAX_PARSED_LITERALS = 1_000
# Text searched per script.
MAX_TEMPLATE_FILE_BYTES = 16 * MIB
# Scripts per package, or in all its dependencies.
MAX_TEMPLATE_FILES = 2_000
# Scripts per dependency, shallowest first.
MAX_DEPENDENCY_FILES = 200
# Dependencies per package.
MAX_TEMPLATE_PACKAGES = 200
# A configured value from which secrets are learned.
MAX_KNOWN_CHARS = 16_384
# Included git config files.
MAX_GIT_CONFIG_FILES = 16
# Directory depth searched for skills and extensions.
MAX_SCAN_DEPTH = 32
# Entries in that search; more makes the section partial.
MAX_SCAN_ENTRIES = 200_000
# Front matter nesting; deeper is invalid.
MAX_YAML_DEPTH = 32
# Per resource pattern; with more it matches nothing.
MAX_BRACE_EXPANSIONS = 1_000
# A version range; longer is not evaluated.
MAX_RANGE_CHARS = 256
# Public package sources searched for tool, provider and model names.
MAX_DECLARED_NAME_BYTES = 32 * MIB
# Names searched there; further ones are private.
MAX_DECLARED_NAME_SEARCHES = 200
# A longer path is aliased whole.
MAX_PATH_CHARS = 4_096
# A script that wraps Pi; larger is not followed.
MAX_WRAPPER_BYTES = 64 * KIB
# Paths tried per wrapper.
MAX_WRAPPER_WORDS = 200
# Nested wrappers.
MAX_WRAPPER_DEPTH = 4
# Commands tried as a rebranded Pi.
MAX_FORK_CANDIDATES = 300
# Timeout of `node --version`.
MAX_VERSION_SECONDS = 3
# This directory's crash records.
MAX_CRASH_AGE_MS = 24 * HOUR_MS
# The selected session's crash records.
MAX_SESSION_CRASH_AGE_MS = 7 * 24 * HOUR_MS

# --- What a bundle stores ---

# Latest timeline events; readers refuse more.
MAX_EVENTS = 6_000
# A longer session is excerpted.
MAX_WHOLE_ENTRIES = 2_500
# The excerpt: the end, and each failure's surroundings.
MAX_EXCERPT_ENTRIES = 2_000
# Failed ones first, then the newest.
MAX_CHILD_SESSIONS = 10
# Last entries per child session.
MAX_CHILD_ENTRIES = 40
# Latest event and command records.
MAX_WHOLE_STREAM = 1_500
# Failures from before those records.
MAX_NOTABLE_LINES = 150
# Latest host events, also in a host's memory.
MAX_HOST_EVENTS = 2_000
# Locations per kind of session damage.
MAX_DAMAGE_PER_KIND = 10
# A redacted error message.
MAX_MESSAGE_CHARS = 1_500
# The latest distinct messages at that length, in total.
MAX_FULL_MESSAGES_CHARS = 50_000
# An older error's message.
MAX_OLD_MESSAGE_CHARS = 120
# A tool error's first line.
MAX_TOOL_ERROR_CHARS = 500
# Latest failed calls inside one tool call.
MAX_NESTED_CALLS = 10
# Crashes and startup errors.
MAX_FAULTS = 20
# Chained causes per error.
MAX_CAUSES = 5
# Innermost frames per stack.
MAX_FRAMES = 50
# Packages, extensions or skills; more makes the section partial.
MAX_RESOURCES = 5_000
# Tools per skill.
MAX_SKILL_TOOLS = 20
# Keys per settings object.
MAX_SETTINGS = 200
# More makes the section partial.
MAX_PROVIDERS = 100
# Per provider, those in use first.
MAX_MODELS = 20
# More makes the section partial.
MAX_MCP_SERVERS = 200
# Per configuration file.
MAX_SCHEMA_VIOLATIONS = 50
# Source files searched per extension.
MAX_EXTENSION_FILES = 500
# Their total size.
MAX_EXTENSION_SOURCE_BYTES = 8 * MIB
# Tools and missing exports per extension.
MAX_EXTENSION_NAMES = 64
# Running Pis, this project's first.
MAX_PROCESSES = 50
# Per rule about skills or packages.
MAX_FINDINGS = 20
# Events, and files, per finding.
MAX_EVIDENCE = 50
# Stored findings of unknown rules.
MAX_RESTORED_FINDINGS = 50

# --- Received bundles (more is refused) ---

# The zip; also GitHub's attachment limit.
MAX_ARCHIVE_BYTES = 25_000_000
# Files, including a file manager's metadata.
MAX_ARCHIVE_ENTRIES = 100
# SUMMARY.md.
MAX_SUMMARY_BYTES = 1 * MIB
# The manifest.
MAX_MANIFEST_BYTES = 64 * KIB
# The signature.
MAX_SIGNATURE_BYTES = 8 * KIB
# The decompressed document.
MAX_DOCUMENT_BYTES = 32 * MIB
# Its nesting.
MAX_JSON_DEPTH = 32
# Its values.
MAX_JSON_VALUES = 500_000
# Its objects and arrays.
MAX_JSON_OBJECTS = 150_000
# Possible secrets that `verify` must examine.
MAX_RESCAN_CANDIDATES = 100_000

# --- Reports and workers ---

# Fields that `verify` names.
MAX_SECRET_FIELDS_REPORTED = 20
# Per bundle in `triage`.
MAX_TRAITS = 200
# Concurrent `redact` processes.
MAX_REDACT_WORKERS = 4
# Concurrent `triage` processes.
MAX_TRIAGE_WORKERS = 8
# The least important parts are omitted first.
MAX_ISSUE_BODY_CHARS = 65_536
# The text is truncated, never the digest.
MAX_ISSUE_URL_BYTES = 8_000

# --- Hosts ---

# A `serve` request; larger is refused.
MAX_REQUEST_BYTES = 32 * MIB
# A request id; longer is refused.
MAX_ID_CHARS = 200
# Latest records per stream in `run`.
MAX_RECORDED_BYTES = 16 * MIB
# A longer record is relayed, and recorded in outline.
MAX_RECORDED_LINE_BYTES = 2 * MIB
# A host-event log; then its older half is dropped.
MAX_LOG_FILE_BYTES = 512 * KIB
# Timeout of a crash bundle.
MAX_REPORT_SECONDS = 20
# Timeout of `--on-bundle`.
MAX_ON_BUNDLE_SECONDS = 60
# Crash bundles per fingerprint.
MAX_BUNDLES_PER_HOUR = 3
# Then the oldest are deleted.
MAX_CRASH_BUNDLES = 200
# Their total size.
MAX_CRASH_DIRECTORY_BYTES = 100 * MIB
# Rows in the crash index.
MAX_REMEMBERED_CRASHES = 10_000
# Timeout of that index's lock.
MAX_LOCK_SECONDS = 8
# Latest operations in the flight recorder.
MAX_PENDING_OPERATIONS = 64
# Longest event-loop blocks per process.
MAX_LOOP_BLOCKS = 10
# Per process; then adjacent samples are merged.
MAX_RESOURCE_SAMPLES = 120
# Distinct errors and notices in memory.
MAX_RECORDED_ERRORS = 50
# Log files, and process files; then the oldest quarter is deleted.
MAX_RECORDER_FILES = 200

# --- Doctor and bisect ---

# Default timeout of Pi's startup, and of the checks.
MAX_STARTUP_SECONDS = 30
# Timeout of the provider request.
MAX_NETWORK_CHECK_SECONDS = 10
# Default timeout of a run with Pi arguments or `--test`.
MAX_BISECT_RUN_SECONDS = 120
# Sets tested before the outcome is `inconclusive`.
MAX_BISECT_RUNS = 80
# The tail of a started process's stdout or stderr.
MAX_PROBE_OUTPUT_BYTES = 64 * MIB
# Tools, commands or MCP servers per list.
MAX_STARTUP_NAMES = 200

# --- Replay ---

# Session filler; above it, blocks are 16 characters long.
MAX_FILLER_BYTES = 32 * MIB
# The same for replayed turns.
MAX_PLAYED_BYTES = 1 * MIB
# Filler per block.
MAX_BLOCK_BYTES = 8 * MIB
# Turns before the fault.
MAX_PLAYED_TURNS = 20
# Events for an RPC fault.
MAX_PLAYED_EVENTS = 400
# Valid RPC lines before the faulty ones.
MAX_LEAD_IN_LINES = 20
# Skills per fixture.
MAX_FIXTURE_SKILLS = 200
# Default timeout of one run.
MAX_REPLAY_SECONDS = 30
# Runs of Pi; then the smallest fixture is used.
MAX_MINIMIZE_RUNS = 60
# The same for candidates.
MAX_MINIMIZE_CANDIDATES = 2_000
