"""The comparison's interval, against the sign test's tabulated ranks."""

import unittest

from bench.baseline import Ratio


class RatioTest(unittest.TestCase):
    def test_the_interval_has_the_ranks_of_the_sign_test(self) -> None:
        for n, rank in {6: 1, 8: 1, 9: 2, 12: 3, 20: 6, 100: 40}.items():
            ratio = Ratio.of(range(n, 0, -1))
            self.assertEqual(ratio, Ratio((n + 1) / 2, rank, n + 1 - rank))

    def test_only_a_steady_change_gets_a_verdict(self) -> None:
        self.assertEqual(Ratio.of([1.1] * 6).verdict, "**slower**")
        self.assertEqual(Ratio.of([0.9] * 6).verdict, "faster")
        self.assertEqual(Ratio.of([1.01] * 6).verdict, "within noise")
        self.assertEqual(Ratio.of([1.5] * 5 + [0.9]).verdict, "within noise")
