"""The limits of the redaction engine. docs/limits.md is generated from the comments."""

KIB = 1024
MIB = 1024 * KIB

# --- Redaction ---

# Text scanned at once.
MAX_SEGMENT_BYTES = 512 * KIB
# Surrounding text scanned with it.
MAX_CONTEXT_BYTES = 16 * KIB
# A buffered private key, including log prefixes.
MAX_PRIVATE_KEY_BYTES = 64 * KIB
# A run without a space or quote; longer is scanned in parts.
MAX_TOKEN_BYTES = 2 * MIB
# Nested encodings that are decoded.
MAX_ENCODING_DEPTH = 3
# Distinct values with a stable alias; later ones are renumbered at each occurrence.
MAX_ALIASES = 300_000
# Stable aliases that each kind has regardless.
MAX_RESERVED_ALIASES = 5_000
# Detected values also redacted where they recur unlabelled.
MAX_RECURRING_VALUES = 20_000
# One such value.
MAX_RECURRING_VALUE_BYTES = 512
# First-pass output in memory; the rest is in an unnamed temporary file.
MAX_SPOOL_MEMORY_BYTES = 16 * MIB
# Nesting in `Redactor.data`; deeper raises `ValueError`.
MAX_DATA_DEPTH = 200
# Non-ASCII lines from which the encoding of an input is detected.
ENCODING_SAMPLE_BYTES = 64 * KIB
# Consecutive sensitive names or commands over which their density is measured.
DENSE_RUN_HIT_COUNT = 64
# Their mean distance. A denser run, such as `token:token:...`, is replaced by an `unscanned` alias.
MIN_HIT_SPACING_BYTES = 10
