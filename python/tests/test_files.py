"""Models pass between Python and the tools."""

import io
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import kernmach

ROOT = Path(__file__).resolve().parents[2]


def printed(tool, *words, **reading):
    return pd.read_csv(io.StringIO(tool("kpredict", *words)), **reading)


@pytest.fixture
def churn():
    """A made-up export, with every kind of column, and gaps."""
    rng = np.random.default_rng(1)
    rows = 400
    plan, age = rng.choice(["basic", "plus, family", "#1"], rows), rng.uniform(18, 80, rows).round()
    days, active = rng.integers(0, 900, rows), rng.random(rows) < 0.5
    spend = (
        age / 20 + 2 * (plan == "basic") + days / 300 + active + rng.normal(0, 0.3, rows)
    ).round(2)
    frame = pd.DataFrame(
        {
            "plan": plan,
            "age": np.where(rng.random(rows) < 0.1, np.nan, age),
            "joined": pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D"),
            "active": active,
            "noise": rng.normal(size=rows),
        }
    )
    frame.loc[::37, ["plan", "joined"]] = None
    return frame, pd.Series(spend, name="spend")


def test_a_model_of_kfit_predicts_from_a_frame_as_kpredict_does(tool, churn):
    frame, spend = churn
    spelt = frame.assign(
        active=np.where(frame.active, "TRUE", "FALSE"), fee=spend.map("${:,.2f}".format)
    )
    spelt.assign(label=np.where(spend > 5, "high", "low")).to_csv(
        "churn.csv", index=False, date_format="%d/%m/%Y"
    )
    tool("kfit", "--auto", "churn.csv", "model")
    model, expected = kernmach.load("model"), printed(tool, "--probability", "churn.csv", "model")
    read = pd.read_csv("churn.csv")
    for rows in (read, read.iloc[:, ::-1], read.assign(joined=frame.joined), "churn.csv"):
        assert_array_equal(model.predict(rows), tool("kpredict", "churn.csv", "model").split())
        assert_allclose(model.predict_proba(rows), expected.iloc[:, 1:], atol=1e-12)
    with pytest.raises(ValueError, match="age"):
        model.predict(read.drop(columns="age"))


@pytest.mark.parametrize("method", ["svr", "gp", "pca", "kmeans", "one-class", "knn", "lwr"])
def test_any_method_predicts_from_an_array(tool, problem, method):
    X, y, _ = problem
    pd.DataFrame(X, columns=list("abcd")).assign(target=y).to_csv("rows.csv", index=False)
    tool("kfit", "--method", method, "rows.csv", "model")
    expected = printed(tool, "rows.csv", "model", header=0 if method == "pca" else None)
    assert_allclose(kernmach.load("model").predict(X), expected.squeeze(), atol=1e-9)


def test_several_labels_and_several_targets(tool, problem):
    X, y, _ = problem
    frame = pd.DataFrame(X, columns=list("abcd")).assign(
        p=1 * (y > 0), q=1 * (X[:, 2] > 0), r=y, s=y**2
    )
    frame.to_csv("rows.csv", index=False)
    tool("kfit", "--method", "logistic", "--target", "p,q", "--ignore", "r,s", "rows.csv", "labels")
    expected, model = printed(tool, "--probability", "rows.csv", "labels"), kernmach.load("labels")
    assert_array_equal(model.predict(frame), expected.iloc[:, :2])
    assert_allclose(model.predict_proba(frame), expected.filter(like="probability"))
    tool("kfit", "--method", "gp", "--target", "r,s", "--ignore", "p,q", "rows.csv", "values")
    expected = printed(tool, "--interval", "0.8", "rows.csv", "values")
    bounds = kernmach.load("values").predict_interval(frame, 0.8)
    assert_allclose(bounds[:, :, 0], expected[["lower_r", "lower_s"]])
    assert_allclose(bounds[:, :, 1], expected[["upper_r", "upper_s"]])


@pytest.mark.parametrize("labels", [["low", "mid", "high"], [7, -2, 30], ["1", "01", "NA"]])
def test_kpredict_reads_an_estimators_model_by_name(tool, problem, labels):
    X, _, y = problem
    frame = pd.DataFrame(X, columns=["a", "A", "target", "unit price"])
    fitted = kernmach.SVC().fit(frame, np.array(labels)[np.unique(y, return_inverse=True)[1]])
    fitted.save("model")
    frame.iloc[:, ::-1].to_csv("rows.csv", index=False)
    assert tool("kpredict", "rows.csv", "model").split() == list(map(str, fitted.predict(frame)))
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(frame), fitted.predict(frame))


def test_sparse_models_pass_both_ways(tool, problem):
    X, _, y = problem
    X, y = sparse.csr_matrix(X.clip(0).round(3)), np.unique(y, return_inverse=True)[1]
    dump_svmlight_file(X, y, "rows.svm", zero_based=False)
    fitted = kernmach.SVC().fit(X, y)
    fitted.save("ours")
    assert_array_equal(fitted.predict(X), printed(tool, "rows.svm", "ours", header=None)[0])
    tool("kfit", "--model-format", "libsvm", "rows.svm", "theirs")
    expected = printed(tool, "rows.svm", "theirs", header=None)[0]
    for rows in (X, X.toarray()):
        assert_array_equal(kernmach.load("theirs").predict(rows), expected)


def test_every_kept_model_opens_and_pickles():
    paths = sorted((ROOT / "tests" / "model" / "kept").rglob("*.model"))
    assert paths
    for path in paths:
        model = kernmach.load(path)
        assert pickle.loads(pickle.dumps(model)).report_["kernel"] == model.report_["kernel"]


def test_the_auto_pair_takes_a_raw_frame(tool, churn):
    frame, spend = churn
    train, test = slice(300), slice(300, None)
    regressor = kernmach.AutoRegressor().fit(frame[train], spend[train])
    assert regressor.score(frame[test], spend[test]) > 0.8
    lower, upper = regressor.predict_interval(frame[test], 0.9).T
    assert 0.8 < np.mean((lower < spend[test]) & (spend[test] < upper)) < 0.99
    assert frame.columns[regressor.feature_importances_.argmin()] == "noise"
    assert list(regressor.importance(frame[test], spend[test]))[-1] == "noise"
    regressor.save("model")
    frame.to_csv("rows.csv", index=False)
    assert_allclose(regressor.predict(frame), printed(tool, "rows.csv", "model", header=None)[0])
    classifier = kernmach.AutoClassifier().fit(frame[train], spend[train] > 5)
    assert classifier.score(frame[test], spend[test] > 5) > 0.85
    assert_array_equal(classifier.predict_proba(frame).argmax(axis=1), classifier.predict(frame))


@pytest.mark.filterwarnings("error::kernmach.KernmachWarning")
def test_truth_values_and_numbers_stand_for_each_other(tool, problem):
    X, y, _ = problem
    truths = pd.DataFrame({"a": X[:, 0], "b": X[:, 1] > 0})
    for estimator in (kernmach.SVR(), kernmach.AutoRegressor()):
        for fitted_to in (truths, truths.astype(float)):
            expected = estimator.fit(fitted_to, y).predict(fitted_to)
            estimator.save("model")
            for rows in (truths, truths.astype(float), truths.to_numpy(float)):
                assert_allclose(kernmach.load("model").predict(rows), expected)
    with pytest.raises(ValueError, match="components"):
        kernmach.load("model").transform(truths)


def test_faulty_files_are_named(tool):
    Path("bad").write_text("kernmach model 1\nnothing")
    with pytest.raises(ValueError, match="bad"):
        kernmach.load("bad")
    with pytest.raises(OSError, match="absent"):
        kernmach.load("absent")


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
def test_the_manuals_examples_run(tool, data, capsys):
    Path("data").symlink_to(data)
    for page in (ROOT / "README.md", ROOT / "docs" / "python.md"):
        pattern = r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
        blocks = re.findall(pattern, page.read_text(), re.MULTILINE | re.DOTALL)
        assert blocks
        names = {}
        for code, quoted in blocks:
            exec(code, names)
            assert quoted in capsys.readouterr().out
