"""libsvm's grid where the classes overlap, so that the solver zigzags at large costs."""

from bench import formats, inputs, machine, tables
from bench.context import Context
from bench.report import Row
from bench.sections.tuning import GRID, grid_rows

ROWS = 2000
LEAST_SPEEDUP = 10


def run(context: Context) -> None:
    report = context.report
    report.text("## The grid on noisy classes")
    report.text(
        f"`{' '.join(GRID)}` on the first {ROWS:,} rows of credit, with numbers standardised and "
        "text one-hot beforehand. `GridSearchCV` runs scikit-learn's `SVC`, and then oneDAL's, on "
        f"{machine.cores()} workers of one thread. Each shuffles its own folds, and refits."
    )
    rows: list[Row] = []
    with report.attempt("the grid on credit"):
        source = inputs.raw(context.settings.data / "tables", "credit").train
        train = context.settings.work / "credit-grid.csv"
        formats.write(train, tables.encoded(source, ROWS))
        rows = grid_rows(context, "credit", train, LEAST_SPEEDUP)
    report.table(rows)
