"""Support vector machines for values and for outliers, and what all the SVMs share."""

import warnings
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn import svm
from sklearn.base import OutlierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils._param_validation import Interval
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.validation import check_is_fitted

from kernmach._base import (
    MATRIX,
    REPAIR,
    Constraints,
    KernelEstimator,
    constraints_of,
    count_rows,
    weights_of,
)
from kernmach._compat import validate_data
from kernmach._context import NOT_CONVERGED, Options
from kernmach._library import Array, Floats, Result

_LARGEST_COST = 1e100  # that the library takes, and as good as infinite
_TOY_ROWS = 20  # on which libsvm tends to land on the optimum itself, at any tolerance


class SVM(KernelEstimator):
    _method: ClassVar[str]
    tol: float
    shrinking: bool
    cache_size: float
    max_iter: int
    dual_coef_: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Fits the model. A row of weight 0 or less takes no part."""
        self._start_fit()
        given_y = y
        if sparse.issparse(X) and self.kernel == "precomputed":
            raise TypeError("Sparse precomputed kernels are not supported.")
        if callable(self.kernel):  # which alone knows what a row is
            check_consistent_length(X, y)
        else:
            X, y = validate_data(self, X, y, **MATRIX)
        self._sparse = sparse.issparse(X) and not callable(self.kernel)
        self.shape_fit_ = X.shape if hasattr(X, "shape") else (count_rows(X),)
        weights = weights_of(sample_weight, self.shape_fit_[0])
        targets, weights = self._pose(y, None if weights is None else weights.clip(0))
        model = self._fit(
            X, self._options(), targets, weights, given_y=given_y, expected=[NOT_CONVERGED]
        )
        self._model = model
        self._describe(targets)
        in_place = callable(self.kernel) or self.kernel == "precomputed"
        vectors = np.empty((0, 0)) if in_place else X[self.support_]
        self.support_vectors_ = vectors.astype(np.float64, copy=False)
        if self._sparse:
            self.dual_coef_ = type(X)(self.dual_coef_)
        self.fit_status_ = int(not model.report["converged"])
        if self.fit_status_:
            warnings.warn(
                f"Solver terminated early (max_iter={self.max_iter}).  Consider pre-processing "
                "your data with StandardScaler or MinMaxScaler.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _pose(self, y: Any, weights: Floats | None) -> tuple[Array | None, Floats | None]:
        return column_or_1d(y, warn=True).astype(np.float64, copy=False), weights

    def _options(self) -> Options:
        return {
            "method": self._method,
            "cost": min(float(self.C), _LARGEST_COST) if hasattr(self, "C") else None,
            "nu": getattr(self, "nu", None),
            "epsilon": getattr(self, "epsilon", None),
            "tolerance": self.tol / (1000 if self.shape_fit_[0] <= _TOY_ROWS else 1),
            "shrinking": int(self.shrinking),
            "repair": getattr(self, "repair", None) or "none",
            "cache-size": self.cache_size,
            "max-iterations": None if self.max_iter < 0 else self.max_iter,
        }

    def _describe(self, targets: Any) -> None:
        self.support_ = self._model.support()
        self.n_support_ = np.array([len(self.support_)], np.int32)
        self.dual_coef_ = self._model.coefficients().toarray().T
        self.intercept_ = self._model.biases()
        self.n_iter_: Any = self._model.report["iterations"]

    def _call_kernel(self, X: Any, Y: Any) -> Any:
        return self.kernel(X, Y)

    def _check_rows(self, X: Any) -> Any:
        if callable(self.kernel):
            return X
        X = super()._check_rows(X)
        if not self._sparse and not isinstance(X, np.ndarray):
            name = type(self).__name__
            raise ValueError(f"cannot use sparse input in {name!r} trained on dense data")
        return X

    def _output_coefficients(self) -> Any:
        """A row for each output, and a column for each support vector."""
        return self.dual_coef_

    @property
    def coef_(self) -> Any:
        """The weights of the features, for the linear kernel."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        check_is_fitted(self)
        weights = safe_sparse_dot(self._output_coefficients(), self.support_vectors_)
        (weights.data if self._sparse else weights).flags.writeable = False
        return weights


class _Regressor(RegressorMixin, SVM):
    def predict(self, X: Any) -> Floats:
        return self._apply(X, Result.PREDICTIONS).ravel()


class SVR(_Regressor):
    """Support vector regression, as `sklearn.svm.SVR`, on `n_jobs` threads."""

    _method = "svr"
    _parameter_constraints = constraints_of(svm.SVR) | REPAIR

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        repair: str | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.repair = repair
        self.n_jobs = n_jobs
        self.device = device


class NuSVR(_Regressor):
    """Support vector regression by nu, as `sklearn.svm.NuSVR`, on `n_jobs` threads."""

    _method = "nu-svr"
    _parameter_constraints = constraints_of(svm.NuSVR) | REPAIR

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        repair: str | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.nu = nu
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.repair = repair
        self.n_jobs = n_jobs
        self.device = device


class OneClassSVM(OutlierMixin, SVM):
    """Finds outliers, as `sklearn.svm.OneClassSVM`, on `n_jobs` threads.

    With `false_alarm`, the boundary flags that share of held-out rows, and there are `p_values`.
    """

    _method = "one-class"
    _parameter_constraints: ClassVar[Constraints] = {
        **constraints_of(svm.OneClassSVM),
        "false_alarm": [Interval(Real, 0, 0.5, closed="right"), None],
    }

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        false_alarm: float | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.nu = nu
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.false_alarm = false_alarm
        self.n_jobs = n_jobs
        self.device = device

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fits the model, and ignores y."""
        super().fit(X, np.zeros(count_rows(X)), sample_weight)
        self.offset_ = -self.intercept_
        return self

    def _pose(self, y: Any, weights: Floats | None) -> tuple[None, Floats | None]:
        return None, weights

    def _options(self) -> Options:
        return {**super()._options(), "false-alarm": self.false_alarm}

    def p_values(self, X: Any) -> Floats:
        """The chance that a normal row is at least as odd as each of these."""
        return self._apply(X, Result.P_VALUES).ravel()

    def decision_function(self, X: Any) -> Floats:
        """Positive for an inlier."""
        return self._apply(X, Result.DECISIONS).ravel()

    def score_samples(self, X: Any) -> Floats:
        """The decision, without its bias."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> Array:
        """1 for an inlier, and -1 for an outlier."""
        return self._apply(X, Result.PREDICTIONS).ravel().astype(np.intp)
