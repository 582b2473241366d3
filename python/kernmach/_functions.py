"""What kgram, kmercer and ktest do.

Rows are an array, a frame or a list of strings, and all their columns are used. `options`
are the tool's, with _ for -.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from kernmach._context import Context, Options, context
from kernmach._library import Floats, Handle, lib
from kernmach._table import Table, table_of, trimmed


def gram(
    X: Any,
    Y: Any = None,
    kernel: str | None = None,
    *,
    n_jobs: int | None = None,
    device: str = "cpu",
    **options: Any,
) -> Floats:
    """K(x, y), with a row for each x in X and a column for each y in Y, which defaults to X."""
    ctx = context(n_jobs, device)
    left, right = (table_of(X, "x"), None) if Y is None else _pair(X, Y)
    rows, columns = left.data(ctx), right.data(ctx) if right else None
    if right:
        options = dict(_adding_categories(options, left, rows, right))
    settings = ctx.options({"kernel": kernel, **options})

    def work() -> Floats:
        create, free = lib.km_operator_create, lib.km_operator_free
        matrix = ctx.create(create, free, ctx, rows, columns, settings, borrowed=[ctx, settings])
        K = np.empty((lib.km_operator_rows(matrix), lib.km_operator_columns(matrix)))
        ctx.check(lib.km_operator_block(matrix, 0, K.shape[0], 0, K.shape[1], K.ctypes.data))
        return K

    return ctx.run(work)


def mercer(
    kernel: Any, X: Any = None, *, n_jobs: int | None = None, device: str = "cpu", **options: Any
) -> Any:
    """Judges an expression, on X or on points of its own, or judges a square matrix.

    The result's `verdict` is "proved", "passed" or "failed"; see kmercer(1) for the rest.
    """
    ctx = context(n_jobs, device)
    if isinstance(kernel, str):
        judge, data = lib.km_mercer_kernel, None if X is None else table_of(X, "x").data(ctx)
        if isinstance(options.get("domain"), tuple | list):
            options["domain"] = ":".join(
                "" if end is None else str(end) for end in options["domain"]
            )
        options["kernel"] = kernel
    elif X is None:
        judge, data = lib.km_mercer_matrix, table_of(kernel).data(ctx)
    else:
        raise ValueError("a matrix is judged by itself, without X")
    return _report(ctx, judge, data, ctx.options(options), None)


def mmd(
    X: Any,
    Y: Any,
    kernel: str | None = None,
    *,
    n_jobs: int | None = None,
    device: str = "cpu",
    **options: Any,
) -> Any:
    """Tests whether two samples have one distribution, by `statistic` and `p_value`."""
    ctx, (first, second) = context(n_jobs, device), _pair(X, Y)
    settings = ctx.options({"kernel": kernel, **options})
    return _report(ctx, lib.km_mmd, first.data(ctx), second.data(ctx), settings)


def hsic(
    X: Any,
    Y: Any,
    kernel: str | None = None,
    *,
    n_jobs: int | None = None,
    device: str = "cpu",
    **options: Any,
) -> Any:
    """Tests whether the rows of X and of Y are independent, by `statistic` and `p_value`."""
    ctx, first = context(n_jobs, device), table_of(X, "x")
    table = first.beside(table_of(Y, "y"))
    places = table.references(range(table.width))
    sides = {"x": places[: first.width], "y": places[first.width :]}
    settings = ctx.options({"kernel": kernel, **sides, **options})
    return _report(ctx, lib.km_hsic, table.data(ctx), settings)


def _pair(X: Any, Y: Any) -> tuple[Table, Table]:
    """Two frames meet by their columns' labels, and anything else by position."""
    first, second = table_of(X, "x"), table_of(Y, "x")
    if first.width != second.width:
        raise ValueError(f"X has {first.width} columns, and Y has {second.width}")
    if not (first.labels and second.labels):
        names = second.names if second.labels else first.names
        first, second = first.named(names), second.named(names)
    elif first.labels != second.labels and sorted(first.labels) == sorted(second.labels):
        first, second = first.named(first.labels), second.named(second.labels)
    binary = first.binary and second.binary
    return replace(first, binary=binary), replace(second, binary=binary)


def _adding_categories(options: Options, left: Table, rows: Handle, right: Table) -> Options:
    """The right table gives the columns their meanings, but a category of the left is one too."""
    names = enumerate(left.names or [])
    declared = {trimmed(name) for k, name in names if lib.km_data_is_categorical(rows, k)}
    positions = [k for k, name in enumerate(right.names or []) if trimmed(name) in declared]
    given = options.get("categorical")
    listed = list(given) if isinstance(given, list | tuple) else [given]
    return {**options, "categorical": listed + right.references(positions)}


def _report(ctx: Context, function: Any, *arguments: object) -> Any:
    return Bunch(**ctx.run(lambda: ctx.report(function, ctx, *arguments)))
