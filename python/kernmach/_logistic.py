"""Kernel logistic regression."""

from functools import cached_property
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.base import ClassifierMixin

from kernmach._arrays import set_by_row
from kernmach._base import MATRIX, POSITIVE, Classifier, constraints_of, weights_of
from kernmach._compat import validate_data
from kernmach._context import context
from kernmach._library import Array, Floats, Result, lib


class KernelLogisticRegression(ClassifierMixin, Classifier):
    """Minimises C times the log loss, plus half the squared norm of f.

    The parameters mean what they do in `SVC`. With the linear kernel it is `LogisticRegression`.
    """

    _parameter_constraints = constraints_of(
        svm.SVC, "degree", "gamma", "coef0", "tol", "class_weight", "max_iter"
    ) | {"C": [POSITIVE]}

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-7,
        class_weight: Any = None,
        max_iter: int = -1,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.device = device

    def _expression(self, arrays: Any, features: int, weights: Floats | None) -> str:
        """A weight of 2 is a repeated row, for gamma too."""
        if weights is not None:
            set_by_row(
                context(self.n_jobs, self.device), arrays, lib.km_arrays_set_weights, weights
            )
        return super()._expression(arrays, features, weights)

    def _class_factors(self, classes: Array, positions: Array, weights: Floats | None) -> Floats:
        """As in `LogisticRegression`, "balanced" gives each class the same total weight."""
        if self.class_weight != "balanced" or weights is None:
            return super()._class_factors(classes, positions, weights)
        totals = np.bincount(positions, weights).astype(np.float64)
        return totals[totals > 0].mean() / np.where(totals > 0, totals, np.inf)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        self._start_fit()
        X, labels = validate_data(self, X, y, **MATRIX)
        weights = weights_of(sample_weight, X.shape[0])
        positions = self._encode(labels, weights)
        options = {
            "method": "logistic",
            "lambda": 1 / self.C,
            "tolerance": self.tol,
            "max-iterations": None if self.max_iter < 0 else self.max_iter,
        }
        weights = self._weigh_classes(positions, weights)
        model = self._fit(X, options, positions, weights, given_y=y)
        self.intercept_, self.n_iter_, self._model = (
            model.biases(),
            model.report["iterations"],
            model,
        )
        self.__dict__.pop("dual_coef_", None)
        self._training = (X, positions, weights) if model.holds_weights() else None
        if self._training is None:
            self.dual_coef_ = model.row_coefficients(X.shape[0]).T
        return self

    @cached_property
    def dual_coef_(self) -> Floats:
        """A model of weights has no coefficients, but they are C times its weighted residuals."""
        assert self._training is not None
        X, positions, weights = self._training
        residuals = -self._model.apply(context(self.n_jobs, self.device), X, Result.PROBABILITIES)
        residuals[np.arange(len(positions)), positions.astype(np.intp)] += 1
        outputs = residuals.T[-len(self.intercept_) :]
        coefficients: Floats = outputs * (1 if weights is None else weights)
        return coefficients / float(self._model.report["lambda"])

    def decision_function(self, X: Any) -> Floats:
        """The later class's log-odds; or with more than two, the input of the softmax."""
        scores = self._apply(X, Result.DECISIONS)
        return scores.ravel() if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> Array:
        return self._classes_at(self._apply(X, Result.CLASS_INDICES))

    def predict_proba(self, X: Any) -> Floats:
        return self._apply(X, Result.PROBABILITIES)

    def predict_log_proba(self, X: Any) -> Floats:
        return np.log(self.predict_proba(X))
