"""The command line. Each command builds its options, calls one stage, and prints the result."""

from typing import Annotated

import typer

import stylecli as api
from stylecli.cli import making, showing

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _version(asked: bool) -> None:
    if asked:
        print(api.__version__)
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Paint a place in the style of a painting, as a video with every stroke on its surface."""


for command in (
    showing.run,
    making.preprocess,
    making.build_cloud,
    making.stylize,
    making.preview,
    showing.render_path,
    showing.evaluate,
    showing.export,
    showing.view,
    showing.info,
    showing.styles,
    making.train,
    making.train_field,
):
    app.command()(command)
