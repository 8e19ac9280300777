"""Timing a whole process, as a user would start it, and printing tables."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

RUNS = Path("runs")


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
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        command = [sys.executable, *map(str, words)]
        job = subprocess.Popen(command, stdout=out, stderr=err, env=os.environ | environment)
        _, status, usage = os.wait4(job.pid, 0)
        seconds = time.perf_counter() - started
        out.seek(0)
        err.seek(0)
        if status:
            sys.exit(f"{' '.join(command)} failed:\n{err.read()}")
        return Timed(seconds, usage.ru_maxrss * 1024 / 1e9, out.read(), err.read())


def stylecli(*words: object, **environment: str) -> Timed:
    return python("-m", "stylecli", *words, **environment)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|" + "---|" * len(cells))
