"""What a command prints. Stdout holds only the result; all else goes to stderr."""

import atexit
import gc
import json
import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from stylecli import progress
from stylecli.errors import StyleError
from stylecli.hardware.team import Team
from stylecli.workspace import Record

_INTERRUPTED = 130
_LINE_EVERY_S = 15  # where stderr is a file, and a bar cannot be redrawn


@atexit.register
def _leave_quickly() -> None:
    """Taking torch apart costs most of a second. Only Triton minds if that is left undone."""
    if "triton" not in sys.modules:
        gc.freeze()


def perform(
    job: Callable[[], Record],
    as_json: bool,
    quiet: bool = False,
    show: Callable[[Record], None] = lambda result: print(result["path"]),
) -> None:
    gc.set_threshold(100_000)  # or the search for cycles slows the imports
    handler, leads = _Messages(), Team.launched().leads
    quiet = quiet or not leads
    progress.log.addHandler(handler)
    progress.log.setLevel(logging.WARNING if quiet else logging.INFO)
    try:
        with progress.shown_by(None if quiet else _bar if sys.stderr.isatty() else _lines):
            result = job()
    except StyleError as error:
        raise _failure(str(error), error.exit_status) from None
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        remedy = "Check the path, your right to use it, and that the disk has room."
        raise _failure(f"{error.strerror or error}{where}.\n{remedy}", 1) from None
    except MemoryError:
        remedy = "Use a smaller --max-size, --max-points or --size."
        raise _failure(f"The computer ran out of memory.\n{remedy}", 1) from None
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED) from None
    finally:
        progress.log.removeHandler(handler)
    if leads and as_json:
        print(json.dumps(result))
    elif leads:
        show(result)


def _failure(message: str, status: int) -> typer.Exit:
    print(f"Error: {message}", file=sys.stderr)
    return typer.Exit(status)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)  # looked up late: a bar redirects it


@contextmanager
def _bar(title: str, total: int | None) -> Iterator[progress.Advance]:
    from rich import progress as bars
    from rich.console import Console

    columns: list[bars.ProgressColumn] = [
        bars.TextColumn("{task.description:<30}", markup=False),
        bars.BarColumn(),
        bars.TimeElapsedColumn(),
    ]
    if total is not None:
        columns += [bars.MofNCompleteColumn(), bars.TimeRemainingColumn(), bars.TextColumn("left")]
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total)
        yield lambda: bar.advance(task)
    print(f"{title}: {bar.tasks[0].elapsed:.1f} s", file=sys.stderr)


@contextmanager
def _lines(title: str, total: int | None) -> Iterator[progress.Advance]:
    started = told = time.monotonic()
    done = 0

    def advance() -> None:
        nonlocal done, told
        done += 1
        if total and (now := time.monotonic()) - told > _LINE_EVERY_S:
            told, left = now, (now - started) * (total - done) / done
            print(f"{title}: {done} of {total}, {left:.0f} s left", file=sys.stderr)

    yield advance
    print(f"{title}: {time.monotonic() - started:.1f} s", file=sys.stderr)
