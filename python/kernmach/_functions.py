"""What kgram, kmercer and ktest do.

Rows are an array, a frame or a list of strings, and all their columns are used. `options`
are the tool's, with _ for -.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from kernmach._context import Context, context
from kernmach._library import Floats, lib
from kernmach._table import Table, labels_of, table_of, trimmed, truths_as_numbers


def gram(
    X: Any, Y: Any = None, kernel: str | None = None, *, n_jobs: int | None = None, **options: Any
) -> Floats:
    """K(x, y), with a row for each x in X and a column for each y in Y, which defaults to X."""
    ctx = context(n_jobs)
    left, right = (_numeric(X), None) if Y is None else _pair(X, Y)
    rows, columns = left.data(ctx), right.data(ctx) if right else None
    settings = ctx.options((right or left).declare({"kernel": kernel, **options}))

    def work() -> Floats:
        create, free = lib.km_operator_create, lib.km_operator_free
        matrix = ctx.create(create, free, ctx, rows, columns, settings, borrowed=[ctx, settings])
        K = np.empty((lib.km_operator_rows(matrix), lib.km_operator_columns(matrix)))
        ctx.check(lib.km_operator_block(matrix, 0, K.shape[0], 0, K.shape[1], K.ctypes.data))
        return K

    return ctx.run(work)


def mercer(kernel: Any, X: Any = None, *, n_jobs: int | None = None, **options: Any) -> Any:
    """Judges an expression, on X or on points of its own, or judges a square matrix.

    The result's `verdict` is "proved", "passed" or "failed"; see kmercer(1) for the rest.
    """
    ctx = context(n_jobs)
    if isinstance(kernel, str):
        judge, data = lib.km_mercer_kernel, None
        if X is not None:
            table = _numeric(X)
            data, options = table.data(ctx), dict(table.declare(options))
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
    X: Any, Y: Any, kernel: str | None = None, *, n_jobs: int | None = None, **options: Any
) -> Any:
    """Tests whether two samples have one distribution, by `statistic` and `p_value`."""
    ctx, (first, second) = context(n_jobs), _pair(X, Y)
    settings = ctx.options(first.declare({"kernel": kernel, **options}))
    return _report(ctx, lib.km_mmd, first.data(ctx), second.data(ctx), settings)


def hsic(
    X: Any, Y: Any, kernel: str | None = None, *, n_jobs: int | None = None, **options: Any
) -> Any:
    """Tests whether the rows of X and of Y are independent, by `statistic` and `p_value`."""
    ctx, first = context(n_jobs), _numeric(X)
    table = first.beside(_numeric(Y, "y"))
    places = table.references(range(len(table.columns)))
    sides = {"x": places[: len(first.columns)], "y": places[len(first.columns) :]}
    settings = ctx.options(table.declare({"kernel": kernel, **sides, **options}))
    return _report(ctx, lib.km_hsic, table.data(ctx), settings)


def _numeric(X: Any, stem: str = "x") -> Table:
    """A truth value is a number here, as it is to NumPy."""
    table = table_of(X, stem)
    return replace(table, columns=list(map(truths_as_numbers, table.columns)))


def _pair(X: Any, Y: Any) -> tuple[Table, Table]:
    """Two frames meet by their columns' labels, and anything else by position.

    A column that either declares a category is one in both.
    """
    first, second = _numeric(X), _numeric(Y)
    if len(first.columns) != len(second.columns):
        raise ValueError(f"X has {len(first.columns)} columns, and Y has {len(second.columns)}")
    x_labels, y_labels = labels_of(X), labels_of(Y)
    if not (x_labels and y_labels):
        names = second.names if y_labels else first.names
        first, second = first.named(names), second.named(names)
    elif x_labels != y_labels and sorted(x_labels) == sorted(y_labels):
        first, second = first.named(x_labels), second.named(y_labels)
    declared = {trimmed(t.names[k]) for t in (first, second) if t.names for k in t.categories}

    def agreed(table: Table) -> Table:
        categories = [k for k, name in enumerate(table.names or []) if trimmed(name) in declared]
        return replace(table, binary=first.binary and second.binary, categories=categories)

    return agreed(first), agreed(second)


def _report(ctx: Context, function: Any, *arguments: object) -> Any:
    return Bunch(**ctx.run(lambda: ctx.report(function, ctx, *arguments)))
