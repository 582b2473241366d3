"""Draws of Gaussian processes that are too large to factor, with their exact posteriors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bench.formats import Floats

NOISE = 0.09  # a variance, beside the function's 1


@dataclass(frozen=True)
class Field:
    """A Matern field of order 1.5, at some nodes of a grid on the unit square. The grid goes on
    round a torus, on which the covariance is a convolution."""

    spectrum: Floats
    nodes: NDArray[np.intp]
    x: Floats
    truth: Floats
    y: Floats

    @staticmethod
    def draw(count: int, length: float) -> "Field":
        rng, side = np.random.default_rng(count), 1024 if count < 400_000 else 2048
        inside = 3 * side // 4
        steps = np.minimum(np.arange(side), side - np.arange(side)) / inside
        scaled = np.sqrt(3) * np.hypot(steps[:, None], steps) / length
        spectrum = np.maximum(np.fft.rfft2((1 + scaled) * np.exp(-scaled)).real, 0)
        values = np.fft.irfft2(np.sqrt(spectrum) * np.fft.rfft2(rng.normal(size=(side, side))))
        rows, columns = np.divmod(rng.choice(inside**2, count, replace=False), inside)
        truth = values[rows, columns]
        y = truth + rng.normal(0, np.sqrt(NOISE), count)
        x = np.column_stack([rows, columns]) / inside
        return Field(spectrum, rows * side + columns, x, truth, y)

    def posterior_mean(self, seen: int) -> Floats:
        """At all the points, from the first `seen`, by conjugate gradients."""
        coefs, residual = np.zeros(seen), self.y[:seen].copy()
        direction, squares = residual.copy(), residual @ residual
        while squares > 1e-8 * seen:
            product = self._convolve(direction)[:seen] + NOISE * direction
            step = squares / (direction @ product)
            coefs += step * direction
            residual -= step * product
            direction = residual + residual @ residual / squares * direction
            squares = residual @ residual
        return self._convolve(coefs)

    def _convolve(self, coefs: Floats) -> Floats:
        grid = np.zeros((len(self.spectrum),) * 2)
        grid.flat[self.nodes[: len(coefs)]] = coefs
        values: Floats = np.fft.irfft2(self.spectrum * np.fft.rfft2(grid)).ravel()[self.nodes]
        return values


def series(times: Floats, length: float) -> Floats:
    """Noisy values of an Ornstein-Uhlenbeck process, whose kernel is matern(0.5)."""
    rng = np.random.default_rng(len(times))
    kept = np.exp(-np.diff(times, prepend=-np.inf) / length)
    values = np.sqrt(1 - kept**2) * rng.normal(size=len(times))
    for i in range(1, len(times)):
        values[i] += kept[i] * values[i - 1]
    noisy: Floats = values + rng.normal(0, np.sqrt(NOISE), len(times))
    return noisy


def smooth(times: Floats, y: Floats, length: float) -> tuple[Floats, Floats]:
    """That process's posterior means and deviations, by Kalman's filter and Rauch, Tung and
    Striebel's smoother. A value that is NaN is not seen."""
    kept = np.exp(-np.diff(times, prepend=-np.inf) / length)
    means, variances = np.zeros(len(y)), np.ones(len(y))
    for i, value in enumerate(y):
        mean, variance = kept[i] * means[i - 1], 1 + kept[i] ** 2 * (variances[i - 1] - 1)
        gain = 0 if np.isnan(value) else variance / (variance + NOISE)
        means[i] = mean + gain * (value - mean) if gain else mean
        variances[i] = (1 - gain) * variance
    for i in range(len(y) - 2, -1, -1):
        ahead = 1 + kept[i + 1] ** 2 * (variances[i] - 1)
        gain = kept[i + 1] * variances[i] / ahead
        means[i] += gain * (means[i + 1] - kept[i + 1] * means[i])
        variances[i] += gain**2 * (variances[i + 1] - ahead)
    return means, np.sqrt(variances)
