"""Fixtures that the integration tests share."""

import pytest

from tests.support.recordings import restore_recording


@pytest.fixture
def crashed_environment(tmp_path):
    return restore_recording("1.12.0", "ext_timer_crash", tmp_path / "environment")
