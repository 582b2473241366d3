"""libsvm's grid where the classes overlap, so that the solver zigzags at large costs."""

import numpy as np

from bench import formats, inputs, machine, tables
from bench.context import Context
from bench.formats import Table
from bench.report import Row
from bench.sections.tuning import GRID, grid_rows

ROWS, WORDS = 2000, 57
LEAST_SPEEDUP = 20


def run(context: Context) -> None:
    report = context.report
    report.text("## The grid on noisy classes")
    report.text(
        f"`{' '.join(GRID)}` on the first {ROWS:,} rows of credit, with numbers standardised and "
        f"text one-hot beforehand, and on as many generated rows of {WORDS} word counts. "
        "`GridSearchCV` runs scikit-learn's `SVC`, and then oneDAL's, on "
        f"{machine.cores()} workers of one thread. Each shuffles its own folds, and refits."
    )
    rows: list[Row] = []
    with report.attempt("the grid on credit"):
        source = inputs.raw(context.settings.data / "tables", "credit").train
        train = context.settings.work / "credit-grid.csv"
        formats.write(train, tables.encoded(source, ROWS))
        rows = grid_rows(context, "credit", train, LEAST_SPEEDUP)
    with report.attempt("the grid on generated word counts"):
        train = context.settings.work / "counts-grid.csv"
        formats.write(train, _word_counts())
        rows += grid_rows(context, "word counts", train, LEAST_SPEEDUP)
    report.table(rows)


def _word_counts() -> Table:
    """Mostly zeros, with long tails, standardised. The classes overlap."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=ROWS)
    shares = rng.uniform(0.05, 0.4, WORDS) * np.exp(rng.normal(0, 0.45, (2, WORDS)))
    x = (rng.random((ROWS, WORDS)) < shares[y]) * rng.lognormal(0, 0.7, (ROWS, WORDS))
    return Table(((x - x.mean(axis=0)) / x.std(axis=0)).round(6), y)
