"""Times the predictions of the Python package and of CatBoost from a DataFrame, and prints JSON.

    python -m bench.serving PACKAGE_FOLDER THREADS TRAIN TEST OUR_MODEL THEIR_MODEL

A model is fitted only if its file is absent. The two take turns, so that both meet the same noise.
"""

import json
import pickle
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

from bench import tables, timing
from bench.boosting import CATBOOST, MODELS, frames

ROUNDS, SINGLE_ROWS = 7, 50


def _fitted(estimator: Any, x: Any, y: Any, path: Path) -> Any:
    if not path.exists():
        path.write_bytes(pickle.dumps(estimator.fit(x, y)))
    return pickle.loads(path.read_bytes())


def _seconds(calls: Sequence[Callable[[Any], object]], inputs: Sequence[Any]) -> list[float]:
    """For each call, its median time over the inputs, in the best round."""
    rounds = [
        [median(timing.clock(partial(call, x)) for x in inputs) for call in calls]
        for _ in range(ROUNDS)
    ]
    return [min(times) for times in zip(*rounds, strict=True)]


def main(folder: str, threads: str, train: str, test: str, our_path: str, their_path: str) -> None:
    sys.path.insert(0, folder)
    package, jobs = import_module("kernmach"), int(threads)
    warnings.simplefilter("ignore", package.KernmachWarning)
    task = tables.load("serving", Path(train), Path(test))
    x, y, batch = frames(task)
    kind = package.AutoRegressor if task.regression else package.AutoClassifier
    ours = _fitted(kind(n_jobs=jobs), x, y, Path(our_path)).set_params(n_jobs=jobs)
    theirs = _fitted(MODELS[CATBOOST](task.regression, jobs, x), x, y, Path(their_path))
    call = "predict" if task.regression else "predict_proba"
    calls = getattr(ours, call), partial(getattr(theirs, call), thread_count=jobs)
    rows = [batch.iloc[[i]] for i in range(min(SINGLE_ROWS, len(batch)))]
    print(json.dumps({"batch": _seconds(calls, [batch]), "row": _seconds(calls, rows)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
