import pytest

from bundler.config import UserConfig, load_config
from bundler.errors import BundleError

FULL = """hide = ["蓝鸟"]
allow = ["help@shop.io"]
issue_repository = "team/app"
issue_form = "bug.yml"
[patterns]
ticket = 'ACME-\\d+'
"""


def load_config_bytes(tmp_path, content):
    (tmp_path / "config.toml").write_bytes(content)
    return load_config({"PI_BUNDLE_CONFIG": str(tmp_path / "config.toml")})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_reads_every_setting(tmp_path, encoding):
    config = load_config_bytes(tmp_path, FULL.replace("\n", "\r\n").encode(encoding))
    assert config == UserConfig(("蓝鸟",), {"ticket": r"ACME-\d+"}, ("help@shop.io",), "team/app", "bug.yml")


def test_requires_only_explicit_config_path_to_exist(tmp_path):
    assert load_config({}) == UserConfig()
    with pytest.raises(BundleError, match=r"no such file|not f(ou|i)nd"):
        load_config({"PI_BUNDLE_CONFIG": str(tmp_path / "gone.toml")})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"hide = [bluebird]", r"not valid TOML \(at line 1"),
        (b'hide = "bluebird"', "list of strings"),
        (b"bluebird = 1", "unknown setting"),
        (b"[patterns]\nticket = 'bluebird('", "pattern ticket is not a valid"),
        (b"[patterns]\nBluebird = 'x'", "lower-case"),
        (b"[patterns]\nhide = ['bluebird']", "after all other settings"),
        (b'issue_repository = "https://bluebird"', "owner/name"),
        ('hide = ["蓝鸟"]'.encode("gbk"), "UTF-8"),
    ],
)
def test_error_names_cause_without_quoting_content(tmp_path, content, cause):
    with pytest.raises(BundleError, match=cause) as caught:
        load_config_bytes(tmp_path, content)
    assert "bluebird" not in str(caught.value).lower()
