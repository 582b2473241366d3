"""Estimators that learn their kernel from a raw table, as `kfit --auto` does."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.validation import check_is_fitted

from kernmach._base import POSITIVE, Constraints, Estimator, find_classes, seed_of, target_names
from kernmach._compat import allowing_gaps, validate_data
from kernmach._context import Options, context
from kernmach._library import Array, Floats, lib
from kernmach._loaded import LoadedModel
from kernmach._model import Model
from kernmach._table import Table, are_text, labelled_columns, numbered, spell, table_of, trimmed


class _Auto(Estimator):
    _parameter_constraints: ClassVar[Constraints] = {
        "metric": [str, None],
        "time": [str, None],
        "group": [str, None],
        "max_time": [POSITIVE, None],
        "options": [dict, None],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
        "n_jobs": [Integral, None],
    }

    def __init__(
        self,
        *,
        metric: str | None = None,
        time: str | None = None,
        group: str | None = None,
        max_time: float | None = None,
        options: dict[str, Any] | None = None,
        verbose: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.metric = metric
        self.time = time
        self.group = group
        self.max_time = max_time
        self.options = options
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _more_tags(self) -> dict[str, Any]:
        return {"allow_nan": True, "X_types": ["2darray", "string"]}

    def _table(self, X: Any, reset: bool) -> Table:
        if not labelled_columns(X):
            checks = {"dtype": None, "ensure_min_samples": 1 + reset, **allowing_gaps()}
            table = table_of(validate_data(self, X, reset=reset, **checks))
            return Table(table.columns, self._names())
        table = table_of(X)
        if table.names and not reset and hasattr(self, "feature_names_in_"):
            return table  # the library finds its columns by name, in any order
        if hasattr(X, "iloc"):
            validate_data(self, type(X)(0.0, index=[0], columns=X.columns), reset=reset)
        else:
            validate_data(self, np.zeros((1, len(table.columns))), reset=reset)
            if reset:
                self.feature_names_in_ = np.array(table.names, object)
        return table.named(self._names())

    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", numbered("x", self.n_features_in_)))

    def _fit(self, X: Any, y: Any, targets: Table, task: Options) -> None:
        ctx = context(self.n_jobs)
        table = self._table(X, reset=True).beside(targets.named(target_names(y, 1)))
        given = {name: getattr(self, name) for name in ("metric", "time", "group", "max_time")}
        given |= {"auto": True, "seed": seed_of(self.random_state), **task, **(self.options or {})}
        given["target"] = table.references([len(table.columns) - 1])
        data, options = table.data(ctx), ctx.options(table.declare(given))
        self._model = ctx.run(
            lambda: Model.made_by(ctx, lib.km_fit, data, options), verbose=bool(self.verbose)
        )
        report = self._model.report
        relevance = report.get("auto", {}).get("relevance", [])
        shares = {entry["column"]: entry["share"] for entry in relevance}
        self.feature_importances_ = np.array([shares.get(trimmed(n), 0.0) for n in self._names()])
        self.held_out_score_ = report.get("cv", {}).get("score")

    def _loaded(self) -> LoadedModel:
        check_is_fitted(self)
        return LoadedModel(self._model, self.n_jobs)

    def importance(self, X: Any, y: Any) -> dict[str, float]:
        """The loss that shuffling each column adds, the most first. Give it unseen rows."""
        return self._loaded().importance(self._table(X, reset=False), y, self.metric)


class AutoClassifier(ClassifierMixin, _Auto):
    """Learns a kernel from a table of numbers, text, dates and gaps, and classifies with it.

    `metric`, `time`, `group` and `max_time` are kfit's options, and `options` takes any other by
    name. `held_out_score_` is the score on held-out rows, and `feature_importances_` each column's
    share of the variance of the predictions.
    """

    def fit(self, X: Any, y: Any) -> Any:
        self._start_fit()
        classes, positions = find_classes(_required(y))
        names = spell(classes)
        # A file's cells are trimmed, so padded labels must not be held to their spelling in vain.
        bare = set(map(trimmed, names))
        padded = bare != set(names) and len(bare) == len(names)
        declared = [0] if are_text(classes) and not padded else []
        targets = Table([np.array(names, object)[positions]], None, categories=declared)
        self._fit(X, y, targets, {"classify": True})
        kept = self._loaded().class_names
        if sorted(kept) != sorted(names):
            del self._model
            lost = sorted(set(names) - set(kept))
            raise ValueError(f"a table reads the classes {lost} as gaps, or as other classes")
        self.classes_, self._positions = classes, np.array([names.index(name) for name in kept])
        return self

    def predict(self, X: Any) -> Array:
        positions = self._loaded().class_positions(self._table(X, reset=False))
        return self.classes_.take(self._positions[positions])

    def predict_proba(self, X: Any) -> Floats:
        probabilities = self._loaded().predict_proba(self._table(X, reset=False))
        return probabilities[:, np.argsort(self._positions)]


class AutoRegressor(RegressorMixin, _Auto):
    """The same as `AutoClassifier`, for a target of values, and with intervals."""

    def fit(self, X: Any, y: Any) -> Any:
        self._start_fit()
        targets = check_array(_required(y), ensure_2d=False, dtype=np.float64, input_name="y")
        self._fit(X, y, Table([column_or_1d(targets, warn=True)], None), {"method": "krr"})
        return self

    def predict(self, X: Any) -> Floats:
        return np.asarray(self._loaded().predict(self._table(X, reset=False)))

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """The bounds between which a new observation lies with that probability."""
        return self._loaded().predict_interval(self._table(X, reset=False), level)


def _required(y: Any) -> Any:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None")
    return y
