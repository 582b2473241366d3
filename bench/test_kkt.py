"""Holds the KKT check against scikit-learn's solutions: python -m unittest bench.test_kkt"""

import unittest
from dataclasses import replace
from itertools import combinations

import numpy as np
from sklearn import svm

from bench import kkt
from bench.catalog import Race
from bench.errors import FailedError
from bench.formats import Floats, Table

SVC = Race("svc", "", "csv", cost=4, gamma=0.5)
SVR = replace(SVC, epsilon=0.2)


def solve(race: Race, train: Table) -> Floats:
    """scikit-learn's solution, in the layout of `kmodel --coefficients`."""
    shared = {"C": race.cost, "gamma": race.gamma, "tol": race.tolerance}
    if race.regression:
        problems = [(np.arange(len(train.y)), svm.SVR(epsilon=race.epsilon, **shared))]
    else:
        pairs = combinations(np.unique(train.y), 2)
        problems = [(np.flatnonzero(np.isin(train.y, pair)), svm.SVC(**shared)) for pair in pairs]
    coef = np.zeros((len(train.y), len(problems)))
    for column, (rows, model) in enumerate(problems):
        model.fit(train.x[rows], train.y[rows])
        coef[rows[model.support_], column] = model.dual_coef_[0]
    return coef


def sample(classes: int | None) -> Table:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 3))
    y = np.sin(x[:, 0]) + x[:, 1] + rng.normal(scale=0.5, size=len(x))
    return Table(x, np.argsort(np.argsort(y)) * classes // len(y) if classes else y)


class Violation(unittest.TestCase):
    def test_is_just_under_the_tolerance_at_which_libsvm_stopped(self) -> None:
        for task, classes in ((SVC, 2), (SVC, 4), (SVR, None)):
            for tolerance in (0.1, 0.001):
                with self.subTest(classes=classes, tolerance=tolerance):
                    race, train = replace(task, tolerance=tolerance), sample(classes)
                    ratio = kkt.violation(race, train, solve(race, train)) / tolerance
                    self.assertTrue(0.5 < ratio < 1.01, ratio)

    def test_sees_one_unsolved_pair(self) -> None:
        train = sample(4)
        coef = solve(SVC, train)
        coef[:, 4] = 0
        self.assertEqual(kkt.violation(SVC, train, coef), 2)

    def test_refuses_infeasible_coefficients(self) -> None:
        train = sample(4)
        coef = solve(SVC, train)
        for wrong in (-coef, 2 * coef, coef.clip(0), coef[:, ::-1], coef[:, :1], coef * np.nan):
            with self.assertRaises(FailedError):
                kkt.violation(SVC, train, wrong)
