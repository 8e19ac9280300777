"""The processes that `torchrun` started, which divide photos and frames. Without it, one."""

import atexit
import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any

_PATIENCE = timedelta(days=1)  # the others wait while the leader places the cameras


@dataclass(frozen=True)
class Team:
    rank: int = 0
    count: int = 1

    @staticmethod
    def launched() -> "Team":
        """This process's place. It connects to nothing yet."""
        count = int(os.environ.get("WORLD_SIZE", 1))
        return Team(int(os.environ["RANK"]), count) if count > 1 else Team()

    @property
    def leads(self) -> bool:
        """The leader holds the workspace's lock, and does what is not divided."""
        return self.rank == 0

    def share(self, count: int) -> range:
        """Which of so many items are this process's."""
        return range(self.rank, count, self.count)

    def wait(self) -> None:
        """Until all have come this far."""
        if self.count > 1:
            _connected().barrier()

    def told(self, value: Any = None) -> Any:
        """The leader's value."""
        values = [value]
        if self.count > 1:
            _connected().broadcast_object_list(values, 0)
        return values[0]

    def send(self, results: Iterator[Any]) -> None:
        """A follower's results for its share, to the leader's `merged`."""
        for result in results:
            _connected().send_object_list([result], 0)

    def merged[T](self, own: Iterator[T], count: int) -> Iterator[T]:
        """On the leader: everyone's results, in order."""
        for number in range(count):
            if sender := number % self.count:
                _connected().recv_object_list(received := [None], sender)
                yield received[0]  # type: ignore[misc]
            else:
                yield next(own)
        yield from own  # it has no more, and ends its progress display


@cache
def _connected() -> Any:
    from torch import distributed

    distributed.init_process_group("gloo", timeout=_PATIENCE)
    atexit.register(distributed.destroy_process_group)
    return distributed
