"""Every column that the caller passes is used, under its own name, and text stays text."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernmach

pytestmark = pytest.mark.filterwarnings("error::kernmach.KernmachWarning")

ROWS = 120


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["pandas", "pyarrow", "polars", "records"])
def frame_of(request):
    """Makes that library's kind of frame from a dict of columns."""
    if request.param == "records":
        return lambda columns: np.rec.fromarrays(list(columns.values()), names=list(columns))
    library = pytest.importorskip(request.param)
    return library.table if request.param == "pyarrow" else library.DataFrame


@pytest.fixture(params=["pandas", "pyarrow", "polars"])
def categories_of(request):
    """Makes that library's kind of frame, with one column of categories."""
    library = pytest.importorskip(request.param)
    return {
        "pandas": lambda texts: library.DataFrame({"code": library.Categorical(texts)}),
        "pyarrow": lambda texts: library.table({"code": library.array(texts).dictionary_encode()}),
        "polars": lambda texts: library.DataFrame({"code": texts}, {"code": library.Categorical}),
    }[request.param]


@pytest.mark.parametrize("name", [None, "id", "index", "", "Unnamed: 0", "label", "class", "y"])
@pytest.mark.parametrize("start", [0, 1])
def test_a_column_that_counts_or_sounds_like_a_target_is_a_feature(rng, name, start):
    numbers = np.c_[np.arange(60.0) + start, rng.normal(size=60)]
    X = numbers if name is None else pd.DataFrame(numbers, columns=[name, "other"])
    y = 3 * numbers[:, 0] + rng.normal(size=60)
    assert_allclose(kernmach.gram(X, kernel="linear"), numbers @ numbers.T)
    assert_allclose(kernmach.gram(X[:5], X, "linear"), numbers[:5] @ numbers.T)
    assert kernmach.mmd(X[:30], X[30:]).p_value < 0.01
    assert kernmach.hsic(X, y).p_value < 0.01
    assert kernmach.mercer("-x[2]*z[2]", X).verdict == "failed"
    regressor = kernmach.AutoRegressor().fit(X, y)
    assert regressor.held_out_score_ < 2
    assert regressor.feature_importances_[0] > 0.95
    assert kernmach.AutoClassifier().fit(X, numbers[:, 0] > 30).score(X, numbers[:, 0] > 30) > 0.9


@pytest.mark.parametrize("cells", [[None] * ROWS, [f"k{7 * i}q" for i in range(ROWS)]])
def test_a_column_that_cannot_be_used_gets_a_warning(rng, cells):
    X = pd.DataFrame({"a": rng.normal(size=ROWS), "b": rng.normal(size=ROWS), "useless": cells})
    for call in (
        lambda: kernmach.AutoRegressor().fit(X, X.a),
        lambda: kernmach.gram(X),
        lambda: kernmach.hsic(X, X.a),
        lambda: kernmach.mmd(X[:60], X[60:]),
    ):
        with pytest.warns(kernmach.KernmachWarning, match='"useless" is left out'):
            call()


@pytest.mark.parametrize(
    "names",
    [
        ["0", "1", "2"],
        ["4", "3", "1"],
        ["04", "01", "001"],
        ["a", "b", "a,b"],
        ["p", "1,2", "01,02"],
    ],
)
def test_names_do_not_change_a_result(rng, names):
    X = pd.DataFrame(rng.normal(size=(ROWS, 3)), columns=["p", "q", "r"])
    y = X.p + rng.normal(0, 0.3, ROWS)
    assert kernmach.hsic(X.set_axis(names, axis=1), y) == kernmach.hsic(X, y)
    X["r"] = pd.Categorical(rng.integers(0, 4, ROWS))
    renamed = X.set_axis(names, axis=1)
    assert_allclose(
        kernmach.AutoRegressor().fit(renamed, y).predict(renamed),
        kernmach.AutoRegressor().fit(X, y).predict(X),
    )


def test_any_frame_is_matched_by_name(rng, frame_of, tmp_path):
    a, b = rng.normal(size=ROWS), rng.normal(5, 1, ROWS)
    y, forward, backward = a + 3 * b, frame_of({"a": a, "b": b}), frame_of({"b": b, "a": a})
    for estimator in (kernmach.SVR(), kernmach.AutoRegressor()):
        reference = pd.DataFrame({"a": a, "b": b})
        expected = estimator.fit(reference, y).predict(reference)
        estimator.save(tmp_path / "model")
        assert_allclose(kernmach.load(tmp_path / "model").predict(backward), expected)
    fitted = kernmach.AutoRegressor().fit(forward, y)
    assert list(fitted.feature_names_in_) == ["a", "b"]
    assert_allclose(fitted.predict(backward), expected)
    assert list(fitted.importance(backward, y)) == ["b", "a"]
    assert kernmach.mmd(forward, backward).p_value > 0.5
    assert_allclose(kernmach.gram(forward, backward, "linear"), np.outer(a, a) + np.outer(b, b))
    with pytest.raises(ValueError, match='"b"'):
        fitted.predict(frame_of({"a": a, "c": b}))


def test_frames_with_numbers_for_labels_meet_by_them(rng):
    X = pd.DataFrame(rng.normal([0, 5], size=(ROWS, 2)))
    assert_allclose(kernmach.gram(X, X[[1, 0]], "linear"), X.to_numpy() @ X.to_numpy().T)


def test_padded_names(rng, tool):
    X = pd.DataFrame(rng.normal(size=(200, 2)), columns=["age\t", " income"])
    spend = X.to_numpy() @ [1, 5]
    regressor = kernmach.AutoRegressor().fit(X, spend)
    assert_allclose(regressor.feature_importances_, [1 / 26, 25 / 26], atol=0.03)
    assert list(regressor.importance(X, spend)) == [" income", "age\t"]
    classifier = kernmach.SVC().fit(X, pd.Series(np.where(spend > 0, "up", "down"), name="income"))
    classifier.save("model")
    X.iloc[:, ::-1].to_csv("rows.csv", index=False, sep=",")
    assert_array_equal(kernmach.load("model").predict(X.iloc[:, ::-1]), classifier.predict(X))
    printed = tool("kpredict", "--separator", ",", "rows.csv", "model")
    assert printed.split() == list(classifier.predict(X))


@pytest.mark.parametrize(
    "estimator", [kernmach.AutoClassifier, kernmach.SVC, kernmach.KernelLogisticRegression]
)
@pytest.mark.parametrize(
    "labels",
    [
        ["0117", "117", "0380"],
        ["1.10", "1.1", "2"],
        ["EU", "NA", "null"],
        ["007", "010"],
        ["1", "2", "10"],
        ["False", "True"],
        ["a", "a ", " b"],
        [False, True],
        [7, -2, 30],
        [1.0, 2.0],
    ],
    ids=str,
)
def test_labels_keep_their_spelling_and_type(rng, tmp_path, estimator, labels):
    warnings.filterwarnings("ignore", ".*differ.* only by spaces")
    positions = np.arange(ROWS) % len(labels)
    X = np.c_[4 * positions + rng.normal(0, 0.3, ROWS), rng.normal(size=ROWS)]
    y = np.array(labels)[positions]
    fitted = estimator().fit(X, y)
    fitted.save(tmp_path / "model")
    for model in (fitted, pickle.loads(pickle.dumps(fitted)), kernmach.load(tmp_path / "model")):
        assert list(map(repr, model.predict(X).tolist())) == list(map(repr, y.tolist()))


def test_padded_labels_are_scored_against_a_file(rng, tool):
    X = pd.DataFrame(rng.normal(size=(ROWS, 2)), columns=["a", "b"])
    y = pd.Series(np.where(X.a > 0, " up", " down"), name="label")
    kernmach.AutoClassifier().fit(X, y).save("model")
    X.assign(label=y).to_csv("rows.csv", index=False)
    assert set(kernmach.load("model").predict(X)) == {" up", " down"}
    assert kernmach.load("model").importance("rows.csv", metric="accuracy")["a"] > 0.3


@pytest.mark.parametrize("codes", [["0117", "117", "0380"], ["1.10", "1.1", "NA"]], ids=str)
def test_categories_keep_their_spelling(rng, tmp_path, categories_of, codes):
    warnings.filterwarnings(
        "ignore", ".*have a duplicate"
    )  # as three rows are all that there can be
    positions = rng.integers(0, 3, ROWS)
    X = categories_of([codes[k] for k in positions])
    regressor = kernmach.AutoRegressor().fit(X, 100 * positions + rng.normal(size=ROWS))
    regressor.save(tmp_path / "model")
    for model in (regressor, kernmach.load(tmp_path / "model")):
        assert_allclose(model.predict(categories_of(codes)), [0, 100, 200], atol=2)
    assert_allclose(kernmach.gram(X, kernel="linear") > 0, positions[:, None] == positions)
    assert kernmach.mmd(*(categories_of([code] * 20) for code in codes[:2])).p_value < 0.01


def test_strings_that_spell_one_number_stay_apart():
    positions = np.arange(ROWS) % 3
    X = pd.DataFrame({"version": np.array(["1.10", "1.1", "2"])[positions]})
    assert_allclose(kernmach.gram(X, kernel="linear"), positions[:, None] == positions)


def test_the_option_adds_to_a_frames_categories(rng):
    X = pd.DataFrame(rng.integers(0, 3, (ROWS, 2)), columns=["a", "b"]).astype({"a": "category"})
    X["c"] = rng.normal(size=ROWS)
    fitted = kernmach.AutoRegressor(options={"categorical": ["b"]}).fit(
        X, X.b + X.a.astype(int) + X.c
    )
    for name in "ab":
        with pytest.warns(kernmach.KernmachWarning, match=f'"{name}".*not seen'):
            fitted.predict(pd.DataFrame({"a": [1], "b": 1, "c": 0.0}).assign(**{name: 7}))


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
def test_an_infinite_ratio_is_a_gap_that_predicts(rng, wrap):
    with np.errstate(divide="ignore"):
        ratio = rng.uniform(1, 9, 2 * ROWS) / rng.integers(0, 8, 2 * ROWS)
    X, y = np.c_[ratio, rng.normal(size=2 * ROWS)], np.isinf(ratio)
    model = kernmach.AutoClassifier().fit(wrap(X[:ROWS]), y[:ROWS])
    assert_array_equal(model.predict(wrap(X[ROWS:])), y[ROWS:])
