"""Prints CatBoost's conformalised quantiles for a table's test rows, as JSON.

    python -m bench.intervals THREADS LEVEL TRAIN TEST

One model learns both quantiles from four fifths of the rows. The rest widen them until they hold
(Romano, Patterson and Candes 2019).
"""

import json
import math
import sys
from pathlib import Path

import numpy as np

from bench import tables
from bench.boosting import CATBOOST, MODELS, frames


def main(threads: str, level: str, train: str, test: str) -> None:
    x, y, rows = frames(tables.load("intervals", Path(train), Path(test)))
    tail = (1 - float(level)) / 2
    held, fitted = np.split(np.random.default_rng(0).permutation(len(y)), [len(y) // 5])
    model = MODELS[CATBOOST](True, int(threads), x)
    model.set_params(loss_function=f"MultiQuantile:alpha={tail:g},{1 - tail:g}")
    lower, upper = model.fit(x.iloc[fitted], y[fitted]).predict(x.iloc[held]).T
    misses = np.sort(np.maximum(lower - y[held], y[held] - upper))
    margin = misses[math.ceil(float(level) * (len(held) + 1)) - 1]
    print(json.dumps((model.predict(rows) + np.array([-margin, margin])).tolist()))


if __name__ == "__main__":
    main(*sys.argv[1:])
