"""Seeded rows like those of a learned embedding."""

import numpy as np

from bench.formats import Table


def draw(rows: int, features: int, classes: int, part: int = 0) -> Table:
    """Rows of unit length, whose classes overlap. As in learned embeddings, they share an offset,
    and their variance falls off across directions that are not the axes."""
    shared, own = np.random.default_rng(features), np.random.default_rng([rows, part])
    axes = np.linalg.qr(shared.normal(size=(features, features)))[0]
    spreads = 1 / np.sqrt(10 + np.arange(features))
    centres = shared.normal(0, np.sqrt(3 * np.log(4 * classes) / features), (classes, features))
    y = own.integers(classes, size=rows)
    x = (own.normal(size=(rows, features)) + centres[y] + shared.normal(0, 0.5, features)) * spreads
    x = x @ axes
    return Table(x / np.linalg.norm(x, axis=1, keepdims=True), y.astype(np.float64))
