"""Kernel ridge regression."""

import warnings
from typing import Any

import numpy as np
from sklearn import kernel_ridge
from sklearn.base import MultiOutputMixin, RegressorMixin

from kernmach._base import MATRIX, KernelEstimator, constraints_of, weights_of
from kernmach._compat import validate_data
from kernmach._context import NOT_CONVERGED, KernmachWarning, context
from kernmach._library import Array, Floats, Result
from kernmach._model import Model

_TOLERANCE = 1e-9  # where the library iterates, since scikit-learn's users expect a direct solve
_USABLE_RESIDUAL = 1e-4


class KernelRidge(MultiOutputMixin, RegressorMixin, KernelEstimator):
    """Kernel ridge regression, as `sklearn.kernel_ridge.KernelRidge`, on `n_jobs` threads."""

    _parameter_constraints = constraints_of(kernel_ridge.KernelRidge)

    def __init__(
        self,
        alpha: Any = 1,
        *,
        kernel: Any = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        self._start_fit()
        X, targets = validate_data(self, X, y, multi_output=True, y_numeric=True, **MATRIX)
        rows, alphas = X.shape[0], np.atleast_1d(self.alpha)
        weights, columns = weights_of(sample_weight, rows), targets.reshape(rows, -1)
        if alphas.shape not in ((1,), columns.shape[1:]):
            raise ValueError(f"alpha has {alphas.size} values for {columns.shape[1]} targets")
        problems = [(alphas[0], columns, y)]
        if np.any(alphas != alphas[0]):
            problems = [
                (alpha, column, None) for alpha, column in zip(alphas, columns.T, strict=True)
            ]
        self._models = [self._solve(X, weights, *problem) for problem in problems]
        coefficients = np.hstack([model.row_coefficients(rows) for model in self._models])
        self.dual_coef_, self.X_fit_ = coefficients.reshape(targets.shape), X
        self._model = self._models[0]
        return self

    def _solve(self, X: Any, weights: Floats | None, alpha: float, targets: Array, y: Any) -> Model:
        options = {"method": "krr", "no-intercept": True, "lambda": alpha, "tolerance": _TOLERANCE}
        try:
            model = self._fit(X, options, targets, weights, given_y=y, expected=[NOT_CONVERGED])
            if model.report["residual"] < _USABLE_RESIDUAL:
                return model
        except ValueError as error:
            if "positive definite" not in str(error):
                raise
        text = "K + alpha I is singular or indefinite, so the fit is by least squares"
        warnings.warn(text, KernmachWarning, stacklevel=4)
        return self._fit(X, {**options, "solver": "eigen"}, targets, weights, given_y=y)

    def predict(self, X: Any) -> Floats:
        matrix, ctx = self._matrix_for(X), context(self.n_jobs)
        values = np.hstack([model.apply(ctx, matrix, Result.PREDICTIONS) for model in self._models])
        return values.reshape(len(values), *self.dual_coef_.shape[1:])

    def _whole_model(self) -> Model:
        if len(getattr(self, "_models", ())) > 1:
            raise ValueError("a model's file holds one alpha; fit and save each target by itself")
        return super()._whole_model()
