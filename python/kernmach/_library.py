"""The C library's calls, as its headers describe them. ctypes releases the GIL around each."""

import ctypes
import enum
from collections.abc import Sequence
from ctypes import c_bool, c_char_p, c_double, c_int, c_size_t, c_ssize_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Array = NDArray[Any]


class Status(enum.IntEnum):
    OK, OPTION, DATA, SYSTEM, MEMORY, NUMERIC, CANCELLED = range(7)


class Result(enum.IntEnum):
    PREDICTIONS, CLASS_INDICES, DECISIONS, CLASS_SCORES, PROBABILITIES, DEVIATIONS = range(6)
    P_VALUES = 6


_TYPES: dict[str, Any] = {
    "p": c_void_p,
    "t": c_char_p,
    "n": c_size_t,
    "o": c_ssize_t,
    "i": c_int,
    "b": c_bool,
    "d": c_double,
    "-": None,
}

# Each call's result, and then its arguments, by the letters above.
_SIGNATURES = {
    "version": "t ",
    "context_create": "p ",
    "context_free": "- p",
    "context_set_threads": "- pn",
    "context_set_device": "i pt",
    "context_threads": "n p",
    "context_error": "t p",
    "python_listen": "- pp",
    "python_data": "i pnpppp",
    "python_predict": "i ppnnpp",
    "python_reasons": "- pnnpppp",
    "python_index_end": "n p",
    "python_item": "d pnn",
    "options_create": "p ",
    "options_free": "- p",
    "options_set": "i pptt",
    "arrays_dense": "i pnnipoop",
    "arrays_csr": "i pnnipippp",
    "arrays_set_targets": "i pppn",
    "arrays_set_weights": "i ppp",
    "arrays_set_errors": "i ppp",
    "arrays_set_names": "i pppn",
    "arrays_set_classes": "i pppn",
    "arrays_set_text_classes": "i pppn",
    "arrays_variance": "i ppp",
    "arrays_free": "- p",
    "fit_arrays": "i pppp",
    "array_predictor_create": "i ppp",
    "array_predictor_free": "- p",
    "result_width": "n pi",
    "predict_arrays": "i ppip",
    "predict_covariance": "i ppnp",
    "data_from_numbers": "i pnnppp",
    "data_from_sparse": "i pnppppp",
    "data_read_for": "i ptppp",
    "data_rows": "n p",
    "data_is_categorical": "b pn",
    "data_free": "- p",
    "fit": "i pppp",
    "predictor_create": "i ppppp",
    "predictor_free": "- p",
    "predict": "i pp",
    "data_columns": "n p",
    "data_name": "t pn",
    "data_cell": "t pnnp",
    "predictor_terms": "n ppp",
    "predictor_use": "i pn",
    "predictor_report": "i pp",
    "importance": "i ppp",
    "model_load": "i ptp",
    "model_from_bytes": "i ptnp",
    "model_save": "i pppp",
    "model_save_onnx": "i ppp",
    "model_report": "i ppp",
    "model_free": "- p",
    "model_features": "n p",
    "model_classes": "n ppp",
    "model_support": "n pp",
    "model_coefficients": "n pppp",
    "model_biases": "n pp",
    "model_sigmoids": "n pp",
    "model_iterations": "n pp",
    "output_open": "i ptp",
    "output_open_buffer": "i pp",
    "output_bytes": "p pp",
    "output_commit": "i pp",
    "output_free": "- p",
    "report_json": "t pi",
    "report_free": "- p",
    "operator_create": "i ppppp",
    "operator_rows": "n p",
    "operator_columns": "n p",
    "operator_block": "i pnnnnp",
    "operator_free": "- p",
    "mercer_kernel": "i ppppp",
    "mercer_matrix": "i ppppp",
    "mmd": "i ppppp",
    "hsic": "i pppp",
}


def _load() -> ctypes.CDLL:
    library = ctypes.CDLL(str(Path(__file__).with_name("libkernmach_python.so")))
    for name, signature in _SIGNATURES.items():
        function = getattr(library, f"km_{name}")
        function.restype = _TYPES[signature[0]]
        function.argtypes = [_TYPES[letter] for letter in signature[2:]]
    return library


lib = _load()


class Handle:
    """A pointer of the library's. It is freed with this object, before what it borrows."""

    def __init__(self, free: Any, pointer: int | None, borrowed: Sequence[object] = ()) -> None:
        self._free, self._as_parameter_, self.borrowed = free, pointer, list(borrowed)
        if not pointer:
            raise MemoryError

    def __del__(self) -> None:
        self._free(self._as_parameter_)


def encode(text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"text may not hold a NUL character: {text[:60]!r}")
    return text.encode()


def strings(texts: Sequence[str]) -> "ctypes.Array[c_char_p]":
    array = (c_char_p * len(texts))()
    array[:] = list(map(encode, texts))
    return array


def copy_of(address: c_void_p, count: int, dtype: Any) -> Array:
    """An array that the library lends."""
    array = np.empty(count, dtype)
    ctypes.memmove(array.ctypes.data, address, array.nbytes)
    return array
