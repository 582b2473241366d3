"""Applies any model to raw rows, as kpredict does."""

import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from kernmach._arrays import REAL_TYPES
from kernmach._context import Context, Options, context
from kernmach._explain import Request, explain_rows, shaped_like
from kernmach._library import Array, Floats, Handle, Result, lib
from kernmach._model import FilePath, Model, c_path
from kernmach._table import Table, sparse_data, table_of, trimmed

_OPTIONS: dict[Result, Options] = {
    Result.PREDICTIONS: {},
    Result.DECISIONS: {"decision": "pair"},
    Result.CLASS_SCORES: {"decision": "class"},
    Result.PROBABILITIES: {"probability": True},
    Result.P_VALUES: {"probability": True},
    Result.DEVIATIONS: {"std": True},
}


class LoadedModel:
    """A fitted model of any method.

    Its calls take a frame, whose columns are found by name; an array, with a column for each
    of `feature_names_in_`; a sparse matrix; or the path of a file that kpredict would read.
    """

    device = "cpu"

    def __init__(self, model: Model, n_jobs: int | None = None, device: str = "cpu") -> None:
        self._model, self.n_jobs, self.device = model, n_jobs, device

    def __repr__(self) -> str:
        return f"<kernmach {self.report_['method']} model of {self.report_['predicts']}>"

    @property
    def report_(self) -> dict[str, Any]:
        """What `kmodel --json` would print."""
        return self._model.report

    @property
    def feature_names_in_(self) -> Array:
        return np.array(self.report_.get("columns", []), object)

    @property
    def class_names(self) -> list[str]:
        return list(self.report_.get("classes") or ["-1", "1"])

    @property
    def classes_(self) -> Array:
        """Text if they were declared so, and else of the type that pandas would read."""
        if self.report_["predicts"] in ("values", "components"):
            raise AttributeError("the model has no classes")
        names = self.class_names
        truths = sorted(name.lower() for name in names) == ["false", "true"]
        if truths and not self._model.has_text_classes:
            return np.array([name.lower() == "true" for name in names])
        if self.report_["predicts"] == "inliers":
            return np.array([-1, 1])
        numbers = self._model.class_numbers()
        if not len(numbers) or np.isnan(numbers).any():
            return np.array(names, object)
        whole = all(re.fullmatch(r"[+-]?\d{1,18}", name) for name in names)
        return np.array(list(map(int, names))) if whole else numbers

    def save(self, path: FilePath) -> None:
        self._model.save(path)

    def save_onnx(self, path: FilePath) -> None:
        """Writes an ONNX graph, as `kmodel --onnx` does."""
        self._model.save(path, onnx=True)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Classes, clusters, values, or a 0 or 1 for each label; and a process's deviations."""
        if return_std and self.report_["method"] != "gp":
            raise ValueError("return_std needs a Gaussian process")
        if self.report_["predicts"] in ("classes", "clusters", "inliers"):
            return self.classes_[self.class_positions(X)]
        values = _flatten(self._result(X, Result.PREDICTIONS))
        return (values, _flatten(self._result(X, Result.DEVIATIONS))) if return_std else values

    def transform(self, X: Any) -> Floats:
        """The principal components."""
        if self.report_["predicts"] != "components":
            raise ValueError("transform needs a model of principal components")
        return self._result(X, Result.PREDICTIONS)

    def decision_function(self, X: Any) -> Floats:
        """One number for two classes, which is positive for the later; else one for each."""
        return _flatten(self._result(X, Result.CLASS_SCORES))

    def predict_proba(self, X: Any) -> Floats:
        if self._has_p_values:
            raise ValueError("the model has no probabilities; see p_values")
        return self._result(X, Result.PROBABILITIES)

    @property
    def _has_p_values(self) -> bool:
        return self.report_["predicts"] == "inliers" and "residuals" in self.report_

    def p_values(self, X: Any) -> Floats:
        """The chance that a normal row is at least as odd as each of these."""
        if not self._has_p_values:
            raise ValueError("p_values needs a model that was fitted with a rate of false alarms")
        return self._result(X, Result.P_VALUES).ravel()

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """The lower and the upper bound of each row, or of each row's each target."""
        if self.report_["predicts"] == "classes":
            raise ValueError("predict_interval needs a model of values; see predict_set")
        targets = self._model.width(Result.PREDICTIONS)
        bounds = self.numbers(X, {"interval": level}, targets, 2 * targets)
        return bounds if targets == 1 else bounds.reshape(-1, targets, 2)

    def predict_quantiles(self, X: Any, levels: Sequence[float]) -> Floats:
        """A column for each level, for each row or for each row's each target. They never cross."""
        targets = self._model.width(Result.PREDICTIONS)
        listed = ",".join(repr(float(level)) for level in levels)
        quantiles = self.numbers(X, {"quantiles": listed}, targets, len(levels) * targets)
        return quantiles if targets == 1 else quantiles.reshape(-1, targets, len(levels))

    def predict_set(self, X: Any, level: float = 0.9) -> Array:
        """Whether each of `classes_` is in each row's set, which has its class that often."""
        if self.report_["predicts"] != "classes":
            raise ValueError("predict_set needs a model of one class for each row")
        return self.numbers(X, {"interval": level}, 0, len(self.class_names)) > 0

    def importance(self, X: Any, y: Any = None, metric: str | None = None) -> dict[str, float]:
        """The loss that shuffling each column adds, the most first. X may hold the target."""
        ctx = context(self.n_jobs, self.device)
        spelt: dict[str, str] = {}
        if y is not None or self._takes_table(X):
            X = self._table(X)
            spelt = {trimmed(name): name for name in X.names or []}
        if y is not None:
            X = X.beside(Table(table_of(y).parts, self.report_["targets"]))
        data = self._data(ctx, X)
        predictor = self._model.table_predictor(ctx, data, {"metric": metric})
        report = ctx.run(lambda: ctx.report(lib.km_importance, predictor, data))
        return {spelt.get(c["column"], c["column"]): c["importance"] for c in report["columns"]}

    def explain(
        self, X: Any, top: int | None = None, *, direction: str = "both", positive: Any = None
    ) -> Any:
        """Each row's baseline and contributions, or its `top` reasons, as kpredict names them.

        They add up to the prediction, or to the log-odds of the `positive` class of two.
        """
        return self.explain_as(X, X, Request(top, direction, positive))

    def explain_as(self, X: Any, rows: Any, request: Request) -> Any:
        """The same for `rows`, which an estimator has made from X."""
        ctx = context(self.n_jobs, self.device)
        data = ctx.run(lambda: self._data(ctx, rows))
        return shaped_like(X, explain_rows(ctx, self._model, data, X, request))

    def terms(self, X: Any, return_std: bool = False) -> Any:
        """The bias, each term of a summed kernel, and a process's deviation for each term."""
        return shaped_like(X, self.term_columns(X, return_std))

    def term_columns(self, X: Any, return_std: bool) -> dict[str, Array]:
        ctx = context(self.n_jobs, self.device)
        data = ctx.run(lambda: self._data(ctx, X))
        return self._model.terms(ctx, data, return_std)

    def class_positions(self, X: Any) -> Array:
        if self._takes_matrix(X):
            return self._result(X, Result.CLASS_INDICES).ravel().astype(np.intp)
        return self._predict(X, {}, range(0))[1]

    def numbers(self, X: Any, options: Options, first: int, width: int) -> Floats:
        """Some columns of the numbers that kpredict would print with those options."""
        return self._predict(X, options, range(first, first + width))[0]

    def _result(self, X: Any, result: Result) -> Floats:
        if self._takes_matrix(X):
            return self._model.apply(context(self.n_jobs, self.device), self._matrix(X), result)
        after_values = result != Result.PREDICTIONS and (
            result == Result.DEVIATIONS or self.report_["predicts"] == "labels"
        )
        first = self._model.width(Result.PREDICTIONS) if after_values else 0
        return self.numbers(X, _OPTIONS[result], first, self._model.width(result))

    def _takes_matrix(self, X: Any) -> bool:
        """Sparse rows and kernel values go by index, and have no names."""
        by_index = not self.report_.get("columns") or self.report_["kernel"] == "precomputed"
        return sparse.issparse(X) or (by_index and not isinstance(X, str | os.PathLike))

    def _matrix(self, X: Any) -> Any:
        X = check_array(X, accept_sparse="csr", dtype=list(REAL_TYPES))
        features = lib.km_model_features(self._model.handle)
        if sparse.issparse(X) and X.shape[1] < features:  # as when a file lacks the last indices
            return sparse.csr_matrix((X.data, X.indices, X.indptr), (X.shape[0], features))
        return X

    def _takes_table(self, X: Any) -> bool:
        if isinstance(X, str | os.PathLike):
            return False
        return bool(self.report_.get("columns")) or not self._model.schema["sparse"]

    def _table(self, X: Any) -> Table:
        table = X if isinstance(X, Table) else table_of(X.toarray() if sparse.issparse(X) else X)
        names = self.report_.get("columns", [])
        if table.names is None and names and set(names) <= set(table.labels):
            return table.named(table.labels)
        if table.names is None and table.width == len(names):
            return table.named(names)
        return table

    def _data(self, ctx: Context, X: Any) -> Handle:
        if self._takes_table(X):
            return self._table(X).data(ctx)
        if isinstance(X, str | os.PathLike):
            arguments = c_path(X), ctx.options({}), self._model.handle
            return ctx.create(lib.km_data_read_for, lib.km_data_free, ctx, *arguments)
        return sparse_data(ctx, self._matrix(X), int(not self._model.schema["zero_based"]))

    def _predict(self, X: Any, options: Options, wanted: range) -> tuple[Floats, Array]:
        ctx, heading = context(self.n_jobs, self.device), None
        if self._takes_table(X):
            table = self._table(X)
            data, heading = table.data(ctx), tuple(table.names) if table.names else table.width
        else:
            data = ctx.run(lambda: self._data(ctx, X))
        return self._model.apply_to_table(ctx, data, heading, options, wanted)


def _flatten(numbers: Floats) -> Floats:
    return numbers.ravel() if numbers.shape[1] == 1 else numbers


def load(path: FilePath, n_jobs: int | None = None, device: str = "cpu") -> LoadedModel:
    """Opens a model of kfit, of svm-train, or of an estimator's `save`."""
    return LoadedModel(Model.made_by(context(), lib.km_model_load, c_path(path)), n_jobs, device)
