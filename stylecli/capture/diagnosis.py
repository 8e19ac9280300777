"""Why photos cannot be made into a scene, and how to shoot them again."""

import numpy as np

from stylecli.capture.database import Matches
from stylecli.capture.features import Features
from stylecli.capture.photos import Photo
from stylecli.errors import StyleError
from stylecli.geometry.frame import nearest_rotation

_BLANK_FEATURES = 60
_STRONG_MATCHES = 40
_TURNING_PAIRS = 40
_PARALLAX = 0.002  # of the long side: less than this, left after the best rotation, is none


def refuse_turning_on_the_spot(
    photos: list[Photo], features: list[Features], matches: Matches
) -> None:
    """Mapping would succeed on such photos, with made-up depth."""
    strong = [pair for pair, found in matches.items() if len(found) >= _STRONG_MATCHES]
    strong = strong[:: len(strong) // _TURNING_PAIRS + 1]
    moved = 0
    for i, j in strong:
        found = matches[i, j][:: len(matches[i, j]) // 200 + 1]
        first = _centred(photos[i], features[i].positions[found[:, 0]])
        second = _centred(photos[j], features[j].positions[found[:, 1]])
        moved += _parallax(first, second) > _PARALLAX
        if moved > 0.1 * len(strong):
            return
    if strong:
        raise StyleError(
            "The photos were all taken from one spot, so they hold no depth.",
            "Walk around the subject and take a photo at every step; do not turn on the spot.",
        )


def too_few_placed(placed: int, features: list[Features]) -> StyleError:
    if np.median([len(found.positions) for found in features]) < _BLANK_FEATURES:
        return StyleError(
            "The photos show too little detail to be placed: they are blank, dark or blurred.",
            "Keep furniture, edges or patterns in every photo, in good light, and hold still.",
        )
    return StyleError(
        f"Only {placed} of {len(features)} photos could be placed in one scene.",
        "Use photos of one place only. Neighbouring photos should overlap by two thirds: "
        "walk around the subject and take one at every step.",
    )


def _centred(photo: Photo, pixels: np.ndarray) -> np.ndarray:
    size = np.array([photo.lens.width, photo.lens.height])
    return (pixels - size / 2) / size.max()


def _parallax(first: np.ndarray, second: np.ndarray) -> float:
    """What the best pure rotation, at the best focal length, leaves of the points' motion."""

    def residual(focal: float) -> float:
        a, b = (np.column_stack([p, np.full(len(p), focal)]) for p in (first, second))
        a, b = (rays / np.linalg.norm(rays, axis=1, keepdims=True) for rays in (a, b))
        distances = np.linalg.norm(a @ nearest_rotation(b.T @ a).T - b, axis=1)
        return focal * float(np.quantile(distances, 0.8))

    return min(residual(focal) for focal in np.geomspace(0.35, 4, 60))
