"""libsvm's stopping measure, recomputed in double precision from a solution's coefficients.

With beta = y alpha, both C-SVC and epsilon-SVR are

    minimise beta'K beta / 2 - y'beta + epsilon |beta|_1,  low <= beta <= high,  sum(beta) = 0

where C-SVC has epsilon = 0 and bounds [0, C] or [-C, 0] by class, and SVR has bounds [-C, C].
The measure is the steepest rate at which the objective falls when one coefficient rises and
another falls. It does not involve the bias.

`coef` has a row per training row, and a column per class pair in the order (0,1), (0,2) ...
(1,2) ... of the sorted classes, the later class being +1; for regression it has one column.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from bench.catalog import Race
from bench.errors import FailedError
from bench.formats import Floats, Labels, Table

Indices = NDArray[np.intp]

_BLOCK_ENTRIES = 1 << 22
_AT_BOUND = 1e-12  # of C: a coefficient this near its bound is on it
_BALANCED = 1e-6  # of C: the largest sum of coefficients that counts as 0


def gaussian_apply(x: Floats, z: Floats, coef: Floats, gamma: float) -> Floats:
    """K(x, z) @ coef, a block of rows at a time."""
    # The norms ride along as two extra features, so one product gives -gamma |x - z|^2.
    right = np.column_stack([2 * gamma * z, np.full(len(z), -gamma), -gamma * _norms(z)])
    result = np.empty((len(x), coef.shape[1]))
    step = max(1, _BLOCK_ENTRIES // max(1, len(z)))
    for start in range(0, len(x), step):
        rows = x[start : start + step]
        block = np.column_stack([rows, _norms(rows), np.ones(len(rows))]) @ right.T
        result[start : start + step] = np.exp(block, out=block) @ coef
    return result


def blocks(race: Race, y: Labels, coef: Floats) -> Iterator[tuple[Indices, Indices, Indices]]:
    """Per class: its rows, the pairs that it is in, and the support vectors of those pairs."""
    if race.regression:
        yield np.arange(len(y)), np.arange(1), np.flatnonzero(coef[:, 0])
        return
    classes = np.unique(y)
    for label in classes:
        pairs = np.flatnonzero([label in pair for pair in combinations(classes, 2)])
        yield np.flatnonzero(y == label), pairs, np.flatnonzero(coef[:, pairs].any(axis=1))


def violation(race: Race, train: Table, coef: Floats) -> float:
    """The largest over all pairs. Coefficients that break a constraint raise FailedError."""
    problems = list(_problems(race, train.y))
    if coef.shape[1] != len(problems):
        raise FailedError(f"{coef.shape[1]} columns of coefficients, expected {len(problems)}")

    fitted = np.zeros_like(coef)
    for rows, pairs, support in blocks(race, train.y, coef):
        fitted[np.ix_(rows, pairs)] = gaussian_apply(
            train.x[rows], train.x[support], coef[np.ix_(support, pairs)], race.gamma
        )
    return max(
        _gap(race, coef[:, p], target - fitted[:, p], low, high)
        for p, (target, low, high) in enumerate(problems)
    )


def _problems(race: Race, y: Labels) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Target and bounds of each problem. A row outside a pair is held at 0 by its bounds."""
    cost = np.full(len(y), float(race.cost))
    if race.regression:
        yield y, -cost, cost
        return
    for earlier, later in combinations(np.unique(y), 2):
        yield np.where(y == later, 1.0, -1.0), -cost * (y == earlier), cost * (y == later)


def _gap(race: Race, beta: Floats, residual: Floats, low: Floats, high: Floats) -> float:
    slack, epsilon = _AT_BOUND * race.cost, race.epsilon or 0.0
    if not np.all((low - slack <= beta) & (beta <= high + slack)):  # phrased so that NaN fails
        raise FailedError("a coefficient is outside its bounds")
    if abs(beta.sum()) > _BALANCED * race.cost:
        raise FailedError(f"a column of coefficients sums to {beta.sum():g}, not 0")
    rising = (residual - np.where(beta < 0, -epsilon, epsilon))[beta < high - slack]
    falling = (residual - np.where(beta > 0, epsilon, -epsilon))[beta > low + slack]
    return float(rising.max(initial=-np.inf) - falling.min(initial=np.inf))


def _norms(x: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", x, x)
    return squares
