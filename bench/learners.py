"""Times the scikit-learn and NumPy calls that the methods stand against.

    python -m bench.learners gp|pca|loo|ridge|nystroem RUNS FILE...

It prints JSON, and is a process of its own so that its threads and workers end with it. Imports
and reading are not timed.
"""

import json
import resource
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bench import formats, timing
from bench.catalog import (
    COMPONENTS,
    LAMBDAS,
    LANDMARKS,
    NYSTROM,
    RACES,
    RIDGE,
)
from bench.score import score


def gp(runs: int, train_path: Path, test_path: Path) -> dict[str, float]:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

    train, test = formats.read(train_path), formats.read(test_path)
    mean, variance = train.y.mean(), train.y.var()
    # It starts where kfit's defaults stand.
    kernel = ConstantKernel(variance) * RBF(np.ones(train.x.shape[1])) + WhiteKernel(variance / 10)
    seconds, model = timing.best(
        lambda: GaussianProcessRegressor(kernel).fit(train.x, train.y - mean), runs
    )
    return {
        "seconds": seconds,
        "likelihood": model.log_marginal_likelihood_value_,
        "rmse": score(model.predict(test.x) + mean, test.y, regression=True).value,
    }


def pca(runs: int, train_path: Path) -> dict[str, float]:
    from sklearn.decomposition import KernelPCA

    x = formats.read(train_path).x
    model = KernelPCA(
        COMPONENTS, kernel="rbf", gamma=RACES["usps"].gamma, eigen_solver="arpack", random_state=0
    )
    seconds, _ = timing.best(lambda: model.fit(x), runs)
    return {"seconds": seconds, **{str(k): value for k, value in enumerate(model.eigenvalues_)}}


def loo(runs: int, train_path: Path, gram_path: Path) -> dict[str, float]:
    """Only the decomposition is timed. Each fit takes off the mean of its own rows."""
    y, gram = np.loadtxt(train_path, delimiter=",", skiprows=1, usecols=0), np.load(gram_path)
    seconds, (values, vectors) = timing.best(lambda: np.linalg.eigh(gram), runs)
    shrunk = 1 / np.add.outer(values, LAMBDAS.values)  # a column for each lambda

    def solve(side: Any) -> Any:
        return vectors @ (shrunk * (side @ vectors)[:, None])

    means = (y.sum() - y) / (len(y) - 1)
    errors = (solve(y) - means[:, None] * solve(np.ones_like(y))) / (vectors**2 @ shrunk)
    return {"seconds": seconds, "rmse": np.sqrt(np.mean(errors**2, axis=0)).min()}


def ridge(runs: int, train_path: Path, test_path: Path) -> dict[str, float]:
    from sklearn.kernel_ridge import KernelRidge

    model = KernelRidge(alpha=RIDGE.penalty, kernel="rbf", gamma=RIDGE.gamma)
    return _regression(model, runs, train_path, test_path)


def nystroem(runs: int, train_path: Path, test_path: Path) -> dict[str, float]:
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline

    features = Nystroem(gamma=NYSTROM.gamma, n_components=LANDMARKS, random_state=0)
    model = make_pipeline(features, Ridge(NYSTROM.penalty, fit_intercept=False, copy_X=False))
    return _regression(model, runs, train_path, test_path)


def _regression(model: Any, runs: int, train_path: Path, test_path: Path) -> dict[str, float]:
    """The target's mean is taken off first, as kfit does."""
    train, test = formats.read(train_path), formats.read(test_path)
    mean = train.y.mean()
    seconds, _ = timing.best(lambda: model.fit(train.x, train.y - mean), runs)
    return {
        "seconds": seconds,
        "peak": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        "rmse": score(model.predict(test.x) + mean, test.y, regression=True).value,
    }


def main(job: str, runs: str, *files: str) -> None:
    jobs: dict[str, Callable[..., dict[str, float]]] = {
        each.__name__: each for each in (gp, pca, loo, ridge, nystroem)
    }
    print(json.dumps(jobs[job](int(runs), *map(Path, files))))


if __name__ == "__main__":
    main(*sys.argv[1:])
