"""A column of NumPy or pandas in the buffers of Arrow's format, with no need of pyarrow."""

import ctypes
import math
import struct
import weakref
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from itertools import accumulate
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from kernmach._arrow import ArrowSource
from kernmach._library import Array

# As native/columns.c has them: a format, a bitmap of validity, values, text and a length. A column
# is its own cells, and then those of any dictionary.
Fields = tuple[bytes | int | None, ...]
_ABSENT: Fields = (None,) * 5

_NUMBER_TYPES = "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"
_FORMATS = dict(zip(map(np.dtype, _NUMBER_TYPES), map(str.encode, "csilCSILefg"), strict=True))
_TIME_UNITS = {"s": b"s", "ms": b"m", "us": b"u", "ns": b"n"}
_NUMBERS = int, float, np.bool_, np.integer, np.floating
_PLAIN_INTEGERS = 1e15  # a larger one keeps its digits as text

_pack_length = struct.Struct("q").pack
_zones: dict[bytes, tzinfo] = {}
_dictionaries: dict[int, Fields] = {}


def fields_of(column: Any) -> Fields:
    """Of an array of NumPy or of pandas, or of an ArrowSource. It must outlive its fields."""
    if isinstance(column, np.ndarray):
        return _numpy_cells(column) + _ABSENT
    if isinstance(column, ArrowSource):
        return (None, None, *column.addresses(), None, *_ABSENT)
    if hasattr(column, "categories"):
        return _codes(column.codes) + _dictionary(column.categories)
    return _pandas_cells(column) + _ABSENT


@dataclass(frozen=True)
class Categories:
    """Values by their positions, as pandas.Categorical holds them."""

    codes: Array
    categories: Array

    def __len__(self) -> int:
        return len(self.codes)


@ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_char_p, ctypes.c_int64)
def zone_offset(name: bytes, seconds: int) -> float:
    """The library's km_zone_offset. No exception can pass through C, so any is an unknown zone."""
    try:
        ahead = datetime.fromtimestamp(seconds, _zones.get(name) or ZoneInfo(name.decode()))
        return (ahead.utcoffset() or timedelta()).total_seconds()
    except BaseException:
        return math.nan


def spell(values: Array) -> list[str]:
    """Each value as a CSV file would have it, where a gap is empty."""
    if values.dtype.kind == "M":
        return ["" if text == "NaT" else text for text in np.datetime_as_string(values, "auto")]
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "s")
    return ["" if _is_gap(value) else _spell(value) for value in values.tolist()]


def _spell(value: object) -> str:
    if isinstance(value, timedelta | np.timedelta64):
        return str(np.timedelta64(value) / np.timedelta64(1, "s"))
    return value.decode() if isinstance(value, bytes) else str(value)


def _is_gap(value: object) -> bool:
    if isinstance(value, float | np.floating | Decimal | np.datetime64 | np.timedelta64):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _bitmap(bits: Any) -> bytes:
    return np.packbits(bits, bitorder="little").tobytes()


def _with_gaps(cells: Fields, gaps: Array) -> Fields:
    return (cells[0], _bitmap(~gaps), *cells[2:])


def _numpy_cells(values: Array) -> Fields:
    if values.ndim != 1:
        raise ValueError("each of its cells is an array")
    letter, length = _FORMATS.get(values.dtype), _pack_length(len(values))
    if letter:
        return letter, None, values.tobytes(), None, length
    kind = values.dtype.kind
    if kind == "b":
        return b"b", None, _bitmap(values), None, length
    if kind in "iuf":  # of another byte order, or wider than Arrow's
        return _numpy_cells(values.astype(f"{kind}8"))
    if kind == "m":
        return _numpy_cells(values / np.timedelta64(1, "s"))
    if kind == "M":
        return _timestamps(values)
    if kind == "c":
        raise ValueError("Complex data not supported")
    return _objects(values.tolist())


def _timestamps(values: Array, zone: bytes = b"") -> Fields:
    unit = np.datetime_data(values.dtype)[0]
    if unit not in _TIME_UNITS:
        unit = "ns" if unit in ("ps", "fs", "as") else "s"
    ticks = values.astype(f"M8[{unit}]", copy=False).tobytes()
    valid = _bitmap(~np.isnat(values))
    return b"ts" + _TIME_UNITS[unit] + b":" + zone, valid, ticks, None, _pack_length(len(values))


def _strings(cells: list[str]) -> Fields:
    """Raises TypeError if a cell is no string."""
    joined = "".join(cells)
    text = joined.encode()
    sizes = map(len, cells) if len(text) == len(joined) else (len(cell.encode()) for cell in cells)
    offsets = struct.pack(f"{len(cells) + 1}q", *accumulate(sizes, initial=0))
    return b"U", None, offsets, text, _pack_length(len(cells))


def _objects(cells: list[Any]) -> Fields:
    """Booleans or numbers if they all are, and else the text that a CSV file would have."""
    try:
        return _strings(cells)
    except TypeError:
        cells = [cell if type(cell) is str or not _is_gap(cell) else None for cell in cells]
    kinds = set(map(type, cells)) - {type(None)}
    if kinds and kinds <= {bool, np.bool_}:
        truths = np.array(cells, float)
        return _with_gaps(_numpy_cells(truths == 1), np.isnan(truths))
    if np.timedelta64 not in kinds and all(issubclass(kind, _NUMBERS) for kind in kinds):
        numbers = np.array(cells, float)
        if kinds <= {float} or not (abs(numbers) >= _PLAIN_INTEGERS).any():
            return _numpy_cells(numbers)
    return _strings([c if type(c) is str else "" if c is None else _spell(c) for c in cells])


def _pandas_cells(values: Any) -> Fields:
    dtype = values.dtype
    zone = getattr(dtype, "tz", None)
    if zone is not None:
        name = b"UTC" if zone is timezone.utc else repr(zone).encode()
        _zones[name] = zone
        return _timestamps(np.asarray(values.tz_convert(None)), name)
    if isinstance(dtype, np.dtype):  # of dates and durations
        return _numpy_cells(np.asarray(values))
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):  # such as Int64, which has a mask
        filled = values.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return _with_gaps(_numpy_cells(filled), np.asarray(values.isna()))
    return _objects(np.asarray(values, object).tolist())


def _codes(codes: Array) -> Fields:
    """A gap is -1. Searching the bytes for it is quicker than asking NumPy."""
    values = codes.tobytes()
    valid = _bitmap(codes >= 0) if b"\xff" * codes.itemsize in values else None
    return _FORMATS[codes.dtype], valid, values, None, _pack_length(len(codes))


def _dictionary(categories: Any) -> Fields:
    """The categories cannot change, and may be far more than the rows, so they are kept."""
    cells = _dictionaries.get(id(categories))
    if cells is None:
        plain = isinstance(categories.dtype, np.dtype)
        cells = _numpy_cells(np.asarray(categories)) if plain else _pandas_cells(categories.array)
        _dictionaries[id(categories)] = cells
        weakref.finalize(categories, _dictionaries.pop, id(categories), None)
    return cells
