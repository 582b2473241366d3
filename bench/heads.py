"""Races a linear head of the Python package and of kfit against scikit-learn, and prints JSON.

    python -m bench.heads PACKAGE_FOLDER ridge|logistic RUNS TRAIN.npy TEST.npy KFIT

The three take turns, so that all meet the same noise. `logistic` is given the tolerance that the
peer has reached: the norm of the gradient at its answer, over that at the start.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeClassifier

from bench import timing
from bench.formats import Floats

RIDGE_TOLERANCE = 1e-6
PAUSE_SECONDS = 0.2


def _read(path: str) -> tuple[Any, Any]:
    table = np.load(path)
    return np.ascontiguousarray(table[:, :-1]), table[:, -1].astype(np.intp)


def _marks(y: Any) -> Floats:
    """A column of 1 and 0 for each class, or one for two."""
    classes = int(y.max()) + 1
    marks: Floats = np.eye(classes)[y]
    return marks[:, 1:] if classes == 2 else marks


def reached_tolerance(peer: Any, x: Any, y: Any) -> float:
    """For rows of unit length, where the bias counts as one more feature."""
    marks = _marks(y)

    def norm(means: Floats, w: Floats | float) -> float:
        errors = means - marks
        return float(np.hypot(np.linalg.norm(errors.T @ x + w), np.linalg.norm(errors.sum(axis=0))))

    means = peer.predict_proba(x.astype(np.float64))[:, -marks.shape[1] :]
    return norm(means, peer.coef_) / norm(marks.mean(axis=0), 0)


def _after_a_pause(race: Callable[[], float]) -> float:
    """After a call, NumPy's threads spin on the cores that the next contestant needs."""
    time.sleep(PAUSE_SECONDS)
    return race()


def main(folder: str, job: str, runs: str, train: str, test: str, kfit: str) -> None:
    sys.path.insert(0, folder)
    package = importlib.import_module("kernmach")
    (x, y), (test_x, test_y) = _read(train), _read(test)
    peer = (RidgeClassifier() if job == "ridge" else LogisticRegression(max_iter=1000)).fit(x, y)
    if job == "ridge":
        tolerance, targets = RIDGE_TOLERANCE, 2 * _marks(y) - 1
        ours = package.KernelRidge(kernel="linear")
    else:
        tolerance, targets = reached_tolerance(peer, x, y), y
        ours = package.KernelLogisticRegression(kernel="linear", tol=tolerance)
    model = Path(train).with_suffix(".model")
    command: timing.Command = [
        *(kfit, "--json", "--method", "krr" if job == "ridge" else job, "--classify"),
        *("--kernel", "linear", "--lambda", "1", "--scale", "none", f"--tolerance={tolerance}"),
        *(train, model),
    ]
    contestants: dict[str, Callable[[], float]] = {
        "peer": lambda: timing.clock(lambda: peer.fit(x, y)),
        "package": lambda: timing.clock(lambda: ours.fit(x, targets)),
        "tool": lambda: float(json.loads(timing.run(command).stdout)["seconds"]["fit"]),
    }
    rounds = [
        {name: _after_a_pause(race) for name, race in contestants.items()} for _ in range(int(runs))
    ]
    predicted = ours.predict(test_x)
    if job == "ridge":
        predicted = predicted[:, 0] > 0 if targets.shape[1] == 1 else predicted.argmax(axis=1)
    printed = timing.run([Path(kfit).with_name("kpredict"), test, model]).stdout.split()
    result = {name: min(each[name] for each in rounds) for name in contestants} | {
        "tolerance": tolerance,
        "peer's score": float(np.mean(peer.predict(test_x) == test_y)),
        "package's score": float(np.mean(predicted == test_y)),
        "tool's score": float(np.mean(np.array(printed[-len(test_y) :], float) == test_y)),
        "bytes": model.stat().st_size,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
