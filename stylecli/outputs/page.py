"""One HTML file that shows a scene offline, by the splatter's rules in WebGL 2."""

import base64
import html
import json
from pathlib import Path
from string import Template

import numpy as np

from stylecli.cloud.thinning import Points, thinned
from stylecli.files import whole_file
from stylecli.geometry.camera import Camera
from stylecli.render import rules

MOST_POINTS = 2_000_000  # at 10 bytes each, in base64, a page is under 30 MB
_SPACING_LEVELS = (10, 20)  # a byte holds this many steps an octave, from 2 to the minus this


def write_page(
    points: Points, cameras: list[Camera], seconds: float, title: str, path: Path
) -> None:
    """The page goes round the cameras' loop in that many seconds."""
    xyz, rgb, spacing = thinned(points, MOST_POINTS)
    # All of space is drawn into the unit ball, so that 16 bits serve both near things and the sky.
    reach = 2 + max(float(np.linalg.norm(camera.position)) for camera in cameras)
    ball = xyz / (reach + np.linalg.norm(xyz, axis=1, keepdims=True))
    steps, lowest = _SPACING_LEVELS
    level = np.round(steps * (np.log2(spacing) + lowest)).clip(0, 255).astype(np.uint8)
    data = np.round(32767 * ball).astype("<i2").tobytes() + np.column_stack([rgb, level]).tobytes()
    width, height = cameras[0].size
    settings = {
        "reach": reach,
        "levels": _SPACING_LEVELS,
        "tent": [rules.RADIUS, *rules.RADIUS_PX, rules.CORE],
        "surface": [*rules.THICKNESS, rules.NEAREST],
        "aspect": width / height,
        "focal": cameras[0].mean_focal_px / height,
        "seconds": seconds,
        "poses": [np.round([*c.rotation.ravel(), *c.position], 6).tolist() for c in cameras],
    }
    here = Path(__file__).parent
    page = Template((here / "page.html").read_text(encoding="utf-8")).substitute(
        title=html.escape(title),
        settings=json.dumps(settings),
        points=base64.b64encode(data).decode(),
        script=(here / "page.js").read_text(encoding="utf-8"),
    )
    with whole_file(path) as partial:
        partial.write_text(page, encoding="utf-8")
