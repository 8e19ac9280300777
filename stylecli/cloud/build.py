"""From photos with depth to one clean, coloured cloud."""

from dataclasses import replace

from stylecli.cloud.backdrop import backdrops
from stylecli.cloud.colours import fit_colours
from stylecli.cloud.fuse import fuse
from stylecli.cloud.points import Cloud, Source
from stylecli.cloud.prune import prune
from stylecli.cloud.sky import skies

_TRIAL_STRIDE = 6.0


def build(sources: list[Source], max_points: int) -> Cloud:
    order = _spread_order(len(sources))
    stride = 1.0
    if sum(source.camera.pixels for source in sources) > 4 * max_points:
        trial = fuse(None, sources, order, _TRIAL_STRIDE, "Sizing the cloud", guesses=True)
        stride = max(1.0, _TRIAL_STRIDE * (1.1 * len(trial) / max_points) ** 0.5)
    while True:
        # Confirmed depth comes first, so that a guess never takes a measured surface's place.
        cloud = prune(fuse(None, sources, order, stride, "Fusing depth"), sources, stride)
        cloud = prune(
            fuse(cloud, sources, order, stride, "Closing gaps", guesses=True), sources, stride
        )
        if cloud.sky.any():
            cloud = fuse(cloud, skies(sources), order, 2 * stride, "Closing the sky")
        cloud = fuse(cloud, backdrops(cloud, sources), order, stride, "Closing the background")
        cloud = prune(cloud, sources, stride)
        if len(cloud) <= max_points:
            return replace(cloud, rgb=fit_colours(cloud, sources))
        stride *= 1.05 * (len(cloud) / max_points) ** 0.5


def _spread_order(count: int) -> list[int]:
    """The middle photo, then ever finer between: few photos give large patches, not slivers."""
    order, ranges = [], [(0, count)]
    for start, end in ranges:  # breadth first: the list grows as it is walked
        if start < end:
            order.append(middle := (start + end) // 2)
            ranges += [(start, middle), (middle + 1, end)]
    return order
