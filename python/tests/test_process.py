"""GaussianProcess's known errors and covariance, against scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, Matern, WhiteKernel

from kernmach import GaussianProcess


@pytest.fixture
def measured():
    """Rows, a centred target, its errors, and new rows."""
    rng = np.random.default_rng(0)
    X, errors = rng.uniform(0, 5, (90, 2)), rng.uniform(0.05, 0.6, 90)
    y = np.sin(X[:, 0]) + X[:, 1] / 3 + rng.normal(0, np.hypot(errors, 0.3))
    return X[:80], y[:80] - y[:80].mean(), errors[:80], X[80:]


def test_errors_are_scikit_learns_alpha(measured):
    X, y, errors, new = measured
    ours = GaussianProcess(2 * RBF(1.5), noise=0.1, tune=False).fit(X, y, errors=errors)
    theirs = GaussianProcessRegressor(2 * RBF(1.5), alpha=0.1 + errors**2, optimizer=None).fit(X, y)
    for found, expected in zip(
        ours.predict(new, return_cov=True), theirs.predict(new, return_cov=True), strict=True
    ):
        assert_allclose(found, expected, atol=1e-9)
    mean, std = theirs.predict(new, return_std=True)
    for given in errors[:10], 0.2:
        bounds = norm.interval(0.8, mean, np.sqrt(std**2 + 0.1 + given**2))
        assert_allclose(ours.predict_interval(new, 0.8, errors=given).T, bounds, atol=1e-8)
    typical = np.sqrt(np.mean(np.minimum(errors, np.sort(errors)[-5]) ** 2))
    assert_allclose(ours.predict_interval(new), ours.predict_interval(new, errors=typical))


def test_the_tuned_noise_is_what_the_errors_leave(measured):
    X, y, errors, _ = measured
    kernel = 2 * RBF(1.5) + WhiteKernel(0.1)
    ours = GaussianProcess(kernel).fit(X, y, errors=errors)
    theirs = GaussianProcessRegressor(kernel, alpha=errors**2).fit(X, y)
    assert_allclose(ours.noise_, theirs.kernel_.k2.noise_level, rtol=0.02)
    assert_allclose(
        ours.log_marginal_likelihood_value_, theirs.log_marginal_likelihood_value_, atol=1e-3
    )


def test_neighbours_give_nearly_the_exact_covariance():
    rng = np.random.default_rng(0)
    X, new = rng.uniform(size=(1500, 2)), rng.uniform(0.3, 0.7, (200, 2))
    y = np.sin(9 * X[:, 0]) + rng.normal(0, 0.3, len(X))
    ours = GaussianProcess("matern(1.5, 0.1)", noise=0.1, tune=False, solver="vecchia").fit(X, y)
    theirs = GaussianProcessRegressor(Matern(0.1), alpha=0.1, optimizer=None).fit(X, y)
    expected = theirs.predict(new, return_cov=True)[1]
    assert_allclose(ours.predict(new, return_cov=True)[1], expected, atol=0.05 * expected.max())


def test_a_linear_head_has_a_covariance(measured):
    X, y, _, new = measured
    ours = GaussianProcess("linear", noise=0.1, tune=False).fit(X, y)
    theirs = GaussianProcessRegressor(DotProduct(0, "fixed"), alpha=0.1).fit(X, y)
    expected = theirs.predict(new, return_cov=True)[1]
    assert_allclose(ours.predict(new, return_cov=True)[1], expected, atol=1e-9)
    with pytest.raises(RuntimeError, match="At most one"):
        ours.predict(new, return_std=True, return_cov=True)


@pytest.mark.parametrize("errors", [-1, np.nan, [1, 2]])
def test_bad_errors_are_refused(measured, errors):
    with pytest.raises(ValueError, match="errors"):
        GaussianProcess().fit(*measured[:2], errors=errors)
