"""What `--region` means for a workspace's points."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from stylecli.cloud import regions
from stylecli.cloud.points import Cloud
from stylecli.errors import StyleError
from stylecli.options import StylizeOptions
from stylecli.pictures import read_mask, resized
from stylecli.stages.stored import View, find_view, read_views, used_cameras
from stylecli.workspace import Workspace


def find_region(space: Workspace, options: StylizeOptions) -> Callable[[Cloud], np.ndarray]:
    """Each point's share of the paint, as (N,) float32. A wrong mask is refused at once."""
    mask = options.mask_file and _fitted(space, options.mask_file, options.region_photo)

    def shares(cloud: Cloud) -> np.ndarray:
        if not options.region:
            return np.ones(len(cloud), np.float32)
        if mask:
            inside = regions.lifted(cloud, mask[0].camera, mask[1])
        elif options.region == "sky":
            inside = cloud.sky.astype(np.float32)
        else:
            near = regions.nearness(cloud, used_cameras(space))
            inside = near if options.region == "near" else 1 - near
        if inside.max() < 0.5:
            raise StyleError(
                f"--region {options.region} holds no part of this scene.",
                "Draw a mask, white on black, over the part that you mean.",
            )
        return 1 - inside if options.spare else inside

    return shares


def _fitted(space: Workspace, file: Path, photo: str | None) -> tuple[View, np.ndarray]:
    view = find_view(space, photo) if photo else _named_in(space, file)
    width, height = view.camera.size
    mask = read_mask(file, max(width, height))
    if abs(mask.shape[1] * height / (mask.shape[0] * width) - 1) > 0.02:
        raise StyleError(
            f"The mask {file} has another shape than the photo {view.name} ({width}×{height}).",
            f"Draw it over {space.image_file(view.name)}, without cropping.",
        )
    return view, resized(mask, view.camera.size)


def _named_in(space: Workspace, file: Path) -> View:
    """The photo whose name stands in the file's: `0005.png` or `0005-mask.png`, not `00051.png`."""
    named = [
        view
        for view in read_views(space)
        if re.search(rf"(?<![^\W_]){re.escape(view.name)}(?![^\W_])", file.stem, re.IGNORECASE)
    ]
    longest = max(named, key=lambda view: len(view.name), default=None)
    if longest and all(view.name in longest.name for view in named):
        return longest
    raise StyleError(
        f"The name of the mask {file} does not say which photo it was drawn over.",
        f"Name it after a picture in {space.root / 'images'}, or add --region-photo NAME.",
    )
