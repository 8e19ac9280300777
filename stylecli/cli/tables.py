"""Results as tables, for people."""

from collections.abc import Iterable, Sequence

from stylecli.metrics.table import rows_of, videos_of
from stylecli.workspace import Record


def _table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[str]], stderr: bool = False
) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, title=title, box=box.SIMPLE_HEAD, title_justify="left")
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*row)
    # Names come from the user, and must stay text.
    Console(stderr=stderr, markup=False, emoji=False, highlight=False).print(table)


def show_evaluation(result: Record) -> None:
    header = ["", *(name for name, _ in videos_of(result))]
    _table("Lower is better, except for coverage", header, rows_of(result), stderr=True)
    if scores := result.get("holdout"):
        row = [f"{scores['psnr']:.2f} dB", f"{scores['ssim']:.3f}", f"{scores['lpips']:.3f}"]
        _table("Held-out photos", ["PSNR", "SSIM", "LPIPS"], [row], stderr=True)
    print(result["path"])


def show_info(result: Record) -> None:
    photos, cloud = result["preprocess"], result["cloud"]
    about = ""
    if photos["status"] != "missing":
        about = f"{photos['images_registered']} of {photos['images_found']} placed, "
        about += f"{len(photos['held_out'])} held out, from {photos['source']}"
        about += ", which has changed" if photos["status"] == "stale" else ""
    rows = [["photos", photos["status"], about]]
    rows.append(
        ["cloud", cloud["status"], f"{cloud['points']:,} points" if cloud["points"] else ""]
    )
    if (field := result["field"])["styles"]:
        rows.append(["field", field["status"], ", ".join(field["styles"])])
    for name, look in result["looks"].items():
        newest = " (newest)" if name == result["newest_look"] else ""
        about = ", ".join([look["method"], look["quality"], *look["styles"]])
        rows.append([f"look {name}{newest}", look["status"], about])
    _table(result["path"], ["", "status", ""], rows)


def show_styles(result: Record) -> None:
    header = ["name", "title", "artist", "year"]
    _table("", header, ([style[key] for key in header] for style in result["styles"]))
