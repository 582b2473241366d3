"""A Gaussian process tuned on more rows than its Gram matrix has room for, and on wide rows."""

from functools import partial

import numpy as np

from bench import formats
from bench.context import Context
from bench.formats import Table
from bench.report import Row, comparison, no_longer
from bench.score import score_file
from bench.sections.scale import KIN40K

FLAGS = ["--method", "gp", "--scale", "none", "--memory", "2G"]
SEARCH = ["--tune", "--kernel", "a*rbf(ard)"]
LIMIT_SECONDS = 600
MOST_FITS = 2
MOST_RMSE = 0.083
PRINTS, BITS, MOST_WIDE_FITS = 1000, 2048, 15
WIDE_KERNELS = {"Gaussian": "a*rbf", "Tanimoto": "a*dot/(sum(x^2) + sum(z^2) - dot)"}


def run(context: Context) -> None:
    report = context.report
    report.text("## A large Gaussian process")
    report.text(
        f"`seconds.fit` of `{' '.join(FLAGS + SEARCH)}` on all of kin40k, standardised, against "
        "its own last fit: a plain one at the chosen parameters. The same on generated "
        f"fingerprints of {BITS:,} random bits."
    )
    rows: list[Row] = []
    with report.attempt("gp on kin40k"):
        rows = _rows(context)
    with report.attempt("gp on fingerprints"):
        rows += _fingerprints(context)
    report.table(rows)


def _fingerprints(context: Context) -> list[Row]:
    rng, train = np.random.default_rng(0), context.settings.work / "fingerprints.csv"
    x = rng.integers(2, size=(PRINTS, BITS)).astype(np.float64)
    signal = (x - 0.5) @ rng.normal(size=BITS)
    formats.write(train, Table(x, signal / signal.std() + rng.normal(0, 0.3, PRINTS)))
    fit = partial(context.kernmach.fit, "process", train, limit=LIMIT_SECONDS)
    rows = []
    for name, kernel in WIDE_KERNELS.items():
        tuned = fit([*FLAGS, "--tune", "--kernel", kernel])
        last = fit(FLAGS + tuned.chosen)
        job = f"`gp --tune`, {name}, {PRINTS:,} fingerprints"
        rows.append(no_longer(job, tuned.fitting, "its last fit", last.fitting, MOST_WIDE_FITS))
    return rows


def _rows(context: Context) -> list[Row]:
    files, kernmach = context.prepare(KIN40K), context.kernmach
    tuned = kernmach.fit("process", files.train, FLAGS + SEARCH, once=True, limit=LIMIT_SECONDS)
    predict = kernmach.predict(files.test, tuned.output, once=True, limit=LIMIT_SECONDS)
    rmse = score_file(predict.output, formats.read(files.test).y, regression=True).value
    last = kernmach.fit(
        "process", files.train, FLAGS + tuned.chosen, once=True, limit=LIMIT_SECONDS
    )
    return [
        no_longer("`gp --tune`, kin40k", tuned.fitting, "its last fit", last.fitting, MOST_FITS),
        comparison("its test RMSE", f"{rmse:.4f}", f"at most {MOST_RMSE}", rmse <= MOST_RMSE),
    ]
