"""Each row's baseline and contributions, as `kpredict --explain` and `--top` give them."""

import importlib
from collections.abc import Sequence
from ctypes import create_string_buffer
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from kernmach._columns import spell
from kernmach._context import Context, Options
from kernmach._library import Array, Handle, lib
from kernmach._model import Model
from kernmach._table import frame_of, trimmed

_NUMBER_SIZE, _USE_NUMBER = 32, 1  # as the headers have them


@dataclass(frozen=True)
class Request:
    top: int | None
    direction: str
    positive: Any

    def __post_init__(self) -> None:
        if self.top is None:
            if self.direction != "both":
                raise ValueError("direction chooses among the reasons of top; give that too")
        elif not isinstance(self.top, Integral) or isinstance(self.top, bool) or self.top < 1:
            raise ValueError(f"top must be a whole number of 1 or more, and is {self.top!r}")

    def options(self) -> Options:
        named = None if self.positive is None else spell(np.array([self.positive], object))[0]
        return {"explain": True, "direction": self.direction, "positive": named}


class _Explanation:
    """The results of a predictor, for rows that it has explained."""

    def __init__(self, model: Model, predictor: Handle, data: Handle, X: Any) -> None:
        self.predictor, self.data, self.rows = predictor, data, lib.km_data_rows(data)
        self.frame = X if hasattr(X, "iloc") else None
        self.sparse = bool(model.schema["sparse"])
        # The name of each column that the model reads, by the library's number for it
        self.names = _indices(model, data) if self.sparse else _columns(predictor, data, X)

    def by_column(self, target: int, suffix: str) -> dict[str, Array]:
        baselines, columns, contributions, _ = self._reasons(target, len(self.names))
        table = np.zeros((self.rows, max(self.names, default=0) + 1))
        known = columns >= 0
        table[np.nonzero(known)[0], columns[known]] = contributions[known]
        found = {f"contribution{suffix}_{name}": table[:, c] for c, name in self.names.items()}
        return {f"baseline{suffix}": baselines, **found}

    def by_rank(self, target: int, suffix: str, top: int) -> dict[str, Array]:
        baselines, columns, contributions, rest = self._reasons(target, min(top, len(self.names)))
        found = {f"baseline{suffix}": baselines}
        for k, chosen in enumerate(columns.T):
            names = [
                None if column < 0 else self.names.get(column, column) for column in chosen.tolist()
            ]
            found[f"reason_{k + 1}{suffix}"] = np.array(names, object)
            found[f"value_{k + 1}{suffix}"] = self._values(chosen)
            found[f"contribution_{k + 1}{suffix}"] = contributions[:, k]
        return {**found, f"rest{suffix}": rest}

    def _reasons(self, target: int, most: int) -> tuple[Array, Array, Array, Array]:
        """Where a row has no more reasons, the column is -1 and the contribution NaN."""
        baselines, rest = np.empty(self.rows), np.empty(self.rows)
        columns = np.full((self.rows, most), -1, np.intp)
        contributions = np.full((self.rows, most), np.nan)
        arrays = baselines, columns, contributions, rest
        lib.km_python_reasons(self.predictor, target, most, *(a.ctypes.data for a in arrays))
        return arrays

    def _values(self, columns: Array) -> Array:
        """Each row's cell in its own column, as pandas has it or else as the library read it."""
        values = np.full(self.rows, None, object)
        for column in np.unique(columns[columns >= 0]).tolist():
            rows = np.flatnonzero(columns == column)
            if self.frame is None or self.sparse:
                values[rows] = [self._cell(row, column) for row in rows.tolist()]
            else:
                values[rows] = self.frame.iloc[rows, column].to_numpy(object)
        return values

    def _cell(self, row: int, column: int) -> float | str | None:
        if self.sparse:
            return float(lib.km_python_item(self.data, row, column))
        text = lib.km_data_cell(self.data, row, column, create_string_buffer(_NUMBER_SIZE)).decode()
        if lib.km_predictor_use(self.predictor, column) == _USE_NUMBER:
            try:
                return float(text)
            except ValueError:  # a date, an amount or a gap
                pass
        return text or None


def _columns(predictor: Handle, data: Handle, X: Any) -> dict[int, Any]:
    frame = frame_of(X)
    spelt = {trimmed(name): name for name in frame.names or []} if frame else {}
    used = [c for c in range(lib.km_data_columns(data)) if lib.km_predictor_use(predictor, c)]
    names = {c: lib.km_data_name(data, c).decode() for c in used}
    return {c: spelt.get(name, name) for c, name in names.items()}


def _indices(model: Model, data: Handle) -> dict[int, Any]:
    """Sparse data has no names, so each index stands for itself."""
    first = int(not model.schema["zero_based"])
    end = max(first + lib.km_model_features(model.handle), lib.km_python_index_end(data))
    return {index: index for index in range(first, end)}


def explain_rows(
    ctx: Context, model: Model, data: Handle, X: Any, request: Request
) -> dict[str, Array]:
    """kpredict's columns, by name. `data` is X as the library has it."""

    def work() -> Handle:
        predictor = model.table_predictor(ctx, data, request.options())
        ctx.check(lib.km_predict(predictor, data))
        ctx.report(lib.km_predictor_report, predictor)  # which warns of odd rows
        return predictor

    explanation = _Explanation(model, ctx.run(work), data, X)
    several = model.report["predicts"] in ("values", "labels") and len(model.report["targets"]) > 1
    suffixes: Sequence[str] = [f"_{name}" for name in model.report["targets"]] if several else [""]
    found: dict[str, Array] = {}
    for target, suffix in enumerate(suffixes):
        if request.top is None:
            found |= explanation.by_column(target, suffix)
        else:
            found |= explanation.by_rank(target, suffix, int(request.top))
    return found


def shaped_like(X: Any, columns: dict[str, Array]) -> Any:
    """A frame of pandas with X's index if X is one, and else a structured array."""
    if hasattr(X, "iloc"):
        return importlib.import_module("pandas").DataFrame(columns, index=X.index)
    rows = len(next(iter(columns.values())))
    table = np.empty(rows, [(name, values.dtype) for name, values in columns.items()])
    for name, values in columns.items():
        table[name] = values
    return table
