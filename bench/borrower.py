"""Fits an SVM to a generated float matrix through libkernmach.so, and prints JSON of the cost.

It runs in a process of its own, so that the peak of resident memory is this fit's:

    python borrower.py LIBRARY arrays|table ROWS COLUMNS [OPTION=VALUE...]
"""

import ctypes
import json
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FLOAT32 = 1  # KM_FLOAT32
SEPARATION = 2.5  # of each class's centre from the boundary, in standard deviations
WARM_UP_ROWS = 1000

Matrix = NDArray[np.float32]
Vector = NDArray[np.float64]


class Library:
    def __init__(self, path: str, settings: Sequence[str]) -> None:
        self._calls = ctypes.CDLL(path)
        self._calls.km_context_create.restype = ctypes.c_void_p
        self._calls.km_options_create.restype = ctypes.c_void_p
        self._calls.km_context_error.restype = ctypes.c_char_p
        self._calls.km_model_support.restype = ctypes.c_size_t
        self._context = ctypes.c_void_p(self._calls.km_context_create())
        self._options = ctypes.c_void_p(self._calls.km_options_create())
        for setting in ("method=svc", "cost=1", *settings):
            self._call("km_options_set", self._options, *setting.encode().split(b"=", 1))

    def _call(self, name: str, *arguments: object) -> None:
        """Integers are passed at the width of a pointer, as addresses and sizes need."""
        wide = (ctypes.c_ssize_t(item) if isinstance(item, int) else item for item in arguments)
        if getattr(self._calls, name)(self._context, *wide):
            sys.exit(self._calls.km_context_error(self._context).decode())

    def _make(self, name: str, *arguments: object) -> ctypes.c_void_p:
        handle = ctypes.c_void_p()
        self._call(name, *arguments, ctypes.byref(handle))
        return handle

    def fit_arrays(self, x: Matrix, y: Vector) -> int:
        """Returns the number of support vectors."""
        kind = ctypes.c_int(FLOAT32)
        arrays = self._make("km_arrays_dense", *x.shape, kind, x.ctypes.data, *x.strides)
        self._call("km_arrays_set_targets", arrays, y.ctypes.data, 1)
        model = self._make("km_fit_arrays", arrays, self._options)
        return int(self._calls.km_model_support(model, None))

    def fit_table(self, table: Vector) -> int:
        data = self._make("km_data_from_numbers", *table.shape, table.ctypes.data, None)
        model = self._make("km_fit", data, self._options)
        return int(self._calls.km_model_support(model, None))


def two_classes(rows: int, columns: int) -> tuple[Matrix, Vector]:
    """Normal clouds, folded so that they do not overlap. No large temporary raises the peak."""
    x = np.random.default_rng(0).standard_normal((rows, columns), dtype=np.float32)
    y = np.ones(rows)
    y[::2] = -1
    first = x[:, 0]
    first += SEPARATION
    np.abs(first, out=first)
    first[::2] *= -1
    return x, y


def status_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(f"{field}:"))


def main() -> None:
    path, way, rows, columns, *settings = sys.argv[1:]
    library = Library(path, settings)
    x, y = two_classes(int(rows), int(columns))
    library.fit_arrays(x[:WARM_UP_ROWS], y[:WARM_UP_ROWS])  # loads the code and starts the threads
    table = np.empty((len(x) if way == "table" else 0, x.shape[1] + 1))
    table[:, :-1], table[:, -1] = x[: len(table)], y[: len(table)]
    before, start = status_bytes("VmRSS"), time.perf_counter()
    support = library.fit_table(table) if way == "table" else library.fit_arrays(x, y)
    seconds = time.perf_counter() - start
    json.dump(
        {"seconds": seconds, "bytes": status_bytes("VmHWM") - before, "support": support},
        sys.stdout,
    )


if __name__ == "__main__":
    main()
