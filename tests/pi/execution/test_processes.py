import psutil
import pytest

from bundler.pi.execution.processes import measure_memory


def test_memory_sizes_agree_with_psutil():
    total_bytes, available_bytes = measure_memory()
    expected = psutil.virtual_memory()
    assert total_bytes == expected.total
    assert available_bytes == pytest.approx(expected.available, abs=expected.total / 4)
