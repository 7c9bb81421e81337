"""Train the randomness model and write redaction/data/randomness.bin: `python -m scripts.train_randomness_model`.

A trigram's weight is the sum of four learned weights, so that rare trigrams generalize: those of the trigram, of its
case-folded form, of its first two symbols, and of its character classes.
"""

from itertools import product
from pathlib import Path

import numpy as np

from redaction.rules.randomness import MODEL_FILE, SYMBOL_GROUPS, WEIGHT_SCALE, extract_trigrams
from scripts.randomness_samples import SampleGenerator

OUTPUT_PATH = Path(__file__).parent.parent / "redaction" / "data" / MODEL_FILE
SEED = 1
SAMPLE_COUNT = 150_000
STEP_COUNT = 120
LEARNING_RATE = 0.03
# One per feature group. The most specific features are regularized most.
L2_PENALTIES = (30.0, 10.0, 3.0, 0.1)
# Real text has far more names than keys.
NAME_WEIGHT = 3.0


def get_character_class(group: str) -> str:
    """Return the class of a symbol: its case and whether it is a vowel, or a digit, or the symbol itself."""
    if group.isalpha():
        return ("A" if group in "AEIOUY" else "B") if group.isupper() else ("a" if group in "aeiouy" else "b")
    return "0" if group.isdigit() else group


def build_feature_maps() -> list[np.ndarray]:
    """Return, for each feature group, the feature index of every trigram."""
    trigrams = list(product(SYMBOL_GROUPS, repeat=3))
    groups = (
        trigrams,
        [tuple(map(str.lower, trigram)) for trigram in trigrams],
        [trigram[:2] for trigram in trigrams],
        [tuple(map(get_character_class, trigram)) for trigram in trigrams],
    )
    indexes: list[dict[tuple[str, ...], int]] = [{} for _ in groups]
    return [
        np.array([index.setdefault(feature, len(index)) for feature in group])
        for group, index in zip(groups, indexes, strict=True)
    ]


def train_weights(samples: list[str], labels: np.ndarray) -> np.ndarray:
    """Return one weight per trigram, fitted by full-batch gradient descent with Adam."""
    rows = [extract_trigrams(sample.encode()) for sample in samples]
    trigrams = np.concatenate(rows)
    sample_indexes = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    feature_maps = build_feature_maps()
    parameters = [np.zeros((3, feature_map.max() + 1)) for feature_map in feature_maps]
    table = np.zeros(len(feature_maps[0]))
    for step in range(1, STEP_COUNT + 1):
        scores = np.bincount(sample_indexes, table[trigrams])
        errors = (0.5 + 0.5 * np.tanh(scores / 2) - labels) * np.where(labels, 1, NAME_WEIGHT)
        table_gradient = np.bincount(trigrams, errors[sample_indexes], len(table))
        table = np.zeros(len(table))
        for feature_map, (weights, mean, variance), penalty in zip(feature_maps, parameters, L2_PENALTIES, strict=True):
            gradient = np.bincount(feature_map, table_gradient) + penalty * weights
            mean += 0.1 * (gradient - mean)
            variance += 0.01 * (gradient**2 - variance)
            weights -= LEARNING_RATE * mean / (1 - 0.9**step) / (np.sqrt(variance / (1 - 0.99**step)) + 1e-8)
            table += weights[feature_map]
    return table


def main() -> None:
    generator = SampleGenerator(SEED)
    samples = [make() for _ in range(SAMPLE_COUNT) for make in (generator.make_name, generator.make_key)]
    weights = train_weights(samples, np.tile([0, 1], SAMPLE_COUNT))
    OUTPUT_PATH.write_bytes(np.clip(np.round(weights * WEIGHT_SCALE), -127, 127).astype(np.int8).tobytes())


if __name__ == "__main__":
    main()
