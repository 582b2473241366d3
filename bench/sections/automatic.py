"""`kfit --auto` on raw tables, against the defaults of CatBoost and LightGBM."""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean

from bench import tables
from bench.boosting import CATBOOST, LIGHTGBM, THREADS, Boosted, Boosters
from bench.context import Context
from bench.kernmach import Runs
from bench.report import Row, at_most, figure, judged, thousandths
from bench.tables import Task

TABLES_MEAN, TABLES_WORST, TABLES_TIME = 0.89, 1.3, 0.5
TABLES_WINS, TABLES_OUT_OF = 15, 19
LARGE = ("cadata", "casp", "elevators", "kin40k")
LARGE_MEAN, LARGE_WORST = 0.9, 1.04
FEW_ROWS, MANY_ROWS = 20_000, 200_000
SCALE_WORST, SCALE_GROWTH, SCALE_GB = 1.05, 15, 2
NYSTROM = ("--nystrom", "4000")

HEADINGS = (
    "table",
    "training rows",
    "CatBoost's loss",
    "CatBoost, s",
    "LightGBM's ratio",
    "kfit's ratio",
    "kfit, s",
    "time ratio",
    "held-out / test",
    "kfit, GB",
    "runs",
)


@dataclass(frozen=True)
class Outcome:
    task: Task
    catboost: Boosted
    lightgbm: Boosted | None
    fit: Runs
    loss: float
    held_out: float | None  # None if kfit scored by another metric

    @property
    def loss_ratio(self) -> float:
        return self.task.ratio(self.loss, self.catboost.loss)

    @property
    def lightgbm_ratio(self) -> float | None:
        return self.task.ratio(self.lightgbm.loss, self.catboost.loss) if self.lightgbm else None

    @property
    def time_ratio(self) -> float:
        return self.fit.fitting / self.catboost.seconds

    @property
    def held_out_ratio(self) -> float | None:
        return None if self.held_out is None else self.task.ratio(self.held_out, self.loss)

    @property
    def peak_gb(self) -> float:
        return self.fit.peak_bytes / 1e9

    def cells(self) -> list[str]:
        """In the order of HEADINGS, after the table's name."""
        loss = self.catboost.loss
        return [
            f"{self.task.rows:,}",
            f"RMSE {figure(loss)}" if self.task.regression else f"{loss:.2%} wrong",
            figure(self.catboost.seconds),
            thousandths(self.lightgbm_ratio),
            thousandths(self.loss_ratio),
            figure(self.fit.fitting),
            thousandths(self.time_ratio),
            thousandths(self.held_out_ratio),
            figure(self.peak_gb),
            str(len(self.fit.each)),
        ]


class Contest:
    """One section's measurements. Each is printed as it ends, since a section takes long."""

    def __init__(self, context: Context, title: str, subject: str) -> None:
        self._context = context
        self._boosters = Boosters(context.settings)
        self._known: dict[str, tuple[Boosted, Boosted | None]] = {}
        peers = " and ".join(
            f"{peer} {self._boosters.versions[peer] or '(not installed)'}"
            for peer in (CATBOOST, LIGHTGBM)
        )
        context.report.text(f"## {title}")
        context.report.text(
            f"{subject} `kfit --auto` stands against the defaults of {peers}, each on {THREADS} "
            "threads. Ratios are multiples of CatBoost's test loss or time. Times are "
            "`seconds.fit` and the peers' `fit`, the best of equally many runs. Held-out / test is "
            "the loss that `kfit` reports over its test loss. Memory is the peak resident size."
        )
        if context.settings.reuse_peers:
            context.report.text("**The peers' losses and times may come from an earlier run.**")

    def run(self, entries: Mapping[str, Callable[[], Outcome]]) -> dict[str, Outcome]:
        """The outcomes of the entries that were neither skipped nor failed."""
        return self._context.report.live_table(HEADINGS, entries, Outcome.cells)

    def measure(self, load: Callable[[], Task], *extra: str) -> Outcome:
        task, kernmach = load(), self._context.kernmach
        catboost, lightgbm = self._peers(task)
        flags = ["--auto", *extra, "--target", task.column, "--threads", str(THREADS)]
        if not task.regression and task.truth.dtype.kind == "f":
            flags.append("--classify")
        fits = [kernmach.fit("auto", task.train, flags, once=True) for _ in range(catboost.runs)]
        fit = Runs([run for each in fits for run in each.each], fits[-1].output)
        predicted = tables.predictions(kernmach.predict(task.test, fit.output, once=True).output)
        return Outcome(task, catboost, lightgbm, fit, task.loss(predicted), _held_out(task, fit))

    def _peers(self, task: Task) -> tuple[Boosted, Boosted | None]:
        """CatBoost goes first, and the others run as often as it did."""
        if task.name not in self._known:
            catboost, lightgbm = self._boosters.fit(CATBOOST, task), None
            if self._boosters.versions[LIGHTGBM]:
                lightgbm = self._boosters.fit(LIGHTGBM, task, catboost.runs)
            self._known[task.name] = catboost, lightgbm
        return self._known[task.name]


def run_tables(context: Context) -> None:
    folder = context.settings.data / "tables"
    contest = Contest(context, "Automatic kernels: tables", "Each table is read as it is.")
    names = context.settings.tables or tables.names(folder)
    if not names:
        context.report.bullets([f"Skipped the tables: there are none in {folder}."])
        return
    found = contest.run(
        {n: partial(contest.measure, partial(tables.find, folder, n)) for n in names}
    )
    wins = math.ceil(len(found) * TABLES_WINS / TABLES_OUT_OF)
    whole = len({*names, *tables.names(folder)})
    context.report.table(_summary(found, whole, TABLES_MEAN, TABLES_WORST, wins, TABLES_TIME))


def run_large(context: Context) -> None:
    data, chosen = context.settings.data, context.settings.tables
    contest = Contest(context, "Automatic kernels: large tables", "Each table is read whole.")
    names = [name for name in LARGE if not chosen or name in chosen]
    if not names:
        context.report.bullets([f"Skipped: `--tables` names none of {', '.join(LARGE)}."])
        return
    found = contest.run({n: partial(contest.measure, partial(tables.find, data, n)) for n in names})
    context.report.table(_summary(found, len(LARGE), LARGE_MEAN, LARGE_WORST))


def run_scale(context: Context) -> None:
    contest = Contest(
        context,
        "Automatic kernels: scale",
        "Both files of cod-rna are shuffled together, without repeated rows. The first rows train, "
        f"and the last {tables.COD_RNA_TEST_ROWS:,} test.",
    )

    def entry(rows: int, *extra: str) -> Callable[[], Outcome]:
        load = partial(tables.cod_rna, context.settings.data, context.settings.work, rows)
        return partial(contest.measure, load, *extra)

    few, many = (f"cod-rna, {rows:,}" for rows in (FEW_ROWS, MANY_ROWS))
    found = contest.run(
        {
            few: entry(FEW_ROWS),
            many: entry(MANY_ROWS),
            f"{many}, `{' '.join(NYSTROM)}`": entry(MANY_ROWS, *NYSTROM),
        }
    )
    plain = {name: found[name] for name in (few, many) if name in found}
    rows = [
        at_most(f"loss ratio, {name}", each.loss_ratio, SCALE_WORST) for name, each in plain.items()
    ]
    if few in found and many in found:
        growth = found[many].fit.fitting / found[few].fit.fitting
        rows.append(at_most("times as long for ten times the rows", growth, SCALE_GROWTH))
    if many in found:
        gb = found[many].peak_gb
        rows.append(
            judged(f"peak memory, GB, {many}", figure(gb), f"under {SCALE_GB}", gb < SCALE_GB)
        )
    context.report.table(rows)


def _held_out(task: Task, fit: Runs) -> float | None:
    score = fit.reported("cv", "score")[-1]
    metric = json.loads(fit.each[-1].stdout)["cv"].get("metric")
    if task.regression:
        return score if metric == "rmse" else None
    return 1 - score if metric == "accuracy" else None


def _summary(
    found: Mapping[str, Outcome],
    whole: int,
    most_mean: float,
    most_worst: float,
    least_wins: int | None = None,
    most_time: float | None = None,
) -> list[Row]:
    """`whole` is the number of tables that the targets are meant for."""
    if not found:
        return []
    ours = {name: each.loss_ratio for name, each in found.items()}
    worst, wins = max(ours, key=ours.__getitem__), _wins(ours.values())
    times = {name: each.time_ratio for name, each in found.items()}
    slowest = max(times, key=times.__getitem__)
    rows = [
        judged("tables measured", str(len(found)), f"all {whole}", len(found) == whole),
        at_most("loss ratio, geometric mean", geometric_mean(ours.values()), most_mean),
        judged("tables at or under CatBoost's loss", f"{wins} of {len(found)}")
        if least_wins is None
        else judged(
            "tables at or under CatBoost's loss",
            f"{wins} of {len(found)}",
            f"at least {least_wins}",
            wins >= least_wins,
        ),
        at_most(f"worst loss ratio ({worst})", ours[worst], most_worst),
        at_most("time ratio, geometric mean", geometric_mean(times.values()), most_time),
        judged(f"worst time ratio ({slowest})", thousandths(times[slowest])),
    ]
    if held_out := _present([each.held_out_ratio for each in found.values()]):
        rows.append(
            judged("held-out / test, geometric mean", thousandths(geometric_mean(held_out)))
        )
    if theirs := _present([each.lightgbm_ratio for each in found.values()]):
        rows += [
            judged("LightGBM's loss ratio, geometric mean", thousandths(geometric_mean(theirs))),
            judged("its tables at or under CatBoost's loss", f"{_wins(theirs)} of {len(theirs)}"),
            judged("its worst loss ratio", thousandths(max(theirs))),
        ]
    return rows


def _present(values: Sequence[float | None]) -> list[float]:
    return [value for value in values if value is not None]


def _wins(ratios: Iterable[float]) -> int:
    return sum(ratio <= 1 for ratio in ratios)
