"""Times CatBoost and LightGBM, with their defaults, on a raw table.

    python -m bench.boosting CatBoost|LightGBM THREADS at-most|exactly RUNS TRAIN TEST

It prints JSON, and is a process of its own so that its threads end with it. Only the call of `fit`
is timed.
"""

import json
import os
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from bench import machine, tables, timing
from bench.errors import AbsentError
from bench.formats import parse_labels
from bench.peers import Peers
from bench.settings import Settings
from bench.tables import Task

CATBOOST, LIGHTGBM = "CatBoost", "LightGBM"
THREADS = len(os.sched_getaffinity(0))
GAPS = ["", "NA", "NaN", "nan", "?"]


@dataclass(frozen=True)
class Boosted:
    loss: float
    seconds: float  # the best of the runs
    runs: int


class Boosters(Peers):
    """The peers of `kfit --auto`, saved for --reuse-peers as the others are."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        readable = machine.package_version("pandas") is not None
        for peer in (CATBOOST, LIGHTGBM):
            self.versions[peer] = machine.package_version(peer.lower()) if readable else None

    def fit(self, peer: str, task: Task, runs: int | None = None) -> Boosted:
        """Runs exactly `runs` times, or else as often as --repeat and patience allow."""
        if self.versions[peer] is None:
            raise AbsentError(f"{peer} or pandas is not installed")
        count = ["exactly", str(runs)] if runs else ["at-most", str(self._settings.repeat)]
        files = [task.train, task.test]
        command: timing.Command = [
            *(sys.executable, "-m", "bench.boosting", peer, str(THREADS)),
            *count,
            *files,
        ]
        found = self._saved_or_measured(
            task.name,
            peer,
            f"{count} {[zlib.crc32(path.read_bytes()) for path in files]}",
            runs or 1,
            lambda: timing.run(command).stdout.splitlines()[-1],
        )
        return Boosted(found["loss"], found["seconds"], int(found["runs"]))


def frames(task: Task) -> tuple[Any, Any, Any]:
    """The training features and targets, and the test features. Text becomes categories."""
    pandas = import_module("pandas")

    def read(path: Path, text: list[str]) -> Any:
        types = dict.fromkeys(text, str)
        return pandas.read_csv(path, dtype=types, keep_default_na=False, na_values=GAPS)

    guess = read(task.train, []).drop(columns=task.column)
    text = [name for name in guess if not pandas.api.types.is_numeric_dtype(guess[name])]
    train, test = (read(path, [*text, task.column]) for path in (task.train, task.test))
    for name in text:
        # CatBoost refuses a gap among categories, so for both a gap is one more category.
        train[name] = train[name].fillna("").astype("category")
        test[name] = test[name].fillna("").astype("category")
    y = train[task.column].to_numpy(dtype=float if task.regression else str)
    plain = [f"x{j}" for j in range(guess.shape[1])]  # LightGBM refuses some characters in names
    x, test_x = (frame[guess.columns].set_axis(plain, axis=1) for frame in (train, test))
    return x, y, test_x


def _catboost(regression: bool, threads: int, x: Any) -> Any:
    module = import_module("catboost")
    return (module.CatBoostRegressor if regression else module.CatBoostClassifier)(
        cat_features=list(x.select_dtypes("category")),
        thread_count=threads,
        allow_writing_files=False,
        verbose=False,
    )


def _lightgbm(regression: bool, threads: int, _: Any) -> Any:
    module = import_module("lightgbm")
    kind = module.LGBMRegressor if regression else module.LGBMClassifier
    return kind(n_jobs=threads, verbose=-1)


MODELS: dict[str, Callable[[bool, int, Any], Any]] = {CATBOOST: _catboost, LIGHTGBM: _lightgbm}


def main(peer: str, threads: str, bound: str, runs: str, train: str, test: str) -> None:
    task = tables.load(peer, Path(train), Path(test))
    x, y, test_x = frames(task)
    model = MODELS[peer](task.regression, int(threads), x)

    def attempt() -> float:
        return timing.clock(lambda: model.fit(x, y))

    if bound == "exactly":
        times = [attempt() for _ in range(int(runs))]
    else:
        times = timing.repeated(attempt, int(runs))
    predicted = parse_labels([str(value) for value in np.ravel(model.predict(test_x))])
    print(json.dumps({"loss": task.loss(predicted), "seconds": min(times), "runs": len(times)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
