"""Labelled sparse matrices, too wide to hold dense: read, generated and written."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.formats import Floats

ROWS, FEATURES, NON_ZEROS = 200_000, 50_000, 20  # of the generated set


@dataclass(frozen=True)
class Sparse:
    rows: NDArray[np.int32]  # these three have an entry for each non-zero
    columns: NDArray[np.int32]
    values: Floats
    y: Floats

    @property
    def features(self) -> int:
        return int(self.columns.max()) + 1

    def times(self, w: Floats) -> Floats:
        return np.array(np.bincount(self.rows, self.values * w[self.columns], len(self.y)))


def read(path: Path) -> Sparse:
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
        filled = (line for line in file if line.strip())
        lines = [np.array(line.replace(":", " ").split(), np.float64) for line in filled]
    pairs = np.concatenate([line[1:] for line in lines])
    rows = np.repeat(np.arange(len(lines), dtype=np.int32), [len(line) // 2 for line in lines])
    y = np.array([line[0] for line in lines])
    return Sparse(rows, pairs[::2].astype(np.int32) - 1, pairs[1::2].copy(), y)


def generate(path: Path) -> None:
    """Writes unit rows in libsvm's format. The class is the side of a plane, with noise."""
    rng = np.random.default_rng(0)
    # Adding 0, 1, 2 ... to sorted draws makes a row's columns distinct.
    draws = rng.integers(FEATURES - NON_ZEROS + 1, size=(ROWS, NON_ZEROS))
    columns = np.sort(draws, axis=1) + np.arange(NON_ZEROS)
    values = rng.uniform(0.1, 1, columns.shape)
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    f = (values * rng.normal(size=FEATURES)[columns]).sum(axis=1) + rng.normal(0, 0.3, ROWS)
    cells = np.stack([columns + 1, values], axis=2).reshape(ROWS, -1)
    np.savetxt(path, np.column_stack([np.sign(f), cells]), fmt="%d" + " %d:%.6f" * NON_ZEROS)
