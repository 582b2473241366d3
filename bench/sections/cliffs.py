"""Jobs one step off the Gaussian SVM: many classes, clusters and neighbours; and a sweep
of every method over generated shapes."""

import json
import math
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from bench import floor, formats, kkt, timing
from bench.catalog import CLUSTERS, NEIGHBOURS, RIDGE, Race
from bench.context import Context
from bench.errors import AbsentError, FailedError
from bench.formats import Floats, Labels, Table, parse_labels
from bench.peers import ONEDAL, SCIKIT_LEARN
from bench.report import Row, comparison, faster, figure, no_longer, stopped, verdict
from bench.score import score, score_file
from bench.sections.scale import CADATA

LETTER = Race("letter-classes", "letter", "csv", scale="standard")
FACTOR = "n^3/3 by dgemm"
LIMIT_SECONDS = 120
MOST_RIDGES = 4
MOST_EXCESS = 1e-3  # of the peer's objective
LEAST_AGREEMENT = 99.9  # per cent; oneDAL's distances are float32, so near ties may go either way
CLASSES, ROWS_PER_CLASS, MOST_FITS = 100, 5, 40

# Between them, a method's shapes have each width, storage and number of outputs.
SEVERAL = ("10:dense:100", "500:dense:1", "5000:dense:10", "500:sparse:10", "5000:sparse:100")
SINGLE = ("10:dense:1", "500:dense:1", "10:sparse:1", "5000:sparse:1")
LINEAR = ("10:dense:10", "500:dense:100", "5000:sparse:10")
SWEEP: dict[str, dict[str, tuple[str, ...]]] = {
    "rbf:2000": dict.fromkeys(("svc", "krr", "logistic", "knn", "pca", "kmeans"), SEVERAL)
    | dict.fromkeys(("svr", "one-class", "poisson"), SINGLE)
    | dict.fromkeys(("nu-svc", "nu-svr", "svdd", "lms", "perceptron"), ("500:sparse:1",))
    | {"gp": ("10:dense:100", "500:dense:1", "5000:sparse:1")},
    "linear:2000": dict.fromkeys(("svc", "krr", "logistic", "pca"), LINEAR),
    "rbf:20000": {
        "svc": ("10:dense:100", "5000:sparse:1"),
        "svr": ("10:dense:1",),
        "one-class": ("5000:sparse:1",),
        "knn": ("10:dense:10", "500:dense:100", "5000:sparse:10"),
    },
}
WORST_SHOWN = 20


def run(context: Context) -> None:
    report = context.report
    report.text("## Many classes, clusters and neighbours")
    report.text(
        "Times are `seconds.fit`, and for `knn` `seconds.predict` too. On letter, and on 20,000 "
        "rows of Fashion-MNIST, an iterative solve meets a direct one: n^3/3 is the cost of a "
        f"factor of K. `kmeans` and `krr` get standardised cadata and `rbf({RIDGE.gamma})`. The "
        "objectives are recomputed in NumPy from the clusters, with the exact kernel. A search's "
        "cost is its time, less the last fit, over that of a plain fit at the chosen parameters."
    )
    measures: dict[str, Callable[[Context], list[Row]]] = {
        "logistic on letter": partial(_classify, LETTER, "logistic", 1),
        "logistic on Fashion-MNIST": partial(
            _classify, NEIGHBOURS, "logistic", 1, kernel=("-g", str(NEIGHBOURS.gamma))
        ),
        "krr on letter": partial(_classify, LETTER, "krr", 1 / 3),
        "kmeans on cadata": _kmeans,
        "knn on Fashion-MNIST": _knn,
        f"--tune in {CLASSES} classes": _tune,
    }
    rows: list[Row] = []
    for name, measure in measures.items():
        with report.attempt(name):
            rows += measure(context)
    report.table(rows)
    _sweep(context)


def _sweep(context: Context) -> None:
    report = context.report
    report.text("### The sweep")
    report.text(
        "CPU seconds on one thread, to fit generated rows and to predict 2,000 more; the worst "
        "ratios come first. Against the tools, scikit-learn also reads the rows and saves or loads "
        "its model. A method that it lacks is held against `KernelRidge` with as many outputs: "
        "the cost of K and one factor. A peer's fit is stopped at twice ours, and the prediction "
        "is then held against `KernelRidge`'s."
    )
    times: list[dict[str, Any]] = []
    for kernel_and_rows, methods in SWEEP.items():
        for method, shapes in methods.items():
            with report.attempt(f"the sweep of {method}:{kernel_and_rows}"):
                times += _time_cells(context, [f"{method}:{kernel_and_rows}:{s}" for s in shapes])
    times.sort(key=lambda each: -each["seconds"] / each["its seconds"])
    report.table([_swept_row(each) for each in times[:WORST_SHOWN]])
    behind = sum(each["seconds"] > each["its seconds"] for each in times)
    report.text(f"{behind} of the {len(times)} times are longer than the peer's.")


def _time_cells(context: Context, cells: list[str]) -> list[dict[str, Any]]:
    settings = context.settings
    context.peers.require(SCIKIT_LEARN)
    if not (settings.bin.parent / "python").is_dir():
        raise AbsentError(f"{settings.bin.parent / 'python'} is absent")
    python = ["env", "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", sys.executable]
    done = timing.run([*python, "-m", "bench.sweep", settings.bin, settings.work, *cells])
    times = []
    for found in map(json.loads, done.stdout.splitlines()):
        if "error" in found:
            raise FailedError(f"{found['cell']}: {found['error']}")
        times += [each | {"cell": found["cell"]} for each in found["times"]]
    return times


def _swept_row(timed: dict[str, Any]) -> Row:
    method, kernel, rows, features, storage, outputs = timed["cell"].split(":")
    ratio = timed["seconds"] / timed["its seconds"]
    return {
        "method": f"`{method}`, {kernel}",
        "shape": f"{int(rows):,} x {int(features):,}, {storage}",
        "outputs": outputs,
        "job": f"{timed['stage']}, {timed['way']}",
        "seconds": figure(timed["seconds"]),
        "against": f"`{timed['peer']}`",
        "its seconds": ("over " if timed["stopped"] else "") + figure(timed["its seconds"]),
        "times as long": f"{figure(ratio)} {verdict(ratio <= 1)}",
    }


def _classify(
    race: Race, method: str, most: float, context: Context, kernel: Sequence[str] = ()
) -> list[Row]:
    files, name = context.prepare(race), f"`{method} --classify`, {race.source}"
    flags = ["--method", method, "--classify", "--scale", "none", *kernel]
    fit = context.kernmach.fit_within(LIMIT_SECONDS, "cliffs", files.train, flags)
    factoring = len(formats.read(files.train).y) ** 3 / 3 / floor.gemm_flops(np.float64)
    if fit is None:
        return [stopped(name, LIMIT_SECONDS, FACTOR, factoring, f"at most {most:.3g}")]
    predict = context.kernmach.predict(files.test, fit.output, once=True, limit=LIMIT_SECONDS)
    accuracy = score_file(predict.output, formats.read(files.test).y, regression=False)
    converged = fit.reported("converged")[0] == 1
    cell = context.report.checked(str(accuracy), converged, f"{name}: no optimum")
    return [
        no_longer(name, fit.fitting, FACTOR, factoring, most),
        comparison("its test score", cell, "the fit converges", converged),
    ]


def _spread(x: Floats, clusters: Labels) -> float:
    """The summed squared distance to the clusters' means, where K(x, x) is 1."""
    parts = (x[clusters == cluster] for cluster in np.unique(clusters))
    sums = (kkt.gaussian_apply(p, p, np.ones((len(p), 1)), RIDGE.gamma).mean() for p in parts)
    return len(x) - float(sum(sums))


def _kmeans(context: Context) -> list[Row]:
    train, name = context.prepare(CADATA).train, f"`kmeans --clusters {CLUSTERS}`, cadata"
    flags = ["--method", "kmeans", "--clusters", str(CLUSTERS), "--scale", "none"]
    ridge = context.kernmach.fit("cliffs", train, RIDGE.flags, limit=LIMIT_SECONDS).fitting
    fit = context.kernmach.fit_within(
        LIMIT_SECONDS, "cliffs", train, [*flags, "--kernel", f"rbf({RIDGE.gamma})"]
    )
    if fit is None:
        return [stopped(name, LIMIT_SECONDS, "exact `krr`", ridge, f"at most {MOST_RIDGES}")]
    rows = [no_longer(name, fit.fitting, "exact `krr`", ridge, MOST_RIDGES)]
    with context.report.attempt("the objective of kmeans"):
        answer, x = context.settings.work / "clusters.npy", formats.read(train).x
        context.peers.specialist(SCIKIT_LEARN, "kmeans", 1, train, answer)
        predict = context.kernmach.predict(train, fit.output, once=True, limit=LIMIT_SECONDS)
        ours = _spread(x, parse_labels(predict.output.read_text().splitlines()))
        theirs = _spread(x, np.load(answer))
        right = math.isclose(ours, fit.reported("objective")[0], rel_tol=1e-4)
        rows.append(
            comparison(
                "its objective",
                context.report.checked(f"{ours:.1f}", right, "kmeans misreports its objective"),
                f"at most {MOST_EXCESS:.1%} over",
                ours <= (1 + MOST_EXCESS) * theirs,
                ("`Nystroem` + `KMeans`", f"{theirs:.1f}"),
            )
        )
    return rows


def _knn(context: Context) -> list[Row]:
    context.peers.require(ONEDAL)
    files, answer = context.prepare(NEIGHBOURS), context.settings.work / "classes.npy"
    flags = ["--method", "knn", "--classify", "--scale", "none", "-g", str(NEIGHBOURS.gamma)]
    fit = context.kernmach.fit("cliffs", files.train, flags, limit=LIMIT_SECONDS)
    predict = context.kernmach.predict(files.test, fit.output, "--json", limit=LIMIT_SECONDS)
    theirs = context.peers.specialist(ONEDAL, "knn", predict.count, files.train, files.test, answer)
    seconds = fit.fitting + min(predict.reported("seconds", "predict"))
    classes = parse_labels(predict.output.read_text().splitlines())
    same = score(classes, np.load(answer), regression=False)
    right = same.value >= LEAST_AGREEMENT
    cell = context.report.checked(str(same), right, "knn's classes are not oneDAL's")
    name = f"`knn`, {len(classes):,} Fashion rows against {NEIGHBOURS.rows:,}"
    return [
        faster(name, seconds, ONEDAL, theirs["seconds"], 1.5),
        comparison("its classes that are oneDAL's", cell, f"at least {LEAST_AGREEMENT}%", right),
    ]


def _tune(context: Context) -> list[Row]:
    rng, train = np.random.default_rng(0), context.settings.work / "classes.csv"
    y = rng.permutation(np.arange(CLASSES).repeat(ROWS_PER_CLASS))
    x = rng.normal(size=(CLASSES, 10))[y] + rng.normal(0, 0.5, (len(y), 10))
    formats.write(train, Table(x.round(6), y))
    fit, flags = partial(context.kernmach.fit, limit=LIMIT_SECONDS), ["--method", "svc"]
    tuned = fit("cliffs", train, [*flags, "--tune"])
    plain = fit("cliffs", train, [*flags, *tuned.chosen]).fitting
    fits, accuracy = tuned.fitting / plain - 1, tuned.reported("cv", "score")[0]
    return [
        comparison(
            f"`--tune`, {len(y)} generated rows in {CLASSES} classes",
            f"{figure(tuned.fitting)} s, {accuracy:.1%} held out",
            f"at most {MOST_FITS}",
            fits <= MOST_FITS,
            ("a plain fit", f"{figure(plain)} s"),
            f"{figure(fits)} fits",
        )
    ]
