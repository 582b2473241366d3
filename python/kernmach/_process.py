"""Gaussian process regression."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtri
from sklearn.base import RegressorMixin
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils._param_validation import Interval, StrOptions

from kernmach._base import MATRIX, RESOURCES, Constraints, KernelEstimator, seed_of
from kernmach._compat import validate_data
from kernmach._context import context
from kernmach._library import Floats, Result
from kernmach._loaded import LoadedModel
from kernmach._process_kernels import Bounds, translate


def errors_of(errors: Any, rows: int) -> Floats:
    """One number stands for every row."""
    given = np.asarray(errors, np.float64)
    if given.shape not in ((), (rows,)):
        raise ValueError(f"errors has the shape {given.shape}, and X has {rows} rows")
    if not np.all(np.isfinite(given) & (given >= 0)):
        raise ValueError("errors are standard deviations, and must be finite and 0 or more")
    return np.broadcast_to(given, rows)


class GaussianProcess(RegressorMixin, KernelEstimator):
    """Regression with error bars, about the target's mean.

    `kernel` is an expression, such as "a*rbf(ard)", or one of scikit-learn's kernel objects. With
    `tune`, its parameters, and the variance `noise` unless that is given, are set to maximise the
    marginal likelihood. `kernel_`, `noise_` and `log_marginal_likelihood_value_` have the outcome.
    `solver` is as kfit's: "auto" predicts from neighbours where an exact fit would be slow.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "kernel": [str, callable, None],
        "noise": [Interval(Real, 0, None, closed="left"), None],
        "tune": ["boolean"],
        "solver": [StrOptions({"auto", "cholesky", "cg", "vecchia"})],
        "random_state": ["random_state"],
        **RESOURCES,
    }

    def __init__(
        self,
        kernel: Any = None,
        *,
        noise: float | None = None,
        tune: bool = True,
        solver: str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.kernel = kernel
        self.noise = noise
        self.tune = tune
        self.solver = solver
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device

    def _calls_kernel(self) -> bool:
        return self._source == "precomputed" and callable(self.kernel)

    def _expression(self, arrays: Any, features: int, weights: Floats | None) -> Any:
        return self._source

    def _read_kernel(self, features: int) -> tuple[str | None, float | None, Bounds | None]:
        """The expression, any noise that is held, and any bounds on the noise."""
        if isinstance(self.kernel, Kernel):
            try:
                return translate(self.kernel, self.noise, features, bool(self.tune))
            except ValueError:
                if self.tune:  # else its values are all that is needed
                    raise
        return "precomputed" if callable(self.kernel) else self.kernel, self.noise, None

    def fit(self, X: Any, y: Any, errors: Any = None) -> Any:
        """`errors` are the targets' known standard deviations. Their squares add to the noise."""
        self._start_fit()
        X, targets = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2, **MATRIX)
        errors = None if errors is None else errors_of(errors, len(targets))
        seed = seed_of(self.random_state)
        self._source, noise, bounds = self._read_kernel(X.shape[1])
        options = {"method": "gp", "noise": noise, "tune": bool(self.tune), "seed": seed}
        options["solver"] = self.solver
        model = self._fit(X, options, targets, errors=errors, given_y=y)
        if bounds and not bounds[0] <= model.report["noise"] <= bounds[1]:
            options["noise"] = min(max(model.report["noise"], bounds[0]), bounds[1])
            model = self._fit(X, options, targets, errors=errors, given_y=y)
        self._model, report = model, model.report
        self.kernel_, self.noise_ = report["kernel"], report["noise"]
        self.log_marginal_likelihood_value_ = report.get("log_marginal_likelihood")
        return self

    def predict(
        self, X: Any, return_std: bool = False, return_cov: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """The posterior mean, and the function's deviations or covariance, without the noise."""
        if return_std and return_cov:
            raise RuntimeError("At most one of return_std or return_cov can be requested.")
        matrix, ctx = self._matrix_for(X), context(self.n_jobs, self.device)
        mean = self._model.apply(ctx, matrix, Result.PREDICTIONS).ravel()
        if return_std:
            return mean, self._model.apply(ctx, matrix, Result.DEVIATIONS).ravel()
        if return_cov:
            return mean, self._model.covariance(ctx, matrix, 0)
        return mean

    def predict_interval(self, X: Any, level: float = 0.9, errors: Any = None) -> Floats:
        """The bounds between which a new observation lies with that probability."""
        if errors is None:
            rows = self._matrix_for(X)
            return LoadedModel(self._model, self.n_jobs, self.device).predict_interval(rows, level)
        if not 0 < level < 1:
            raise ValueError(f"the level {level} is not between 0 and 1")
        return self.predict_quantiles(X, [(1 - level) / 2, (1 + level) / 2], errors)

    def predict_quantiles(self, X: Any, levels: Sequence[float], errors: Any = None) -> Floats:
        """A new observation's quantile at each level. Without `errors`, it has a typical one."""
        if errors is None:
            rows = self._matrix_for(X)
            return LoadedModel(self._model, self.n_jobs, self.device).predict_quantiles(
                rows, levels
            )
        if not all(0 < level < 1 for level in levels):
            raise ValueError(f"the levels {levels} are not all between 0 and 1")
        mean, deviation = self.predict(X, return_std=True)
        variance = deviation**2 + self.noise_ + errors_of(errors, len(mean)) ** 2
        quantiles: Floats = mean[:, None] + np.outer(np.sqrt(variance), ndtri(levels))
        return quantiles

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = None) -> Floats:
        """A column for each function that is drawn from the posterior."""
        rows = self._matrix_for(X)
        options = {"samples": n_samples, "seed": seed_of(random_state)}
        return LoadedModel(self._model, self.n_jobs, self.device).numbers(
            rows, options, 1, n_samples
        )
