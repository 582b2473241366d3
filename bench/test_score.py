"""The losses of the arena, against their definitions."""

import math
import unittest

import numpy as np

from bench.score import area_under_roc, log_loss


class Losses(unittest.TestCase):
    def test_area_counts_every_pair_and_half_of_each_tie(self) -> None:
        rng = np.random.default_rng(0)
        positive = rng.random(200) < 0.2
        scores = np.round(positive + rng.normal(size=200))
        signs = np.sign(scores[positive][:, None] - scores[~positive])
        self.assertAlmostEqual(area_under_roc(scores, positive), (signs.mean() + 1) / 2)

    def test_log_loss_finds_each_class_by_name(self) -> None:
        probabilities = np.array([[0.5, 0.25, 0.25], [0.1, 0.1, 0.8]])
        found = log_loss(np.array(["c", "a", "b"]), probabilities, np.array(["a", "b"]))
        self.assertAlmostEqual(found, -math.log(0.25 * 0.8) / 2)
