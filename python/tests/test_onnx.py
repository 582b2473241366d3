"""onnxruntime predicts from an exported graph what kpredict does from the model."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.exceptions import NotFittedError

import kernmach

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

SINGLE = {"rtol": 1e-4, "atol": 1e-4}  # where kpredict itself works in single precision
KEPT = Path(__file__).resolve().parents[2] / "tests/model/kept"
pytestmark = pytest.mark.filterwarnings("ignore::kernmach.KernmachWarning", "ignore::FutureWarning")

CLOSE = {"rtol": 1e-8, "atol": 1e-8}


def open_graph(path):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def as_numbers(cells):
    if cells.str.match(r"\d{4}-\d\d").any():
        return (pd.to_datetime(cells) - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    return np.array([float(cell or "nan") for cell in cells])


def feed_from(path, inputs):
    if str(path).endswith(".svm"):
        rows = load_svmlight_file(path, n_features=inputs[0].shape[1], multilabel=True)[0]
        return {"features": rows.toarray()}
    cells = pd.read_csv(path, dtype=str, keep_default_na=False)
    read = {"tensor(string)": lambda column: column.to_numpy(object), "tensor(double)": as_numbers}
    return {each.name: read[each.type](cells[each.name]) for each in inputs}


@pytest.fixture
def agree(tool):
    """Exports a model, and compares the two on a file. Returns the session."""

    def printed(model, path, *options):
        text = tool("kpredict", "-q", "--digits", 17, *options, path, model)
        header = 0 if options or text.startswith(("prediction", "pc1")) else None
        return pd.read_csv(io.StringIO(text), header=header, dtype=str, keep_default_na=False)

    def compare(model, path):
        tool("kmodel", "--onnx", "model.onnx", model)
        session = open_graph("model.onnx")
        feed = feed_from(path, session.get_inputs())
        found = session.run(None, feed)
        close = SINGLE if b'"rough":true' in Path(model).read_bytes() else CLOSE
        if found[0].dtype == object:
            assert_array_equal(found[0], printed(model, path).iloc[:, 0])
        elif found[0].dtype == np.int64:
            assert_array_equal(found[0], kernmach.load(model).predict(path))
        else:
            assert_allclose(found[0], printed(model, path).to_numpy(float).squeeze(), **close)
        if len(found) > 1:
            expected = printed(model, path, "--probability").iloc[:, -found[1].shape[1] :]
            assert_allclose(found[1], expected.to_numpy(float), **close)
        for rows in 0, 1:
            few = session.run(None, {name: cells[:rows] for name, cells in feed.items()})
            assert [part.shape for part in few] == [part[:rows].shape for part in found]
        return session

    return compare


@pytest.fixture
def table(tool):
    """Writes train.csv and test.csv, whose last columns are the targets, and returns all rows."""
    rng, rows = np.random.default_rng(0), 240
    a, b = rng.normal(size=(2, rows))
    colour, shop = rng.integers(3, size=rows), rng.integers(60, size=rows)
    value = np.sin(2 * a) + b / 2 + colour / 2 + rng.normal(0, 0.2, rows)
    frame = pd.DataFrame(
        {
            "a": a,
            "b": np.where(rng.random(rows) < 0.1, np.nan, 100 + 30 * b),
            "colour": np.array(["red", "Green", "bleu é", ""])[colour + (shop == 7)],
            "shop": [f"s{k}" for k in shop],
            "value": value,
            "count": rng.poisson(np.exp(value / 2)),
            "two": np.where(value > 0.5, "yes", "no"),
            "four": np.array(["low", "mid", "high", "top"])[np.digitize(value, [-0.3, 0.5, 1.3])],
            "up": (a > 0).astype(int),
            "big": (value > 0).astype(int),
        }
    )
    frame[:120].to_csv("train.csv", index=False)
    frame.loc[120:127, "colour"] = ["mauve", "GREEN", " red", "red ", "NA", "?", "Red", "nan"]
    frame.loc[130:133, "shop"] = ["s99", "", "S1", "null"]
    frame.loc[140:143, "a"] = [np.nan, 40, -1e6, 0]
    frame[120:].to_csv("test.csv", index=False)
    return frame


def fit(tool, target, *options, path="train.csv", ignore=()):
    chosen = target.split(",")
    others = [name for name in ("value", "count", "two", "four", "up", "big") if name not in chosen]
    left_out = ",".join([*others, *ignore])
    tool("kfit", "-q", "--force", "--target", target, "--ignore", left_out, *options, path, "model")
    return "model"


KEPT_MODELS = {
    "table.csv": "svc nu-svr one-class svdd krr logistic poisson gp pca kmeans probability fourier "
    "members cells soft-cells rank false-alarm",
    "shops.csv": "committee committee-classes",
    "sparse.svm": "sparse libsvm sparse-rank sparse-minmax",
    "orders.csv": "uncertain sets stores",
    "strays.csv": "strays",
    "twins.csv": "twins",
    "labels.svm": "labels",
    "labels.csv": "label-columns",
}


@pytest.mark.parametrize(
    ("name", "rows"),
    [(name, rows) for rows, names in KEPT_MODELS.items() for name in names.split()],
)
def test_kept_models(agree, name, rows):
    agree(KEPT / f"{name}.model", KEPT / rows)


@pytest.mark.parametrize(
    "kernel",
    [
        "linear",
        "poly(3, 0.1, 1) + sigmoid(0.01)",
        "rbf(1e4) + rq(0.7) + exp(-dist^0.5)",
        "on(matern(0.5, [1, 2]), a, b) * on(agreement(0.5), colour) + on(rbf([1, 2]), b, a)",
        "on(periodic(3), a) + laplacian",
        "tanimoto + minmax + wendland(2) + on(arccos(0) + arccos(1)/99, a, b)",
        "matern(0.2, 30) + on(matern(3), a)",
        "pi - acos(normalize(dot + matches))",
        "asin(normalize(1 + dot)/2) + atan(dot/100) + cosh(tanh(dot)) + sinh(cos(l1/99)/9)",
        "min(abs(x[a]), abs(z[a])) + (x[b] == z[b]) + log(2 + max(x[a], 0)*max(z[a], 0))/99",
        "rescale(rbf, 1 + tanh(x[a])) + map(sin(x[a]), (x[b]/99)^2)",
        "2",
    ],
)
def test_formulas(tool, table, agree, kernel):
    table[:120].fillna({"b": 0}).to_csv("train.csv", index=False)  # so b is one feature
    options = "--method", "svr", "--cost", 1, "--kernel", kernel
    agree(fit(tool, "value", *options, ignore=["shop"]), "test.csv")


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_places_on_the_globe(tool, agree, scale):
    latitude, longitude = np.random.default_rng(0).uniform(-1, 1, (2, 90)) * [[90], [360]]
    places = pd.DataFrame({"lon": longitude, "lat": latitude, "value": np.sin(latitude / 30)})
    places[:60].to_csv("places.csv", index=False)
    places[60:].to_csv("others.csv", index=False)
    kernel = "chordal(matern(1, 5000), lat, lon)"
    options = "--method", "krr", "--kernel", kernel, "--scale", scale, "--target", "value"
    tool("kfit", *options, "places.csv", "globe")
    agree("globe", "others.csv")


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("four", "--method svc --cost 4 --probability"),
        ("four", "--method svc --cost 4 --kernel linear --scale minmax"),
        ("two", "--method svc --cost 4 --probability --threshold 0.8"),
        ("two", "--method logistic --lambda 1 --threshold 0.2 --scale robust"),
        ("value,count", "--method krr --lambda 0.01 --scale none --kernel rbf(3)"),
        ("value", "--method krr --lambda 1 --na=40,red"),
        ("up,big", "--method svc --cost 1 --probability"),
        ("up,big", "--method logistic --lambda 1 --kernel linear"),
        ("four", "--method logistic --lambda 1 --kernel 2*normalize(1+on(dot,a,b))+map(sin(x[a]))"),
        ("value", "--method gp --noise 1 --kernel on(poly(3,0.1,1),a,b)+linear/3"),
        ("two", "--metric f1"),
        ("four", "--class-weight balanced"),
        ("up,big", ""),
    ],
)
def test_fits(tool, table, agree, target, options):
    agree(fit(tool, target, *options.split()), "test.csv")


def test_dates_codes_and_copies(tool, table, agree):
    """The member for equal rows must find a row again, though its features are computed anew."""
    rows = table[:120].assign(
        day=pd.date_range("2021-01-01", periods=120, freq="173h"),
        zip=pd.array([*range(10, 16)] * 20, "Int64"),
    )
    rows.loc[::9, ["day", "zip"]] = None
    rows.loc[::7, "a"] = -999
    pd.concat([rows, rows[:60]]).to_csv("copies.csv", index=False)
    model = fit(tool, "value", "--categorical", "zip", path="copies.csv")
    assert "copies" in [member["name"] for member in kernmach.load(model).report_["members"]]
    rows.astype({"zip": float}).to_csv("again.csv", index=False)
    agree(model, "again.csv")


@pytest.mark.parametrize("zero_based", [False, True])
@pytest.mark.parametrize("kernel", ["linear", "on(rbf, 1, 3) + x[2]*z[2]"])
def test_sparse_rows(tool, agree, problem, kernel, zero_based):
    X, values, _ = problem
    dump_svmlight_file(np.where(X > 0, X, 0), values, "rows.svm", zero_based=zero_based)
    for method, term in ("svr", "0"), ("krr", "0"), ("krr", "dot^2"):
        tool(
            "kfit",
            "-q",
            "--method",
            method,
            "--kernel",
            f"{kernel} + {term}".removesuffix(" + 0"),
            "rows.svm",
            "model",
        )
        agree("model", "rows.svm")


def test_a_large_batch_goes_a_few_rows_at_a_time(tmp_path, problem):
    X, values, _ = problem
    ridge = kernmach.KernelRidge(kernel="laplacian").fit(X, values)
    ridge.save_onnx(tmp_path / "ridge.onnx")
    many = np.random.default_rng(1).normal(size=(2001, X.shape[1]))
    [found] = open_graph(tmp_path / "ridge.onnx").run(None, {"features": many})
    assert_allclose(found, ridge.predict(many), **CLOSE)


def test_estimators_and_loaded_models(tmp_path, problem):
    X, _, classes = problem
    frame = pd.DataFrame(X, columns=["prediction", "_2", "größe (m)", "features"])
    svc = kernmach.SVC(probability=True).fit(frame, classes)
    svc.save_onnx(tmp_path / "svc.onnx")
    session = open_graph(tmp_path / "svc.onnx")
    names = [each.name for each in session.get_inputs()]
    assert names == ["prediction_", "_2", "größe (m)", "features"]
    found = session.run(["prediction", "probabilities"], dict(zip(names, X.T, strict=True)))
    assert_array_equal(found[0], svc.predict(frame))
    assert_allclose(found[1], svc.predict_proba(frame), **CLOSE)
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == [*svc.classes_]

    svc.save(tmp_path / "svc.model")
    kernmach.load(tmp_path / "svc.model").save_onnx(tmp_path / "loaded.onnx")
    assert (tmp_path / "loaded.onnx").read_bytes() == (tmp_path / "svc.onnx").read_bytes()


def test_what_cannot_be_held_leaves_no_file(tmp_path, problem):
    X, values, _ = problem
    path = tmp_path / "never.onnx"
    with pytest.raises(NotFittedError):
        kernmach.SVR().save_onnx(path)
    with pytest.raises(ValueError, match="precomputed"):
        kernmach.SVR(kernel=lambda x, z: x @ z.T).fit(X, values).save_onnx(path)
    with pytest.raises(ValueError, match="one alpha"):
        kernmach.KernelRidge(alpha=[1, 2]).fit(X, np.c_[values, values]).save_onnx(path)
    assert not list(tmp_path.iterdir())


def test_the_recipe_for_serving_runs(tool, data):
    Path("new.csv").symlink_to(data / "houses.csv")
    tool("kfit", "--lambda", "0.1", "new.csv", "price.model")
    tool("kmodel", "--onnx", "price.onnx", "price.model")
    page = (data.parent / "docs" / "recipes.md").read_text()
    names = {}
    exec(page.split("```python\n")[1].split("```")[0], names)
    expected = np.array(tool("kpredict", "new.csv", "price.model").split(), float)
    assert_allclose(names["prices"], expected, **CLOSE)
