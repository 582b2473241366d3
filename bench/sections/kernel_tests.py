"""ktest on features: its time, its level, and its power beside the exact test's."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench import timing
from bench.context import Context
from bench.formats import Floats
from bench.report import Row, at_least, at_most, judged, no_longer

COLUMNS, LARGE, EXACT_LARGE, SMALL = 10, 100_000, 10_000, 2000
TRIALS, LEVEL, LEAST_POWER = 100, 0.05, 0.9
MOST_DEPARTURE = 1.63 / TRIALS**0.5  # Kolmogorov's bound at the level 0.01
LANDMARKS = {"mmd": 512, "hsic": 256}  # that the default starts from
# The default kernels, given so that no run spends its time on the median distance
KERNELS = {
    "mmd": ["--kernel", "rbf(sigma=4.3)"],
    "hsic": ["--kernel", "rbf(sigma=2.9)", "--y-kernel", "rbf(sigma=2.2)"],
}

Sample = Callable[[Floats], Floats]


def _subpopulation(x: Floats) -> Floats:
    x[: len(x) // 50] = 0.2 * x[: len(x) // 50] + 1.2
    return x


def _dependence(x: Floats) -> Floats:
    x[:, -1] += 0.08 * x[:, 0] + 0.08 * x[:, 1] ** 2
    return x


# Each is of a size that the exact test often misses.
CHANGES: dict[str, tuple[str, Sample]] = {
    "a shift of the mean": ("mmd", lambda x: x + 0.03),
    "a change of scale": ("mmd", lambda x: x * 1.035),
    "a subpopulation of 2%": ("mmd", _subpopulation),
    "a dependence": ("hsic", _dependence),
}


def run(context: Context) -> None:
    report = context.report
    report.text("## Kernel tests")
    report.text(
        f"On {COLUMNS} normal columns. Level and power are over {TRIALS} samples of {SMALL:,} "
        "rows, with the landmarks that larger ones get."
    )
    with report.attempt("ktest's time"):
        report.table([_time(context)])
    rows: list[Row] = []
    for test in LANDMARKS:
        with report.attempt(f"{test} under the null"):
            rows.append(_level(context, test))
    for name, (test, change) in CHANGES.items():
        with report.attempt(f"power against {name}"):
            rows += _power(context, name, test, change)
    report.table(rows)


def _command(context: Context, test: str, rows: int, seed: int, change: Sample) -> list[str | Path]:
    first, second = np.random.default_rng(seed).normal(size=(2, rows, COLUMNS))
    paths = [context.settings.work / f"ktest.{side}.npy" for side in "ab"]
    np.save(paths[0], change(first))
    np.save(paths[1], second)
    sides = [paths[1]] if test == "mmd" else ["--x", "1,2,3,4,5", "--y", "8,9,10"]
    return [context.settings.bin / "ktest", "--json", "--seed", str(seed), test, paths[0], *sides]


def _time(context: Context) -> Row:
    large = timing.run(_command(context, "mmd", LARGE, 0, np.copy)).seconds
    exact = timing.run([*_command(context, "mmd", EXACT_LARGE, 0, np.copy), "--exact"]).seconds
    return no_longer(f"mmd, {LARGE:,} a side", large, f"exact, {EXACT_LARGE:,} a side", exact, 1)


def _p_values(context: Context, test: str, change: Sample, exact: bool) -> Floats:
    way = "--exact" if exact else f"--nystrom={LANDMARKS[test]}"
    flags = [*KERNELS[test], "--permutations", "99", way]
    runs = (timing.run([*_command(context, test, SMALL, s, change), *flags]) for s in range(TRIALS))
    return np.array([json.loads(each.stdout)["p_value"] for each in runs])


def _level(context: Context, test: str) -> Row:
    p_values, levels = _p_values(context, test, np.copy, False), np.arange(1, 101) / 100
    departure = np.abs((p_values[:, None] <= levels + 1e-9).mean(axis=0) - levels).max()
    return at_most(f"{test}: null p-values' distance from uniform", departure, MOST_DEPARTURE)


def _power(context: Context, name: str, test: str, change: Sample) -> list[Row]:
    ours, exact = (
        float(np.mean(_p_values(context, test, change, way) <= LEVEL)) for way in (False, True)
    )
    return [
        judged(f"{test}: exact power against {name}", f"{exact:.2f}"),
        at_least("the share of that on features", ours / exact, LEAST_POWER),
    ]
