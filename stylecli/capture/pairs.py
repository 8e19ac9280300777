"""Which photos to match: a fixed number for each, so that the work grows with their count."""

import numpy as np

from stylecli.capture.features import Features

_WORDS = 48
_TRAINING_DESCRIPTORS = 20_000


def choose_pairs(features: list[Features], thorough: bool) -> list[tuple[int, int]]:
    """Neighbours in name order, the most alike, and the most alike of those taken much later.

    The last kind closes loops, which a video's many near neighbours would otherwise crowd out.
    """
    count = len(features)
    steps, alike, later = ((1, 2, 3, 4, 6), 8, 2) if thorough else ((1, 2, 4), 5, 2)
    if count <= 2 * alike + 2:
        return [(i, j) for i in range(count) for j in range(i + 1, count)]
    summaries = _summaries(features)
    likeness = summaries @ summaries.T
    pairs = {(i, i + step) for step in steps for i in range(count - step)}
    for i in range(count):
        ranked = np.argsort(-likeness[i])
        ranked = ranked[ranked != i]
        for j in [*ranked[:alike], *ranked[abs(ranked - i) > 2 * steps[-1]][:later]]:
            pairs.add((min(i, int(j)), max(i, int(j))))
    return sorted(pairs)


def _summaries(features: list[Features]) -> np.ndarray:
    """One unit vector a photo (VLAD), over a vocabulary learned from these photos."""
    random = np.random.default_rng(0)
    each = _TRAINING_DESCRIPTORS // len(features) + 1
    sample = np.concatenate([random.permutation(f.unit_descriptors())[:each] for f in features])
    words = sample[random.integers(len(sample), size=_WORDS)]
    for _ in range(6):
        words = _unit(_membership(sample, words) @ sample)
    summaries = []
    for descriptors in (f.unit_descriptors() for f in features):
        member = _membership(descriptors, words)
        summaries.append(member @ descriptors / np.maximum(member.sum(1, keepdims=True), 1))
    residuals = np.array(summaries) - np.mean(summaries, axis=0)
    return _unit(_unit(residuals).reshape(len(features), -1))


def _membership(descriptors: np.ndarray, words: np.ndarray) -> np.ndarray:
    return np.eye(len(words), dtype=np.float32)[:, (descriptors @ words.T).argmax(1)]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
