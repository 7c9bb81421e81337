import pytest

from redaction.rules.randomness import looks_random
from scripts.randomness_samples import SampleGenerator
from scripts.train_randomness_model import SEED


def test_classifies_samples_of_another_seed():
    generator = SampleGenerator(SEED + 1)
    assert sum(looks_random(generator.make_key().encode()) for _ in range(1000)) > 950
    assert sum(looks_random(generator.make_name().encode()) for _ in range(1000)) < 25


@pytest.mark.parametrize(
    "name", [b"Qwen2.5-72B-Instruct-GPTQ-Int4", b"XMLHttpRequestEventTarget", b"A" * 40, b"1796119200000123"]
)
def test_rejects_names_padding_and_numbers(name):
    assert not looks_random(name)
