"""Times methods on generated shapes beside scikit-learn, and prints a line of JSON for each cell.

    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python -m bench.sweep BIN_DIR WORK_DIR CELL...

A cell is METHOD:KERNEL:ROWS:FEATURES:dense|sparse:OUTPUTS. Times are CPU seconds.
"""

import importlib
import json
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import datasets, decomposition, gaussian_process, kernel_ridge, neighbors, svm

TEST_ROWS = 2000
PATIENCE = 2  # the peer's fit is stopped at this multiple of ours,
LEAST_PATIENCE_SECONDS = 0.3  # or at this, if it is later
MOST_RUNS = 3  # of a cell; fresh pages can make one run several times as long as the next
PLAINLY_AHEAD = 0.8
CLASSIFIERS = ("svc", "nu-svc", "logistic", "knn", "perceptron")
UNSUPERVISED = ("one-class", "svdd", "pca", "kmeans")
NU, NOISE = 0.2, 0.1

Seconds = dict[str, float]


@dataclass(frozen=True)
class Cell:
    method: str
    kernel: str
    rows: int
    features: int
    is_sparse: bool
    outputs: int  # targets, components, clusters or classes; 1 is two classes


@dataclass(frozen=True)
class Data:
    x: Any
    y: Any
    test: Any


def parse(name: str) -> Cell:
    method, kernel, rows, features, storage, outputs = name.split(":")
    return Cell(method, kernel, int(rows), int(features), storage == "sparse", int(outputs))


def draw(cell: Cell) -> Data:
    """Rows of unit length in ten hidden dimensions, with noise. Sparse rows keep a few features,
    of which some are far more common than others, as words are."""
    rng, count, width = np.random.default_rng(0), cell.rows + TEST_ROWS, cell.features
    hidden, axes = rng.normal(size=(count, 10)), rng.normal(size=(10, width)) / np.sqrt(10)
    if cell.is_sparse:
        row = np.arange(count).repeat(max(4, int(np.sqrt(width))))
        column = ((width + 1) ** rng.random(len(row)) - 1).astype(np.int32)
        values = np.einsum("ij,ji->i", hidden[row], axes[:, column])
        x = sparse.csr_matrix((values, (row, column)), (count, width))
        x.data /= np.sqrt(x.power(2).sum(axis=1).A1).repeat(np.diff(x.indptr))
    else:
        x = hidden @ axes + rng.random((count, width)) - 0.5
        x /= np.linalg.norm(x, axis=1, keepdims=True)
    directions = rng.normal(size=(10, max(2, cell.outputs)))
    y: Any = hidden[: cell.rows] @ (directions / np.linalg.norm(directions, axis=0))
    y += rng.normal(0, NOISE, y.shape)
    if cell.method in CLASSIFIERS:
        y = y.argmax(axis=1)
    elif cell.method == "poisson":
        y = rng.poisson(np.exp(y[:, 0]))
    elif cell.outputs == 1:
        y = y[:, 0]
    return Data(x[: cell.rows], y, x[cell.rows :])


def estimator(cell: Cell, package: Any = None) -> Any:
    """The package's, or else scikit-learn's. None if it has no such method."""
    kernel: dict[str, Any] = {"kernel": cell.kernel, "gamma": 1.0}
    machines = package or svm
    makers: dict[str, Callable[[], Any]] = {
        "svc": lambda: machines.SVC(**kernel),
        "nu-svc": lambda: machines.NuSVC(nu=NU, **kernel),
        "svr": lambda: machines.SVR(**kernel),
        "nu-svr": lambda: machines.NuSVR(nu=NU, **kernel),
        "one-class": lambda: machines.OneClassSVM(nu=NU, **kernel),
        "krr": lambda: (package or kernel_ridge).KernelRidge(**kernel),
        "pca": lambda: (package or decomposition).KernelPCA(cell.outputs, **kernel),
    }
    if package:
        makers["logistic"] = lambda: package.KernelLogisticRegression(**kernel)
        if cell.outputs == 1:
            makers["gp"] = lambda: package.GaussianProcess("rbf(1)", noise=NOISE, tune=False)
    else:
        makers["svdd"] = makers["one-class"]  # the same problem, where K(x, x) is constant
        makers["knn"] = neighbors.KNeighborsClassifier
        if not cell.is_sparse:
            makers["gp"] = lambda: gaussian_process.GaussianProcessRegressor(
                gaussian_process.kernels.RBF(np.sqrt(0.5)), alpha=NOISE, optimizer=None
            )
    return makers[cell.method]() if cell.method in makers else None


def flags(cell: Cell) -> list[str]:
    own: dict[str, list[object]] = {
        "svr": ["-c", 1, "-p", 0.1],
        "nu-svr": ["-c", 1, "--nu", NU],
        "krr": ["--lambda", 1, "--no-intercept"],
        "gp": ["--noise", NOISE, "--no-intercept"],
        "pca": ["--components", cell.outputs],
        "kmeans": ["--clusters", max(2, cell.outputs)],
    } | {method: ["--nu", NU] for method in ("nu-svc", "one-class", "svdd")}
    kernel = "rbf(1)" if cell.kernel == "rbf" else cell.kernel
    shared = ["--method", cell.method, "--kernel", kernel, "--scale", "none", "--no-tune"]
    classify = ["--classify"] if cell.method in CLASSIFIERS else []
    return [*shared, *classify, *map(str, own.get(cell.method, []))]


def cpu(action: Callable[[], object]) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def fit_and_predict(model: Any, data: Data, limit: float = 0) -> Seconds:
    """The process ends if the fit takes longer than a `limit` that is not 0."""
    signal.setitimer(signal.ITIMER_PROF, limit)
    fit = cpu(lambda: model.fit(data.x, data.y))
    signal.setitimer(signal.ITIMER_PROF, 0)
    apply = getattr(model, "predict", None) or model.transform
    return {"fit": fit, "predict": cpu(lambda: apply(data.test))}


def in_child(measure: Callable[[], Seconds]) -> Seconds | None:
    """None if its time ran out. Each contestant so starts with the same, untouched heap."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.write(writer, json.dumps(measure()).encode())
        except Exception as error:
            os.write(writer, json.dumps(repr(error)).encode())
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        text = pipe.read()
    if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGPROF:
        return None
    result = json.loads(text)
    if isinstance(result, str):
        raise RuntimeError(result)
    return dict(result)


def write_rows(path: Path, x: Any) -> None:
    if sparse.issparse(x):
        datasets.dump_svmlight_file(x, np.zeros(x.shape[0]), str(path), zero_based=False)
    else:
        np.save(path, x)


def read_rows(path: Path) -> Any:
    return np.load(path) if path.suffix == ".npy" else datasets.load_svmlight_file(path)


def command_seconds(*command: str | Path) -> float:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert process.stderr
    talk = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(talk.strip())
    return usage.ru_utime + usage.ru_stime


def time_tools(cell: Cell, data: Data, tools: Path, work: Path) -> tuple[Seconds, Seconds]:
    """The commands, less a process's start; and what scikit-learn takes to read their rows."""
    suffix = "svm" if cell.is_sparse else "npy"
    train, test = work / f"sweep.train.{suffix}", work / f"sweep.test.{suffix}"
    labels, model = work / "sweep.labels.npy", work / "sweep.model"
    write_rows(train, data.x)
    write_rows(test, data.test)
    np.save(labels, data.y)
    targets: list[str | Path] = [] if cell.method in UNSUPERVISED else ["--labels", labels]
    try:
        start = min(command_seconds(tools / "kfit", "--version") for _ in range(3))
        fit = command_seconds(tools / "kfit", "--threads=1", *flags(cell), *targets, train, model)
        predict = command_seconds(tools / "kpredict", "--threads=1", test, model)
        reading = {"fit": cpu(lambda: read_rows(train)), "predict": cpu(lambda: read_rows(test))}
    finally:
        for path in (train, test, labels, model):
            path.unlink(missing_ok=True)
    return {"fit": fit - start, "predict": predict - start}, reading


def time_peer(model: Any, data: Data, work: Path, limit: float) -> Seconds:
    """With what a command must do besides: keep the model in a file."""
    seconds, path = fit_and_predict(model, data, limit), work / "sweep.pickle"
    seconds["save"] = cpu(lambda: path.write_bytes(pickle.dumps(model)))
    seconds["load"] = cpu(lambda: pickle.loads(path.read_bytes()))
    path.unlink()
    return seconds


def time_kernel_sum(cell: Cell, data: Data) -> Seconds:
    """What a prediction takes where every row has a coefficient for each output."""
    model = estimator(replace(cell, method="krr"))
    model.X_fit_, model.dual_coef_ = data.x, np.ones((cell.rows, cell.outputs))
    return {"predict": cpu(lambda: model.predict(data.test))}


def race(cell: Cell, package: Any, tools: Path, work: Path) -> Iterator[dict[str, Any]]:
    data = draw(cell)
    ours: dict[str, Seconds] = {}
    reading: Seconds = {}
    if data.y.ndim == 1 or cell.method in UNSUPERVISED or not cell.is_sparse:
        ours["tools"], reading = time_tools(cell, data, tools, work)  # a sparse file has one target
    if (model := estimator(cell, package)) is not None:
        ours["Python"] = in_child(lambda: fit_and_predict(model, data)) or {}
    peer = estimator(cell)
    if peer is None:
        peer = estimator(replace(cell, method="krr"))
        data = replace(data, y=np.ones((cell.rows, cell.outputs)))
    limit = max(LEAST_PATIENCE_SECONDS, PATIENCE * max(each["fit"] for each in ours.values()))
    finished = in_child(lambda: time_peer(peer, data, work, limit))
    theirs = finished or {"fit": limit, **(in_child(lambda: time_kernel_sum(cell, data)) or {})}
    for way, seconds in ours.items():
        for stage, file_work in (("fit", "save"), ("predict", "load")):
            files = reading[stage] + theirs.get(file_work, 0) if way == "tools" else 0
            summed = not finished and stage == "predict"
            yield {
                "way": way,
                "stage": stage,
                "seconds": seconds[stage],
                "peer": "KernelRidge" if summed else type(peer).__name__,
                "its seconds": theirs[stage] + files,
                "stopped": not finished and stage == "fit",
            }


def best_times(run: Callable[[], Iterator[dict[str, Any]]]) -> list[dict[str, Any]]:
    """Each side's least times. A cell is run again unless it is plainly ahead."""
    best = list(run())
    for _ in range(MOST_RUNS - 1):
        if all(each["seconds"] <= PLAINLY_AHEAD * each["its seconds"] for each in best):
            break
        for kept, again in zip(best, run(), strict=True):
            seconds = min(kept["seconds"], again["seconds"])
            if again["its seconds"] < kept["its seconds"] and not again["stopped"]:
                kept.update(again)
            kept["seconds"] = seconds
    return best


def warm_up(cell: Cell, package: Any) -> None:
    """So that no import is timed."""
    small = replace(cell, rows=50, features=10, outputs=1)
    for model in filter(None, (estimator(small, package), estimator(small))):
        fit_and_predict(model, draw(small))


def main(tools: str, work: str, *names: str) -> None:
    sys.path.insert(0, str(Path(tools).parent / "python"))
    package = importlib.import_module("kernmach")
    for name in names:
        try:
            warm_up(parse(name), package)
            times = best_times(partial(race, parse(name), package, Path(tools), Path(work)))
            print(json.dumps({"cell": name, "times": times}), flush=True)
        except RuntimeError as error:
            print(json.dumps({"cell": name, "error": str(error)}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
