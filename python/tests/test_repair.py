"""A fit on an indefinite matrix predicts as one on rows that NumPy has repaired."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import svm

import kernmach

TRAIN = 48


@pytest.fixture
def similar():
    """Noisy similarities to the training rows, and a target."""
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(70, 2)), rng.normal(0, 0.05, (70, 70))
    K = np.exp(-((X[:, None] - X) ** 2).sum(axis=2) / 4) + noise + noise.T
    assert np.linalg.eigvalsh(K[:TRAIN, :TRAIN])[0] < -0.5
    return K[:, :TRAIN], np.sin(X[:, 0]) + X[:, 1] / 2


def repaired(K, rows, how="clip"):
    values, vectors = np.linalg.eigh(K)
    if how == "shift":
        return K - values[0] * np.eye(len(K)), rows
    mend = vectors * np.where(values > 0, 1, 0 if how == "clip" else -1) @ vectors.T
    return K @ mend, rows @ mend


def ridge(K, y, rows, penalty, how="clip"):
    K, rows = repaired(K, rows, how)
    return rows @ np.linalg.solve(K + penalty * np.eye(len(K)), y)


def write(K, y):
    table = pd.DataFrame(K).add_prefix("k").assign(target=y)
    table[:TRAIN].to_csv("train.csv", index=False)
    table[TRAIN:].to_csv("test.csv", index=False)


@pytest.mark.parametrize("how", ["clip", "flip", "shift"])
def test_estimators_mend_new_rows(similar, how):
    K, y = similar
    ours = kernmach.KernelRidge(0.1, kernel="precomputed", repair=how).fit(K[:TRAIN], y[:TRAIN])
    expected = ridge(K[:TRAIN], y[:TRAIN], K[TRAIN:], 0.1, how)
    assert_allclose(ours.predict(K[TRAIN:]), expected, atol=1e-8)

    classes, (train, test) = (
        np.digitize(y[:TRAIN], [-0.4, 0.4]),
        repaired(K[:TRAIN], K[TRAIN:], how),
    )
    settings = {"kernel": "precomputed", "tol": 1e-9, "decision_function_shape": "ovo"}
    ours = kernmach.SVC(repair=how, **settings).fit(K[:TRAIN], classes)
    expected = svm.SVC(**settings).fit(train, classes).decision_function(test)
    assert_allclose(ours.decision_function(K[TRAIN:]), expected, atol=1e-5)


def test_each_fold_repairs_only_its_own_rows(tool, similar):
    K, y = similar
    write(K, y)
    options = "--kernel", "precomputed", "--method", "krr", "--no-intercept", "--metric", "rmse"
    search = "--grid", "lambda=0.1,30", "--cv", "loo", "--json"
    report = json.loads(tool("kfit", *options, *search, "train.csv", "model"))
    errors = []
    for i in range(TRAIN):
        rest = np.delete(np.arange(TRAIN), i)
        errors.append(ridge(K[np.ix_(rest, rest)], y[rest], K[i, rest], 0.1) - y[i])
    assert report["cv"]["score"] == pytest.approx(np.sqrt(np.mean(np.square(errors))), rel=1e-6)


def test_a_process_is_tuned_on_the_repaired_matrix(tool, similar):
    K, y = similar
    write(K, y)
    options = "--kernel", "precomputed", "--method", "gp", "--no-intercept", "--json"
    report = json.loads(tool("kfit", *options, "train.csv", "model"))
    amplitude, noise = float(report["kernel"].split("*")[0]), report["noise"]
    found = np.loadtxt(io.StringIO(tool("kpredict", "--digits", 12, "test.csv", "model")))
    assert_allclose(found, ridge(K[:TRAIN], y[:TRAIN], K[TRAIN:], noise / amplitude), atol=1e-6)

    def likelihood(amplitude, noise):
        covariance = amplitude * repaired(K[:TRAIN], K)[0] + noise * np.eye(TRAIN)
        return -np.linalg.slogdet(covariance)[1] - y[:TRAIN] @ np.linalg.solve(
            covariance, y[:TRAIN]
        )

    for a, b in (1.2, 1), (0.8, 1), (1, 1.2), (1, 0.8):
        assert likelihood(a * amplitude, b * noise) < likelihood(amplitude, noise)
