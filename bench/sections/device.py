"""--device cuda against the same build on every core of the CPU, and against PyTorch."""

import csv
import gzip
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from bench import formats
from bench.catalog import LARGE, NEIGHBOURS, RACES, RIDGE, Race
from bench.context import Context
from bench.formats import Floats, Labels
from bench.generated import CROSS_SVM, cross, generated, smooth
from bench.inputs import Inputs, raw
from bench.kernmach import options
from bench.peers import PYTORCH
from bench.report import Row, figure, no_longer
from bench.score import score_file
from bench.sections.cliffs import LETTER
from bench.sections.scale import KIN40K

DEVICES = ("cpu", "cuda")
LIMIT_SECONDS = 120
TEST_ROWS = 500_000
CLASSIFY = ["--classify", "--scale", "none"]
PROCESS = ["--method", "gp", "--scale", "none", "--kernel", "rbf(0.25)", "--noise", "0.1"]
KIN20K = replace(KIN40K, name="kin20k", rows=20_000)


def run(context: Context) -> None:
    report = context.report
    report.text("## A GPU")
    probe = [str(context.settings.bin / "kgram"), "--device", "cuda", "-"]
    refusal = subprocess.run(probe, input="1 1:1\n", capture_output=True, text=True)
    if refusal.returncode:
        report.text(f"Skipped: {refusal.stderr.strip()}")
        return
    report.text(
        "Times are `seconds.fit` and `seconds.predict`, which include the copies to the GPU but "
        "not its start; whole commands include that too. Each device predicts from its own model."
    )
    knn = ["--method", "knn", *CLASSIFY, "-g", str(NEIGHBOURS.gamma)]
    jobs: dict[str, Callable[[str], Row]] = {
        "`svc`, cod-rna": partial(_race, context, RACES["cod-rna"], options(RACES["cod-rna"])),
        "`svc`, letter": partial(_race, context, RACES["letter"], options(RACES["letter"])),
        "`svc`, Fashion-MNIST": partial(_race, context, LARGE, options(LARGE)),
        "`knn`, Fashion-MNIST": partial(_race, context, NEIGHBOURS, knn),
        "`logistic`, letter": partial(_race, context, LETTER, ["--method", "logistic", *CLASSIFY]),
        "`krr`, kin40k": partial(_race, context, KIN40K, RIDGE.flags, regression=True),
        "`gp`, 20,000 of kin40k": partial(_race, context, KIN20K, PROCESS, regression=True),
        "`krr`, 200,000 x 8": partial(_generated, context, 200_000, smooth, RIDGE.flags),
        "`svc`, 1,000,000 x 8": partial(_generated, context, 1_000_000, cross, CROSS_SVM),
        "`--auto`, Amazon": partial(_table, context, "Amazon_employee_access"),
    }
    rows: list[Row] = []
    for name, job in jobs.items():
        with report.attempt(name):
            rows.append(job(name))
    report.table(rows)
    peers: list[Row] = []
    with report.attempt("krr against PyTorch"):
        peers.extend(_against_pytorch(context))
    report.table(peers)


def _race(
    context: Context, race: Race, flags: Sequence[str], name: str, regression: bool = False
) -> Row:
    return _compare(context, name, context.prepare(race), flags, regression)


def _generated(
    context: Context, rows: int, target: Callable[[Floats], Floats], flags: Sequence[str], name: str
) -> Row:
    with (
        generated(context, rows, 8, target) as train,
        generated(context, TEST_ROWS, 8, target) as test,
    ):
        return _compare(context, name, Inputs(train, test), flags, regression=target is smooth)


def _table(context: Context, table: str, name: str) -> Row:
    files = raw(context.settings.data / "arena", table)
    with gzip.open(files.test, "rt", newline="") as text:
        truth = np.array([row[-1] for row in csv.reader(text)][1:])
    return _compare(context, name, files, ["--auto"], False, truth)


def _compare(
    context: Context,
    name: str,
    files: Inputs,
    flags: Sequence[str],
    regression: bool,
    truth: Labels | None = None,
) -> Row:
    tools = context.kernmach
    truth = formats.read(files.test).y if truth is None else truth
    fit_by = tools.fit_by_default if "--auto" in flags else tools.fit
    fits, wholes, predictions, scores = [], [], [], []
    for device in DEVICES:
        fit = fit_by(
            "device", files.train, ["--json", *flags, "--device", device], limit=LIMIT_SECONDS
        )
        predict = tools.predict(files.test, fit.output, "--json", "--device", device)
        fits.append(fit.fitting)
        wholes.append(fit.whole)
        predictions.append(min(predict.reported("seconds", "predict")))
        scores.append(score_file(predict.output, truth, regression))
    cpu, gpu = (score.value for score in scores)
    same = abs(gpu / cpu - 1) < 1e-3
    return {
        "job": name,
        **_times("fit", fits),
        **_times("whole kfit", wholes),
        **_times("predict", predictions),
        "test score, CPU": f"{cpu:.6g}",
        "on the GPU": context.report.checked(f"{gpu:.6g}", same, f"{name}: the devices differ"),
    }


def _times(measure: str, seconds: Sequence[float]) -> Row:
    cpu, gpu = seconds
    return {f"{measure}: CPU / GPU": f"{figure(cpu)} / {figure(gpu)} = {figure(cpu / gpu)}"}


def _against_pytorch(context: Context) -> list[Row]:
    """An iterative solve meets a direct one. Only kfit's time includes loading the libraries."""
    context.peers.require(PYTORCH)
    settings, files = context.settings, context.prepare(KIN40K)
    answer = settings.work / "ridge.npy"

    def solve(job: str, *package: Path) -> tuple[float, Floats]:
        inputs = *package, files.train, files.test, answer
        found = context.peers.specialist(PYTORCH, job, settings.repeat, *inputs)
        return found["seconds"], np.load(answer)

    theirs, wanted = solve("ridge")
    fit = context.kernmach.fit("device", files.train, [*RIDGE.flags, "--device", "cuda"])
    predicted = context.kernmach.predict(files.test, fit.output, once=True).output
    ours = {
        "`krr`, kin40k": (fit.fitting, np.loadtxt(predicted)),
        "`KernelRidge`, kin40k": solve("our_ridge", settings.bin.parent / "python"),
    }
    rows = []
    for name, (seconds, predictions) in ours.items():
        same = bool(np.abs(predictions - wanted).max() < 1e-3)
        checked = context.report.checked(name, same, f"{name}: the predictions are not PyTorch's")
        rows.append(no_longer(checked, seconds, f"Cholesky in {PYTORCH}", theirs, 0.5))
    return rows
