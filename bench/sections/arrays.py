"""What an SVM holds beside a float matrix that it borrows, and what borrowing costs in time."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from bench import timing
from bench.context import Context
from bench.errors import AbsentError
from bench.report import Row, figure, verdict

BYTES_PER_NUMBER = 12
BYTES_PER_ROW = 150
MIB = 2**20
DOUBLE_COST = 1e6  # so large that the solver starts in double precision
NO_CACHE = 1e-6  # --cache-size must be above 0

_BORROWER = Path(__file__).parent.with_name("borrower.py")


@dataclass(frozen=True)
class Case:
    rows: int
    columns: int
    cost: float = 1
    cache_mib: int = 0


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int
    support: int


CASES = (
    Case(20_000, 300),
    Case(20_000, 300, cache_mib=128),
    Case(20_000, 300, DOUBLE_COST),
    Case(300_000, 8),
    Case(300_000, 8, DOUBLE_COST),
    Case(300_000, 2),
    Case(300_000, 2, DOUBLE_COST),
)


def run(context: Context) -> None:
    report = context.report
    report.text("## Borrowed arrays")
    report.text(
        "`svc` with `rbf` on generated floats, through `km_fit_arrays` and through "
        "`km_data_from_numbers` and `km_fit`. Memory is the rise in the resident peak, in MiB, so "
        f"the caller's arrays are left out. The target is {BYTES_PER_NUMBER} bytes a number and "
        f"{BYTES_PER_ROW} a row, beside the cache. A cost of {DOUBLE_COST:g} is solved in double "
        "precision."
    )
    rows = []
    for case in CASES:
        with report.attempt(f"arrays, {case.rows} x {case.columns} at cost {case.cost:g}"):
            rows.append(_row(context, case))
    report.table(rows)


def _measure(context: Context, case: Case, way: str) -> Cost:
    prefix = context.settings.bin.parent
    places = (prefix / folder / "libkernmach.so" for folder in (".", "lib"))
    library = next((place for place in places if place.exists()), None)
    if library is None:
        raise AbsentError(f"there is no libkernmach.so in {prefix}")
    settings = f"cost={case.cost}", f"cache-size={case.cache_mib or NO_CACHE}"
    shape = str(case.rows), str(case.columns)
    command: timing.Command = [sys.executable, "-I", _BORROWER, library, way, *shape, *settings]
    runs = timing.repeated(lambda: json.loads(timing.run(command).stdout), context.settings.repeat)
    return Cost(
        min(one["seconds"] for one in runs), max(one["bytes"] for one in runs), runs[0]["support"]
    )


def _row(context: Context, case: Case) -> Row:
    arrays, table = _measure(context, case, "arrays"), _measure(context, case, "table")
    target = case.rows * (BYTES_PER_NUMBER * case.columns + BYTES_PER_ROW) + case.cache_mib * MIB
    return {
        "matrix": f"{case.rows:,} x {case.columns}",
        "cost": f"{case.cost:g}",
        "cache": str(case.cache_mib),
        "support vectors": f"{arrays.support:,}",
        "memory": figure(arrays.peak_bytes / MIB),
        "at most": figure(target / MIB),
        "verdict": verdict(arrays.peak_bytes <= target),
        "as a table": figure(table.peak_bytes / MIB),
        "seconds": figure(arrays.seconds),
        "seconds as a table": figure(table.seconds),
    }
