"""Every method must keep to --memory and to --max-time."""

from pathlib import Path

import numpy as np

from bench import timing
from bench.context import Context
from bench.formats import Labels
from bench.report import Row, figure, verdict
from bench.sections.growth import METHODS

ROWS, FEATURES = 60_000, 8
BUDGET = 64 << 20
BYTES_OF_A_NUMBER, BYTES_OF_A_ROW = 40, 150
SECONDS_FOR_MEMORY = 4
MAX_TIME, MOST_SECONDS = 1, 3
LIMIT_SECONDS = 60
JOBS = {
    **{f"--method {method}": target for method, target in METHODS.items()},
    "--method svdd": "values",
    "--method lwr --cv 5": "values",
    "--method krr --nystrom 1000": "values",
    "--method svc --nystrom 1000": "classes",
    "--tune": "classes",
    "--auto": "values",
}


def run(context: Context) -> None:
    report = context.report
    files = _generate(context.settings.work)
    idle = _fit(context, files["tiny"], "--method krr")[1]
    rows = ROWS * ((FEATURES + 1) * BYTES_OF_A_NUMBER + BYTES_OF_A_ROW)
    allowed = BUDGET + rows + files["values"].stat().st_size + idle
    report.text("## Limits")
    report.text(
        f"Whole commands on {ROWS:,} generated rows of {FEATURES} features. The peak is under "
        f"`--memory {BUDGET >> 20}M --max-time {SECONDS_FOR_MEMORY}`. With the documented cost of "
        f"the rows and their file, and the {idle >> 20} MiB that a fit of a few rows takes, "
        f"{allowed >> 20} MiB are allowed."
    )
    table: list[Row] = []
    for job, target in JOBS.items():
        with report.attempt(job):
            tight = f"{job} --memory {BUDGET} --max-time {SECONDS_FOR_MEMORY}"
            peak = _fit(context, files[target], tight)[1]
            seconds = _fit(context, files[target], f"{job} --max-time {MAX_TIME}")[0]
            table.append(
                {
                    "job": f"`{job}`",
                    "peak, MiB": str(peak >> 20),
                    "within": verdict(peak <= allowed),
                    f"`--max-time {MAX_TIME}`": figure(seconds),
                    f"at most {MOST_SECONDS}": verdict(seconds <= MOST_SECONDS),
                }
            )
    report.table(table)


def _fit(context: Context, path: Path, flags: str) -> tuple[float, int]:
    model = [] if "--cv" in flags else [context.settings.work / "limits.model"]
    kfit = context.settings.bin / "kfit"
    command: list[str | Path] = [kfit, "--no-tune", *flags.split(), path, *model]
    fit = timing.run(command, limit=LIMIT_SECONDS)
    return fit.seconds, fit.peak_bytes


def _generate(work: Path) -> dict[str, Path]:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, FEATURES)).round(6)
    f = x[:, 0] / 2 + np.sin(x[:, 1] * x[:, 2])
    noisy = (f + rng.normal(0, 0.2, ROWS)).round(6)
    targets: dict[str, Labels] = {
        "values": noisy,
        "classes": np.where(noisy > 0, "yes", "no"),
        "counts": rng.poisson(np.exp(f)),
        "tiny": noisy[:100],
    }
    header = ",".join([*(f"x{j + 1}" for j in range(FEATURES)), "target"])
    files = {name: work / f"limits-{name}.csv" for name in targets}
    for name, y in targets.items():
        lines = np.column_stack([x[: len(y)].astype(str), y.astype(str)])
        np.savetxt(files[name], lines, fmt="%s", delimiter=",", header=header, comments="")
    return files
