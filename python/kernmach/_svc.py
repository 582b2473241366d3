"""Support vector classifiers.

Of a pair of classes, the library's output is positive for the later. So is scikit-learn's where
there are two classes, but with more it is positive for the earlier.
"""

import warnings
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils._param_validation import Hidden, StrOptions
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import _ovr_decision_function
from sklearn.utils.validation import check_is_fitted

from kernmach._base import REPAIR, Classifier, constraints_of, seed_of
from kernmach._context import KernmachWarning, Options
from kernmach._library import Array, Floats, Result, lib
from kernmach._svm import SVM

# "deprecated" in the releases of scikit-learn that warn of any value. Later ones have no such
# parameter, and ours stays.
_UNSET: Any = svm.SVC().get_params().get("probability", False)
_PROBABILITY = {"probability": ["boolean", Hidden(StrOptions({"deprecated"}))]}


def _warn_if_deprecated(what: str) -> None:
    if _UNSET is not False:
        advice = "in scikit-learn, which advises CalibratedClassifierCV; kernmach keeps it"
        warnings.warn(f"{what} was deprecated {advice}", FutureWarning, stacklevel=3)


class _SVC(ClassifierMixin, SVM, Classifier):
    probability: Any
    decision_function_shape: str
    break_ties: bool
    random_state: Any

    def _calibrates(self) -> bool:
        return self.probability != "deprecated" and bool(self.probability)

    def _pose(self, y: Any, weights: Floats | None) -> tuple[Array, Floats | None]:
        if self.probability != "deprecated":
            _warn_if_deprecated("The `probability` parameter")
        positions = self._encode(y, weights)
        return positions, self._weigh_classes(positions, weights)

    def _options(self) -> Options:
        calibration = {"probability": self._calibrates(), "seed": seed_of(self.random_state)}
        return {**super()._options(), **calibration}

    @property
    def _sign(self) -> int:
        return 1 if len(self.classes_) == 2 else -1

    def _describe(self, targets: Any) -> None:
        """libsvm's layout: by class, with a row of coefficients for each of the other classes."""
        count, stored = len(self.classes_), self._model.support()
        order = np.lexsort((stored, targets[stored]))
        self.support_ = stored[order]
        homes = targets[self.support_]
        self.n_support_ = np.bincount(homes, minlength=count).astype(np.int32)
        self._pair_coefficients = self._sign * self._model.coefficients()[order]
        terms = self._pair_coefficients.tocoo()
        earlier, later = (side[terms.col] for side in np.triu_indices(count, 1))
        self.dual_coef_ = np.zeros((count - 1, len(stored)))
        self.dual_coef_[np.where(homes[terms.row] == earlier, later - 1, earlier), terms.row] = (
            terms.data
        )
        if terms.nnz > self.dual_coef_.size:  # a repair gives each row a part in every pair
            self.dual_coef_ = self._pair_coefficients.T.toarray()
        self.intercept_ = self._sign * self._model.biases()
        self.n_iter_ = self._model.part(lib.km_model_iterations, np.uintp).astype(np.int32)

    def _output_coefficients(self) -> Any:
        return self._pair_coefficients.T.tocsr()

    def decision_function(self, X: Any) -> Floats:
        """One number for two classes; else one for each class, or under "ovo" for each pair."""
        outputs = self._apply(X, Result.DECISIONS)
        if len(self.classes_) == 2:
            return outputs.ravel()
        if self.decision_function_shape == "ovo":
            return np.asarray(-outputs)
        # scikit-learn's own count of the votes, which gives an output of 0 to the earlier class
        return np.asarray(_ovr_decision_function(outputs > 0, outputs, len(self.classes_)))

    def predict(self, X: Any) -> Array:
        if self.break_ties:
            check_is_fitted(self)
            if self.decision_function_shape == "ovo":
                raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
            if len(self.classes_) > 2:
                return self._classes_at(self.decision_function(X).argmax(axis=1))
        return self._classes_at(self._apply(X, Result.CLASS_INDICES))

    @available_if(_calibrates)
    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        if not lib.km_model_sigmoids(self._model.handle, None):
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return self._apply(X, Result.PROBABILITIES)

    @available_if(_calibrates)
    def predict_log_proba(self, X: Any) -> Floats:
        return np.asarray(np.log(self.predict_proba(X)))

    def _sigmoids(self, name: str) -> Floats:
        check_is_fitted(self)
        _warn_if_deprecated(f"Attribute `{name}`")
        return self._model.part(lib.km_model_sigmoids, np.float64, 2).reshape(-1, 2)

    @property
    def probA_(self) -> Floats:
        return -self._sigmoids("probA_")[:, 0]

    @property
    def probB_(self) -> Floats:
        return self._sigmoids("probB_")[:, 1]


class SVC(_SVC):
    """A support vector classifier, as `sklearn.svm.SVC`, on `n_jobs` threads."""

    _method = "svc"
    _parameter_constraints = constraints_of(svm.SVC) | REPAIR | _PROBABILITY

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: Any = _UNSET,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        repair: str | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.repair = repair
        self.n_jobs = n_jobs
        self.device = device


class NuSVC(_SVC):
    """A support vector classifier by nu, as `sklearn.svm.NuSVC`, on `n_jobs` threads."""

    _method = "nu-svc"
    _ignores_class_weight = True
    _parameter_constraints = constraints_of(svm.NuSVC) | REPAIR | _PROBABILITY

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: Any = _UNSET,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        repair: str | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.repair = repair
        self.n_jobs = n_jobs
        self.device = device

    def _one_class_left(self) -> str:
        return "specified nu is infeasible: only one class has weight"

    def _weigh_classes(self, positions: Array, weights: Floats | None) -> Floats | None:
        if self.class_weight is not None:
            text = "class_weight is ignored, as by scikit-learn's NuSVC; give sample_weight instead"
            warnings.warn(text, KernmachWarning, stacklevel=4)
        return weights
