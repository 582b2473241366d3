"""Runs and times commands."""

import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from bench.errors import FailedError, TimedOutError

T = TypeVar("T")
Command = Sequence[str | Path]

# A run this long varies too little to be worth repeating.
PATIENCE_SECONDS = 5.0

_STOPWATCH = Path(__file__).with_name("stopwatch.py")


@dataclass(frozen=True)
class Run:
    stdout: str
    seconds: float
    peak_bytes: int


def quoted(command: Command) -> str:
    return shlex.join(map(str, command))


def run(command: Command, statuses: Container[int] = (0,), limit: float = 0) -> Run:
    """Fails unless the command ends with one of `statuses`, and within `limit` seconds if given."""
    done = subprocess.run(
        [sys.executable, "-I", "-S", _STOPWATCH, str(limit), *command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    talk, _, last_line = done.stderr.rstrip().rpartition("\n")
    if done.returncode != 0:
        raise FailedError(f"`{quoted(command)}` did not start: {last_line}")
    status, seconds, peak_kib = last_line.split()
    if 0 < limit <= float(seconds):
        raise TimedOutError(f"`{quoted(command)}` was stopped after {limit:g} s")
    if int(status) not in statuses:
        reason = " ".join(talk.strip().splitlines()[-3:])
        raise FailedError(f"`{quoted(command)}` ended with status {status}: {reason}")
    return Run(done.stdout, float(seconds), int(peak_kib) * 1024)


def repeated(attempt: Callable[[], T], most: int) -> list[T]:
    """The results of up to `most` attempts; fewer once they have used up PATIENCE_SECONDS."""
    deadline = time.perf_counter() + PATIENCE_SECONDS
    results = [attempt()]
    while len(results) < most and time.perf_counter() < deadline:
        results.append(attempt())
    return results


def best(action: Callable[[], T], runs: int) -> tuple[float, T]:
    """The least time of exactly `runs` calls, and the last result."""
    last: list[T] = []

    def act() -> None:
        last[:] = [action()]

    return min(clock(act) for _ in range(runs)), last[0]


def clock(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start
