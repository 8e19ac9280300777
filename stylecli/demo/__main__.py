"""`python -m stylecli.demo FOLDER` writes photos of the bundled scene."""

from pathlib import Path

import typer

from stylecli.cli.console import perform
from stylecli.demo.raycast import walk, write_photos
from stylecli.errors import StyleError
from stylecli.workspace import Record


def main(folder: Path, photos: int = 14, width: int = 1024) -> None:
    def job() -> Record:
        if any(folder.glob("*")):
            raise StyleError(f"{folder} is not empty.", "Name a new folder.")
        write_photos(walk(photos, (width, width * 5 // 8)), folder)
        return {"path": str(folder)}

    perform(job, as_json=False)


typer.run(main)
