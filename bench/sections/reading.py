"""How fast text becomes numbers, against pyarrow."""

from pathlib import Path

import numpy as np

from bench import machine, sparse
from bench.context import Context
from bench.errors import FailedError
from bench.peers import PYARROW
from bench.report import Row, comparison, figure, no_longer

ROWS, FEATURES = 1_000_000, 16
PEER = "`pyarrow.csv`"
FLAGS = ["--method", "knn", "--scale", "none"]  # a fit that only keeps its rows
LIMIT_SECONDS = 60


def run(context: Context) -> None:
    report = context.report
    report.text("## Reading")
    report.text(
        f"`kfit`'s `seconds.read` against `pyarrow.csv.read_csv`, both on {machine.cores()} "
        "threads, with the file in the page cache. Numbers have six decimal places. The sparse "
        "file is in libsvm's format, and stands against pyarrow's bytes a second on the CSV."
    )
    dense, wide = (context.settings.work / f"reading.{end}" for end in ("csv", "svm"))
    rows: list[Row] = []
    try:
        with report.attempt("reading"):
            rows = _rows(context, dense, wide)
    finally:
        for path in (dense, wide, dense.with_suffix(".model")):
            path.unlink(missing_ok=True)
    report.table(rows)


def _read(context: Context, path: Path, rows: int) -> list[float]:
    """Each run's seconds."""
    fit = context.kernmach.fit("reading", path, FLAGS, limit=LIMIT_SECONDS)
    if fit.reported("rows")[0] != rows:
        raise FailedError(f"kfit did not read the {rows:,} rows of {path.name}")
    return fit.reported("seconds", "read")


def _rows(context: Context, dense: Path, wide: Path) -> list[Row]:
    context.peers.require(PYARROW)
    header = ",".join(["target", *(f"x{j + 1}" for j in range(FEATURES))])
    cells = np.random.default_rng(0).normal(size=(ROWS, FEATURES + 1))
    np.savetxt(dense, cells, fmt="%.6f", delimiter=",", header=header, comments="")
    sparse.generate(wide)
    table, pairs = _read(context, dense, ROWS), _read(context, wide, sparse.ROWS)
    runs = max(len(table), len(pairs))
    theirs = context.peers.specialist(PYARROW, "csv", runs, dense)["seconds"]
    rate, their_rate = wide.stat().st_size / min(pairs), dense.stat().st_size / theirs
    return [
        no_longer(f"CSV, {ROWS:,} x {FEATURES}", min(table), PEER, theirs, 1),
        comparison(
            f"sparse, {sparse.ROWS:,} rows of {sparse.NON_ZEROS} non-zeros",
            f"{figure(rate / 1e6)} MB/s",
            "at least 1",
            rate >= their_rate,
            (PEER, f"{figure(their_rate / 1e6)} MB/s"),
            f"{figure(rate / their_rate)} times as fast",
        ),
    ]
