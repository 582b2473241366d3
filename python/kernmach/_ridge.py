"""Kernel ridge regression."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import kernel_ridge
from sklearn.base import MultiOutputMixin, RegressorMixin

from kernmach._base import MATRIX, REPAIR, KernelEstimator, constraints_of, weights_of
from kernmach._compat import validate_data
from kernmach._context import NOT_CONVERGED, KernmachWarning, context
from kernmach._library import Array, Floats, Result
from kernmach._model import Model

_TOLERANCE = 1e-9  # where the library iterates, since scikit-learn's users expect a direct solve
_SINGLE_TOLERANCE = 1e-6  # for float32, which scikit-learn solves in float32
_USABLE_RESIDUAL = 1e-4


class KernelRidge(MultiOutputMixin, RegressorMixin, KernelEstimator):
    """Kernel ridge regression, as `sklearn.kernel_ridge.KernelRidge`, on `n_jobs` threads."""

    _parameter_constraints = constraints_of(kernel_ridge.KernelRidge) | REPAIR

    def __init__(
        self,
        alpha: Any = 1,
        *,
        kernel: Any = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        repair: str | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.repair = repair
        self.n_jobs = n_jobs
        self.device = device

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
        self._model, self.X_fit_ = self._models[0], X
        self._targets, self._weights = targets, weights
        self.__dict__.pop("dual_coef_", None)
        return self

    @cached_property
    def dual_coef_(self) -> Floats:
        """For a model that holds weights, these are its weighted residuals over alpha."""
        rows = self.X_fit_.shape[0]
        weights = 1 if self._weights is None else self._weights[:, None]
        parts = []
        for model, targets in zip(
            self._models, np.hsplit(self._targets.reshape(rows, -1), len(self._models)), strict=True
        ):
            if model.holds_weights():
                fitted = model.apply(
                    context(self.n_jobs, self.device), self.X_fit_, Result.PREDICTIONS
                )
                parts.append(weights * (targets - fitted) / model.report["lambda"])
            else:
                parts.append(model.row_coefficients(rows))
        return np.hstack(parts).reshape(self._targets.shape)

    def _solve(self, X: Any, weights: Floats | None, alpha: float, targets: Array, y: Any) -> Model:
        tolerance = _SINGLE_TOLERANCE if X.dtype == np.float32 else _TOLERANCE
        options = {"method": "krr", "no-intercept": True, "lambda": alpha, "tolerance": tolerance}
        options["repair"] = self.repair or "none"
        try:
            model = self._fit(X, options, targets, weights, given_y=y, expected=[NOT_CONVERGED])
            if model.report["residual"] < _USABLE_RESIDUAL:
                return model
        except ValueError as error:
            if "positive definite" not in str(error):
                raise
        text = "K + alpha I is singular or indefinite, so the fit is by least squares"
        if self.repair is None and (callable(self.kernel) or self.kernel == "precomputed"):
            text += '; repair="clip" mends an indefinite kernel'
        warnings.warn(text, KernmachWarning, stacklevel=4)
        return self._fit(X, {**options, "solver": "eigen"}, targets, weights, given_y=y)

    def predict(self, X: Any) -> Floats:
        matrix, ctx = self._matrix_for(X), context(self.n_jobs, self.device)
        values = np.hstack([model.apply(ctx, matrix, Result.PREDICTIONS) for model in self._models])
        return values.reshape(len(values), *self._targets.shape[1:])

    def _whole_model(self) -> Model:
        if len(getattr(self, "_models", ())) > 1:
            raise ValueError("a model's file holds one alpha; fit and save each target by itself")
        return super()._whole_model()
