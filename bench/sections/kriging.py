"""Gaussian processes in linear time, beside their exact posteriors."""

import json
from dataclasses import dataclass

import numpy as np

from bench import fields, floor, timing
from bench.context import Context
from bench.formats import Floats
from bench.report import Row, comparison, no_longer

ROWS, MORE_ROWS, ASKED, FACTOR_ROWS = 100_000, 1_000_000, 10_000, 16_000
SERIES_ROWS, FEW_ROWS = 200_000, 3000
FIELD_LENGTH, SERIES_LENGTH = 0.03, 200
TUNED = ["--tune", "--kernel", "a*matern(1.5, l)"]


@dataclass(frozen=True)
class Kriged:
    fit: timing.Run
    predict: timing.Run
    columns: Floats  # the mean, its deviation, and the ends of a 90% interval

    @property
    def seconds(self) -> float:
        return self.fit.seconds + self.predict.seconds


def run(context: Context) -> None:
    report = context.report
    report.text("## Kriging")
    report.text(
        f"`kfit --method gp {' '.join(TUNED)}`, and then `kpredict --std --interval 0.9` at "
        f"{ASKED:,} other points, on a Matern field in the unit square, of length {FIELD_LENGTH} "
        f"and with noise of variance {fields.NOISE}."
    )
    rows: list[Row] = []
    for name, measure in {"fields": _fields, "a series": _series, "few rows": _few}.items():
        with report.attempt(f"kriging {name}"):
            rows += measure(context)
    report.table(rows)


def _krige(context: Context, x: Floats, y: Floats, asked: Floats, flags: list[str]) -> Kriged:
    work, tools = context.settings.work, context.settings.bin
    train, test, model = work / "field.npy", work / "field.test.npy", work / "field.km"
    np.save(train, np.column_stack([x, y]))
    np.save(test, asked.reshape(len(asked), -1))
    common = ["--json", "--force", "--method", "gp", "--scale", "none"]
    fit = timing.run([tools / "kfit", *common, *flags, train, model])
    predict = timing.run([tools / "kpredict", "--std", "--interval", "0.9", test, model])
    return Kriged(fit, predict, np.loadtxt(predict.stdout.splitlines()[1:], delimiter=",", ndmin=2))


def _field(context: Context, rows: int, flags: list[str]) -> tuple[fields.Field, Kriged]:
    field = fields.Field.draw(rows + ASKED, FIELD_LENGTH)
    return field, _krige(context, field.x[:rows], field.y[:rows], field.x[rows:], flags)


def _share(measure: str, value: float, most: float) -> Row:
    return comparison(measure, f"{value:.2%}", f"at most {most:.0%}", value <= most)


def _fields(context: Context) -> list[Row]:
    field, kriged = _field(context, ROWS, TUNED)
    means, _, lower, upper = kriged.columns.T
    truth, y = field.truth[ROWS:], field.y[ROWS:]
    excess = np.linalg.norm(means - truth) / np.linalg.norm(
        field.posterior_mean(ROWS)[ROWS:] - truth
    )
    covered = float(np.mean((lower <= y) & (y <= upper)))
    factor = FACTOR_ROWS**3 / 3 / floor.gemm_flops(np.float64)
    _, larger = _field(context, MORE_ROWS, TUNED)
    peak = max(larger.fit.peak_bytes, larger.predict.peak_bytes) / 2**30
    return [
        no_longer(f"{ROWS:,} points", kriged.seconds, f"a factor of {FACTOR_ROWS:,}", factor, 1),
        _share("its RMSE, above the exact mean's", float(excess) - 1, 0.05),
        comparison("its intervals cover", f"{covered:.1%}", "88% to 92%", 0.88 <= covered <= 0.92),
        no_longer(f"{MORE_ROWS:,} points", larger.seconds, f"{ROWS:,}", kriged.seconds, 12),
        comparison("their peak memory", f"{peak:.2f} GB", "at most 2", peak <= 2),
    ]


def _series(context: Context) -> list[Row]:
    rng, count = np.random.default_rng(0), SERIES_ROWS + ASKED
    times = np.cumsum(rng.exponential(size=count))
    y, hidden = fields.series(times, SERIES_LENGTH), rng.permutation(count) < ASKED
    given = [
        "--no-intercept",
        "--noise",
        str(fields.NOISE),
        f"--kernel=matern(0.5, {SERIES_LENGTH})",
    ]
    kriged = _krige(context, times[~hidden], y[~hidden], times[hidden], given)
    exact = np.column_stack(fields.smooth(times, np.where(hidden, np.nan, y), SERIES_LENGTH))[
        hidden
    ]
    error = float(np.max(np.abs(kriged.columns[:, :2] - exact) / exact[:, 1:]))
    return [_share(f"a series of {SERIES_ROWS:,}: worst error, over the deviation", error, 0.01)]


def _few(context: Context) -> list[Row]:
    fits = (_field(context, FEW_ROWS, [*TUNED, "--likelihood", way]) for way in ("blocks", "exact"))
    ours, exact = (json.loads(kriged.fit.stdout)["best"] for _, kriged in fits)
    error = max(abs(ours[name] / exact[name] - 1) for name in exact)
    return [_share(f"{FEW_ROWS:,} points: parameters, from the exact likelihood's", error, 0.1)]
