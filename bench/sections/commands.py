"""The wait that a user sees: kfit and kpredict on raw files, against libsvm on prepared ones."""

import gzip
import shlex
from itertools import islice

from bench import inputs, machine
from bench.catalog import RACES
from bench.context import Context
from bench.errors import AbsentError
from bench.peers import LIBSVM
from bench.report import Row, figure, speedup, verdict
from bench.sections import agreement

TARGET = 8
MOST_MILLISECONDS = 20


def run(context: Context) -> None:
    report = context.report
    report.text("## Whole commands on raw files")
    report.text(
        "Seconds from start to exit. `kfit` and `kpredict` unzip and scale as they read, with the "
        "options of the agreement table; `svm-train -m 2000` and `svm-predict` get the same data "
        f"already scaled and unzipped. libsvm has one thread to kernmach's {machine.cores()}."
    )
    rows: list[Row] = []
    for case in (agreement.LETTER, agreement.A9A):
        with report.attempt(f"{case.source}, whole commands"):
            rows += _rows(context, case)
    report.table(rows)
    report.text("One row, and a model of letter's first 300, with the tool's start included:")
    rows = []
    with report.attempt("one row"):
        rows.append(_one_row(context))
    report.table(rows)


def _one_row(context: Context) -> Row:
    with gzip.open(inputs.raw(context.settings.data, "letter").train, "rt") as file:
        lines = list(islice(file, 301))
    train, row = (context.settings.work / name for name in ("small.csv", "row.csv"))
    train.write_text("".join(lines))
    row.write_text("".join(lines[:2]))
    model = context.kernmach.fit("small", train, [], once=True).output
    milliseconds = 1000 * context.kernmach.predict(row, model).whole
    return {
        "measure": "`kpredict`",
        "measured": f"{figure(milliseconds)} ms",
        "target": f"under {MOST_MILLISECONDS}",
        "verdict": verdict(milliseconds < MOST_MILLISECONDS),
    }


def _rows(context: Context, case: agreement.Case) -> list[Row]:
    files = inputs.raw(context.settings.data, case.source)
    fit = context.kernmach.fit("commands", files.train, shlex.split(case.options))
    predict = context.kernmach.predict(files.test, fit.output)
    libsvm = context.peers.result(LIBSVM, RACES[case.source], max(fit.count, predict.count))
    if libsvm is None:
        raise AbsentError("svm-train is not installed (Debian: libsvm-tools)")
    return [
        _row(case.source, "kfit", fit.whole, libsvm.fit),
        _row(case.source, "kpredict", predict.whole, libsvm.predict),
    ]


def _row(source: str, tool: str, ours: float, theirs: float | None) -> Row:
    ratio = speedup(theirs, ours)
    return {
        "data": source,
        "command": f"`{tool}`",
        "kernmach": figure(ours),
        "libsvm": figure(theirs),
        "times faster": figure(ratio),
        f"at least {TARGET}": verdict(ratio is not None and ratio >= TARGET),
    }
