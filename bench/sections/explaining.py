"""What it costs to explain a model: each row's contributions, and each column's importance."""

from functools import partial

import numpy as np

from bench import formats, inputs
from bench.context import Context
from bench.formats import Table
from bench.report import Row, no_longer

LIMIT_SECONDS = 120
MOST_FITS = 1.5  # for the contributions of satimage's test rows
TRAINING_ROWS, SCORED_ROWS, NARROW, WIDE = 1000, 100, 100, 1000
MOST_GROWTH = 12
MODELS = {"`krr`": ["--no-tune", "--method", "krr"], "plain `kfit`": []}


def run(context: Context) -> None:
    report = context.report
    report.text("## Explaining")
    report.text(
        "Times are of whole commands. `--explain` takes the test rows of satimage, and the model "
        f"of plain `kfit`. `--importance` takes {SCORED_ROWS} generated rows, and models of "
        f"{TRAINING_ROWS:,}."
    )
    measures = {
        "--explain on satimage": partial(_contributions, context),
        **{f"--importance for {name}": partial(_importance, context, name) for name in MODELS},
    }
    rows: list[Row] = []
    for name, measure in measures.items():
        with report.attempt(name):
            rows.append(measure())
    report.table(rows)


def _contributions(context: Context) -> Row:
    files, kernmach = inputs.raw(context.settings.data, "satimage"), context.kernmach
    fit = kernmach.fit_by_default("explaining", files.train, [], limit=LIMIT_SECONDS)
    explained = kernmach.predict(files.test, fit.output, "--explain", limit=LIMIT_SECONDS)
    return no_longer("`--explain`, satimage", explained.whole, "its fit", fit.whole, MOST_FITS)


def _importance(context: Context, model: str) -> Row:
    narrow, wide = (_ranking_seconds(context, model, columns) for columns in (NARROW, WIDE))
    name = f"`--importance`, {model}, {WIDE:,} columns"
    return no_longer(name, wide, f"{NARROW} columns", narrow, MOST_GROWTH)


def _ranking_seconds(context: Context, model: str, columns: int) -> float:
    rng, work = np.random.default_rng(0), context.settings.work
    train, test = work / "columns.train.csv", work / "columns.test.csv"
    for path, count in ((train, TRAINING_ROWS), (test, SCORED_ROWS)):
        x = rng.normal(size=(count, columns)).round(4)
        y = np.sin(x[:, 0]) + x[:, 1] * x[:, 2] + x[:, 3] + rng.normal(0, 0.1, count)
        formats.write(path, Table(x, y))
    kernmach = context.kernmach
    fit = kernmach.fit_by_default("explaining", train, MODELS[model], True, LIMIT_SECONDS)
    return kernmach.predict(test, fit.output, "--importance", limit=LIMIT_SECONDS).whole
