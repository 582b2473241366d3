"""Times the NumPy and scikit-learn calls that kgram and kmercer stand against; prints JSON.

    python -m bench.numerics gram DATA GAMMA OUTPUT
    python -m bench.numerics eigenvalues DATA GAMMA

It is a process of its own so that its peak memory and its threads are its own. Imports and reading
are not timed.
"""

import json
import sys
from pathlib import Path

import numpy as np

from bench import formats, timing
from bench.formats import Floats


def gram(x: Floats, gamma: float, output: str) -> dict[str, float]:
    from sklearn.metrics.pairwise import rbf_kernel

    return {"seconds": timing.clock(lambda: np.save(output, rbf_kernel(x, gamma=gamma)))}


def eigenvalues(x: Floats, gamma: float) -> dict[str, float]:
    matrix = np.tanh(gamma * x @ x.T)
    least: list[float] = []
    seconds = timing.clock(lambda: least.append(float(np.linalg.eigvalsh(matrix)[0])))
    return {"seconds": seconds, "min_eigenvalue": least[0]}


def main(job: str, data: str, gamma: str, *output: str) -> None:
    x = formats.read(Path(data)).x
    result = gram(x, float(gamma), *output) if job == "gram" else eigenvalues(x, float(gamma))
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
