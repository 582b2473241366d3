"""Times this build against another, in alternating runs and without the peers."""

import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

from bench import inputs, machine
from bench.catalog import RACES, RIDGE, Race
from bench.context import Context
from bench.kernmach import Kernmach, Runs, options
from bench.report import NONE, Row, figure
from bench.sections import kernels, methods, scale, tuning

LEAST_PAIRS = 6  # with fewer, even the extremes do not hold the median 95 times in 100
LEAST_SECONDS = 4.0  # a quick job is the noisiest, so it runs more pairs until this has passed
TAIL = 0.025  # the chance that the median lies beyond one end of its interval
MARGIN = 1.02  # the placing of code alone moves a time by about this much
CADATA_PART = replace(scale.CADATA, name="cadata-part", rows=12_000)
FIT = "`seconds.fit`"


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak_bytes: int | None = None


Trial = Callable[[Kernmach], dict[str, Sample]]  # one run of a job by one build, by measure
Job = Callable[[Context], Trial]  # prepares the inputs


@dataclass(frozen=True)
class Ratio:
    """The median of paired ratios, and the sign test's 95% interval for it."""

    median: float
    low: float
    high: float

    @classmethod
    def of(cls, ratios: Sequence[float]) -> "Ratio":
        ordered, n = sorted(ratios), len(ratios)
        spared = 0  # at each end
        while sum(math.comb(n, k) for k in range(spared + 2)) / 2**n <= TAIL:
            spared += 1
        return cls(median(ordered), ordered[spared], ordered[-1 - spared])

    @property
    def verdict(self) -> str:
        if self.low > MARGIN:
            return "**slower**"
        return "faster" if self.high < 1 / MARGIN else "within noise"


def _whole(runs: Runs) -> Sample:
    return Sample(runs.whole, runs.peak_bytes)


def _fitting(train: Path, flags: Sequence[str], test: Path | None = None) -> Trial:
    def trial(build: Kernmach) -> dict[str, Sample]:
        fit = build.fit("baseline", train, flags)
        samples = {FIT: Sample(fit.fitting), "whole `kfit`": _whole(fit)}
        if test:
            samples["whole `kpredict`"] = _whole(build.predict(test, fit.output))
        return samples

    return trial


def _race(race: Race, context: Context) -> Trial:
    files = context.prepare(race)
    return _fitting(files.train, options(race), files.test if race.whole_commands else None)


def _prepared(race: Race, flags: Sequence[str], context: Context) -> Trial:
    return _fitting(context.prepare(race).train, flags)


def _tune(source: str, flags: Sequence[str], context: Context) -> Trial:
    return _fitting(inputs.raw(context.settings.data, source).train, ["--tune", *flags])


def _auto(source: str, context: Context) -> Trial:
    return _fitting(inputs.raw(context.settings.data, source).train, ["--auto"])


def _gram(race: Race, kernel: str, context: Context) -> Trial:
    train = context.prepare(race).train
    return lambda build: {"whole `kgram`": _whole(build.gram(train, kernel, Path(os.devnull)))}


JOBS: dict[str, Job] = {
    **{name: partial(_race, race) for name, race in RACES.items()},
    "krr": partial(_prepared, CADATA_PART, RIDGE.flags),
    "gp": partial(_prepared, methods.CONCRETE, methods.GP_FLAGS),
    "pca": partial(_prepared, methods.USPS, methods.PCA_FLAGS),
    "kgram": partial(_gram, kernels.LETTER, "rbf"),
    "kgram-typed": partial(_gram, kernels.MERCER, kernels.TYPED_GRAM),
    "grid": partial(_prepared, tuning.scaled("svmguide1"), ["--scale", "none", *tuning.GRID]),
    "tune-svc": partial(_tune, "satimage", []),
    "tune-krr": partial(_tune, "concrete", ["--method", "krr"]),
    "auto-values": partial(_auto, "concrete"),
    "auto-classes": partial(_auto, "satimage"),
}


def _alternate(
    trial: Trial, old: Kernmach, new: Kernmach, least_pairs: int
) -> dict[str, list[tuple[Sample, Sample]]]:
    """Each measure's pairs of old and new. The builds take turns to go first."""
    pairs: dict[str, list[tuple[Sample, Sample]]] = {}
    deadline, count = time.perf_counter() + LEAST_SECONDS, 0
    while count < least_pairs or time.perf_counter() < deadline:
        results = {build: trial(build) for build in ((new, old) if count % 2 else (old, new))}
        for measure, sample in results[old].items():
            pairs.setdefault(measure, []).append((sample, results[new][measure]))
        count += 1
    return pairs


def _row(job: str, measure: str, pairs: Sequence[tuple[Sample, Sample]], ratio: Ratio) -> Row:
    old, new = ([pair[side] for pair in pairs] for side in (0, 1))
    peaks = [max(sample.peak_bytes or 0 for sample in side) / 1e6 for side in (old, new)]
    return {
        "job": job,
        "measure": measure,
        "baseline": figure(median(sample.seconds for sample in old)),
        "this build": figure(median(sample.seconds for sample in new)),
        "ratio": f"{ratio.median:.3f}",
        "95% interval": f"{ratio.low:.2f} to {ratio.high:.2f}",
        "pairs": str(len(pairs)),
        "verdict": ratio.verdict,
        "peak MB": " to ".join(map(figure, peaks)) if all(peaks) else NONE,
    }


def run(context: Context, baseline: Path, jobs: Sequence[str]) -> None:
    report, once = context.report, replace(context.settings, repeat=1)
    old, new = Kernmach(replace(once, bin=baseline)), Kernmach(once)
    facts = [
        f"Machine: {machine.description()}",
        f"Baseline, in {baseline}: {old.version()}",
        f"This build, in {once.bin}: {new.version()}",
        "Times are median seconds. A ratio is this build's time over the baseline's, as the median "
        "over pairs of runs, so above 1 is slower",
    ]
    report.text("# kernmach against a baseline")
    report.bullets(facts)
    rows: list[Row] = []
    medians: dict[str, list[float]] = {}
    least_pairs = max(LEAST_PAIRS, context.settings.repeat)
    for job in jobs:
        with report.attempt(job):
            for measure, pairs in _alternate(JOBS[job](context), old, new, least_pairs).items():
                ratio = Ratio.of([after.seconds / before.seconds for before, after in pairs])
                rows.append(_row(job, measure, pairs, ratio))
                medians.setdefault(measure, []).append(ratio.median)
    report.table(rows)
    report.table(
        [
            {
                "measure": name,
                "jobs": str(len(each)),
                "geometric mean": f"{geometric_mean(each):.3f}",
            }
            for name, each in medians.items()
        ]
    )
