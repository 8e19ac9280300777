"""The pictures of the README and the docs, from the bundled scene.

python -m benchmarks.pictures PHOTOS WORKSPACE FOLDER
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import stylecli
from stylecli.outputs.sheet import write_sheet
from stylecli.pictures import read_picture, resized

_TILE = (560, 350)
_MASKED = "village_07"
_OUTLINE = (0.3, 0.47, 0.52, 0.92)  # left, top, right, bottom, as shares of that photo


def main(photos: Path, workspace: Path, folder: Path) -> None:
    stylecli.preprocess(photos, workspace, stylecli.PreprocessOptions(max_size=_TILE[0]))

    def frames(count: int = 5, **options) -> list[np.ndarray]:
        out = workspace / "frames"
        stylecli.render_path(out, workspace, stylecli.RenderOptions(frames=count, **options))
        return [resized(read_picture(file), _TILE) for file in sorted(out.iterdir())]

    def look(name: str, style="vangogh", **options) -> np.ndarray:
        stylecli.stylize(style, workspace, stylecli.StylizeOptions(name, **options))
        return frames(look=name)[2]

    mask = Image.new("L", size := Image.open(workspace / "images" / f"{_MASKED}.png").size)
    ImageDraw.Draw(mask).ellipse((np.array(_OUTLINE) * (size * 2)).tolist(), 255)
    mask.save(mask_file := workspace / f"{_MASKED}-mask.png")
    photo, plain, harvest = frames(photo=True)[2], look("vangogh"), look("harvest", "harvest")
    both = ["vangogh", "harvest"]
    sheets = {
        "village": {"the place": photo, "--style vangogh": plain, "--style harvest": harvest},
        "quality": {
            "draft": look("draft", quality="draft"),
            "standard": plain,
            "best": look("best", quality="best"),
        },
        "strength": {
            **{f"--strength {k}": look(f"strength-{k}", strength=k) for k in (0.3, 0.6)},
            "--strength 1": plain,
        },
        "brush": {
            **{f"--stroke-size {k}": look(f"size-{k}", stroke_size=k) for k in (0.5, 2)},
            "--keep-colors": look("own-colours", keep_colors=True),
        },
        "blend": {"vangogh": plain, "equal parts": look("blend", both), "harvest": harvest},
        "regions": {
            **{f"--region {k}": look(k, region=k) for k in ("near", "far", "sky")},
            "--region MASK": look("masked", region=str(mask_file)),
            "--region MASK --spare": look("spared", region=str(mask_file), spare=True),
            "--region sky --over harvest": look("two", region="sky", over="harvest"),
        },
        "fade": dict(
            zip(
                ("start", "middle", "end"),
                frames(3, look="vangogh", fade_to="harvest"),
                strict=True,
            )
        ),
    }
    for name, tiles in sheets.items():
        write_sheet(folder / f"{name}.jpg", list(tiles.items()), columns=3)
    stylecli.preview((), workspace, folder / "preview.jpg")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
