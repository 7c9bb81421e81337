import pytest

from bundler.privacy.vocabulary import is_generic_name

GENERIC_NAMES = """
    guard.ts pdf-tools qwen3-8b poller formatter createOAuthClient PANDOC_PATH GitHub DeepSeekError falcon-7b
    claude-sonnet-4-5-20250929 Q4_K_M parseURLs [name-1]-guard unloaded
"""
PRIVATE_NAMES = """
    q3-layoff-letters ivf-cycle-tracker falcon-gpt4o cloudbridge job-search merger-model turner-notes 发票工具
    kündigung x7k2m9 report-4111111111 j-d-r-k-m
"""


@pytest.mark.parametrize("name", GENERIC_NAMES.split())
def test_accepts_generic_name(name):
    assert is_generic_name(name)


@pytest.mark.parametrize("name", PRIVATE_NAMES.split())
def test_rejects_private_name(name):
    assert not is_generic_name(name)
