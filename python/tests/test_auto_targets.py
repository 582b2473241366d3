"""AutoClassifier and AutoRegressor with weights, and with several targets."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score, recall_score

import kernmach
from kernmach import AutoClassifier, AutoRegressor

ROWS = 200


@pytest.fixture
def rng():
    return np.random.default_rng(3)


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.uniform(-1, 1, (ROWS, 2)), columns=["a", "sample_weight"])


@pytest.fixture
def new(X, rng):
    return pd.DataFrame(rng.uniform(-1, 1, (1000, 2)), columns=X.columns)


def test_rows_of_no_weight_are_left_out(X, rng):
    y, kept = X.a + rng.normal(0, 0.1, ROWS), np.arange(ROWS) % 4 > 0
    weighted = AutoRegressor().fit(X, np.where(kept, y, 50), sample_weight=kept * 1.0)
    alone = AutoRegressor().fit(X[kept], y[kept].to_numpy(), sample_weight=1.0)
    assert_allclose(weighted.predict(X), alone.predict(X))
    assert list(weighted.feature_names_in_) == list(X)


def test_weights_give_the_weighted_mean(X, new, rng):
    heavy = rng.permutation(ROWS) < ROWS / 2
    y = 3 * X.a + heavy + rng.normal(0, 0.05, ROWS)
    model = AutoRegressor().fit(X, y, sample_weight=np.where(heavy, 9, 1))
    assert np.mean(model.predict(new) - 3 * new.a) == pytest.approx(0.9, abs=0.1)


def test_a_class_of_no_weight_is_no_class(X):
    y = np.where(X.a < -0.5, "ash", np.where(X.a < 0.2, "elm", "oak"))
    model = AutoClassifier(class_weight={"ash": 2, "oak": 1.5})
    model.fit(X, y, sample_weight=y != "ash")
    assert list(model.classes_) == ["elm", "oak"]
    assert model.predict_proba(X).shape == (ROWS, 2)
    assert model.score(X[y != "ash"], y[y != "ash"]) > 0.9


@pytest.mark.parametrize("class_weight", ["balanced", {"rare, so=": 8}])
def test_class_weights_find_more_of_a_rare_class(X, new, rng, class_weight):
    rare, truth = (rows.a + rng.normal(0, 0.6, len(rows)) > 0.9 for rows in (X, new))
    y = np.where(rare, "rare, so=", "usual")
    plain, weighted = (AutoClassifier(class_weight=w).fit(X, y) for w in (None, class_weight))
    recalls = [recall_score(truth, model.predict(new) != "usual") for model in (plain, weighted)]
    assert recalls[1] > recalls[0] + 0.2


def test_several_values(X, rng, tmp_path):
    y = pd.DataFrame({"z": np.sin(3 * X.a), "a": 100 * X.sample_weight**2})
    y += rng.normal(0, 0.02, y.shape)
    model = AutoRegressor().fit(X[:150], y[:150])
    predicted = model.predict(X[150:])
    assert min(r2_score(y[150:], predicted, multioutput="raw_values")) > 0.9
    assert model.predict_interval(X[150:]).shape == (50, 2, 2)
    assert min(model.importance(X[150:], y[150:]).values()) > 0
    model.save(tmp_path / "model")
    assert_array_equal(kernmach.load(tmp_path / "model").predict(X[150:]), predicted)


def test_several_labels(X):
    y = np.column_stack([X.a > 0, X.sample_weight > 0.3, X.a + X.sample_weight < 0])
    model = pickle.loads(pickle.dumps(AutoClassifier().fit(X[:150], y[:150])))
    predicted = model.predict(X[150:])
    assert predicted.dtype == bool
    assert min(np.mean(predicted == y[150:], axis=0)) > 0.9
    assert_array_equal(model.predict_proba(X[150:]) > 0.5, predicted)
    assert min(model.importance(X[150:], y[150:]).values()) > 0


def test_a_labels_weight_moves_its_own_boundary(X, new, rng):
    y = (X + rng.normal(0, 0.6, X.shape) > 0.4).astype(int)
    model = AutoClassifier(class_weight=[{0: 4}, {1: 8}]).fit(X, y)
    shares = model.predict(new).mean(axis=0) / y.mean().to_numpy()
    assert shares[0] < 0.5
    assert shares[1] > 1.5


@pytest.mark.parametrize(
    ("model", "columns", "weights", "message"),
    [
        (AutoClassifier(), [0, 2], None, "0 or 1"),
        (AutoClassifier(class_weight=[{1: 2}]), [0, 1], None, "each of the 2 columns"),
        (AutoClassifier(class_weight={"b": 2}), [0, 1], None, "the keys 0 and 1"),
        (AutoClassifier(class_weight=[{1: 2}]), [0], None, "only where y has several"),
        (AutoClassifier(class_weight={7: 2}), [0], None, "not in class_weight"),
        (AutoRegressor(), [0], np.ones(3), "sample_weight has the shape"),
        (AutoRegressor(), [0], np.arange(ROWS) - 1, "is not a weight"),
        (AutoRegressor(options={"weight": "a"}), [0], np.ones(ROWS), "not both"),
    ],
)
def test_refusals(X, model, columns, weights, message):
    y = np.arange(ROWS)[:, None] % [2, 2, 3]
    with pytest.raises(ValueError, match=message):
        model.fit(X, y[:, columns].squeeze(), sample_weight=weights)


def test_quantiles_are_the_bounds_and_follow_the_noise():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(500, 1))
    model = AutoRegressor().fit(X, rng.normal(3 * X[:, 0], 0.1 + X[:, 0]))
    rows = np.array([[0.1], [0.9]])
    quantiles = model.predict_quantiles(rows, [0.1, 0.5, 0.9])
    assert_array_equal(quantiles[:, ::2], model.predict_interval(rows, 0.8))
    assert_allclose(np.ptp(quantiles, axis=1), 2 * 1.28 * (0.1 + rows[:, 0]), rtol=0.35)


def test_sets_follow_the_classes_and_constraints_the_positive_one():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2400, 2))
    y = np.where(X[:, 0] + np.sin(4 * X[:, 0]) + X[:, 1] + rng.normal(size=2400) > 0.7, 10, 9)
    model = AutoClassifier(increasing=[0]).fit(X[:400], y[:400])
    members = model.predict_set(X[400:], 0.9)
    assert members[model.classes_ == y[400:, None]].mean() == pytest.approx(0.9, abs=0.05)
    sweep = np.c_[np.linspace(-3, 3, 200), np.zeros(200)]
    risk = model.predict_proba(sweep)[:, 1]
    assert (np.diff(risk) >= 0).all()
    assert risk[-1] > 0.8 > 0.2 > risk[0]
    with pytest.raises(ValueError, match="no column 'age'"):
        AutoClassifier(decreasing="age").fit(X, y)
