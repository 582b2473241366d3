"""Applies any model to raw rows, as kpredict does."""

import os
import re
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from kernmach._arrays import REAL_TYPES
from kernmach._context import Context, Options, context
from kernmach._library import Array, Floats, Handle, Result, lib
from kernmach._model import FilePath, Model, c_path
from kernmach._table import Table, labels_of, sparse_data, table_of, trimmed, truths_as_numbers

_OPTIONS: dict[Result, Options] = {
    Result.PREDICTIONS: {},
    Result.DECISIONS: {"decision": "pair"},
    Result.CLASS_SCORES: {"decision": "class"},
    Result.PROBABILITIES: {"probability": True},
    Result.DEVIATIONS: {"std": True},
}


class LoadedModel:
    """A fitted model of any method.

    Its calls take a frame, whose columns are found by name; an array, with a column for each
    of `feature_names_in_`; a sparse matrix; or the path of a file that kpredict would read.
    """

    def __init__(self, model: Model, n_jobs: int | None = None) -> None:
        self._model, self.n_jobs = model, n_jobs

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
        return self._result(X, Result.PROBABILITIES)

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """The lower and the upper bound of each row, or of each row's each target."""
        targets = self._model.width(Result.PREDICTIONS)
        bounds = self.numbers(X, {"interval": level}, targets, 2 * targets)
        return bounds if targets == 1 else bounds.reshape(-1, targets, 2)

    def importance(self, X: Any, y: Any = None, metric: str | None = None) -> dict[str, float]:
        """The loss that shuffling each column adds, the most first. X may hold the target."""
        ctx = context(self.n_jobs)
        given = X.names or [] if isinstance(X, Table) else labels_of(X)
        spelt = {trimmed(name): name for name in given}
        if y is not None:
            X = self._table(X).beside(Table(table_of(y).columns, self.report_["targets"]))
        data = self._data(ctx, X)
        predictor = self._model.table_predictor(ctx, data, {"metric": metric})
        report = ctx.run(lambda: ctx.report(lib.km_importance, predictor, data))
        return {spelt.get(c["column"], c["column"]): c["importance"] for c in report["columns"]}

    def class_positions(self, X: Any) -> Array:
        if self._takes_matrix(X):
            return self._result(X, Result.CLASS_INDICES).ravel().astype(np.intp)
        predictor = self._predict(X, {})
        position = {name.encode(): k for k, name in enumerate(self.class_names)}
        rows = range(lib.km_predicted_rows(predictor))
        return np.array([position[lib.km_predicted_class(predictor, i)] for i in rows], np.intp)

    def numbers(self, X: Any, options: Options, first: int, width: int) -> Floats:
        """Some columns of the numbers that kpredict would print with those options."""
        predictor = self._predict(X, options)
        out = np.empty((lib.km_predicted_rows(predictor), width))
        lib.km_python_numbers(predictor, first, width, out.ctypes.data)
        return out

    def _result(self, X: Any, result: Result) -> Floats:
        if self._takes_matrix(X):
            return self._model.apply(context(self.n_jobs), self._matrix(X), result)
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

    def _table(self, X: Any) -> Table:
        table, names = X if isinstance(X, Table) else table_of(X), list(self.feature_names_in_)
        if table.names is None and names and set(names) <= set(labels_of(X)):
            return table.named(labels_of(X))
        if table.names is None and len(table.columns) == len(names):
            return table.named(names)
        return table

    def _data(self, ctx: Context, X: Any) -> Handle:
        if isinstance(X, str | os.PathLike):
            arguments = c_path(X), ctx.options({}), self._model.handle
            return ctx.create(lib.km_data_read_for, lib.km_data_free, ctx, *arguments)
        if self._model.schema["sparse"]:
            return sparse_data(ctx, self._matrix(X), int(not self._model.schema["zero_based"]))
        table = self._table(X.toarray() if sparse.issparse(X) else X)
        if table.names and (not table.binary or any(self._model.levels.values())):
            table = Table(list(map(self._spell_truth, table.columns, table.names)), table.names)
        return table.data(ctx)

    def _spell_truth(self, values: Array, name: str) -> Array:
        """Truth values as the model has that column: as numbers, or in its own file's spelling."""
        if values.dtype.kind not in "bOfiu":
            return values
        spelt = {level.lower(): level for level in self._model.levels.get(trimmed(name), [])}
        if spelt and set(spelt) <= {"false", "true"}:
            truths = {False: spelt.get("false", "False"), True: spelt.get("true", "True")}
            return np.array([truths.get(cell, cell) for cell in values.tolist()], object)
        return values if spelt else truths_as_numbers(values)

    def _predict(self, X: Any, options: Options) -> Handle:
        ctx = context(self.n_jobs)

        def work() -> Handle:
            data = self._data(ctx, X)
            predictor = self._model.table_predictor(ctx, data, options)
            ctx.check(lib.km_predict(predictor, data))
            ctx.report(lib.km_predictor_report, predictor)  # which warns of odd rows
            return predictor

        return ctx.run(work)


def _flatten(numbers: Floats) -> Floats:
    return numbers.ravel() if numbers.shape[1] == 1 else numbers


def load(path: FilePath, n_jobs: int | None = None) -> LoadedModel:
    """Opens a model of kfit, of svm-train, or of an estimator's `save`."""
    return LoadedModel(Model.made_by(context(), lib.km_model_load, c_path(path)), n_jobs)
