"""The floor: how long the kernel's dot products would take at the speed of sgemm."""

from functools import cache

import numpy as np

from bench import kkt, timing
from bench.catalog import Race
from bench.formats import Floats, Table

DEFINITION = (
    "The floor is 2 x rows x support vectors x features operations at the measured sgemm speed; "
    "its share is the floor over `seconds.fit`. With many classes, a row counts once against "
    "each distinct support vector of the pairs that its class is in. With sparse data, features "
    "are the mean non-zeros of a row. The exponentials and the symmetry of K are left out."
)


@cache
def gemm_flops(real: type[np.float32 | np.float64] = np.float32) -> float:
    """NumPy's best rate on all cores."""
    n = 3072
    a, b, product = np.random.default_rng(0).random((3, n, n)).astype(real)
    times = timing.repeated(lambda: timing.clock(lambda: np.matmul(a, b, out=product)), 10)
    return 2 * n**3 / min(times)


def seconds(race: Race, train: Table, coef: Floats) -> float:
    entries = sum(len(rows) * len(support) for rows, _, support in kkt.blocks(race, train.y, coef))
    features = np.count_nonzero(train.x) / len(train.x) if race.sparse else train.x.shape[1]
    return float(2 * entries * features / gemm_flops())
