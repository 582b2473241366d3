"""Hands the library a table, whose cells it reads as it would a CSV file's."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

import numpy as np
from scipy import sparse

from kernmach._context import Context, Options
from kernmach._library import Array, Handle, lib, strings


@dataclass(frozen=True)
class Table:
    columns: list[Array]
    names: list[str] | None
    binary: bool = False  # it is read as an npy file is, and not as text
    categories: list[int] = field(default_factory=list)  # the columns that are declared so

    @property
    def rows(self) -> int:
        return len(self.columns[0])

    def named(self, names: list[str] | None) -> "Table":
        return replace(self, names=names)

    def references(self, positions: Iterable[int]) -> list[str]:
        """For an option that takes columns by name or else by number, from 1.

        Each number gets more leading zeros than any name has, so that it cannot be taken for one.
        """
        names = [unicodedata.normalize("NFKC", name).strip() for name in self.names or []]
        zeros = max((len(name) - len(name.lstrip("0")) for name in names), default=0) + 1
        return ["0" * zeros + str(k + 1) for k in positions]

    def declare(self, options: Options) -> Options:
        """Adds the table's categories to any that the options name."""
        given = options.get("categorical")
        listed = list(given) if isinstance(given, list | tuple) else [given]
        return {**options, "categorical": listed + self.references(self.categories)}

    def beside(self, other: "Table") -> "Table":
        """The other's columns follow, and give way where names clash."""
        if other.rows != self.rows:
            raise ValueError(f"inconsistent numbers of samples: {self.rows} and {other.rows}")
        names = self.names and [*self.names, *fresh_names(other.names or [], self.names)]
        categories = self.categories + [len(self.columns) + k for k in other.categories]
        return Table(self.columns + other.columns, names, self.binary and other.binary, categories)

    def data(self, ctx: Context) -> Handle:
        shape, names = (self.rows, len(self.columns)), self.names and strings(self.names)
        if self.binary:
            numbers = np.ascontiguousarray(np.column_stack(self.columns), np.float64)
            return ctx.create(
                lib.km_data_from_numbers, lib.km_data_free, ctx, *shape, numbers.ctypes.data, names
            )
        rows = zip(*map(spell, self.columns), strict=True)
        cells = strings([cell for row in rows for cell in row])
        return ctx.create(lib.km_data_from_cells, lib.km_data_free, ctx, *shape, cells, names)


def sparse_data(ctx: Context, X: Any, first_index: int) -> Handle:
    """As rows in libsvm's format, without labels."""
    X = sparse.csr_matrix(X, dtype=np.float64, copy=True)
    X.check_format()
    X.sum_duplicates()
    parts = X.indptr.astype(np.uintp), X.indices.astype(np.uint32) + np.uint32(first_index), X.data
    addresses = [part.ctypes.data for part in parts]
    return ctx.create(lib.km_data_from_sparse, lib.km_data_free, ctx, X.shape[0], None, *addresses)


def labelled_columns(X: Any) -> list[tuple[Any, Any]]:
    """Of a frame of pandas, Arrow or Polars, or of a structured array. Anything else has none."""
    if hasattr(X, "iloc"):
        return list(X.items()) if X.ndim == 2 else []
    if hasattr(X, "column_names"):
        return list(zip(X.column_names, X.columns, strict=True))
    if hasattr(X, "get_columns"):
        return list(zip(X.columns, X.get_columns(), strict=True))
    return [(name, X[name]) for name in (isinstance(X, np.ndarray) and X.dtype.names) or ()]


def labels_of(X: Any) -> list[str]:
    """A frame's labels as text, even if they are numbers."""
    return [str(label) for label, _ in labelled_columns(X)]


def table_of(X: Any, stem: str | None = None) -> Table:
    """From a frame, one of its columns or an array. Nameless columns are named by any stem."""
    if sparse.issparse(X):
        raise ValueError("a table is dense, and this is a sparse matrix; use X.toarray()")
    labelled = labelled_columns(X)
    if not labelled and any(hasattr(X, call) for call in ("to_list", "to_pylist")):
        labelled = [(getattr(X, "name", None) or None, X)]
    if labelled:
        labels, sources = zip(*labelled, strict=True)
        names = list(labels) if all(isinstance(label, str) for label in labels) else None
        columns = list(map(_values_of, sources))
        categories = [
            k
            for k, source in enumerate(sources)
            if _is_categorical(source) or _are_codes(columns[k])
        ]
        table = Table(columns, names, categories=categories)
    else:
        array = np.asarray(X)
        if array.ndim not in (1, 2):
            raise ValueError(f"a table has two dimensions, and this has {array.ndim}")
        table = Table(
            list(array.T) if array.ndim == 2 else [array], None, array.dtype.kind in "fiu"
        )
    if not table.columns or not table.rows:
        raise ValueError("the table is empty")
    if any(column.dtype.kind == "c" for column in table.columns):
        raise ValueError("Complex data not supported")
    return table.named(numbered(stem, len(table.columns))) if stem and not table.names else table


def trimmed(name: str) -> str:
    """As a table of the library's has it."""
    return name.strip(" \t")


def numbered(stem: str, count: int) -> list[str]:
    return [f"{stem}{k + 1}" for k in range(count)] if count > 1 else [stem]


def truths_as_numbers(values: Array) -> Array:
    if values.dtype.kind != "O":
        return values.astype(int) if values.dtype.kind == "b" else values
    cells = (int(cell) if isinstance(cell, bool | np.bool_) else cell for cell in values)
    return np.fromiter(cells, object, len(values))


def fresh_names(wanted: Sequence[str], taken: Sequence[str]) -> list[str]:
    used, names = {trimmed(name).casefold() for name in taken}, []
    for name in wanted:
        while trimmed(name).casefold() in used:
            name += "_"
        used.add(trimmed(name).casefold())
        names.append(name)
    return names


def are_text(values: Array) -> bool:
    return all(isinstance(value, str | bytes) for value in values)


def read_as_values(texts: Sequence[str]) -> bool:
    """Whether a file's reader would take them all for numbers, or truth values."""
    try:
        [float(text) for text in texts if text.lower() not in ("false", "true")]
    except ValueError:
        return False
    return True


def spell(values: Array) -> list[str]:
    """Each value as a CSV file would have it, where a gap is empty."""
    if values.dtype.kind == "M":
        return ["" if text == "NaT" else text for text in np.datetime_as_string(values, "auto")]
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "s")
    return [_spell(value) for value in values.tolist()]


def _spell(value: object) -> str:
    if value is None or (isinstance(value, float) and np.isnan(value)):
        return ""
    if isinstance(value, timedelta):
        return str(value.total_seconds())
    return value.decode() if isinstance(value, bytes) else str(value)


def _are_codes(values: Array) -> bool:
    """Whether they are recurring strings that would merge as numbers, as 1.1 and 1.10 would."""
    if values.dtype.kind not in "OU":
        return False
    texts = {value for value in values if isinstance(value, str)}
    try:
        numbers = {float(text) for text in texts}
    except ValueError:
        return False
    return len(numbers) < len(texts) <= len(values) / 2


def _is_categorical(column: Any) -> bool:
    kind = column.dtype if hasattr(column, "dtype") else column.type
    return str(kind).lower().startswith(("categor", "dictionary", "enum"))


def _values_of(column: Any) -> Array:
    """NumPy's own types stay. Any other becomes objects, with None for each kind of gap."""
    if isinstance(column, np.ndarray):
        return column
    if not hasattr(column, "isna"):
        cells = column.to_pylist() if hasattr(column, "to_pylist") else column.to_list()
        return np.fromiter(cells, object, len(cells))
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return np.asarray(column)
    values = np.array(column.astype(object))
    values[np.asarray(column.isna())] = None
    return values
