"""Lends NumPy's and SciPy's matrices to the library."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from kernmach._context import Context
from kernmach._library import Array, Handle, lib, strings

REAL_TYPES = (np.float64, np.float32)  # in the order of km_real_type


def borrow(ctx: Context, X: Any) -> Handle:
    """X is a two-dimensional array or a CSR matrix, of one of REAL_TYPES."""
    real = REAL_TYPES.index(X.dtype)
    if isinstance(X, np.ndarray):
        layout: tuple[int, ...] = (X.ctypes.data, *X.strides)
        return ctx.create(
            lib.km_arrays_dense, lib.km_arrays_free, ctx, *X.shape, real, *layout, borrowed=[X]
        )
    X.check_format()  # the library trusts the arrays' lengths
    if np.any(np.diff(X.indptr) < 0):
        raise ValueError("the sparse matrix's indptr must not fall")
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    wide = X.indices.dtype != np.int32 or X.indptr.dtype != np.int32
    values = np.ascontiguousarray(X.data)
    starts, indices = (
        np.ascontiguousarray(part, np.int64 if wide else np.int32) for part in (X.indptr, X.indices)
    )
    layout = (values.ctypes.data, int(wide), starts.ctypes.data, indices.ctypes.data)
    parts = [values, starts, indices]
    return ctx.create(
        lib.km_arrays_csr, lib.km_arrays_free, ctx, *X.shape, real, *layout, borrowed=parts
    )


def set_targets(ctx: Context, arrays: Handle, targets: Array) -> None:
    targets = np.ascontiguousarray(targets, np.float64).reshape(len(targets), -1)
    arrays.borrowed.append(targets)
    ctx.check(lib.km_arrays_set_targets(ctx, arrays, targets.ctypes.data, targets.shape[1]))


def set_by_row(ctx: Context, arrays: Handle, setter: Any, numbers: Array) -> None:
    numbers = np.ascontiguousarray(numbers, np.float64)
    arrays.borrowed.append(numbers)
    ctx.check(setter(ctx, arrays, numbers.ctypes.data))


def set_names(ctx: Context, arrays: Handle, setter: Any, names: Sequence[str]) -> None:
    arrays.borrowed.append(strings(names))
    ctx.check(setter(ctx, arrays, arrays.borrowed[-1], len(names)))


def variance(ctx: Context, arrays: Handle) -> float:
    value = ctypes.c_double()
    ctx.check(lib.km_arrays_variance(ctx, arrays, ctypes.byref(value)))
    return value.value
