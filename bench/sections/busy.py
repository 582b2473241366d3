"""Threads must not cost much more than they give when another process holds a core."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from bench import kernmach
from bench.catalog import RACES, Race
from bench.context import Context
from bench.report import Row, figure, verdict

MOST_SLOWDOWN = 1.3


def run(context: Context) -> None:
    report = context.report
    report.text("## Beside a busy process")
    report.text(
        "`seconds.fit` on all cores beside one spinning process, against `--threads 1` on the idle "
        "machine. These are medians, since the best run would hide unlucky scheduling."
    )
    rows = []
    for name in ("letter", "letter-2"):
        with report.attempt(f"{name}, beside a busy process"):
            rows.append(_row(context, RACES[name]))
    report.table(rows)


def _row(context: Context, race: Race) -> Row:
    train = context.prepare(race).train

    def seconds(*flags: str) -> float:
        fit = context.kernmach.fit("busy", train, [*kernmach.options(race), *flags])
        return median(fit.reported("seconds", "fit"))

    idle = seconds("--threads", "1")
    with _busy_process():
        busy = seconds()
    return {
        "race": race.name,
        "one thread, idle": figure(idle),
        "all cores, busy": figure(busy),
        "times slower": figure(busy / idle),
        f"at most {MOST_SLOWDOWN}": verdict(busy / idle <= MOST_SLOWDOWN),
    }


@contextmanager
def _busy_process() -> Iterator[None]:
    # Watching its parent keeps it from spinning for ever if the harness is killed.
    program = f"import os; print(flush=True)\nwhile os.getppid() == {os.getpid()}: sum(range(9999))"
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            process.stdout.readline()  # it has started
            yield
        finally:
            process.kill()
