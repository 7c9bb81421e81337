import json

import pytest

from bundler.errors import BundleError
from tests.support.bundles import prepare_test_bundle

RECORDS = {"commands": {"id": "1", "type": "get_state"}, "host_events": {"v": 1, "event": "reload"}}
LAYOUTS = {
    "array": lambda record: json.dumps([record, record]),
    "indented": lambda record: json.dumps(record, indent=2),
    "one-element-per-line": lambda record: f"[\n{json.dumps(record)},\n{json.dumps(record)}\n]",
}


@pytest.mark.parametrize("option", RECORDS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_rejects_log_that_is_not_json_lines(offline_environment, tmp_path, option, layout):
    path = tmp_path / "log.json"
    path.write_text(LAYOUTS[layout](RECORDS[option]) + "\n")
    with pytest.raises(BundleError, match=r"one JSON record per line|no line is a host event"):
        prepare_test_bundle(offline_environment, **{option: path})
