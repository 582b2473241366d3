"""Kernel principal components."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import decomposition
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from kernmach._base import MATRIX, KernelEstimator, constraints_of, seed_of
from kernmach._compat import validate_data
from kernmach._library import Array, Floats, Result
from kernmach._ridge import KernelRidge


class KernelPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelEstimator):
    """Kernel principal components, as `sklearn.decomposition.KernelPCA`, on `n_jobs` threads.

    There is one eigensolver, so `eigen_solver` and `iterated_power` change nothing.
    """

    _parameter_constraints = constraints_of(decomposition.KernelPCA)

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: Any = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        fit_inverse_transform: bool = False,
        eigen_solver: str = "auto",
        tol: float = 0,
        max_iter: int | None = None,
        iterated_power: int | str = "auto",
        remove_zero_eig: bool = False,
        random_state: Any = None,
        copy_X: bool = True,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.alpha = alpha
        self.fit_inverse_transform = fit_inverse_transform
        self.eigen_solver = eigen_solver
        self.tol = tol
        self.max_iter = max_iter
        self.iterated_power = iterated_power
        self.remove_zero_eig = remove_zero_eig
        self.random_state = random_state
        self.copy_X = copy_X
        self.n_jobs = n_jobs
        self.device = device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any = None) -> Any:
        self._start_fit()
        if self.fit_inverse_transform and self.kernel == "precomputed":
            raise ValueError("Cannot fit_inverse_transform with a precomputed kernel.")
        X = validate_data(self, X, copy=self.copy_X, ensure_min_samples=2, **MATRIX)
        rows = X.shape[0]
        wanted = min(self.n_components or rows, rows)
        options = {
            "method": "pca",
            "components": min(wanted, rows - 1),  # centring leaves no more
            "tolerance": self.tol or None,
            "max-iterations": self.max_iter,
            "seed": seed_of(self.random_state),
        }
        model = self._fit(X, options, expected=["components are kept"])
        found = np.array(model.report["eigenvalues"], np.float64)
        drops = self.remove_zero_eig or self.n_components is None
        self._n_features_out = len(found) if drops else wanted
        self.eigenvalues_ = self._pad(found[None])[0]
        self.eigenvectors_ = self._pad(model.row_coefficients(rows) * np.sqrt(found))
        self.gamma_, self.X_fit_ = self._gamma, X
        if self.fit_inverse_transform:
            self._fit_inverse(X)
        self._model = model
        return self

    def _pad(self, components: Floats) -> Floats:
        """The library drops a component whose eigenvalue is 0."""
        return np.pad(components, ((0, 0), (0, self._n_features_out - components.shape[1])))

    def _training_components(self) -> Array:
        return np.asarray(self.eigenvectors_ * np.sqrt(self.eigenvalues_), self.X_fit_.dtype)

    def _fit_inverse(self, X: Any) -> None:
        if sparse.issparse(X):
            raise NotImplementedError("Inverse transform not implemented for sparse matrices!")
        shared = ("alpha", "kernel", "degree", "coef0", "kernel_params", "n_jobs", "device")
        self._inverse = KernelRidge(
            gamma=self.gamma_, **{name: getattr(self, name) for name in shared}
        )
        self.X_transformed_fit_ = self._training_components()
        self.dual_coef_ = self._inverse.fit(self.X_transformed_fit_, X).dual_coef_

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        self.fit(X)
        return self._training_components()

    def transform(self, X: Any) -> Array:
        components = self._apply(X, Result.PREDICTIONS)
        single = getattr(X, "dtype", None) == self.X_fit_.dtype == np.float32
        return self._pad(components).astype(np.float32 if single else np.float64, copy=False)

    def inverse_transform(self, X: Any) -> Floats:
        """Maps components back to rows, by ridge regression."""
        if not (self.fit_inverse_transform and hasattr(self, "_inverse")):
            raise NotFittedError("inverse_transform needs a fit with fit_inverse_transform=True")
        return self._inverse.predict(np.asarray(X))
