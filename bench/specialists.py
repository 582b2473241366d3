"""Times the programs that do one job well: linear models, neighbours, k-means, reading, a GPU.

    python -m bench.specialists JOB RUNS FILE... [ANSWER.npy]

It prints JSON, and saves the answer for the caller to judge. Imports and reading are not timed,
unless reading is the job.
"""

import json
import resource
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from bench import formats, machine, sparse, timing
from bench.catalog import CLUSTERS, RIDGE
from bench.formats import Floats


def logistic(runs: int, train_path: Path, answer: Path) -> dict[str, float]:
    from sklearn.linear_model import LogisticRegression

    return _linear(LogisticRegression(max_iter=1000), runs, train_path, answer)


def svc(runs: int, train_path: Path, answer: Path) -> dict[str, float]:
    from sklearn.svm import LinearSVC

    return _linear(LinearSVC(loss="hinge", tol=1e-3, random_state=0), runs, train_path, answer)


def _linear(model: Any, runs: int, train_path: Path, answer: Path) -> dict[str, float]:
    """The answer is w, then the bias."""
    from scipy.sparse import csr_matrix

    train = sparse.read(train_path)
    x = csr_matrix((train.values, (train.rows, train.columns)), (len(train.y), train.features))
    seconds, _ = timing.best(lambda: model.fit(x, train.y), runs)
    np.save(answer, np.append(model.coef_, model.intercept_))
    return {"seconds": seconds, "peak": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}


def knn(runs: int, train_path: Path, test_path: Path, answer: Path) -> dict[str, float]:
    """Fit and prediction together. The answer is the predicted classes."""
    from sklearnex.neighbors import KNeighborsClassifier

    train, test = formats.read(train_path), formats.read(test_path)
    x, test_x = train.x.astype(np.float32), test.x.astype(np.float32)
    model = KNeighborsClassifier(algorithm="brute")
    model.fit(x[::50], train.y[::50]).predict(test_x[::50])  # starts the threads, untimed
    seconds, classes = timing.best(lambda: model.fit(x, train.y).predict(test_x), runs)
    if not hasattr(model, "_onedal_estimator"):
        sys.exit("scikit-learn-intelex fell back to scikit-learn")
    np.save(answer, classes)
    return {"seconds": seconds}


def kmeans(runs: int, train_path: Path, answer: Path) -> dict[str, float]:
    """The answer is each row's cluster, from ten starts on Nystrom features."""
    from sklearn.cluster import KMeans
    from sklearn.kernel_approximation import Nystroem
    from sklearn.pipeline import make_pipeline

    x = formats.read(train_path).x
    model = make_pipeline(
        Nystroem(gamma=RIDGE.gamma, n_components=500, random_state=0),
        KMeans(CLUSTERS, n_init=10, random_state=0),
    )
    seconds, clusters = timing.best(lambda: model.fit_predict(x), runs)
    np.save(answer, clusters)
    return {"seconds": seconds}


def csv(runs: int, path: Path) -> dict[str, float]:
    import pyarrow.csv

    pyarrow.set_cpu_count(machine.cores())
    seconds, table = timing.best(lambda: pyarrow.csv.read_csv(path), runs)
    return {"seconds": seconds, "rows": table.num_rows}


def ridge(runs: int, train_path: Path, test_path: Path, answer: Path) -> dict[str, float]:
    """Cholesky's factor on the GPU, in double and after a warm-up. The answer is f on the test."""
    import torch

    train, test = formats.read(train_path), formats.read(test_path)

    def gaussian(x: Floats, z: Floats) -> Any:
        left, right = (torch.as_tensor(v, dtype=torch.float64, device="cuda") for v in (x, z))
        return torch.cdist(left, right).square_().mul_(-RIDGE.gamma).exp_()

    def fit(rows: int) -> Any:
        k = gaussian(train.x[:rows], train.x[:rows])
        k.diagonal().add_(RIDGE.penalty)
        y = torch.as_tensor(train.y[:rows, None] - train.y.mean(), device="cuda")
        return torch.cholesky_solve(y, torch.linalg.cholesky(k)).cpu()

    fit(2000)
    seconds, coef = timing.best(lambda: fit(len(train.y)), runs)
    np.save(answer, (gaussian(test.x, train.x).cpu() @ coef).numpy()[:, 0] + train.y.mean())
    return {"seconds": seconds}


def our_ridge(
    runs: int, package: Path, train_path: Path, test_path: Path, answer: Path
) -> dict[str, float]:
    """The same job by kernmach's estimator, after the same warm-up."""
    sys.path.insert(0, str(package))
    kernel_ridge = import_module("kernmach").KernelRidge
    model = kernel_ridge(alpha=RIDGE.penalty, kernel="rbf", gamma=RIDGE.gamma, device="cuda")
    train, test = formats.read(train_path), formats.read(test_path)

    def fit(rows: int) -> Any:
        return model.fit(train.x[:rows], train.y[:rows] - train.y.mean())

    fit(2000)
    seconds, _ = timing.best(lambda: fit(len(train.y)), runs)
    np.save(answer, model.predict(test.x) + train.y.mean())
    return {"seconds": seconds}


def main(job: str, runs: str, *files: str) -> None:
    jobs: dict[str, Callable[..., dict[str, float]]] = {
        each.__name__: each for each in (logistic, svc, knn, kmeans, csv, ridge, our_ridge)
    }
    print(json.dumps(jobs[job](int(runs), *map(Path, files))))


if __name__ == "__main__":
    main(*sys.argv[1:])
