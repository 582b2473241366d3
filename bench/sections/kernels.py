"""What a typed kernel costs beside a named one, and kgram and kmercer beside NumPy."""

import math
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench import formats, timing
from bench.catalog import RACES
from bench.context import Context
from bench.errors import AbsentError
from bench.formats import spell
from bench.kernmach import Runs
from bench.peers import SCIKIT_LEARN
from bench.report import NONE, Row, figure, verdict

LETTER = RACES["letter-2"]
MERCER = replace(LETTER, name="letter-mercer", rows=5000)
NAMED = f"rbf({spell(LETTER.gamma)})"
TYPED = {f"exp(-{spell(LETTER.gamma)}*dist^2)": 1.2, "rbf + 0.1*linear": 2}  # to the most ratio
TYPED_GRAM = "1/(1+dist^2) + exp(-dist)"
MOST_MB = 200


def run(context: Context) -> None:
    report = context.report
    report.text("## Typed kernels, kgram and kmercer")
    report.text(
        "The data is letter's 15,000 training rows, standardised, with A-M against N-Z. Training "
        f"is `seconds.fit` at `-c {spell(LETTER.cost)}`; another kernel is another problem, so the "
        "iterations stand beside it. `kgram` and `kmercer` are whole commands, while their peers' "
        "imports and reading are not timed. The two `kgram` kernels are written as npy to "
        f"`{os.devnull}`, so that the disk hides no difference. `kmercer` gets the first "
        f"{MERCER.rows:,} rows, and `eigvalsh` the finished matrix."
    )
    measures: dict[str, Callable[[Context], list[Row]]] = {
        "training with typed kernels": _training,
        "kgram with a typed kernel": _typed_gram,
        "kgram against scikit-learn": _saved_gram,
        "kmercer against NumPy": _mercer,
    }
    rows: list[Row] = []
    for name, measure in measures.items():
        with report.attempt(name):
            rows += measure(context)
    report.table(rows)


def _training(context: Context) -> list[Row]:
    train = context.prepare(LETTER).train

    def fit(kernel: str) -> tuple[float, str]:
        flags = ["--scale", "none", "-c", spell(LETTER.cost), "--kernel", kernel]
        runs = context.kernmach.fit("kernels", train, flags)
        seconds, iterations = min(runs.reported("seconds", "fit")), runs.reported("iterations")[0]
        return seconds, f"{figure(seconds)} s, {iterations:,.0f} iterations"

    named_seconds, named = fit(NAMED)
    rows: list[Row] = []
    for kernel, most in TYPED.items():
        seconds, typed = fit(kernel)
        cells = _cells(f"`kfit`, `{kernel}`", typed, f"`{NAMED}`", named)
        rows.append({**cells, **_slower(seconds / named_seconds, most)})
    return rows


def _typed_gram(context: Context) -> list[Row]:
    train = context.prepare(LETTER).train
    typed, named = (
        context.kernmach.gram(train, each, Path(os.devnull)).whole for each in (TYPED_GRAM, "rbf")
    )
    cells = _cells(f"`kgram`, `{TYPED_GRAM}`", f"{figure(typed)} s", "`rbf`", f"{figure(named)} s")
    return [{**cells, **_slower(typed / named, 3)}]


def _saved_gram(context: Context) -> list[Row]:
    if context.peers.versions[SCIKIT_LEARN] is None:
        raise AbsentError("scikit-learn is not installed")
    train, output = context.prepare(LETTER).train, context.settings.work / "K.npy"
    try:
        ours = context.kernmach.gram(train, NAMED, output)
        our_rows = _some_rows(output)
        theirs = _numerics(context, ours.count, "gram", train, LETTER.gamma, output)
        their_rows = _some_rows(output)
    finally:
        output.unlink(missing_ok=True)
    right = our_rows.shape == their_rows.shape and np.allclose(our_rows, their_rows, 0, 1e-12)
    cell = context.report.checked(f"{figure(ours.whole)} s", right, "kgram is not rbf_kernel")
    seconds, megabytes = min(theirs.reported("seconds")), ours.peak_bytes / 1e6
    peer = "`rbf_kernel`, `numpy.save`"
    return [
        {
            **_cells("`kgram -o K.npy`", cell, peer, f"{figure(seconds)} s"),
            "ratio": f"{figure(seconds / ours.whole)} times faster",
            "target": "at least 3",
            "verdict": verdict(seconds / ours.whole >= 3),
        },
        {
            **_cells("its peak memory", _megabytes(ours), peer, _megabytes(theirs)),
            "ratio": NONE,
            "target": f"under {MOST_MB} MB",
            "verdict": verdict(megabytes < MOST_MB),
        },
    ]


def _mercer(context: Context) -> list[Row]:
    train = context.prepare(MERCER).train
    ours = context.kernmach.mercer(train, "sigmoid")
    theirs = _numerics(
        context, ours.count, "eigenvalues", train, 1 / formats.read(train).x.shape[1]
    )
    right = math.isclose(*(runs.reported("min_eigenvalue")[0] for runs in (ours, theirs)))
    cell = context.report.checked(f"{figure(ours.whole)} s", right, "kmercer is not eigvalsh")
    seconds = min(theirs.reported("seconds"))
    cells = _cells("`kmercer`, `sigmoid`", cell, "`eigvalsh`", f"{figure(seconds)} s")
    return [{**cells, **_slower(ours.whole / seconds, 1.2)}]


def _numerics(
    context: Context, runs: int, job: str, data: Path, gamma: float, *output: Path
) -> Runs:
    command: timing.Command = [
        sys.executable,
        "-m",
        "bench.numerics",
        job,
        data,
        spell(gamma),
        *output,
    ]

    def attempt() -> timing.Run:
        for path in output:
            path.unlink(missing_ok=True)  # freeing the last file is not part of writing one
        return timing.run(command)

    return Runs([attempt() for _ in range(runs)], Path(os.devnull))


def _some_rows(matrix: Path) -> formats.Floats:
    return np.array(np.load(matrix, mmap_mode="r")[::499])


def _megabytes(runs: Runs) -> str:
    return f"{figure(runs.peak_bytes / 1e6)} MB"


def _cells(measure: str, ours: str, against: str, theirs: str) -> Row:
    return {"measure": measure, "measured": ours, "against": against, "which takes": theirs}


def _slower(ratio: float, most: float) -> Row:
    return {
        "ratio": f"{figure(ratio)} times as long",
        "target": f"at most {most:g}",
        "verdict": verdict(ratio <= most),
    }
