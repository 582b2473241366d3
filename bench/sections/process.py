"""A Gaussian process tuned on more rows than its Gram matrix has room for."""

from bench import formats
from bench.context import Context
from bench.report import Row, comparison, no_longer
from bench.score import score_file
from bench.sections.scale import KIN40K

FLAGS = ["--method", "gp", "--scale", "none", "--memory", "2G"]
SEARCH = ["--tune", "--kernel", "a*rbf(ard)"]
LIMIT_SECONDS = 600
MOST_FITS = 2
MOST_RMSE = 0.083


def run(context: Context) -> None:
    report = context.report
    report.text("## A large Gaussian process")
    report.text(
        f"`seconds.fit` of `{' '.join(FLAGS + SEARCH)}` on all of kin40k, standardised, against "
        "its own last fit: a plain one at the chosen parameters."
    )
    rows: list[Row] = []
    with report.attempt("gp on kin40k"):
        rows = _rows(context)
    report.table(rows)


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
