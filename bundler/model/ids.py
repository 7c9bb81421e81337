"""Patterns of generated ids.

Such an id is compared only with known values. Running the pattern detectors on it would dominate the time of a session,
and could only yield false positives.
"""

import re

_PREFIX = "call|toolu|srvtoolu|tooluse|tool|fc|ctc|msg|resp|req|chatcmpl|cmpl|gen|rpc|cmd|id|faux"
# Digits, hex, or a random string: a length of 8 or more, with a digit or several capitals, excludes words.
_BODY = r"[0-9]{1,20}|[0-9a-f]{4,64}|(?=[A-Za-z]*[0-9]+[A-Za-z]|(?:[a-z]*[A-Z]){4})[A-Za-z0-9]{8,64}"
_PROVIDER_ID = rf"(?:{_PREFIX})(?:[_-](?:bdrk|vrtx|tool))?(?:[_:-](?:{_BODY})){{1,5}}"
_ENTRY_ID = "[0-9a-f]{8}"
_UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"

is_machine_id = re.compile(rf"{_ENTRY_ID}|{_PROVIDER_ID}(?:\|{_PROVIDER_ID})?|{_UUID}").fullmatch
