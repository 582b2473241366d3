"""What the estimators share."""

import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.metrics import pairwise_kernels
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from kernmach import _arrays, _kernels
from kernmach._columns import spell
from kernmach._compat import validate_data
from kernmach._context import KernmachWarning, Options, context
from kernmach._explain import Request, shaped_like
from kernmach._library import Array, Floats, Result, lib
from kernmach._loaded import LoadedModel
from kernmach._model import FilePath, Model
from kernmach._table import are_text, fresh_names, numbered, read_as_values

Constraints = dict[str, list[Any]]

POSITIVE = Interval(Real, 0, None, closed="neither")
REPAIR: Constraints = {"repair": [StrOptions({"clip", "flip", "shift"}), None]}
RESOURCES: Constraints = {"n_jobs": [Integral, None], "device": [StrOptions({"cpu", "cuda"})]}
MATRIX: dict[str, Any] = {"accept_sparse": "csr", "dtype": list(_arrays.REAL_TYPES)}


def constraints_of(original: Any, *names: str) -> Constraints:
    """Those of scikit-learn's class, or of some of its parameters; but any text may be a kernel."""
    theirs = original._parameter_constraints
    kept = {name: theirs[name] for name in names or theirs}
    return {**kept, "kernel": [str, callable], **RESOURCES}


def count_rows(X: Any) -> int:
    if hasattr(X, "shape"):
        return int(X.shape[0])
    return len(X if hasattr(X, "__len__") else np.asarray(X))


def seed_of(random_state: Any) -> int:
    """None is the tools' default, so that a fit can be repeated."""
    if random_state is None or isinstance(random_state, Integral):
        return int(random_state or 0)
    return int(check_random_state(random_state).randint(2**31 - 1))


def weights_of(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(rows, sample_weight)
    weights: Floats = check_array(sample_weight, ensure_2d=False, dtype=np.float64)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, and X has {rows} rows")
    if not np.any(weights > 0):
        raise ValueError(
            "Invalid input - all samples have zero or negative weights. "
            "No sample weight is above zero."
        )
    return weights


def find_classes(y: Any) -> tuple[Array, Array]:
    """The sorted classes, and each row's position among them."""
    few = 20  # of which the distinct ones show as much as all the rows would
    y = column_or_1d(y, warn=True)
    classes = y if y.dtype == object else np.unique(y)
    check_classification_targets(classes if len(classes) <= few else y)
    classes = np.unique(classes)
    if len(classes) < 2:
        raise ValueError("The number of classes has to be greater than one; got 1 class")
    return classes, np.searchsorted(classes, y)


def target_names(y: Any, count: int) -> list[str]:
    names: list[Any] = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
    return names if all(isinstance(name, str) for name in names) else numbered("target", count)


class Estimator(BaseEstimator):
    _parameter_constraints: ClassVar[Constraints]
    _model: Model
    n_jobs: int | None
    device: str = "cpu"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _start_fit(self) -> None:
        """A fit that fails must not leave the last model behind new attributes."""
        if hasattr(self, "_model"):
            del self._model
        self._validate_params()

    def save(self, path: FilePath) -> None:
        """Writes the model, for kpredict or `kernmach.load`."""
        self._whole_model().save(path)

    def save_onnx(self, path: FilePath) -> None:
        """Writes an ONNX graph, as `kmodel --onnx` does."""
        self._whole_model().save(path, onnx=True)

    def explain(
        self, X: Any, top: int | None = None, *, direction: str = "both", positive: Any = None
    ) -> Any:
        """Each row's baseline and contributions, or its `top` reasons, as kpredict names them.

        They add up to the prediction, or to the log-odds of the `positive` class of two.
        """
        loaded = LoadedModel(self._whole_model(), self.n_jobs, self.device)
        return loaded.explain_as(X, self._rows_for(X), Request(top, direction, positive))

    def terms(self, X: Any, return_std: bool = False) -> Any:
        """The bias, each term of a summed kernel, and a process's deviation for each term."""
        loaded = LoadedModel(self._whole_model(), self.n_jobs, self.device)
        return shaped_like(X, loaded.term_columns(self._rows_for(X), return_std))

    def _rows_for(self, X: Any) -> Any:
        """X, checked and as the model takes it."""
        raise NotImplementedError

    def _whole_model(self) -> Model:
        check_is_fitted(self)
        return self._model

    @property
    def report_(self) -> dict[str, Any]:
        """What `kfit --json` would print."""
        check_is_fitted(self)
        return self._model.report


class KernelEstimator(Estimator):
    """One that is fitted to a matrix, which the library borrows."""

    kernel: Any
    gamma: Any
    degree: float
    coef0: float

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    def _more_tags(self) -> dict[str, Any]:
        return {"pairwise": self.kernel == "precomputed"}

    def _calls_kernel(self) -> bool:
        return callable(self.kernel)

    def _call_kernel(self, X: Any, Y: Any) -> Any:
        parameters = getattr(self, "kernel_params", None) or {}
        return pairwise_kernels(X, Y, metric=self.kernel, **parameters)

    def _kernel_values(self, X: Any, fitting: bool = False) -> Floats:
        """A callable kernel's, between X and the training rows."""
        K = self._call_kernel(X, self._training_rows)
        values: Floats = np.asarray(K.toarray() if sparse.issparse(K) else K, np.float64)
        shape = count_rows(X), count_rows(self._training_rows)
        short_square = fitting and values.ndim == 2 and len(values) == values.shape[1] < shape[0]
        if values.shape != shape:
            fault = f"the kernel returned the shape {values.shape}, and not {shape}"
            if not short_square:  # which scikit-learn fits, and refuses only when it predicts
                raise ValueError(fault)
            warnings.warn(fault, KernmachWarning, stacklevel=4)
        return values

    def _expression(self, arrays: Any, features: int, weights: Floats | None) -> str:
        if not isinstance(self.gamma, str | None):
            self._gamma = self.gamma
        elif self.gamma == "scale" and _kernels.takes_gamma(self.kernel):
            variance = _arrays.variance(context(self.n_jobs, self.device), arrays)
            self._gamma = 1 / (features * variance) if variance else 1.0
        else:
            self._gamma = 1 / features
        if not np.isfinite(self._gamma):
            raise ValueError(
                "The dual coefficients or intercepts are not finite: the variance of X overflows"
            )
        return _kernels.expression(self.kernel, self._gamma, self.degree, self.coef0)

    def _fit(
        self,
        X: Any,
        options: Options,
        targets: Array | None = None,
        weights: Floats | None = None,
        *,
        errors: Floats | None = None,
        given_y: Any = None,
        expected: Sequence[str] = (),
    ) -> Model:
        """A classifier's targets are positions in `classes_`. `given_y` may have names for them."""
        ctx = context(self.n_jobs, self.device)
        if self._calls_kernel():
            self._training_rows = X
            X = self._kernel_values(X, fitting=True)
        arrays = _arrays.borrow(ctx, X)
        if targets is not None:
            _arrays.set_targets(ctx, arrays, targets)
        settings = {"kernel": self._expression(arrays, X.shape[1], weights), **options}
        if weights is not None:
            _arrays.set_by_row(ctx, arrays, lib.km_arrays_set_weights, weights)
        if errors is not None:
            _arrays.set_by_row(ctx, arrays, lib.km_arrays_set_errors, errors)
        if hasattr(self, "classes_"):
            spelt = spell(self.classes_)
            text = are_text(self.classes_) and read_as_values(spelt)
            setter = lib.km_arrays_set_text_classes if text else lib.km_arrays_set_classes
            _arrays.set_names(ctx, arrays, setter, spelt)
        if hasattr(self, "feature_names_in_") and not self._calls_kernel():
            names = list(self.feature_names_in_)
            if targets is not None:
                names += fresh_names(target_names(given_y, targets[0].size), names)
            _arrays.set_names(ctx, arrays, lib.km_arrays_set_names, names)
        return ctx.run(
            lambda: Model.made_by(ctx, lib.km_fit_arrays, arrays, ctx.options(settings)),
            verbose=bool(getattr(self, "verbose", False)),
            expected=expected,
        )

    def _check_rows(self, X: Any) -> Any:
        """scikit-learn's checks take longer than one prediction, so a plain array skips them."""
        plain = (
            type(X) is np.ndarray
            and X.dtype in _arrays.REAL_TYPES
            and X.shape[1:] == (self.n_features_in_,)
            and 0 < X.size <= 1 << 16
            and not hasattr(self, "feature_names_in_")
            and np.isfinite(X).all()
        )
        return X if plain else validate_data(self, X, reset=False, **MATRIX)

    def _matrix_for(self, X: Any) -> Any:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        X = self._check_rows(X)
        return self._kernel_values(X) if self._calls_kernel() else X

    def _rows_for(self, X: Any) -> Any:
        return self._matrix_for(X)

    def _apply(self, X: Any, result: Result) -> Floats:
        matrix = self._matrix_for(X)
        return self._model.apply(context(self.n_jobs, self.device), matrix, result)


class Classifier(KernelEstimator):
    class_weight: Any
    _ignores_class_weight = False

    def _encode(self, y: Any, weights: Floats | None) -> Array:
        """Sets the classes, which are those of the rows that have weight."""
        classes, positions = find_classes(y)
        factors = self._class_factors(classes, positions, weights)
        kept = (factors > 0) | self._ignores_class_weight
        if weights is not None:
            kept &= np.bincount(positions, weights > 0) > 0
        if kept.sum() < 2:
            raise ValueError(self._one_class_left())
        self.classes_, self.class_weight_ = classes[kept], factors[kept]
        return positions if kept.all() else np.where(kept, np.cumsum(kept) - 1, -1)[positions]

    def _class_factors(self, classes: Array, positions: Array, weights: Floats | None) -> Floats:
        """As in scikit-learn's SVMs, "balanced" counts rows, whatever their weights."""
        if self.class_weight is None:
            return np.ones(len(classes))
        y = classes[positions]
        return np.asarray(compute_class_weight(self.class_weight, classes=classes, y=y))

    def _one_class_left(self) -> str:
        return "Invalid input - all samples with positive weights belong to the same class."

    def _weigh_classes(self, positions: Array, weights: Floats | None) -> Floats | None:
        if self.class_weight is None:
            return weights
        factors = np.where(positions < 0, 0, self.class_weight_[positions])
        return factors if weights is None else factors * weights

    def _classes_at(self, positions: Array) -> Array:
        return self.classes_.take(positions.ravel().astype(np.intp))
