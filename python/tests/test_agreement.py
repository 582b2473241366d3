"""Changing the import changes no result."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import decomposition, gaussian_process, kernel_ridge, linear_model, metrics, svm
from sklearn.base import clone
from sklearn.gaussian_process import kernels

import kernmach

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
def test_svms_have_the_same_attributes(problem, name, kernel):
    X, values, classes = problem
    y, weights = classes if name.endswith("C") else values, 1 + np.arange(len(X)) % 3 / 2
    shift = 3 * (name == "OneClassSVM")  # else the best plane through the cloud is none
    ours, theirs = (
        getattr(home, name)(kernel=kernel, tol=1e-9).fit(X + shift, y, weights)
        for home in (kernmach, svm)
    )
    own = {"n_jobs", "device", "false_alarm" if name == "OneClassSVM" else "repair"}
    assert set(ours.get_params()) - set(theirs.get_params()) == own
    assert (
        getattr(kernmach, name)().get_params().items() >= getattr(svm, name)().get_params().items()
    )
    assert_array_equal(ours.support_, theirs.support_)
    assert_array_equal(ours.n_support_, theirs.n_support_)
    assert_array_equal(ours.support_vectors_, theirs.support_vectors_)
    assert_allclose(
        ours.dual_coef_, theirs.dual_coef_, atol=1e-2, rtol=1e-2
    )  # libsvm keeps K in floats
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3, rtol=1e-3)
    if kernel == "linear":
        assert_allclose(ours.coef_, theirs.coef_, atol=1e-3, rtol=1e-3)
    call = "decision_function" if hasattr(theirs, "decision_function") else "predict"
    new = 0.9 * X + shift
    assert_allclose(getattr(ours, call)(new), getattr(theirs, call)(new), atol=1e-2, rtol=1e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_decisions_by_pair_and_balanced_classes(problem, classes):
    X, _, y = problem
    y = y if classes == 3 else y == "mid"
    options = {"decision_function_shape": "ovo", "class_weight": "balanced", "tol": 1e-8}
    ours, theirs = (
        home.SVC(**options, probability=True, random_state=0).fit(X, y) for home in (kernmach, svm)
    )
    assert_allclose(ours.class_weight_, theirs.class_weight_)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=0.15)  # other folds
    assert_allclose(ours.probA_, theirs.probA_, rtol=0.3)
    if classes == 2:  # libsvm's sigmoid gives the earlier class, from its own decision
        odds = ours.probA_ * -ours.decision_function(X) + ours.probB_
        assert_allclose(ours.predict_proba(X)[:, 0], 1 / (1 + np.exp(odds)), atol=1e-2)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "options",
    [
        *(
            {"kernel": name}
            for name in ("linear", "rbf", "laplacian", "poly", "cosine", "sigmoid", "additive_chi2")
        ),
        {"kernel": "chi2", "gamma": 0.5},
        {"kernel": "rbf", "gamma": 0},
        {"kernel": "sigmoid", "alpha": 0.01},
        {"kernel": "rbf", "alpha": [0.1, 3]},
        {"kernel": lambda x, z, power: (1 + x @ z) ** power, "kernel_params": {"power": 2}},
    ],
)
def test_ridge(problem, options):
    X, values, _ = problem
    X, y, weights = abs(X[:60]), np.c_[values, values**2][:60], np.arange(60) % 4 + 0.5
    ours, theirs = (
        home.KernelRidge(**options).fit(X, y, weights) for home in (kernmach, kernel_ridge)
    )
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-6, rtol=1e-6)
    assert_allclose(ours.predict(X / 2), theirs.predict(X / 2), atol=1e-6, rtol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"n_components": 3, "kernel": "rbf", "gamma": 0.2, "fit_inverse_transform": True},
        {"n_components": 6},
        {"n_components": 6, "remove_zero_eig": True},
        {},
    ],
)
@pytest.mark.filterwarnings("error::kernmach.KernmachWarning")
def test_components(problem, options):
    X = problem[0]
    ours, theirs = (home.KernelPCA(**options) for home in (kernmach, decomposition))
    assert_allclose(ours.fit_transform(X), theirs.fit_transform(X), atol=1e-5)
    assert_allclose(ours.eigenvalues_, theirs.eigenvalues_, atol=1e-7)
    assert_allclose(ours.transform(X / 2), theirs.transform(X / 2), atol=1e-5)
    if ours.fit_inverse_transform:
        assert_allclose(
            ours.inverse_transform(X[:, :3]), theirs.inverse_transform(X[:, :3]), atol=1e-6
        )


def test_linear_logistic_regression(problem):
    X, _, y = problem
    ours = kernmach.KernelLogisticRegression(kernel="linear", C=2).fit(X, y)
    theirs = linear_model.LogisticRegression(C=2, tol=1e-10, solver="newton-cg").fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_balanced_logistic_regression_counts_weights(problem, kernel):
    X, _, y = problem
    repeats = np.where(y == "low", 5, 1) * (np.arange(len(X)) % 3)
    ours = kernmach.KernelLogisticRegression(kernel=kernel, class_weight="balanced")
    reference = clone(ours)
    if kernel == "linear":
        reference = linear_model.LogisticRegression(
            class_weight="balanced", tol=1e-10, solver="newton-cg"
        )
    reference.fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert_allclose(ours.fit(X, y, repeats).predict_proba(X), reference.predict_proba(X), atol=1e-5)
    ours.fit(X, y, 1 * (y != "mid"))
    counts = np.array([np.sum(y == "high"), np.sum(y == "low")])
    assert_allclose(ours.class_weight_, counts.mean() / counts)


def test_a_balanced_svm_counts_rows(problem):
    X, _, y = problem
    weights = np.where(y == "low", 5, 1)
    ours, theirs = (
        h.SVC(class_weight="balanced", tol=1e-8).fit(X, y, weights) for h in (kernmach, svm)
    )
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


def test_probabilities_outlive_scikit_learns_parameter():
    """As in its release 1.11, whose SVC and NuSVC have no `probability`."""
    script = """
from sklearn import base, datasets, svm

for name in ("SVC", "NuSVC"):
    constraints = dict(getattr(svm, name)._parameter_constraints)
    constraints.pop("probability", None)
    setattr(svm, name, type(name, (base.BaseEstimator,), {"_parameter_constraints": constraints}))
import kernmach

X, y = datasets.make_blobs(centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
for ours in (kernmach.SVC, kernmach.NuSVC):
    assert not hasattr(ours().fit(X, y), "predict_proba")
    assert (ours(probability=True).fit(X, y).predict_proba(X).argmax(axis=1) == y).mean() > 0.9
"""
    subprocess.run([sys.executable, "-W", "error::FutureWarning", "-c", script], check=True)


SCIKIT_KERNELS = [
    2 * kernels.RBF(1.5),
    kernels.ConstantKernel(2) * kernels.RBF([1, 2, 3, 4]),
    kernels.ConstantKernel(2, "fixed") * kernels.Matern([1, 2, 3, 4], "fixed", nu=2.5),
    2 * kernels.Matern(2, nu=0.5) + 1 * kernels.Matern(3, nu=np.inf),
    2 * kernels.Matern(2, nu=0.8) + 1 * kernels.Matern(5, nu=3),
    2 * kernels.RationalQuadratic(2, 0.7) + 0.5,
    1 * kernels.DotProduct(2) ** 2 + 1 * kernels.RBF(2),
    2 * (kernels.RBF(2) + 0.1 * kernels.DotProduct(0.5)) * kernels.Matern(9),
    (3 * kernels.RBF(2)) ** 2,
    2 * kernels.ExpSineSquared(1.5, 6),
]


def features_for(kernel, X):
    return X[:80, :1] if "Sine" in str(kernel) else X[:80]


@pytest.mark.parametrize("kernel", SCIKIT_KERNELS, ids=str)
def test_scikit_learns_kernel_objects_mean_the_same(problem, kernel):
    X, y = features_for(kernel, problem[0]), problem[1][:80] - problem[1][:80].mean()
    ours = kernmach.GaussianProcess(kernel + kernels.WhiteKernel(0.1), tune=False).fit(X, y)
    theirs = gaussian_process.GaussianProcessRegressor(kernel, alpha=0.1, optimizer=None).fit(X, y)
    assert_allclose(
        ours.predict(X / 2, return_std=True), theirs.predict(X / 2, return_std=True), atol=1e-7
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kernel", SCIKIT_KERNELS, ids=str)
def test_scikit_learns_kernel_objects_are_tuned(problem, kernel):
    X, y = features_for(kernel, problem[0]), problem[1][:80] - problem[1][:80].mean()
    kernel += kernels.WhiteKernel(0.1)
    ours = kernmach.GaussianProcess(kernel).fit(X, y)
    theirs = gaussian_process.GaussianProcessRegressor(kernel).fit(X, y)
    assert ours.log_marginal_likelihood_value_ > theirs.log_marginal_likelihood_value_ - 0.05


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("error::kernmach.KernmachWarning")
@pytest.mark.parametrize(
    "kernel",
    [
        kernels.ConstantKernel(0.2, (0.1, 0.3)) * kernels.RBF(1, (0.5, 1.5))
        + kernels.WhiteKernel(),
        1 * kernels.RBF([1, 2, 3, 4], (1, 5)) + kernels.WhiteKernel(1, (0.3, 10)),
        1 * kernels.Matern(1, (1e-2, 1e2)) + kernels.WhiteKernel(1, (1e-10, 10)),
        1 * kernels.DotProduct(3, (2, 4)) + kernels.WhiteKernel(0.01, (1e-3, 0.1)),
    ],
    ids=str,
)
def test_bounds_of_kernel_objects_are_kept(problem, kernel):
    X, y = problem[0][:80], problem[1][:80] - problem[1][:80].mean()
    ours = kernmach.GaussianProcess(kernel).fit(X, y)
    theirs = gaussian_process.GaussianProcessRegressor(kernel).fit(X, y)
    assert ours.log_marginal_likelihood_value_ == pytest.approx(
        theirs.log_marginal_likelihood_value_, abs=0.01
    )


def test_fixed_parameters_of_kernel_objects_are_held(problem):
    X, y = problem[0], problem[1] - problem[1].mean()
    held = kernels.ConstantKernel(2, "fixed") * kernels.RBF([1, 2, 3, 4], "fixed")
    kernel = held + 1 * kernels.DotProduct(1, "fixed") + kernels.WhiteKernel(0.3, "fixed")
    ours = kernmach.GaussianProcess(kernel).fit(X, y)
    theirs = gaussian_process.GaussianProcessRegressor(kernel).fit(X, y)
    assert ours.noise_ == 0.3
    assert_allclose(ours.predict(X / 2), theirs.predict(X / 2), atol=1e-3)


@pytest.mark.parametrize(
    "kernel",
    [
        kernels.PairwiseKernel(metric="rbf"),
        kernels.ExpSineSquared(5, 100),
        kernels.RBF() * (kernels.RBF() + kernels.WhiteKernel()),
    ],
    ids=str,
)
def test_other_kernel_objects_are_not_passed_off_as_tuned(problem, kernel):
    X, y = problem[0][:40], problem[1][:40] - problem[1][:40].mean()
    with pytest.raises(ValueError, match="cannot tune"):
        kernmach.GaussianProcess(kernel).fit(X, y)
    if "White" not in str(kernel):
        ours = kernmach.GaussianProcess(kernel, noise=0.5, tune=False).fit(X, y)
        theirs = gaussian_process.GaussianProcessRegressor(kernel, alpha=0.5, optimizer=None)
        assert_allclose(ours.predict(X / 2), theirs.fit(X, y).predict(X / 2), atol=1e-7)


def test_gaussian_process(problem):
    X, y, _ = problem
    y = y - y.mean()
    ours = kernmach.GaussianProcess("rbf(sigma=2)", noise=0.1, tune=False).fit(X, y)
    kernel = gaussian_process.kernels.RBF(2)
    theirs = gaussian_process.GaussianProcessRegressor(kernel, alpha=0.1, optimizer=None).fit(X, y)
    mean, deviation = theirs.predict(X / 2, return_std=True)
    assert_allclose(ours.predict(X / 2, return_std=True), (mean, deviation), atol=1e-8)
    assert ours.log_marginal_likelihood_value_ == pytest.approx(
        theirs.log_marginal_likelihood_value_
    )
    half = 1.959964 * np.sqrt(deviation**2 + 0.1)
    assert_allclose(ours.predict_interval(X / 2, 0.95), np.c_[mean - half, mean + half], atol=1e-5)
    assert_allclose(ours.sample_y(X[:5] / 2, 2000).std(axis=1), deviation[:5], rtol=0.1)
    rows = sparse.csr_matrix(X)
    assert_allclose(clone(ours).fit(rows, y).predict_interval(rows), ours.predict_interval(X))
    assert kernmach.GaussianProcess().fit(X, y).noise_ == pytest.approx(0.04, rel=0.4)


def test_every_kind_of_kernel(problem):
    X, y, _ = problem

    def cauchy(X, Y):
        return 1 / (1 + metrics.euclidean_distances(X, Y, squared=True))

    typed = kernmach.SVR(kernel="1/(1 + dist^2)", tol=1e-8).fit(X, y).predict(X / 2)
    assert_allclose(
        kernmach.SVR(kernel=cauchy, tol=1e-8).fit(X, y).predict(X / 2), typed, atol=1e-6
    )
    given = kernmach.SVR(kernel="precomputed", tol=1e-8).fit(cauchy(X, X), y)
    assert_allclose(given.predict(cauchy(X / 2, X)), typed, atol=1e-6)


def test_default_gamma_of_any_layout(problem):
    X, y, _ = problem
    X = np.where(X > 0.5, X, 0)
    for rows in (X, sparse.csr_matrix(X), np.asfortranarray(X)):
        kernel = kernmach.SVR().fit(rows, y).report_["kernel"]
        assert float(kernel[len("rbf(gamma=") : -1]) == pytest.approx(1 / (4 * X.var()))


def test_functions(problem):
    X, values, _ = problem
    assert_allclose(kernmach.gram(X, X[:7], "rbf(0.3)"), metrics.pairwise.rbf_kernel(X, X[:7], 0.3))
    counted = np.c_[np.arange(1.0, 51), np.ones(50)]
    assert_allclose(kernmach.gram(counted, kernel="linear"), counted @ counted.T)
    assert_array_equal(kernmach.gram(["abab", "bab"], kernel="spectrum(2)"), [[5, 3], [3, 2]])
    frame = pd.DataFrame({"a": values, "b": values > 0})
    numbers = frame.to_numpy(float)
    assert_allclose(kernmach.gram(frame, numbers, "linear"), numbers @ numbers.T)
    assert_allclose(kernmach.gram(frame.a, frame.b, "linear"), np.outer(values, values > 0))
    with pytest.raises(ValueError, match="columns"):
        kernmach.gram(X, X[:, :2])
    assert kernmach.mercer("min(x, z)", domain=(0, None)).verdict == "proved"
    assert kernmach.mercer("rbf + dot^2").verdict == "proved"
    assert kernmach.mercer("exp(-dist^3)").verdict == "failed"
    assert kernmach.mercer([[1, 2], [2, 1]]).min_eigenvalue == pytest.approx(-1)
    assert (
        kernmach.mmd(X[:120], X[120:] + 1).p_value < 0.01 < kernmach.mmd(X[:120], X[120:]).p_value
    )
    assert kernmach.hsic(X[:, :2], values).p_value < 0.01 < kernmach.hsic(X[:, 2:], values).p_value


@pytest.mark.parametrize("classes", [2, 4])
def test_a_linear_head_has_dual_coefficients(classes):
    random = np.random.default_rng(classes)
    X, y, weights = random.normal(size=(200, 5)), np.arange(200) % classes, random.random(200)
    logistic = kernmach.KernelLogisticRegression(kernel="linear", tol=1e-12)
    ridge = kernmach.KernelRidge()
    for rows in 150, 200:  # the second fit must not show the first's
        logistic.fit(X[:rows], y[:rows], weights[:rows])
        ridge.fit(X[:rows], y[:rows], weights[:rows])
        gram = X @ X[:rows].T
        scores = gram @ logistic.dual_coef_.T + logistic.intercept_
        np.testing.assert_allclose(scores.squeeze(), logistic.decision_function(X), atol=1e-8)
        np.testing.assert_allclose(gram @ ridge.dual_coef_, ridge.predict(X), atol=1e-8)
