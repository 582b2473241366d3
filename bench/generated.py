"""Seeded rows that are uniform in [-1, 1], and two targets for them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from bench import formats
from bench.context import Context
from bench.formats import Floats, Table

CROSS_SVM = ["--scale", "none", "-c", "10", "--kernel", "rbf(0.5)"]


def smooth(x: Floats) -> Floats:
    noise = np.random.default_rng(len(x) + 1).normal(0, 0.1, len(x))
    y: Floats = np.sin(2 * x[:, 0] * x[:, 1]) + np.cos(x[:, 2] + x[:, 3]) + x[:, 4] * x[:, 5]
    return y + noise


def cross(x: Floats) -> Floats:
    return np.where(x[:, 0] * x[:, 1] > 0, 1.0, -1.0)


@contextmanager
def generated(
    context: Context, rows: int, features: int, target: Callable[[Floats], Floats]
) -> Iterator[Path]:
    path = context.settings.work / f"generated-{rows}.npy"
    x = np.random.default_rng(rows).uniform(-1, 1, (rows, features))
    try:
        formats.write(path, Table(x, target(x)))
        del x
        yield path
    finally:
        path.unlink(missing_ok=True)
