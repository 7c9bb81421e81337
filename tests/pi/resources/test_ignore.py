import pytest

from bundler.pi.resources.ignore import IgnoreRules


@pytest.mark.filterwarnings("ignore:Possible nested set")
@pytest.mark.parametrize("malformed", ["[z-a]", "[[:foo:]]", "[\0]", "trailing\\"])
def test_ignores_malformed_rule_and_applies_others(malformed, tmp_path):
    (tmp_path / ".gitignore").write_text(f"{malformed}\ndrafts/\n")
    rules = IgnoreRules()
    rules.read_ignore_files(str(tmp_path), "", [".gitignore"])
    assert (rules.get_skip_reason("drafts/"), rules.get_skip_reason("release/")) == ("git-ignored", None)
