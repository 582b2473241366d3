"""Linear logistic regression and SVMs, against the solvers written for just those."""

from itertools import product
from pathlib import Path

import numpy as np

from bench import machine, sparse
from bench.context import Context
from bench.errors import AbsentError
from bench.formats import Floats
from bench.peers import SCIKIT_LEARN
from bench.report import NONE, Row, figure, verdict
from bench.sparse import Sparse

GENERATED = "generated"
SOURCES = ("ijcnn1", "a9a", "w8a", "reuters-moneyfx")
PEERS = {"logistic": "`LogisticRegression`", "svc": "`LinearSVC`"}
GROUPS = (("worst", SOURCES, 1), (GENERATED, (GENERATED,), 2))  # and how many times as long
LIMIT_SECONDS = 60
MOST_EXCESS = 1e-3  # of the peer's objective
BASE_BYTES, BYTES_PER_NON_ZERO = 100e6, 100

Ratios = dict[tuple[str, str], float]  # method and data, to kfit's time over the peer's


def run(context: Context) -> None:
    report = context.report
    report.text("## Linear models")
    report.text(
        "`seconds.fit` with `-t 0` and a penalty of 1, against `LogisticRegression` and "
        '`LinearSVC(loss="hinge", tol=1e-3)` on a sparse matrix. Those have one thread, by design, '
        f"to `kfit`'s {machine.cores()}. The objective is the summed loss plus |w|^2/2, recomputed "
        f"in NumPy from each side's w and bias; `kfit`'s may be {MOST_EXCESS:.1%} over the peer's. "
        "`LinearSVC` also penalises its bias, and stops at 1,000 passes. Memory is the peak "
        f"resident size, the peer's with Python; `logistic` may take {BASE_BYTES / 1e6:g} MB and "
        f"{BYTES_PER_NON_ZERO} bytes a non-zero. The generated set has {sparse.ROWS:,} rows with "
        f"{sparse.NON_ZEROS} non-zeros among {sparse.FEATURES:,}."
    )
    rows: list[Row] = []
    ratios: Ratios = {}
    for source in (*SOURCES, GENERATED):
        with report.attempt(f"linear, {source}"):
            context.peers.require(SCIKIT_LEARN)
            path = _train(context, source)
            train = sparse.read(path)
            for method in PEERS:
                with report.attempt(f"linear {method}, {source}"):
                    row, ratios[method, source] = _race(context, method, source, path, train)
                    rows.append(row)
    report.table(rows)
    report.table(_targets(ratios))


def _train(context: Context, source: str) -> Path:
    if source == GENERATED:
        path = context.settings.work / "sparse.svm"
        sparse.generate(path)
        return path
    path = context.settings.data / f"{source}.train.svm.gz"
    if not path.exists():
        raise AbsentError(f"the {source} data is not in {context.settings.data}")
    return path


def _objective(method: str, train: Sparse, w: Floats, bias: float) -> float:
    margins = np.where(train.y == train.y.max(), 1, -1) * (train.times(w) + bias)
    losses = np.maximum(0, 1 - margins) if method == "svc" else np.logaddexp(0, -margins)
    return float(losses.sum() + w @ w / 2)


def _race(
    context: Context, method: str, source: str, path: Path, train: Sparse
) -> tuple[Row, float]:
    """The row, and kfit's time over the peer's, which is infinite if kfit was stopped."""
    fit = context.kernmach.fit_within(
        LIMIT_SECONDS, "linear", path, ["--method", method, "-t", "0"]
    )
    answer = context.settings.work / "linear.npy"
    theirs = context.peers.specialist(SCIKIT_LEARN, method, fit.count if fit else 1, path, answer)
    plane = np.load(answer)
    reference = _objective(method, train, plane[:-1], plane[-1])
    row = {
        "job": f"`{method}`, {source}",
        "kfit": f"over {LIMIT_SECONDS}",
        "peer": figure(theirs["seconds"]),
        "times as long": NONE,
        "objective": NONE,
        "peer's objective": f"{reference:.2f}",
        "MB": NONE,
        "peer's MB": figure(theirs["peak"] / 1e6),
    }
    if fit is None:
        return row, np.inf
    w = context.kernmach.weights(fit.output, train.features)
    objective = _objective(method, train, w, fit.reported("bias")[0])
    right, ratio = objective <= (1 + MOST_EXCESS) * reference, fit.fitting / theirs["seconds"]
    fault = f"linear {method}, {source}: the objective is {objective:g}, against {reference:g}"
    memory = figure(fit.peak_bytes / 1e6)
    if method == "logistic":
        memory += (
            f" {verdict(fit.peak_bytes <= BASE_BYTES + BYTES_PER_NON_ZERO * len(train.values))}"
        )
    ours = {
        "kfit": figure(fit.fitting),
        "times as long": figure(ratio),
        "objective": context.report.checked(f"{objective:.2f}", right, fault),
        "MB": memory,
    }
    return row | ours, ratio


def _targets(ratios: Ratios) -> list[Row]:
    rows: list[Row] = []
    for (name, sources, most), method in product(GROUPS, PEERS):
        if known := [ratios[method, source] for source in sources if (method, source) in ratios]:
            ratio = max(known)
            rows.append(
                {
                    "measure": f"`{method}` against {PEERS[method]}, {name}",
                    "times as long": figure(ratio) if np.isfinite(ratio) else "timed out",
                    "target": f"at most {most}",
                    "verdict": verdict(ratio <= most),
                    "sets": f"{len(known)} of {len(sources)}",
                }
            )
    return rows
