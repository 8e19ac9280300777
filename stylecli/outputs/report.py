"""An evaluation as one self-contained page. Every name in it is escaped."""

import base64
import io
from html import escape
from pathlib import Path

import numpy as np
from PIL import Image

from stylecli.files import whole_file
from stylecli.metrics.table import rows_of, videos_of
from stylecli.workspace import Record

Gallery = list[tuple[str, np.ndarray]]  # captions, and their (H, W, 3) uint8 pictures

_COLOURS = ("#0072b2", "#d55e00", "#777777")
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em; }
h1, figcaption { overflow-wrap: anywhere; }
.row { display: grid; grid-template-columns: repeat(auto-fill, minmax(300px, 1fr)); gap: 12px; }
figure { margin: 0; }
img { width: 100%; max-height: 340px; object-fit: contain; object-position: left; }
table { border-collapse: collapse; }
td, th { padding: 2px 14px; text-align: right; border-bottom: 1px solid #ddd; }
tr > :first-child { text-align: left; padding-left: 0; }
svg { width: 100%; font-size: 13px; }
"""


def write_report(result: Record, galleries: dict[str, Gallery], path: Path) -> None:
    title, videos = escape(result["look"]), videos_of(result)
    legend = (
        f'<b style="color: {colour}">— {escape(name)}</b>'
        for (name, _), colour in zip(videos, _COLOURS, strict=True)
    )
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>",
        *(f"<h2>{escape(name)}</h2>{_gallery(found)}" for name, found in galleries.items()),
        f"<h2>Warped LPIPS along the path</h2><p>{' &ensp; '.join(legend)}</p>",
        f'<div class="row">{_plot(videos, "short")}{_plot(videos, "long")}</div>',
        "<h2>Beside the baselines</h2><p>Lower is better, except for coverage.</p>",
        _table([["", *(name for name, _ in videos)], *rows_of(result)]),
    ]
    if scores := result.get("holdout"):
        rows = [[name.upper() for name in scores], [f"{value:.3f}" for value in scores.values()]]
        parts.append(f"<h2>Held-out photos</h2>{_table(rows)}")
    with whole_file(path) as partial:
        partial.write_text("\n".join([*parts, "</html>"]), encoding="utf-8")


def _gallery(pictures: Gallery) -> str:
    figures = []
    for caption, picture in pictures:
        Image.fromarray(picture).save(encoded := io.BytesIO(), "JPEG", quality=90, subsampling=0)
        source = f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
        text = escape(caption)
        label = f"<figcaption>{text}</figcaption>"
        figures.append(f'<figure><img alt="{text}" src="{source}">{label}</figure>')
    return f'<div class="row">{"".join(figures)}</div>'


def _table(rows: list[list[str]]) -> str:
    tags = ["th", *["td"] * (len(rows) - 1)]
    lines = ("".join(f"<{t}>{escape(c)}</{t}>" for c in r) for t, r in zip(tags, rows, strict=True))
    return f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


def _plot(videos: list[tuple[str, Record]], gap: str) -> str:
    curves = [video["consistency"][gap]["along"] for _, video in videos]
    top = max([0.01, *(value for curve in curves for value in curve if value is not None)])
    marks = ['<text x="45" y="218">start</text><text x="305" y="218">end</text>']
    for share in (0, 0.5, 1):
        y = 200 - 185 * share
        marks.append(
            f'<path d="M45 {y}H330" stroke="#ddd"/><text y="{y + 4}">{share * top:.3f}</text>'
        )
    for curve, colour in zip(curves, _COLOURS, strict=True):
        points = " ".join(
            f"{45 + 285 * (k + 0.5) / len(curve):.1f},{200 - 185 * value / top:.1f}"
            for k, value in enumerate(curve)
            if value is not None
        )
        marks.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
    picture = f'<svg viewBox="0 0 340 225" role="img">{"".join(marks)}</svg>'
    return f"<figure>{picture}<figcaption>{gap} range</figcaption></figure>"
