"""An evaluation's results as rows of text, for the terminal and the report."""

from stylecli.workspace import Record

TITLES = {"per_frame": "each frame alone", "photo": "unstylized"}


def videos_of(result: Record) -> list[tuple[str, Record]]:
    baselines = ((title, result["baselines"][name]) for name, title in TITLES.items())
    return [(result["look"], result), *baselines]


def rows_of(result: Record) -> list[list[str]]:
    videos = [video for _, video in videos_of(result)]
    rows = {
        f"{gap}-range {label}": [video["consistency"][gap][key] for video in videos]
        for gap in ("short", "long")
        for key, label in (("lpips", "LPIPS"), ("rmse", "RMSE"), ("coverage", "coverage"))
    }
    rows |= {f"{k} loss": [video[f"{k}_loss"] for video in videos] for k in ("style", "content")}
    return [[k, *("-" if v is None else f"{v:.3f}" for v in row)] for k, row in rows.items()]
