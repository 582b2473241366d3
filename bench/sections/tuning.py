"""What a search costs, and how good its model is."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import formats, inputs, machine
from bench.catalog import COSTS, FOLDS, GAMMAS, LAMBDAS, Race
from bench.context import Context
from bench.kernmach import Runs
from bench.peers import ONEDAL, SCIKIT_LEARN
from bench.report import Row, comparison, faster, figure
from bench.score import score_file

SEARCH, HALVING = "`GridSearchCV`", "`HalvingGridSearchCV`"
GRID = ["--grid", f"cost={COSTS}", "--grid", f"gamma={GAMMAS}", "--cv", str(FOLDS)]
GRID_SPEEDUPS = {"satimage": 15, "svmguide1": 10}
BARE_SPEEDUP = 30
MOST_FITS = 30
LIMIT_SECONDS = 300  # for a full grid
MOST_DECOMPOSITIONS = 1.3


@dataclass(frozen=True)
class Case:
    """`kfit --tune` on raw files."""

    source: str
    flags: tuple[str, ...]
    target: float  # the least accuracy in per cent, or the most RMSE
    regression: bool = False
    costed: bool = False  # the search is counted in fits

    def __str__(self) -> str:
        return f"`{' '.join(('--tune', *self.flags))}`, {self.source}"


CASES = (
    Case("svmguide1", ("--scale", "minmax"), 96.5),
    Case("satimage", (), 91.0),
    Case("dna", (), 94.8),
    Case("letter", (), 97.3, costed=True),
    *(
        Case(source, ("--method", method), most, regression=True, costed=source == "cadata")
        for source, most in (("concrete", 6.0), ("cadata", 56_000))
        for method in ("krr", "svr")
    ),
)


def run(context: Context) -> None:
    report = context.report
    report.text("## Tuning")
    report.text(
        f"The full grid is `{' '.join(GRID)}` on data scaled to [-1, 1] beforehand, against "
        "`GridSearchCV` on the same values, over scikit-learn's `SVC` and over oneDAL's, with "
        f"{machine.cores()} workers of one thread; each shuffles its own folds, and refits its "
        "best. `--tune` reads the raw files, and also races `HalvingGridSearchCV` over the full "
        "grid. Times are `seconds.fit`. A search's cost is its "
        "time, less the last fit, over that of a plain fit at the chosen parameters."
    )
    measures: dict[str, Callable[[], list[Row]]] = {
        **{f"the grid on {source}": partial(_grid, context, source) for source in GRID_SPEEDUPS},
        **{str(case): partial(_bare, context, case) for case in CASES},
        "leave-one-out on abalone": partial(_leave_one_out, context),
    }
    rows: list[Row] = []
    for name, measure in measures.items():
        with report.attempt(name):
            rows += measure()
    report.table(rows)


def scaled(source: str) -> Race:
    return Race(f"{source}-grid", source, "csv", scale="minmax")


def _grid(context: Context, source: str) -> list[Row]:
    train = context.prepare(scaled(source)).train
    return grid_rows(context, source, train, GRID_SPEEDUPS[source])


def grid_rows(context: Context, name: str, train: Path, least: float) -> list[Row]:
    """The full grid against scikit-learn's SVC, to be `least` times faster, and oneDAL's."""
    context.peers.require(SCIKIT_LEARN)
    fit = context.kernmach.fit("tuning", train, ["--scale", "none", *GRID], limit=LIMIT_SECONDS)
    accuracy, rows = fit.reported("cv", "score")[0], []
    for peer, job, label, target in (
        (SCIKIT_LEARN, "grid", SEARCH, least),
        (ONEDAL, "onedal_grid", f"{SEARCH}, oneDAL", 1),
    ):
        with context.report.attempt(f"{peer}'s grid on {name}"):
            theirs = context.peers.search(peer, job, fit.count, train)
            rows += [
                faster(f"the full grid, {name}", fit.fitting, label, theirs["seconds"], target),
                comparison(
                    "its best held-out accuracy",
                    f"{accuracy:.2%}",
                    "within 1 point",
                    abs(accuracy - theirs["accuracy"]) <= 0.01,
                    (label, f"{theirs['accuracy']:.2%}"),
                ),
            ]
    return rows


def _bare(context: Context, case: Case) -> list[Row]:
    files = inputs.raw(context.settings.data, case.source)
    tuned = context.kernmach.fit("tuning", files.train, ["--tune", *case.flags], once=case.costed)
    predictions = context.kernmach.predict(files.test, tuned.output, once=True).output
    score = score_file(predictions, formats.read(files.test).y, case.regression).value
    if case.regression:
        cells = f"RMSE {figure(score)}", f"at most {case.target:g}", score <= case.target
    else:
        cells = f"{score:.2f}%", f"at least {case.target:.1f}%", round(score, 9) >= case.target
    rows = [comparison(f"{case}: test score", *cells)]
    if case.source in GRID_SPEEDUPS and context.peers.versions[SCIKIT_LEARN]:
        rows += _against_searches(context, case.source, tuned, score)
    if case.costed:
        plain = context.kernmach.fit("tuning", files.train, [*case.flags, *tuned.chosen]).fitting
        fits = tuned.fitting / plain - 1
        peer = "a plain fit", f"{figure(plain)} s"
        cells = f"{figure(tuned.fitting)} s", f"at most {MOST_FITS}", fits <= MOST_FITS
        rows.append(comparison("its search", *cells, peer, f"{figure(fits)} fits"))
    return rows


def _against_searches(context: Context, source: str, tuned: Runs, score: float) -> list[Row]:
    files, search = context.prepare(scaled(source)), context.peers.search
    full = search(SCIKIT_LEARN, "grid", tuned.count, files.train)
    halving = search(SCIKIT_LEARN, "halving", tuned.count, files.train, files.test)
    return [
        faster("its time", tuned.fitting, SEARCH, full["seconds"], BARE_SPEEDUP),
        faster("its time", tuned.fitting, HALVING, halving["seconds"], 1),
        comparison(
            "its test score",
            f"{score:.2f}%",
            "at most 1 point under",
            score >= halving["score"] - 1,
            (HALVING, f"{halving['score']:.2f}%"),
        ),
    ]


def _leave_one_out(context: Context) -> list[Row]:
    train = inputs.raw(context.settings.data, "abalone").train
    flags = ["--method", "krr", "--grid", f"lambda={LAMBDAS}", "--cv", "loo"]
    fit = context.kernmach.fit("tuning", train, flags)
    gram = context.settings.work / "abalone.npy"
    try:
        context.kernmach.gram(train, "rbf", gram, "--scale", "standard")
        theirs = context.peers.learner("loo", fit.count, train, gram)
    finally:
        gram.unlink(missing_ok=True)
    ratio, rmse = fit.fitting / theirs["seconds"], fit.reported("cv", "score")[0]
    right = math.isclose(rmse, theirs["rmse"], rel_tol=1e-6)
    return [
        comparison(
            f"`krr --cv loo`, {len(LAMBDAS.values)} lambdas, abalone",
            f"{figure(fit.fitting)} s",
            f"at most {MOST_DECOMPOSITIONS}",
            ratio <= MOST_DECOMPOSITIONS,
            ("`eigh`", f"{figure(theirs['seconds'])} s"),
            f"{figure(ratio)} times as long",
        ),
        comparison(
            "its best held-out RMSE",
            context.report.checked(f"{rmse:.5f}", right, "leave-one-out is not NumPy's"),
            "the same",
            right,
            ("NumPy", f"{theirs['rmse']:.5f}"),
        ),
    ]
