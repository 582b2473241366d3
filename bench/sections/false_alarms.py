"""The share of fresh normal rows that --false-alarm flags, and of true outliers."""

import gzip
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from bench import inputs, timing
from bench.context import Context
from bench.formats import Floats
from bench.report import Row, verdict

RATES, METHODS = (0.01, 0.05), ("one-class", "svdd")
DEALS, LEAST_FOUND = 20, 0.5
# A data set, its scaling in the races, and its normal class; with none, every row is normal.
CASES = (("shuttle", "standard", "Rad.Flow"), ("usps", "none", None), ("usps", "none", "0"))


def run(context: Context) -> None:
    report = context.report
    report.text("## False alarms")
    report.text(
        f"The normal rows are dealt {DEALS} times into the sizes of the two files, since USPS's "
        "files differ in distribution, as `ktest mmd` shows. The mean share of fresh ones that is "
        "flagged should be within one deal's binomial standard error of the rate, and at least "
        f"{LEAST_FOUND:.0%} of the rows of other classes should be found."
    )
    rows: list[Row] = []
    for source, scale, normal in CASES:
        with report.attempt(f"false alarms on {source}"):
            rows += _measure(context, source, scale, normal)
    report.table(rows)


def _split(path: Path, normal: str | None) -> tuple[Floats, Floats]:
    """The normal rows, and the others."""
    with gzip.open(path, "rt") as lines:
        cells = np.loadtxt(lines, str, delimiter=",", skiprows=1)
    chosen = cells[:, 0] == normal if normal else np.ones(len(cells), bool)
    return cells[chosen, 1:].astype(float), cells[~chosen, 1:].astype(float)


def _flag(context: Context, flags: list[str], known: Floats, fresh: Floats) -> Floats:
    tools, work = context.settings.bin, context.settings.work
    train, test, model = work / "alarms.train.npy", work / "alarms.test.npy", work / "alarms.model"
    np.save(train, known)
    np.save(test, fresh)
    timing.run([tools / "kfit", "--force", *flags, train, model])
    printed = timing.run([tools / "kpredict", test, model]).stdout
    return np.array([answer == "-1" for answer in printed.split()], float)


def _measure(context: Context, source: str, scale: str, normal: str | None) -> Iterator[Row]:
    files = inputs.raw(context.settings.data, source)
    known, (unseen, outliers) = _split(files.train, normal)[0], _split(files.test, normal)
    pooled, size = np.vstack([known, unseen]), len(known)
    deals = [np.random.default_rng(seed).permutation(pooled) for seed in range(DEALS)]
    for method, rate in product(METHODS, RATES):
        flags = ["--scale", scale, "--method", method, "--false-alarm", str(rate)]
        runs = [_flag(context, flags, d[:size], np.vstack([d[size:], outliers])) for d in deals]
        alarms, found = np.split(np.mean(runs, axis=0), [len(unseen)])
        error = np.sqrt(rate * (1 - rate) / len(unseen))
        met = abs(alarms.mean() - rate) <= error and found.sum() >= LEAST_FOUND * len(found)
        yield {
            "normal rows": f"{source}, {normal or 'all'}",
            "method": method,
            "flagged": f"{alarms.mean():.2%}",
            "target": f"{rate:.0%} ± {error:.2%}",
            "outliers found": f"{found.mean():.1%}" if len(found) else "-",
            "verdict": verdict(bool(met)),
        }
