"""Typed columns mean what the cells of a CSV file do, whichever library holds them."""

import datetime as dt
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_char_p, c_size_t, c_void_p, create_string_buffer
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernmach
from kernmach._context import context
from kernmach._library import lib
from kernmach._table import table_of

pytestmark = pytest.mark.filterwarnings("error::kernmach.KernmachWarning")

ROWS = 150
RIDGE = {"method": "krr", "lambda": 0.1}


def cells_of(X):
    """Each column's cells, as the library would print them."""
    lib.km_data_cell.restype = c_char_p
    lib.km_data_cell.argtypes = c_void_p, c_size_t, c_size_t, c_void_p
    table, spare = table_of(X), create_string_buffer(32)
    data = table.data(context())
    rows = range(lib.km_data_rows(data))
    return [
        [lib.km_data_cell(data, i, c, spare).decode() for i in rows] for c in range(table.width)
    ]


@pytest.fixture
def pa():
    return pytest.importorskip("pyarrow")


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        *((np.array([0, 7, 100], t), ["0", "7", "100"]) for t in [*"bhilBHILefdg", ">i2", ">f8"]),
        (np.array([-(2**63), 2**53 + 1]), ["-9223372036854775808", "9007199254740993"]),
        (np.array([2**64 - 1], np.uint64), ["18446744073709551615"]),
        (
            np.array([-1.5, 2.0**-24, np.inf, np.nan], "e"),
            ["-1.5", "5.9604644775390625e-08", "inf", ""],
        ),
        (np.arange(20)[::-7], ["19", "12", "5"]),
        (np.array(["1969-12-31", "NaT"], "M8[D]"), ["1969-12-31", ""]),
        (np.array(["1969-12-31T23:59:59.25"], "M8[ms]"), ["1969-12-31 23:59:59.250000000"]),
        (np.array([90, "NaT"], "m8[m]"), ["5400", ""]),
        (np.array([b"ab", b"c"]), ["ab", "c"]),
        (pd.array([1, None], "Int8"), ["1", ""]),
        (pd.array([2**60 + 1, None], "Int64"), [str(2**60 + 1), ""]),
        (pd.array([True, None, False], "boolean"), ["True", "", "False"]),
        (pd.array(["né", None, "日本"], "string"), ["né", "", "日本"]),
        (pd.Categorical([10, None, 2]), ["10", "", "2"]),
        (pd.Categorical.from_codes([255, -1], range(300)), ["255", ""]),
        (pd.cut([1, 9], [0, 5, 10]), ["(0, 5]", "(5, 10]"]),
        (pd.period_range("2024-02", periods=1, freq="M"), ["2024-02"]),
        (
            pd.to_datetime(["2024-01-05 08:00", "2024-07-05 00:00", None]).tz_localize(
                "Europe/Paris"
            ),
            ["2024-01-05 08:00:00+01:00", "2024-07-05 00:00:00+02:00", ""],
        ),
        (np.array([1, 2.5, None, pd.NA], object), ["1", "2.5", "", ""]),
        (np.array([True, np.nan], object), ["True", ""]),
        (np.array([2**70, None], object), [str(2**70), ""]),
        (
            np.array([1, "a", pd.NaT, Decimal("1.10"), dt.date(2024, 3, 9), dt.timedelta(hours=1)]),
            ["1", "a", "", "1.10", "2024-03-09", "3600.0"],
        ),
    ],
    ids=lambda value: str(getattr(value, "dtype", "")),
)
def test_columns_of_numpy_and_pandas(column, expected):
    assert cells_of(pd.DataFrame({"x": column})) == [expected]
    assert cells_of(pd.Series(column)[::-1]) == [expected[::-1]]


def test_a_list_of_mixed_rows():
    assert cells_of([[1.0, "a", True], [np.nan, "b", False]]) == [
        ["1", ""],
        ["a", "b"],
        ["True", "False"],
    ]


def arrow_cases(pa):
    """A type, two of its values, and their cells."""
    long, noon = "longer than a view can hold", dt.datetime(2024, 7, 5, 12, tzinfo=dt.timezone.utc)
    for kind in (pa.int8, pa.int16, pa.int32, pa.int64, pa.float32, pa.float64):
        yield kind(), [-128, 3], ["-128", "3"]
    for kind in (pa.uint8, pa.uint16, pa.uint32, pa.uint64):
        yield kind(), [255, 3], ["255", "3"]
    for kind in (pa.string, pa.large_string, pa.string_view):
        yield kind(), ["twelve bytes", long], ["twelve bytes", long]
    for kind in (pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256):
        yield kind(9, 3), [Decimal("-0.012"), Decimal(123456)], ["-0.012", "123456.000"]
    yield pa.decimal256(76, 0), [-(10**75) - 1, 2**64], [str(-(10**75) - 1), str(2**64)]
    yield pa.decimal128(5, -2), [Decimal("12e2"), Decimal("-1e2")], ["12e2", "-1e2"]
    yield pa.bool_(), [True, False], ["True", "False"]
    yield pa.null(), [None, None], ["", ""]
    yield pa.dictionary(pa.uint8(), pa.string()), ["b", "NA"], ["b", "NA"]
    for kind in (pa.date32, pa.date64):
        yield kind(), [dt.date(1969, 12, 31), dt.date(2024, 2, 29)], ["1969-12-31", "2024-02-29"]
    for unit in ("s", "ms", "us", "ns"):
        clock = (pa.time32 if unit in ("s", "ms") else pa.time64)(unit)
        yield clock, [dt.time(0), dt.time(23, 5, 9)], ["00:00:00", "23:05:09"]
        yield pa.duration(unit), [dt.timedelta(1), dt.timedelta(seconds=-2)], ["86400", "-2"]
        yield pa.timestamp(unit), [noon, 0], ["2024-07-05 12:00:00", "1970-01-01"]
    for zone, cells in {
        "UTC": ["2024-07-05 12:00:00+00:00", "1970-01-01 00:00:00+00:00"],
        "-03:30": ["2024-07-05 08:30:00-03:30", "1969-12-31 20:30:00-03:30"],
        "America/New_York": ["2024-07-05 08:00:00-04:00", "1969-12-31 19:00:00-05:00"],
    }.items():
        yield pa.timestamp("us", zone), [noon, 0], cells


def test_arrows_types_with_gaps_offsets_and_chunks(pa):
    for kind, values, cells in arrow_cases(pa):
        array, expected = pa.array([*values, None] * 50, kind), [*cells, ""] * 50
        chunks = pa.chunked_array([array[11:80], array[:0], array[80:]])
        assert cells_of(array[11:]) == cells_of(chunks) == [expected[11:]], kind
        table = pa.table({"x": chunks, "y": array[:-11]})
        assert cells_of(table) == cells_of(table.to_reader(7)) == [expected[11:], expected[:-11]]


def test_a_structs_offset_and_gaps_reach_its_fields(pa):
    fields, gaps = [pa.array(range(9))[3:]], pa.array([False, False, True] * 2)
    assert cells_of(pa.StructArray.from_arrays(fields, ["x"], mask=gaps)[1:]) == [
        ["4", "", "6", "7", ""]
    ]


def test_a_column_that_cannot_be_read_is_named(pa):
    for bad, reason in [
        (pa.array([[1], [2]]), "nested"),
        (pa.array([{"a": 1, "b": 2}] * 2), "nested"),
        (pa.array([b"a", b"b"]), "bytes"),
        (pa.array([(1, 2, 3)] * 2, pa.month_day_nano_interval()), "intervals"),
        (pa.array([0, 1], pa.timestamp("s", "Mars/Olympus")), "time zone"),
        (pa.array([0, 2**62], pa.timestamp("s")), "years"),
        (pa.array(["a", "b\0"]), "NUL"),
        (pa.DictionaryArray.from_arrays([0, 5], ["a"], safe=False), "dictionary"),
    ]:
        wrapped = pd.DataFrame({"fine": [1, 2], "odd": pd.arrays.ArrowExtensionArray(bad)})
        for frame in (pa.table({"fine": [1, 2], "odd": bad}), wrapped):
            with pytest.raises(ValueError, match=f'"odd".*{reason}'):
                cells_of(frame)


def test_a_stream_that_fails_gives_its_reason(pa):
    batch = pa.record_batch({"x": [1.0]})

    def batches():
        yield batch
        raise OSError("the disk is gone")

    with pytest.raises(ValueError, match="the disk is gone"):
        kernmach.gram(pa.RecordBatchReader.from_batches(batch.schema, batches()))


@pytest.fixture
def orders():
    rng = np.random.default_rng(0)
    hours = pd.to_timedelta(rng.integers(0, 24 * 900, ROWS), "h")
    X = pd.DataFrame(
        {
            "price": rng.normal(50, 9, ROWS).round(2),
            "items": rng.integers(1, 9, ROWS),
            "region": rng.choice(["north", "süd", "a name past twelve bytes"], ROWS),
            "member": rng.random(ROWS) < 0.4,
            "placed": (pd.Timestamp("2022-01-01", tz="UTC") + hours).tz_convert("Asia/Tehran"),
            "store": pd.array(rng.choice([3, 11, 200], ROWS), "Int64"),
        }
    )
    y = X.price / 9 + X.member + np.sin(X.placed.dt.hour * np.pi / 12) + (X.store == 11).astype(int)
    X.loc[::17, ["price", "region", "placed", "store"]] = None
    return X.astype({"store": "category"}), y.rename("y")


@pytest.mark.parametrize("library", ["pandas", "pyarrow", "polars"])
def test_a_frame_and_its_file_give_one_model(tool, orders, library):
    X, y = orders
    X.assign(y=y).to_csv("orders.csv", index=False)
    tool("kfit", "--auto", "--metric", "rmse", "--categorical", "store", "orders.csv", "of_file")
    expected = np.loadtxt(tool("kpredict", "orders.csv", "of_file").split())
    frame = X if library == "pandas" else pytest.importorskip("pyarrow").table(X)
    if library == "polars":  # which has no categories of numbers
        frame = pytest.importorskip("polars").DataFrame(frame)
    options = {"categorical": "store"} if library == "polars" else None
    kernmach.AutoRegressor(options=options).fit(frame, y).save("of_frame")
    read = pd.read_csv("orders.csv")
    assert read.store.dtype == float
    for name in ("of_file", "of_frame"):
        for rows in (frame, read, "orders.csv"):
            assert_allclose(kernmach.load(name).predict(rows), expected, rtol=1e-9)


def test_dates_that_pandas_read_as_integers(tool):
    days = pd.date_range("2024-01-01", periods=ROWS)
    X = pd.DataFrame({"day": days.strftime("%Y%m%d").astype(int)})
    y = pd.Series(days.dayofweek + 0.5, name="y")
    X.assign(y=y).to_csv("days.csv", index=False)
    tool("kfit", "--auto", "--metric", "rmse", "--date-format", "%Y%m%d", "days.csv", "model")
    fitted = kernmach.AutoRegressor(options={"date_format": "%Y%m%d"}).fit(X, y)
    expected = np.loadtxt(tool("kpredict", "days.csv", "model").split())
    for model in (fitted, kernmach.load("model")):
        assert_allclose(model.predict(X), expected, rtol=1e-9)


def test_a_kept_predictor_carries_nothing_between_calls(orders):
    X, y = orders
    model = kernmach.AutoRegressor(options=RIDGE).fit(X, y)
    expected = model.predict(X)
    with pytest.warns(kernmach.KernmachWarning, match="; 1 such cell"):
        model.predict(X[1:2].assign(region="nowhere"))
    with pytest.raises(ValueError, match='"price"'):
        model.predict(X[1:2].assign(price="dear"))
    assert_allclose(model.predict(X[1:2]), expected[1:2])
    assert_allclose(model.predict(X.iloc[1:2, ::-1]), expected[1:2])
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), expected)
    warnings.filterwarnings("ignore", ".*missing cell")
    with ThreadPoolExecutor(3) as threads:
        singly = list(threads.map(model.predict, (X[i : i + 1] for i in range(ROWS))))
    assert_allclose(np.concatenate(singly), expected)
