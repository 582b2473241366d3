"""Hands the library a table, as typed columns."""

import unicodedata
from collections.abc import Iterable, Sequence
from ctypes import c_char_p
from dataclasses import dataclass, field
from operator import length_hint
from typing import Any

import numpy as np
from scipy import sparse

from kernmach._arrow import ArrowSource, exports_arrow
from kernmach._columns import fields_of, zone_offset
from kernmach._context import Context
from kernmach._library import Array, Handle, lib, strings


@dataclass(frozen=True)
class Table:
    parts: list[Any]  # a column each, but for an ArrowSource, which may be several
    names: list[str] | None
    binary: bool = False  # it is read as an npy file is, and not as a CSV file
    labels: list[str] = field(default_factory=list)  # a frame's, as text, even if they are numbers

    @property
    def width(self) -> int:
        return sum(part.width if isinstance(part, ArrowSource) else 1 for part in self.parts)

    def named(self, names: list[str] | None) -> "Table":
        return Table(self.parts, names, self.binary, self.labels)

    def references(self, positions: Iterable[int]) -> list[str]:
        """For an option that takes columns by name or else by number, from 1.

        Each number gets more leading zeros than any name has, so that it cannot be taken for one.
        """
        names = [unicodedata.normalize("NFKC", name).strip() for name in self.names or []]
        zeros = max((len(name) - len(name.lstrip("0")) for name in names), default=0) + 1
        return ["0" * zeros + str(k + 1) for k in positions]

    def beside(self, other: "Table") -> "Table":
        """The other's columns follow, and give way where names clash."""
        names = self.names and [*self.names, *fresh_names(other.names or [], self.names)]
        rows = [length_hint(table.parts[0]) for table in (self, other)]  # 0 where it is unknown
        if all(rows) and rows[0] != rows[1]:
            raise ValueError(f"inconsistent numbers of samples: {rows[0]} and {rows[1]}")
        return Table(self.parts + other.parts, names, self.binary and other.binary)

    def data(self, ctx: Context) -> Handle:
        if not length_hint(self.parts[0], 1):
            raise ValueError("the table is empty")
        names, free = self.names and strings(self.names), lib.km_data_free
        if self.binary:
            numbers = np.ascontiguousarray(np.column_stack(self.parts), np.float64)
            address = numbers.ctypes.data
            return ctx.create(lib.km_data_from_numbers, free, ctx, *numbers.shape, address, names)
        fields: list[Any] = []
        for k, part in enumerate(self.parts):
            try:
                fields += fields_of(part)
            except ValueError as error:
                position = Table(self.parts[:k], None).width
                name = self.names[position] if self.names else position + 1
                raise ValueError(f'column "{name}": {error}') from error
        columns = (c_char_p * len(fields))()
        columns[:] = fields
        count = len(self.parts)
        return ctx.create(lib.km_python_data, free, ctx, count, columns, names, zone_offset)


def sparse_data(ctx: Context, X: Any, first_index: int) -> Handle:
    """As rows in libsvm's format, without labels."""
    X = sparse.csr_matrix(X, dtype=np.float64, copy=True)
    X.check_format()
    X.sum_duplicates()
    parts = X.indptr.astype(np.uintp), X.indices.astype(np.uint32) + np.uint32(first_index), X.data
    addresses = [part.ctypes.data for part in parts]
    return ctx.create(lib.km_data_from_sparse, lib.km_data_free, ctx, X.shape[0], None, *addresses)


def frame_of(X: Any) -> Table | None:
    """If it is a frame of pandas, one that exports Arrow's format, or a structured array."""
    if isinstance(X, np.ndarray):
        labels = list(X.dtype.names or ())
        parts = [X[label] for label in labels]
    elif hasattr(X, "iloc"):
        if X.ndim != 2:
            return None
        labels = X.columns.tolist()
        parts = list(map(_part_of, _pandas_arrays(X), labels))
    elif exports_arrow(X):
        parts = [ArrowSource(X)]
        labels = parts[0].find_fields()
    elif hasattr(X, "column_names") or hasattr(X, "get_columns"):
        raise ValueError("the frame cannot export Arrow's format; upgrade pyarrow or Polars")
    else:
        return None
    if not labels:
        return None
    if all(isinstance(label, str) for label in labels):
        return Table(parts, labels, labels=labels)
    return Table(parts, None, labels=list(map(str, labels)))


def table_of(X: Any, stem: str | None = None) -> Table:
    """From a frame, one of its columns or an array. Nameless columns are named by any stem."""
    if sparse.issparse(X):
        raise ValueError("a table is dense, and this is a sparse matrix; use X.toarray()")
    table = frame_of(X) or _column_of(X) or _array_table(array_of(X))
    if not table.parts:
        raise ValueError("the table is empty")
    return table.named(numbered(stem, table.width)) if stem and not table.names else table


def array_of(X: Any) -> Array:
    """Numbers in a list stay numbers beside strings, where NumPy would make them text."""
    array = np.asarray(X)
    return np.array(X, object) if array.dtype.kind in "SU" and array is not X else array


def _array_table(array: Array) -> Table:
    if array.ndim not in (1, 2):
        raise ValueError(f"a table has two dimensions, and this has {array.ndim}")
    return Table(list(array.T) if array.ndim == 2 else [array], None, array.dtype.kind in "fiu")


def _column_of(X: Any) -> Table | None:
    if hasattr(X, "array") and hasattr(X, "isna"):  # a Series or an Index
        part = X.to_numpy() if isinstance(X.dtype, np.dtype) else _part_of(X.array, X.name)
    elif hasattr(X, "isna") and X.ndim == 1:
        part = _part_of(X)
    elif exports_arrow(X):
        part = ArrowSource(X)
    else:
        return None
    name = getattr(X, "name", None)
    return Table([part], [name] if name and isinstance(name, str) else None)


def _pandas_arrays(frame: Any) -> Iterable[Any]:
    """The public way makes a Series of each column, which takes longer than predicting a row."""
    if hasattr(frame, "_iter_column_arrays"):
        return frame._iter_column_arrays()  # type: ignore[no-any-return]
    return (column.array for _, column in frame.items())


def _part_of(values: Any, label: object = 1) -> Any:
    """An array of pandas may be one of pyarrow's underneath."""
    if isinstance(values, np.ndarray) or getattr(values.dtype, "storage", "python") == "python":
        return values
    chunks = values.__arrow_array__()
    if not exports_arrow(chunks):
        return values
    source = ArrowSource(chunks)
    if hasattr(values.dtype, "pyarrow_dtype") and source.find_fields():  # it would be a table
        raise ValueError(f'column "{label}" holds nested values; make a column of each field')
    return source


def trimmed(name: str) -> str:
    """As a table of the library's has it."""
    return name.strip(" \t")


def numbered(stem: str, count: int) -> list[str]:
    return [f"{stem}{k + 1}" for k in range(count)] if count > 1 else [stem]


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
