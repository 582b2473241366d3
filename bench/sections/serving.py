"""Predictions from a DataFrame against CatBoost's, for a batch and for one row."""

import json
import sys
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean

from bench import machine, tables, timing
from bench.boosting import THREADS
from bench.context import Context
from bench.errors import AbsentError
from bench.report import at_most, figure, judged, thousandths

BATCH_MEAN, ROW_MEAN = 6, 1

HEADINGS = (
    *("table", "test rows", "batch, ms", "CatBoost, ms", "batch ratio"),
    *("one row, us", "CatBoost, us", "row ratio", "our model"),
)


@dataclass(frozen=True)
class Outcome:
    rows: int
    batch: tuple[float, float]  # the seconds of kernmach, and of CatBoost
    row: tuple[float, float]
    reused: bool

    @property
    def batch_ratio(self) -> float:
        return self.batch[0] / self.batch[1]

    @property
    def row_ratio(self) -> float:
        return self.row[0] / self.row[1]

    def cells(self) -> list[str]:
        """In the order of HEADINGS, after the table's name."""
        return [
            f"{self.rows:,}",
            *(figure(1e3 * seconds) for seconds in self.batch),
            thousandths(self.batch_ratio),
            *(figure(1e6 * seconds) for seconds in self.row),
            thousandths(self.row_ratio),
            "reused" if self.reused else "fitted",
        ]


def run(context: Context) -> None:
    folder, report = context.settings.data / "arena", context.report
    version, names = machine.package_version("catboost"), tables.names(folder)
    report.text("## Serving")
    if not (version and machine.package_version("pandas") and names):
        report.bullets([f"Skipped: it needs CatBoost, pandas, and tables in {folder}."])
        return
    report.text(
        "`predict` of `AutoRegressor`, or `predict_proba` of `AutoClassifier`, against the same "
        f"call of CatBoost {version} on the same DataFrame, each on {THREADS} threads."
    )
    entries = {n: partial(_measure, context, n, version) for n in context.settings.tables or names}
    found = report.live_table(HEADINGS, entries, Outcome.cells)
    whole = len(names)
    rows = [judged("tables measured", str(len(found)), f"all {whole}", len(found) == whole)]
    if found:
        batch = geometric_mean(each.batch_ratio for each in found.values())
        row = geometric_mean(each.row_ratio for each in found.values())
        rows.append(at_most("batch ratio, geometric mean", batch, BATCH_MEAN))
        rows.append(at_most("row ratio, geometric mean", row, ROW_MEAN))
    report.table(rows)


def _measure(context: Context, name: str, version: str) -> Outcome:
    settings = context.settings
    task, package = tables.find(settings.data / "arena", name), settings.bin.parent / "python"
    library = package / "kernmach" / "libkernmach_python.so"
    if not library.exists():
        raise AbsentError(f"{library} is absent")
    ours, theirs = (
        settings.work / f"serving.{name}.{learner}.pickle"
        for learner in ("kernmach", f"catboost-{version}")
    )
    reused = ours.exists() and (
        settings.reuse_peers or ours.stat().st_mtime > library.stat().st_mtime
    )
    if not reused:
        ours.unlink(missing_ok=True)
    command: timing.Command = [sys.executable, "-m", "bench.serving", package, str(THREADS)]
    done = timing.run([*command, task.train, task.test, ours, theirs])
    found = json.loads(done.stdout.splitlines()[-1])
    return Outcome(len(task.truth), tuple(found["batch"]), tuple(found["row"]), reused)
