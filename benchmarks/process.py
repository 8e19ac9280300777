"""Timing a whole process, as a user would start it, and printing tables."""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

RUNS = Path("runs")
# A process inherits its parent's peak memory, so a small one in between starts the command.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, usage.ru_maxrss, sep="\\n", file=sys.stderr)
sys.exit(bool(status))
"""


@dataclass(frozen=True)
class Timed:
    seconds: float
    gigabytes: float
    stdout: str
    stderr: str

    @property
    def result(self) -> dict:
        return json.loads(self.stdout)

    def step_seconds(self, *titles: str) -> float:
        """Summed over the progress lines that start with one of the titles."""
        steps = re.findall(r"^(.*): ([\d.]+) s$", self.stderr, re.MULTILINE)
        return sum(float(seconds) for title, seconds in steps if title.startswith(titles))


def python(*words: object, **environment: str) -> Timed:
    command = [sys.executable, *map(str, words)]
    job = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *command],
        capture_output=True,
        text=True,
        env=os.environ | environment,
    )
    if job.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{job.stderr}")
    *lines, seconds, kibibytes = job.stderr.splitlines()
    return Timed(float(seconds), int(kibibytes) * 1024 / 1e9, job.stdout, "\n".join(lines))


def stylecli(*words: object, **environment: str) -> Timed:
    return python("-m", "stylecli", *words, **environment)


def median_seconds(work: Callable[[], object], runs: int = 3) -> float:
    """In this process. The median leaves out a first run that compiles."""
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|" + "---|" * len(cells))
