"""Which other photos each photo is compared with."""

import numpy as np
from scipy.sparse import csr_array

from stylecli.geometry.sparse import SparseScene

_CANDIDATES = 40
_GOOD_ANGLE_DEG = 8.0


def choose_neighbours(scene: SparseScene, count: int) -> list[list[int]]:
    """For each photo, those that see its points from a useful angle and distance, best first.

    A point counts for less each time a chosen photo sees it from the same side, so that the
    choice spreads over the frame and both sides of every occluder.
    """
    sightings = scene.sightings
    photo = np.concatenate([np.full(len(s.points), i) for i, s in enumerate(sightings)])
    point = np.concatenate([s.points for s in sightings])
    sees = csr_array((np.ones(len(point)), (photo, point)), (len(sightings), len(scene.xyz)))
    shared = (sees @ sees.T).toarray()
    np.fill_diagonal(shared, -1)
    positions = np.array([s.camera.position for s in sightings])
    focals = np.array([s.camera.mean_focal_px for s in sightings])

    result = []
    for i, sighting in enumerate(sightings):
        others = np.argsort(-shared[i], kind="stable")[: min(_CANDIDATES, len(sightings) - 1)]
        others = others[: max(2, np.count_nonzero(shared[i, others]))]
        xyz = scene.xyz[sighting.points]
        ours, theirs = xyz - positions[i], xyz - positions[others, None]
        our_range, their_range = np.linalg.norm(ours, axis=-1), np.linalg.norm(theirs, axis=-1)
        cosine = np.sum(ours * theirs, axis=-1) / (our_range * their_range)
        angle = np.degrees(np.arccos(np.clip(cosine, -1, 1))) / _GOOD_ANGLE_DEG
        zoom = focals[others, None] / their_range * our_range / focals[i]
        merit = (
            np.minimum(angle, 1) ** 1.5 / (1 + (angle / 4) ** 2) * np.minimum(zoom, 1 / zoom) ** 2
        )
        merit *= sees[others][:, sighting.points].toarray() > 0
        side = ((positions[others] - positions[i]) @ sighting.camera.rotation[0] > 0).astype(int)
        need = np.ones((2, len(xyz)))
        chosen: list[int] = []
        for _ in range(min(count, len(others))):
            gain = (merit * need[side]).sum(1)
            gain[chosen] = -1
            chosen.append(int(gain.argmax()))
            need[side[chosen[-1]]] *= 1 - 0.6 * merit[chosen[-1]]
        result.append(others[chosen].tolist())
    return result
