import pytest

from bundler.cache import load_cached


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path / "cache")
    return tmp_path / "cache"


def test_reuses_value_until_key_changes(cache_directory):
    assert load_cached("sizes", "a", list[int], lambda: [1]) == [1]
    assert load_cached("sizes", "a", list[int], lambda: [2]) == [1]
    assert load_cached("sizes", "b", list[int], lambda: [3]) == [3]
    assert len(list(cache_directory.iterdir())) == 1


def test_recomputes_truncated_entry(cache_directory):
    load_cached("sizes", "a", list[int], lambda: [1])
    [path] = cache_directory.iterdir()
    path.write_bytes(path.read_bytes()[:-1])
    assert load_cached("sizes", "a", list[int], lambda: [2]) == [2]


def test_computes_value_if_cache_is_not_writable(cache_directory):
    cache_directory.write_text("not a directory")
    assert load_cached("sizes", "a", int, lambda: 1) == 1
