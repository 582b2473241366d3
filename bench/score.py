"""Scores predictions against a test set."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.errors import FailedError
from bench.formats import Floats, Labels, parse_labels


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


def area_under_roc(scores: Floats, positive: NDArray[np.bool_]) -> float:
    """The chance that a positive row outscores a negative one, where a tie counts half."""
    negatives = np.sort(scores[~positive])
    below = np.searchsorted(negatives, scores[positive], "left")
    up_to = np.searchsorted(negatives, scores[positive], "right")
    return float(np.mean(below + up_to) / (2 * len(negatives)))


def log_loss(classes: Labels, probabilities: Floats, truth: Labels) -> float:
    of_truth = np.sum(probabilities * (truth[:, None] == classes), axis=1)
    return float(-np.mean(np.log(np.maximum(of_truth, np.finfo(np.float64).eps))))


def score_file(predictions: Path, truth: Labels, regression: bool) -> Score:
    return score(parse_labels(predictions.read_text().splitlines()), truth, regression)
