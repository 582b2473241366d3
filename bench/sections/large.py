"""All of Fashion-MNIST, against oneDAL. libsvm would take a quarter of an hour."""

from bench import kernmach
from bench.audit import audit
from bench.catalog import LARGE
from bench.context import Context
from bench.peers import ONEDAL
from bench.report import NONE, Row, at_least, figure, speedup, verdict
from bench.score import Score

MOST_GB = 3
LIBSVM_SCORE = Score(90.0, regression=False)


def run(context: Context) -> None:
    report = context.report
    report.text("## Fashion-MNIST")
    report.text(
        "All 60,000 x 784 in ten classes, as float32. Seconds leave reading aside; memory is the "
        "peak resident size of the whole command. The reference score is libsvm's known one."
    )
    tables: list[list[Row]] = [[]]
    with report.attempt(LARGE.name):
        tables = _tables(context)
    for table in tables:
        report.table(table)


def _tables(context: Context) -> list[list[Row]]:
    files = context.prepare(LARGE)
    fit = context.kernmach.fit(LARGE.name, files.train, kernmach.options(LARGE))
    predict = context.kernmach.predict(files.test, fit.output, "--json")
    onedal = context.peers.result(ONEDAL, LARGE, max(fit.count, predict.count))
    our_fit = min(fit.reported("seconds", "fit"))
    our_predict = min(predict.reported("seconds", "predict"))
    their_fit, their_predict = (onedal.fit, onedal.predict) if onedal else (None, None)
    peak_gb = max(fit.peak_bytes, predict.peak_bytes) / 1e9
    times = {
        "kfit": figure(our_fit),
        "oneDAL fit": figure(their_fit),
        "kpredict": figure(our_predict),
        "oneDAL predict": figure(their_predict),
        **audit(context, LARGE, files, fit, predict, LIBSVM_SCORE),
        "oneDAL's score": str(onedal.score) if onedal else NONE,
    }
    targets = [
        at_least("fit, times faster", speedup(their_fit, our_fit), 3),
        at_least("predict, times faster", speedup(their_predict, our_predict), 1),
        {
            "measure": "peak memory, GB",
            "measured": figure(peak_gb),
            "target": f"under {MOST_GB}",
            "verdict": verdict(peak_gb < MOST_GB),
        },
    ]
    return [[times], targets]
