"""Threads for work that releases the interpreter lock: codecs, COLMAP and our kernels."""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from stylecli import progress

# Each worker holds a photo's working memory, so more than this costs more than it gains.
MAX_WORKERS = 16


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def threaded[T, R](work: Callable[[T], R], items: Collection[T], title: str | None) -> Iterator[R]:
    """`map` over all cores, in order, with progress, and only a few results held at once."""
    workers = min(core_count(), MAX_WORKERS)
    with ThreadPoolExecutor(workers) as pool:
        yield from in_order(pool, workers, work, items, title)


def in_order[T, R](
    pool: ThreadPoolExecutor,
    workers: int,
    work: Callable[[T], R],
    items: Collection[T],
    title: str | None,
) -> Iterator[R]:
    pending: deque[Future[R]] = deque()
    try:
        with progress.step(title, len(items)) as advance:
            for number, item in enumerate(items, 1):
                pending.append(pool.submit(work, item))
                while len(pending) > (2 * workers if number < len(items) else 0):
                    yield pending.popleft().result()
                    advance()
    finally:
        for future in pending:
            future.cancel()
