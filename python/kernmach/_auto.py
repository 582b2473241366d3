"""Estimators that learn their kernel from a raw table, as `kfit --auto` does."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from kernmach._base import (
    POSITIVE,
    RESOURCES,
    Constraints,
    Estimator,
    find_classes,
    seed_of,
    target_names,
    weights_of,
)
from kernmach._columns import Categories, spell
from kernmach._compat import allowing_gaps, validate_data
from kernmach._context import Options, context
from kernmach._library import Array, Floats, lib
from kernmach._loaded import LoadedModel
from kernmach._model import Model
from kernmach._table import (
    Table,
    are_text,
    array_of,
    frame_of,
    fresh_names,
    numbered,
    table_of,
    trimmed,
)


class _Auto(Estimator):
    _parameter_constraints: ClassVar[Constraints] = {
        "metric": [str, None],
        "time": [str, None],
        "group": [str, None],
        "increasing": ["array-like", str, None],
        "decreasing": ["array-like", str, None],
        "max_time": [POSITIVE, None],
        "options": [dict, None],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
        **RESOURCES,
    }

    def __init__(
        self,
        *,
        metric: str | None = None,
        time: str | None = None,
        group: str | None = None,
        increasing: Sequence[str | int] | str | None = None,
        decreasing: Sequence[str | int] | str | None = None,
        max_time: float | None = None,
        options: dict[str, Any] | None = None,
        verbose: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.metric = metric
        self.time = time
        self.group = group
        self.increasing = increasing
        self.decreasing = decreasing
        self.max_time = max_time
        self.options = options
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _more_tags(self) -> dict[str, Any]:
        return {"allow_nan": True, "X_types": ["2darray", "string"]}

    def _table(self, X: Any, reset: bool) -> Table:
        table = frame_of(X)
        if not reset and self._is_as_fitted(X, table):
            return (
                table
                if table and table.names
                else Table((table or table_of(X)).parts, self._names())
            )
        if table is None:
            checks = {"dtype": None, "ensure_min_samples": 1 + reset, **allowing_gaps()}
            rows = array_of(X) if isinstance(X, list | tuple) else X
            table = table_of(validate_data(self, rows, reset=reset, **checks))
        elif hasattr(X, "iloc"):
            validate_data(self, type(X)(0.0, index=[0], columns=X.columns), reset=reset)
        else:
            validate_data(self, np.zeros((1, table.width)), reset=reset)
            if reset:
                self.feature_names_in_ = np.array(table.names, object)
        return Table(table.parts, self._names())

    def _is_as_fitted(self, X: Any, frame: Table | None) -> bool:
        """scikit-learn's checks take longer than one prediction, so plain rows skip them."""
        named = hasattr(self, "feature_names_in_")
        if frame and frame.names:
            return named  # the library finds its columns by name, in any order
        plain = frame is not None or type(X) is np.ndarray
        return plain and not named and X.shape[1:] == (self.n_features_in_,) and X.size > 0

    def _names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", numbered("x", self.n_features_in_)))

    def _positions_of(self, columns: Sequence[str | int] | str | None, parameter: str) -> list[int]:
        names = self._names()
        listed = [] if columns is None else [columns] if isinstance(columns, str) else list(columns)
        for column in listed:
            if column not in (names if isinstance(column, str) else range(len(names))):
                raise ValueError(f"{parameter}: X has no column {column!r}")
        return [names.index(c) if isinstance(c, str) else int(c) for c in listed]

    def _fit(self, X: Any, y: Any, targets: Table, weights: Floats | None, task: Options) -> None:
        ctx = context(self.n_jobs, self.device)
        features = self._table(X, reset=True)
        table = features.beside(targets.named(target_names(y, targets.width)))
        given = {name: getattr(self, name) for name in ("metric", "time", "group", "max_time")}
        for name in ("increasing", "decreasing"):
            given[name] = table.references(self._positions_of(getattr(self, name), name)) or None
        given |= {"auto": True, "seed": seed_of(self.random_state), **task, **(self.options or {})}
        given["target"] = table.references(range(features.width, table.width))
        if weights is not None:
            if given.get("weight") is not None:
                raise ValueError('give sample_weight or the option "weight", and not both')
            table = table.beside(Table([weights], ["sample_weight"]))
            given["weight"] = table.references([table.width - 1])
        data, options = table.data(ctx), ctx.options(given)
        self._model = ctx.run(
            lambda: Model.made_by(ctx, lib.km_fit, data, options), verbose=bool(self.verbose)
        )
        report = self._model.report
        relevance = report.get("auto", {}).get("relevance", [])
        shares = {entry["column"]: entry["share"] for entry in relevance}
        self.feature_importances_ = np.array([shares.get(trimmed(n), 0.0) for n in self._names()])
        self.held_out_score_ = report.get("cv", {}).get("score")

    def _rows_for(self, X: Any) -> Any:
        return self._table(X, reset=False)

    def _loaded(self) -> LoadedModel:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return LoadedModel(self._model, self.n_jobs, self.device)

    def importance(self, X: Any, y: Any) -> dict[str, float]:
        """The loss that shuffling each column adds, the most first. Give it unseen rows."""
        return self._loaded().importance(self._table(X, reset=False), y, self.metric)


class AutoClassifier(ClassifierMixin, _Auto):
    """Learns a kernel from a table of numbers, text, dates and gaps, and classifies with it.

    `metric`, `time`, `group` and `max_time` are kfit's options, and `options` takes any other by
    name. `increasing` and `decreasing` list columns, by name or by position.
    `held_out_score_` is the score on held-out rows, and `feature_importances_` each column's
    share of the variance of the predictions. A `y` of several columns holds labels, each 0 or 1.
    `class_weight` is "balanced" or a dict, or for labels a list of dicts; it moves the boundary,
    and not the probabilities.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **_Auto._parameter_constraints,
        "class_weight": [StrOptions({"balanced"}), dict, list, None],
    }

    def __init__(
        self,
        *,
        class_weight: Any = None,
        metric: str | None = None,
        time: str | None = None,
        group: str | None = None,
        increasing: Sequence[str | int] | str | None = None,
        decreasing: Sequence[str | int] | str | None = None,
        max_time: float | None = None,
        options: dict[str, Any] | None = None,
        verbose: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        super().__init__(
            metric=metric,
            time=time,
            group=group,
            increasing=increasing,
            decreasing=decreasing,
            max_time=max_time,
            options=options,
            verbose=verbose,
            random_state=random_state,
            n_jobs=n_jobs,
            device=device,
        )
        self.class_weight = class_weight

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _more_tags(self) -> dict[str, Any]:
        return {"multilabel": True}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        self._start_fit()
        if _has_several_columns(_required(y)):
            self._fit_labels(X, y, sample_weight)
        else:
            self._fit_classes(X, y, sample_weight)
        return self

    def _fit_classes(self, X: Any, y: Any, sample_weight: Any) -> None:
        classes, positions = find_classes(y)
        weights = weights_of(sample_weight, len(positions))
        names = spell(classes)
        # A file's cells are trimmed, so padded labels must not be held to their spelling in vain.
        bare = set(map(trimmed, names))
        padded = bare != set(names) and len(bare) == len(names)
        spelt = np.array(names, object)
        declared = are_text(classes) and not padded
        targets = Table([Categories(positions, spelt) if declared else spelt[positions]], None)
        weighed = np.unique(positions if weights is None else positions[weights > 0])
        names = [names[k] for k in weighed]
        class_weight = self.class_weight
        if isinstance(class_weight, list):
            raise ValueError("class_weight may be a list only where y has several columns")
        if isinstance(class_weight, dict):
            factors = compute_class_weight(class_weight, classes=classes, y=classes)
            class_weight = _pairs(names, factors[weighed])
        self._fit(X, y, targets, weights, {"classify": True, "class_weight": class_weight})
        kept = self._loaded().class_names
        if sorted(kept) != sorted(names):
            del self._model
            lost = sorted(set(names) - set(kept))
            raise ValueError(f"a table reads the classes {lost} as gaps, or as other classes")
        self.classes_ = classes[weighed]
        self._positions = np.array([names.index(name) for name in kept])

    def _fit_labels(self, X: Any, y: Any, sample_weight: Any) -> None:
        marks = check_array(y, input_name="y")
        if not np.isin(marks, (0, 1)).all():
            raise ValueError("several columns of y are labels, so each cell must be 0 or 1")
        rows, count = marks.shape
        class_weight = self.class_weight
        if isinstance(class_weight, dict | list):
            # The option names the labels, which give way to features of the same names.
            self._table(X, reset=True)
            names = fresh_names(target_names(y, count), self._names())
            class_weight = _pairs(list(map(trimmed, names)), _label_factors(class_weight, count))
        targets = Table(list(marks.T.astype(int)), None)
        weights = weights_of(sample_weight, rows)
        self._fit(X, y, targets, weights, {"classify": True, "class_weight": class_weight})
        self.classes_, self._label_type = np.arange(count), marks.dtype

    def _has_labels(self) -> bool:
        return bool(self._loaded().report_["predicts"] == "labels")

    def predict(self, X: Any) -> Array:
        if self._has_labels():
            marks = self._loaded().predict(self._table(X, reset=False))
            return np.asarray(marks, self._label_type)
        positions = self._loaded().class_positions(self._table(X, reset=False))
        return np.asarray(self.classes_.take(self._positions[positions]))

    def predict_proba(self, X: Any) -> Floats:
        """A column for each class, or for each label."""
        probabilities = self._loaded().predict_proba(self._table(X, reset=False))
        if self._has_labels():
            return probabilities
        return probabilities[:, np.argsort(self._positions)]

    def predict_set(self, X: Any, level: float = 0.9) -> Array:
        """Whether each of `classes_` is in each row's set, which has its class that often."""
        members = self._loaded().predict_set(self._table(X, reset=False), level)
        return members[:, np.argsort(self._positions)]


class AutoRegressor(RegressorMixin, _Auto):
    """The same as `AutoClassifier`, for one target of values or several, and with intervals."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _more_tags(self) -> dict[str, Any]:
        return {"multioutput": True}

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        self._start_fit()
        values = check_array(_required(y), ensure_2d=False, dtype=np.float64, input_name="y")
        targets = Table(list(values.reshape(len(values), -1).T), None)
        task = {"metric": self.metric or "rmse"}  # which makes whole numbers values too
        self._fit(X, y, targets, weights_of(sample_weight, len(values)), task)
        return self

    def predict(self, X: Any) -> Floats:
        return np.asarray(self._loaded().predict(self._table(X, reset=False)))

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """The bounds between which a new observation lies with that probability."""
        return self._loaded().predict_interval(self._table(X, reset=False), level)

    def predict_quantiles(self, X: Any, levels: Sequence[float]) -> Floats:
        """A new observation's quantile at each level. They never cross."""
        return self._loaded().predict_quantiles(self._table(X, reset=False), levels)


def _required(y: Any) -> Any:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None")
    return y


def _has_several_columns(y: Any) -> bool:
    shape = np.asarray(y).shape
    return len(shape) == 2 and shape[1] > 1


def _label_factors(class_weight: Any, count: int) -> list[float]:
    """For each label, the weight of a row that has it over that of a row that lacks it."""
    each = class_weight if isinstance(class_weight, list) else [class_weight] * count
    if len(each) != count or not all(isinstance(weights, dict) for weights in each):
        raise ValueError(f"class_weight needs a dict for each of the {count} columns of y")
    if any(set(weights) - {0, 1} or not weights.get(0, 1) > 0 for weights in each):
        raise ValueError("a label's class_weight has the keys 0 and 1, and weighs 0 above zero")
    return [weights.get(1, 1) / weights.get(0, 1) for weights in each]


def _pairs(names: Iterable[str], factors: Iterable[float]) -> str:
    """As --class-weight takes them."""
    return ",".join(f"{name}={float(f)!r}" for name, f in zip(names, factors, strict=True))
