"""A model of the library's: its parts, its predictions and its file."""

import ctypes
import json
import os
import threading
from collections.abc import Callable, Hashable
from ctypes import byref, c_void_p
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from kernmach import _arrays
from kernmach._context import Context, Options, context
from kernmach._library import Array, Floats, Handle, Result, copy_of, lib

FilePath = str | os.PathLike[str]

_FEW_ROWS = 256  # are predicted too soon for Ctrl-C to matter
_KEPT_PREDICTORS = 4  # such as for classes, probabilities and two intervals


class Model:
    def __init__(self, handle: Handle) -> None:
        self.handle = handle
        self._predictors = threading.local()

    @classmethod
    def made_by(cls, ctx: Context, function: Any, *arguments: object) -> "Model":
        return cls(ctx.create(function, lib.km_model_free, ctx, *arguments))

    def __reduce__(self) -> tuple[Callable[[bytes], "Model"], tuple[bytes]]:
        return from_bytes, (self._bytes(),)

    def _bytes(self) -> bytes:
        output, size = self._write(context(), lib.km_output_open_buffer), ctypes.c_size_t()
        start = lib.km_output_bytes(output, byref(size))
        return bytes((ctypes.c_char * size.value).from_address(start))

    @cached_property
    def schema(self) -> dict[str, Any]:
        """From the header that kernmach-model(5) describes."""
        return dict(json.loads(self._bytes().split(b"\n", 2)[1])["schema"])

    @property
    def has_text_classes(self) -> bool:
        targets = [column for column in self.schema["columns"] if column["role"] == "target"]
        return any(column.get("match") == "spelling" for column in targets)

    def save(self, path: FilePath, *, onnx: bool = False) -> None:
        # A context that has read a private file would write private ones, so this takes a new one.
        self._write(Context(1), lib.km_output_open, c_path(path), onnx=onnx)

    def _write(self, ctx: Context, opener: Any, *arguments: object, onnx: bool = False) -> Handle:
        output = ctx.create(opener, lib.km_output_free, ctx, *arguments)
        if onnx:
            ctx.check(lib.km_model_save_onnx(ctx, self.handle, output))
        else:
            ctx.check(lib.km_model_save(ctx, self.handle, ctx.options({}), output))
        ctx.check(lib.km_output_commit(ctx, output))
        return output

    @cached_property
    def report(self) -> dict[str, Any]:
        ctx = context()
        return ctx.report(lib.km_model_report, ctx, self.handle)

    def part(self, getter: Any, dtype: Any, width: int = 1) -> Array:
        address = c_void_p()
        return copy_of(address, width * getter(self.handle, byref(address)), dtype)

    def support(self) -> Array:
        return self.part(lib.km_model_support, np.uint32).astype(np.int32)

    def biases(self) -> Floats:
        return self.part(lib.km_model_biases, np.float64)

    def class_numbers(self) -> Floats:
        """NaN for a word."""
        return self.part(lambda model, at: lib.km_model_classes(model, at, None), np.float64)

    def coefficients(self) -> Any:
        """A sparse matrix, with a row for each stored point and a column for each output."""
        places, points = [c_void_p() for _ in range(3)], lib.km_model_support(self.handle, None)
        width = lib.km_model_coefficients(self.handle, *map(byref, places))
        starts = copy_of(places[0], points + 1, np.intp)
        outputs = copy_of(places[1], starts[-1], np.int32)
        values = copy_of(places[2], starts[-1], np.float64)
        return sparse.csr_matrix((values, outputs, starts), (points, width))

    def holds_weights(self) -> bool:
        """Whether it has weights of its kernel's features, in place of rows and coefficients."""
        return "feature_weights" in self.report

    def row_coefficients(self, rows: int) -> Floats:
        """The same, dense, and with a row for each training row."""
        stored = self.coefficients().toarray()
        coefficients = np.zeros((rows, stored.shape[1]))
        coefficients[self.support()] = stored
        return coefficients

    def width(self, result: Result) -> int:
        return int(lib.km_result_width(self.handle, result))

    def _serve(
        self,
        ctx: Context,
        purpose: Hashable | None,
        create: Callable[[], Handle],
        use: Callable[[Handle], int],
        rows: int,
    ) -> None:
        """A predictor has prepared the stored points, so each thread keeps its last few.

        One whose `purpose` is None is not kept.
        """
        kept: dict[Hashable, Handle] = vars(self._predictors).setdefault("kept", {})

        def work() -> None:
            predictor = kept.pop((ctx, purpose), None) or create()
            status = use(predictor)
            if purpose is not None:
                kept[ctx, purpose] = predictor
                if len(kept) > _KEPT_PREDICTORS:
                    del kept[next(iter(kept))]
            ctx.check(status)

        ctx.run(work, brief=rows <= _FEW_ROWS)

    def apply(self, ctx: Context, X: Any, result: Result) -> Floats:
        """To a matrix of the model's features."""
        return self._fill(ctx, X, lib.km_predict_arrays, result, self.width(result))

    def covariance(self, ctx: Context, X: Any, target: int) -> Floats:
        return self._fill(ctx, X, lib.km_predict_covariance, target, X.shape[0])

    def _fill(self, ctx: Context, X: Any, call: Any, which: int, width: int) -> Floats:
        out, arrays = np.empty((X.shape[0], width)), _arrays.borrow(ctx, X)

        def create() -> Handle:
            make, free = lib.km_array_predictor_create, lib.km_array_predictor_free
            return ctx.create(make, free, ctx, self.handle, borrowed=[ctx, self.handle])

        def use(predictor: Handle) -> int:
            return int(call(predictor, arrays, which, out.ctypes.data))

        self._serve(ctx, "arrays", create, use, len(out))
        return out

    def apply_to_table(
        self, ctx: Context, data: Handle, heading: Hashable | None, given: Options, wanted: range
    ) -> tuple[Floats, Array]:
        """The wanted columns of kpredict's numbers, and the positions of any classes.

        Tables with equal headings share a predictor. The heading is None where it is unknown.
        """
        rows = lib.km_data_rows(data)
        numbers, classes = np.empty((rows, len(wanted))), np.empty(rows, np.intp)
        places = wanted.start, len(wanted), numbers.ctypes.data, classes.ctypes.data
        self._serve(
            ctx,
            None if heading is None else (heading, repr(given)),
            lambda: self.table_predictor(ctx, data, given),
            lambda predictor: lib.km_python_predict(predictor, data, *places),
            rows,
        )
        return numbers, classes

    def terms(self, ctx: Context, data: Handle, deviations: bool) -> dict[str, Array]:
        """The columns of `kpredict --terms`, by name."""

        def work() -> dict[str, Array]:
            predictor = self.table_predictor(ctx, data, {"terms": True, "std": bool(deviations)})
            first, names = ctypes.c_size_t(), ctypes.POINTER(ctypes.c_char_p)()
            width = lib.km_predictor_terms(predictor, byref(first), byref(names))
            numbers = np.empty((lib.km_data_rows(data), width))
            places = first.value, width, numbers.ctypes.data, None
            ctx.check(lib.km_python_predict(predictor, data, *places))
            return {names[k].decode(): numbers[:, k] for k in range(width)}

        return ctx.run(work)

    def table_predictor(self, ctx: Context, data: Handle, given: Options) -> Handle:
        options = ctx.options(given)
        create, free = lib.km_predictor_create, lib.km_predictor_free
        borrowed = [ctx, self.handle, options]
        return ctx.create(create, free, ctx, self.handle, data, options, borrowed=borrowed)


def from_bytes(saved: bytes) -> Model:
    return Model.made_by(context(), lib.km_model_from_bytes, saved, len(saved))


def c_path(path: FilePath) -> bytes:
    """Absolute, since the library takes "-" for a standard stream."""
    name = os.fsencode(Path(path).absolute())
    if b"\0" in name:
        raise ValueError("embedded null byte")
    return name
