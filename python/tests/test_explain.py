"""`explain`, against closed forms, the estimators' own predictions, and kpredict."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logit
from sklearn.exceptions import NotFittedError

import kernmach
from kernmach import AutoClassifier, AutoRegressor, KernelRidge

WEIGHTS = np.array([3.0, -2.0, 0.0, 0.5])


def total(explanation):
    frame = pd.DataFrame(explanation)
    return frame.filter(regex="^(baseline|contribution|rest)").sum(axis=1).to_numpy()


@pytest.fixture(scope="module")
def customers():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "calls": rng.poisson(3, 200),
            " fee, net": np.where(rng.random(200) < 0.1, np.nan, rng.normal(size=200)),
            "plan": pd.Categorical(rng.choice(["007", "pro"], 200)),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 200), "D"),
        }
    ).set_axis([f"c{k}" for k in range(200, 0, -1)])
    risk = X["calls"] - 2 * (X["plan"] == "pro") + rng.normal(size=200)
    y = np.where(risk > 3, "churned", "stayed")
    return X, y, AutoClassifier().fit(X, y)


def test_a_linear_model_gives_its_weights_times_the_distance_from_the_mean(problem):
    X = pd.DataFrame(problem[0], columns=list("abcd"), index=range(240, 0, -1))
    model = KernelRidge(alpha=1e-8).fit(X, X @ WEIGHTS)
    found = model.explain(X)
    assert list(found) == ["baseline", *(f"contribution_{name}" for name in "abcd")]
    assert_array_equal(found.index, X.index)
    assert_allclose(found.iloc[:, 1:], (X - X.mean()) * WEIGHTS, atol=1e-5)
    assert_allclose(found["baseline"], X.mean() @ WEIGHTS, atol=1e-5)


@pytest.mark.parametrize("name", ["SVR", "NuSVR", "KernelRidge", "GaussianProcess"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_values_add_up_to_the_prediction(problem, name, form):
    X = form(problem[0][:60])
    model = getattr(kernmach, name)().fit(X, problem[1][:60])
    assert_allclose(total(model.explain(X)), model.predict(X), atol=1e-9)
    top = model.explain(X, top=1)
    assert_allclose(total(top), model.predict(X), atol=1e-9)
    columns = np.array([int(str(name).lstrip("x")) - 1 for name in top["reason_1"]])
    assert_array_equal(top["value_1"], problem[0][np.arange(60), columns])


@pytest.mark.parametrize("classes", [["bad", "good"], [True, False], [1, 0], [2.0, 7.0]])
def test_two_classes_add_up_to_the_log_odds_or_the_decision(problem, classes):
    X, y = problem[0], np.where(problem[1] > 0.8, *classes)
    logistic, svm = kernmach.KernelLogisticRegression().fit(X, y), kernmach.SVC().fit(X, y)
    for positive, rare in (None, 0), (classes[0], 0), (classes[1], 1):
        place = list(logistic.classes_).index(classes[rare])
        odds = logit(logistic.predict_proba(X[:9])[:, place])
        assert_allclose(total(logistic.explain(X[:9], positive=positive)), odds, atol=1e-9)
        decisions = svm.decision_function(X[:9]) * (1 if place else -1)
        assert_allclose(total(svm.explain(X[:9], positive=positive)), decisions, atol=1e-9)


def test_reasons_have_the_frames_own_names_and_values(customers):
    X, _, model = customers
    rows = X.iloc[:30, ::-1].assign(extra=1)
    found, top = model.explain(rows), model.explain(rows, top=2, direction="up")
    assert_array_equal(top.index, rows.index)
    assert_allclose(total(top), logit(model.predict_proba(rows)[:, 0]), atol=1e-9)
    for label, row in top.iterrows():
        parts = {name: found.loc[label, f"contribution_{name}"] for name in X}
        ranked = sorted((name for name in parts if parts[name] > 0), key=parts.get, reverse=True)
        for k, name in enumerate([*ranked, None, None][:2], 1):
            if name is None:
                assert row[[f"reason_{k}", f"value_{k}", f"contribution_{k}"]].isna().all()
                continue
            assert (row[f"reason_{k}"], row[f"contribution_{k}"]) == (name, parts[name])
            cell = X.loc[label, name]
            assert pd.isna(row[f"value_{k}"]) if pd.isna(cell) else row[f"value_{k}"] == cell


def test_a_loaded_model_agrees_with_kpredict(tool, data):
    houses = data / "houses.csv"
    tool("kfit", "-q", houses, "m")
    for words, top in (["--explain"], None), (["--top", 2], 2):
        printed = pd.read_csv(io.StringIO(tool("kpredict", *words, houses, "m"))).iloc[:, 1:]
        for X in houses, pd.read_csv(houses):
            found = pd.DataFrame(kernmach.load("m").explain(X, top))
            assert list(found) == list(printed)
            numbers = found.filter(regex="^(baseline|contribution|rest)")
            assert_allclose(numbers, printed[list(numbers)], atol=1e-9)
            assert_array_equal(found.filter(like="reason"), printed.filter(like="reason"))


def test_a_sparse_file_goes_by_index(tool, tmp_path):
    (tmp_path / "rows").write_text("2 1:1\n6 1:3\n7 1:2 3:1\n8 1:4\n1e-9\n")
    tool("kfit", "--method", "krr", "-t", 0, "--lambda", 1e-7, "--no-intercept", "rows", "m")
    model, row = kernmach.load("m"), sparse.csr_matrix([[3, 0, 2.5]])
    assert_allclose(model.explain(row).tolist(), [(4, 2, 0, 7.5)], atol=1e-5)
    assert_allclose(model.explain(row, top=1).tolist(), [(4, 3, 2.5, 7.5, 2)], atol=1e-5)


def test_several_targets_each_get_their_own(problem):
    X = problem[0]
    y = pd.DataFrame({"up": X @ WEIGHTS, "down": -X[:, 0]})
    model = AutoRegressor(options={"method": "krr", "kernel": "linear", "lambda": 1e-8}).fit(X, y)
    found = model.explain(X)
    assert_allclose(found["contribution_down_x1"], X[:, 0].mean() - X[:, 0], atol=1e-5)
    assert_allclose(found["contribution_up_x2"], 2 * (X[:, 1].mean() - X[:, 1]), atol=1e-5)
    assert set(model.explain(X, top=1)["reason_1_down"]) == {"x1"}


def test_refusals_name_their_cause(problem, customers):
    X, y = problem[:2]
    with pytest.raises(NotFittedError):
        KernelRidge().explain(X)
    with pytest.raises(ValueError, match="values or classes"):
        kernmach.KernelPCA(2).fit(X).explain(X)
    with pytest.raises(ValueError, match="precomputed"):
        KernelRidge(kernel="precomputed").fit(X @ X.T, y).explain(X @ X.T)
    for wrong in {"top": 0}, {"top": 1.5}, {"direction": "up"}, {"top": 1, "direction": "left"}:
        with pytest.raises(ValueError, match=r"top|direction"):
            customers[2].explain(customers[0], **wrong)
    with pytest.raises(ValueError, match="gone"):
        customers[2].explain(customers[0], positive="gone")


def test_terms_of_a_process_follow_their_closed_form():
    x = np.linspace(0, 3, 20)
    X, y = pd.DataFrame({"t": x}, index=range(5, 25)), np.sin(4 * x) + x
    process = kernmach.GaussianProcess("2*rbf(3) + dot", noise=0.1, tune=False).fit(X, y)
    found = process.terms(X, return_std=True)
    parts = {"rbf": 2 * np.exp(-3 * (x[:, None] - x) ** 2), "dot": np.outer(x, x)}
    inverse = np.linalg.inv(sum(parts.values()) + 0.1 * np.eye(20))
    assert list(found) == ["bias", "term_rbf", "term_dot", "std_term_rbf", "std_term_dot"]
    assert_array_equal(found.index, X.index)
    assert_allclose(found["bias"], y.mean())
    for name, K in parts.items():
        assert_allclose(found[f"term_{name}"], K @ inverse @ (y - y.mean()), atol=1e-8)
        assert_allclose(found[f"std_term_{name}"] ** 2, np.diag(K - K @ inverse @ K), atol=1e-8)
    assert list(process.terms(X)) == ["bias", "term_rbf", "term_dot"]
