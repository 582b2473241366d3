"""Times scikit-learn's searches over libsvm's grid, with a worker for each core; prints JSON.

    python -m bench.searches grid|onedal_grid|halving RUNS FILE...

Imports, reading and the workers' start are not timed.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bench import formats, machine, timing
from bench.catalog import COSTS, FOLDS, GAMMAS
from bench.formats import Labels
from bench.score import score


def grid(runs: int, train_path: Path) -> dict[str, float]:
    from sklearn.model_selection import GridSearchCV
    from sklearn.svm import SVC

    train = formats.read(train_path)
    seconds, search = _timed(GridSearchCV, SVC(), train.x, train.y, runs)
    return {"seconds": seconds, "accuracy": search.best_score_}


def onedal_grid(runs: int, train_path: Path) -> dict[str, float]:
    from sklearn.model_selection import GridSearchCV
    from sklearnex.svm import SVC

    train = formats.read(train_path)
    seconds, search = _timed(GridSearchCV, SVC(n_jobs=1), train.x.astype(np.float32), train.y, runs)
    if not hasattr(search.best_estimator_, "_onedal_estimator"):
        sys.exit("scikit-learn-intelex fell back to scikit-learn")
    return {"seconds": seconds, "accuracy": search.best_score_}


def halving(runs: int, train_path: Path, test_path: Path) -> dict[str, float]:
    from sklearn.experimental import enable_halving_search_cv  # noqa: F401
    from sklearn.model_selection import HalvingGridSearchCV
    from sklearn.svm import SVC

    train, test = formats.read(train_path), formats.read(test_path)
    seconds, search = _timed(HalvingGridSearchCV, SVC(), train.x, train.y, runs, random_state=0)
    accuracy = score(search.predict(test.x), test.y, regression=False).value
    return {"seconds": seconds, "score": accuracy}


def _timed(kind: Any, model: Any, x: Any, y: Labels, runs: int, **extra: int) -> tuple[float, Any]:
    from sklearn.model_selection import StratifiedKFold

    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    shared = {"cv": folds, "n_jobs": machine.cores(), **extra}
    kind(model, {"C": [1]}, **shared).fit(x, y)  # starts the workers
    search = kind(model, {"C": COSTS.values, "gamma": GAMMAS.values}, **shared)
    return timing.best(lambda: search.fit(x, y), runs)


def main(job: str, runs: str, *files: str) -> None:
    jobs: dict[str, Callable[..., dict[str, float]]] = {
        each.__name__: each for each in (grid, onedal_grid, halving)
    }
    print(json.dumps(jobs[job](int(runs), *map(Path, files))))


if __name__ == "__main__":
    main(*sys.argv[1:])
