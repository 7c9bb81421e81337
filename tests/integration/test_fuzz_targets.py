"""A short, seeded run of every fuzz target, with no need of atheris."""

from random import Random

import pytest

from fuzz.target import mutate_json_value
from fuzz.targets import TARGETS

ROUNDS = 30


@pytest.mark.parametrize("name", TARGETS)
def test_target_tolerates_mutated_values_and_bytes(name, tmp_path):
    check, seeds = TARGETS[name](tmp_path)
    random = Random(name)
    for seed in seeds:
        check(seed)
    for _ in range(ROUNDS):
        seed = random.choice(seeds)
        check(mutate_json_value(seed, random))
        offset = random.randrange(len(seed))
        check(seed[:offset] + random.randbytes(random.randrange(3)) + seed[offset + random.randrange(3) :])
