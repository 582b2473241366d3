"""How well the intervals of a plain fit hold, beside CatBoost's conformalised quantiles."""

import json
import sys
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean

import numpy as np

from bench import machine, tables, timing
from bench.boosting import THREADS
from bench.context import Context
from bench.formats import Floats
from bench.report import at_least, at_most, figure, thousandths

LEVEL, FEWEST_TEST_ROWS = 0.9, 850
LEAST_COVERAGE, MOST_COVERAGE, LEAST_IN_A_FIFTH = 0.87, 0.93, 0.83

HEADINGS = ("table", "coverage", "worst fifth", "interval score", "over CatBoost's")


@dataclass(frozen=True)
class Outcome:
    coverage: float
    worst_fifth: float  # of the rows, by prediction
    score: float
    ratio: float

    def cells(self) -> list[str]:
        """In the order of HEADINGS, after the table's name."""
        shares = (f"{share:.1%}" for share in (self.coverage, self.worst_fifth))
        return [*shares, figure(self.score), thousandths(self.ratio)]


def run(context: Context) -> None:
    folder, report = context.settings.data / "tables", context.report
    report.text("## Intervals")
    report.text(
        "Of `kpredict --interval 0.9`, against the conformalised quantiles of CatBoost. "
        "A lower score is better."
    )
    if not (machine.package_version("catboost") and tables.names(folder)):
        report.bullets([f"Skipped: it needs CatBoost, pandas, and tables in {folder}."])
        return
    tasks = (tables.find(folder, name) for name in context.settings.tables or tables.names(folder))
    entries = {
        task.name: partial(_measure, context, task)
        for task in tasks
        if task.regression and len(task.truth) >= FEWEST_TEST_ROWS
    }
    found = report.live_table(HEADINGS, entries, Outcome.cells).values()
    if not found:
        return
    report.table(
        [
            at_least("least coverage", min(each.coverage for each in found), LEAST_COVERAGE),
            at_most("most coverage", max(each.coverage for each in found), MOST_COVERAGE),
            at_least("least in a fifth", min(each.worst_fifth for each in found), LEAST_IN_A_FIFTH),
            at_most("score ratio, geometric mean", geometric_mean(e.ratio for e in found), 1),
        ]
    )


def _interval_score(truth: Floats, bounds: Floats) -> float:
    """The width, and a price for each miss that the true quantiles minimise (Winkler 1972)."""
    lower, upper = bounds.T
    missed = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
    return float(np.mean(upper - lower + 2 / (1 - LEVEL) * missed))


def _measure(context: Context, task: tables.Task) -> Outcome:
    tools, model = context.settings.bin, context.settings.work / f"intervals.{task.name}.model"
    timing.run([tools / "kfit", "--force", "--metric", "rmse", task.train, model])
    printed = timing.run([tools / "kpredict", "--interval", str(LEVEL), task.test, model]).stdout
    ours = np.loadtxt(printed.splitlines(), delimiter=",", skiprows=1)
    command: timing.Command = [sys.executable, "-m", "bench.intervals", str(THREADS), str(LEVEL)]
    theirs = json.loads(timing.run([*command, task.train, task.test]).stdout.splitlines()[-1])
    truth = np.asarray(task.truth, np.float64)
    covered = (ours[:, 1] <= truth) & (truth <= ours[:, 2])
    fifths = np.array_split(covered[np.argsort(ours[:, 0])], 5)
    score = _interval_score(truth, ours[:, 1:])
    ratio = score / _interval_score(truth, np.array(theirs))
    return Outcome(covered.mean(), min(fifth.mean() for fifth in fifths), score, ratio)
