"""Scores predictions against a test set."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.errors import FailedError
from bench.formats import Labels, parse_labels


@dataclass(frozen=True)
class Score:
    value: float  # RMSE, or accuracy in per cent
    regression: bool

    def __str__(self) -> str:
        return f"RMSE {self.value:.1f}" if self.regression else f"{self.value:.2f}%"

    def matches(self, reference: "Score") -> bool:
        """Within 0.1 point of accuracy, or 0.1% of RMSE."""
        margin = reference.value / 1000 if self.regression else 0.1
        return abs(self.value - reference.value) <= margin * (1 + 1e-9)  # exactly 0.1 passes


def score(predicted: Labels, truth: Labels, regression: bool) -> Score:
    if predicted.shape != truth.shape:
        raise FailedError(f"{len(predicted)} predictions for {len(truth)} rows")
    if regression:
        return Score(float(np.sqrt(np.mean((predicted - truth) ** 2))), regression)
    return Score(100 * float(np.mean(predicted == truth)), regression)


def score_file(predictions: Path, truth: Labels, regression: bool) -> Score:
    return score(parse_labels(predictions.read_text().splitlines()), truth, regression)
