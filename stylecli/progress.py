"""Progress and messages. The Python API is silent; the command line installs a display."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

type Advance = Callable[[], None]
type Display = Callable[[str, int | None], AbstractContextManager[Advance]]

log = logging.getLogger("stylecli")
_display: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def shown_by(display: Display | None) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


def step(title: str | None, total: int | None = None) -> AbstractContextManager[Advance]:
    """One long step. Call what it yields after each of its `total` parts. No title, no display."""
    display = _display.get()
    return display(title, total) if display and title else nullcontext(lambda: None)


def track[T](items: Collection[T], title: str) -> Iterator[T]:
    with step(title, len(items)) as advance:
        for item in items:
            yield item
            advance()
