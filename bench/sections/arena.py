"""Plain `kfit` on tables of TabArena, among its published methods, and on many large categories."""

import csv
import runpy
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

from bench import generated, machine, picture, tables
from bench.boosting import CATBOOST, THREADS, Boosters
from bench.context import Context
from bench.errors import AbsentError
from bench.formats import Floats
from bench.kernmach import Runs
from bench.report import Row, at_least, at_most, figure, judged, thousandths
from bench.score import area_under_roc, log_loss, score
from bench.tables import Task

LEAST_ELO, LOSS_MEAN, LOSS_WORST = 1500, 0.975, 1.15
OWN_TARGETS = {"polish_companies_bankruptcy": 1.3}  # in place of LOSS_WORST
TIME_MEAN, TIME_WORST, MOST_GB = 1, 3, 2
REFERENCE = "CAT (default)"
PICTURED = {  # published methods, and their names in the picture
    "TA-TABPFN-3 (default)": "TabPFN-3, on a GPU",
    "REALMLP_GPU (tuned + ensemble)": "RealMLP, tuned",
    "CAT (tuned + ensemble)": "CatBoost, tuned",
    "XGB (default)": "XGBoost's defaults",
}
MOST_GUESSED_CLASSES = 10  # kfit takes so few whole numbers for classes, unless it is told a metric

FEW_ROWS, MANY_ROWS, TEST_ROWS = 100_000, 1_000_000, 20_000
NUMBERS, CATEGORIES, LEVELS = 20, 3, 50_000
LEVEL_SPREAD, NOISE = 0.5, 0.1  # standard deviations; the noise is that of generated.smooth
SCALE_GROWTH, SCALE_GB = 12, 4

HEADINGS = (
    *("table", "training rows", "kfit's loss", "loss ratio"),
    *("kfit, s", "CatBoost, s", "time ratio", "kfit, GB"),
)
SCALE_HEADINGS = ("training rows", "kfit, s", "kfit, GB", "test RMSE", "the mean's", "the noise's")


@dataclass(frozen=True)
class Outcome:
    rows: int
    fit: Runs
    loss: float
    loss_ratio: float
    catboost_seconds: float | None

    @property
    def time_ratio(self) -> float | None:
        return None if self.catboost_seconds is None else self.fit.whole / self.catboost_seconds

    def cells(self) -> list[str]:
        """In the order of HEADINGS, after the table's name."""
        return [
            *(f"{self.rows:,}", f"{self.loss:.5g}", thousandths(self.loss_ratio)),
            *(figure(self.fit.whole), figure(self.catboost_seconds), thousandths(self.time_ratio)),
            figure(_peak_gb(self.fit)),
        ]


class Arena:
    def __init__(self, context: Context, folder: Path) -> None:
        self._kernmach, self._folder = context.kernmach, folder
        self._boosters = Boosters(context.settings)
        self.kinds = {name: row["task"] for name, row in _by_name(folder / "tables.csv").items()}
        self._published = _by_name(folder / "published.csv")

    def measure(self, name: str) -> Outcome:
        if name not in self.kinds or name not in self._published:
            raise AbsentError(f"{self._folder} does not list it")
        task = tables.find(self._folder, name)
        like_classes = task.regression and len(np.unique(task.truth)) <= MOST_GUESSED_CLASSES
        flags = ["--metric", "rmse"] if like_classes else []
        fit = self._kernmach.fit_by_default("arena", task.train, flags, once=True)
        loss = self._loss(task, fit.output)
        raced = self.kinds[name] != "multiclass" and self._boosters.versions[CATBOOST]
        seconds = self._boosters.fit(CATBOOST, task, runs=1).seconds if raced else None
        ratio = loss / float(self._published[name][REFERENCE])
        return Outcome(task.rows, fit, loss, ratio, seconds)

    def _loss(self, task: Task, model: Path) -> float:
        flags = [] if task.regression else ["--probability"]
        output = self._kernmach.predict(task.test, model, *flags, once=True).output
        if task.regression:
            return task.loss(tables.predictions(output))
        classes, probabilities = tables.probabilities(output)
        if self.kinds[task.name] == "binary":
            return 1 - area_under_roc(probabilities[:, 0], task.truth == classes[0])
        return log_loss(classes, probabilities, task.truth)

    def standing(self, found: Mapping[str, Outcome]) -> list[Row]:
        """Elo and rank, by the folder's own scorer."""
        if not machine.package_version("pandas"):
            return [at_least("Elo, which needs pandas", None, LEAST_ELO)]
        losses = import_module("pandas").Series({name: each.loss for name, each in found.items()})
        board = runpy.run_path(str(self._folder / "score.py"))["board"]
        ours = board(losses, self._folder / "published.csv").loc["ours"]
        published = len(next(iter(self._published.values())))
        return [
            at_least("Elo", ours["elo"], LEAST_ELO),
            judged("rank among the published methods", f"{ours['rank']:g} of {published + 1}"),
        ]

    def draw(self, found: Mapping[str, Outcome], path: Path) -> None:
        """A table has a point only if CatBoost was timed on it, but all count in mean losses."""
        timed = [(each.time_ratio, each.loss_ratio) for each in found.values() if each.time_ratio]
        if not timed:
            raise AbsentError("CatBoost was timed on no table")
        mean_time = geometric_mean(time for time, _ in timed)
        mean_loss = geometric_mean(each.loss_ratio for each in found.values())
        rows = [self._published[name] for name in found]
        published = {
            label: geometric_mean(float(row[method]) / float(row[REFERENCE]) for row in rows)
            for method, label in PICTURED.items()
            if all(row.get(method) for row in rows)
        }
        picture.draw(path, timed, (mean_time, mean_loss), published)


def run_tables(context: Context) -> None:
    folder, report = context.settings.data / "arena", context.report
    report.text("## TabArena")
    for needed in ("tables.csv", "published.csv", "score.py"):
        if not (folder / needed).is_file():
            report.bullets([f"Skipped: {folder} has no {needed}."])
            return
    report.text(
        "The loss is 1 - AUC, log loss or RMSE, and its ratio is to the published loss of "
        "CatBoost's defaults. The time ratio is one whole `kfit` over one `fit` of CatBoost "
        f"{machine.package_version('catboost') or '(not installed)'}, each on {THREADS} threads. "
        "Memory is the peak resident size."
    )
    arena = Arena(context, folder)
    entries = {n: partial(arena.measure, n) for n in context.settings.tables or arena.kinds}
    found = report.live_table(HEADINGS, entries, Outcome.cells)
    whole = len(arena.kinds)
    rows = [judged("tables measured", str(len(found)), f"all {whole}", len(found) == whole)]
    if found:
        rows += [*arena.standing(found), *_losses(found), *_costs(found)]
        with report.attempt("the picture"):
            arena.draw(found, context.settings.work / "arena.svg")
    report.table(rows)


def _losses(found: Mapping[str, Outcome]) -> list[Row]:
    ratios = {name: each.loss_ratio for name, each in found.items()}
    usual = {name: ratio for name, ratio in ratios.items() if name not in OWN_TARGETS}
    return [
        at_most("loss ratio, geometric mean", geometric_mean(ratios.values()), LOSS_MEAN),
        at_most("loss ratio, median", median(ratios.values()), None),
        *_worst("worst loss ratio", usual, LOSS_WORST),
        *(at_most(f"loss ratio ({n})", ratios[n], OWN_TARGETS[n]) for n in ratios.keys() - usual),
    ]


def _costs(found: Mapping[str, Outcome]) -> list[Row]:
    times = {name: each.time_ratio for name, each in found.items() if each.time_ratio is not None}
    peaks = {name: _peak_gb(each.fit) for name, each in found.items()}
    rows = [*_worst("worst time ratio", times, TIME_WORST), *_worst("peak GB", peaks, MOST_GB)]
    if times:
        mean = geometric_mean(times.values())
        rows.insert(0, at_most("time ratio, geometric mean", mean, TIME_MEAN))
    return rows


def _worst(measure: str, values: Mapping[str, float], most: float) -> list[Row]:
    if not values:
        return []
    name = max(values, key=values.__getitem__)
    return [at_most(f"{measure} ({name})", values[name], most)]


def _by_name(path: Path) -> dict[str, dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return {row.pop("name"): row for row in csv.DictReader(file)}


def _peak_gb(fit: Runs) -> float:
    return fit.peak_bytes / 1e9


@dataclass(frozen=True)
class Scaled:
    fit: Runs
    rmse: float
    rmse_of_mean: float

    def cells(self) -> list[str]:
        numbers = self.fit.whole, _peak_gb(self.fit), self.rmse, self.rmse_of_mean, NOISE
        return list(map(figure, numbers))


def run_scale(context: Context) -> None:
    context.report.text("## Large categories")
    context.report.text(
        f"Plain `kfit`, once, on generated rows with {NUMBERS} numbers and {CATEGORIES} columns of "
        f"{LEVELS:,} levels. Times are of the whole command."
    )
    entries = {f"{rows:,}": partial(_fit_levels, context, rows) for rows in (FEW_ROWS, MANY_ROWS)}
    found = context.report.live_table(SCALE_HEADINGS, entries, Scaled.cells)
    few, many = map(found.get, entries)
    rows = []
    if few and many:
        growth = many.fit.whole / few.fit.whole
        rows.append(at_most("times as long for ten times the rows", growth, SCALE_GROWTH))
    if many:
        rows.append(at_most("peak GB", _peak_gb(many.fit), SCALE_GB))
    context.report.table(rows)


def _fit_levels(context: Context, rows: int) -> Scaled:
    name, kernmach = "levels", context.kernmach
    files = [context.settings.work / f"{name}.{end}" for end in ("train.csv", "test.csv", "model")]
    train, test, _ = files
    try:
        _write_levels(train, rows)
        truth = _write_levels(test, TEST_ROWS)
        fit = kernmach.fit_by_default(name, train, [], once=True)
        predicted = tables.predictions(kernmach.predict(test, fit.output, once=True).output)
        return Scaled(fit, score(predicted, truth, regression=True).value, float(truth.std()))
    finally:
        for path in files:
            path.unlink(missing_ok=True)


def _write_levels(path: Path, rows: int) -> Floats:
    """Returns the target: a smooth function of the numbers, plus an effect of each level."""
    effects = np.random.default_rng(0).normal(0, LEVEL_SPREAD, (LEVELS, CATEGORIES))
    rng = np.random.default_rng(rows)
    x, codes = rng.uniform(-1, 1, (rows, NUMBERS)), rng.integers(LEVELS, size=(rows, CATEGORIES))
    y: Floats = generated.smooth(x) + np.take_along_axis(effects, codes, axis=0).sum(axis=1)
    names = [*(f"x{j}" for j in range(NUMBERS)), *(f"c{j}" for j in range(CATEGORIES)), "target"]
    line = ",".join(["%.4f"] * NUMBERS + ["level%d"] * CATEGORIES + ["%.4f"])
    np.savetxt(path, np.column_stack([x, codes, y]), line, header=",".join(names), comments="")
    return y
