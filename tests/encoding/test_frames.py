"""One table gives one encoding, whatever holds it, and new rows are encoded as fitted ones."""

import datetime as dt
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest

from suffuse._base.stored import Stored
from suffuse.encoding import Encoder, as_table, split_target
from suffuse.io import TextFormat, read_table

N = 600


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    moments = pd.to_datetime(rng.integers(1.5e9, 1.7e9, N), unit="s")
    columns = {
        "price": rng.lognormal(5, 2, N).round(2),
        "count": rng.integers(0, 9, N),
        "shop_id": rng.integers(1, 6, N) * 11,
        "colour": rng.choice(["red", "Red ", "blue", "null", "none", "NA"], N),
        "street": rng.choice([f"street {i}" for i in range(130)], N),
        "member": rng.random(N) < 0.3,
        "seen": moments,
        "born": moments.strftime("%d/%m/%Y"),
        "opens": moments.strftime("%H:%M:%S"),
        "note": [f"call number {i}" for i in range(N)],
    }
    gappy = {name: pd.Series(cells, dtype=object) for name, cells in columns.items()}
    gappy = {name: cells.mask(rng.random(N) < 0.1) for name, cells in gappy.items()}
    return pd.DataFrame({"id": range(N), **gappy, "kind": rng.choice(["a", "b"], N)})


def encode(data):
    return Encoder(target="kind").fit_transform(data).values


def through_parquet(path):
    pd.read_csv(path).to_parquet(path.with_suffix(".parquet"))
    return read_table(str(path.with_suffix(".parquet")), TextFormat()).data


READERS = {
    "suffuse": lambda path: read_table(str(path), TextFormat()).data,
    "pandas": pd.read_csv,
    "pandas, nullable": lambda path: pd.read_csv(path, dtype_backend="numpy_nullable"),
    "pandas, arrow": lambda path: pd.read_csv(path, dtype_backend="pyarrow"),
    "pandas, text": lambda path: pd.read_csv(path, dtype=str),
    "polars": pl.read_csv,
    "polars, dates": lambda path: pl.read_csv(path, try_parse_dates=True),
    "arrow": pyarrow.csv.read_csv,
    "parquet": through_parquet,
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("scale", ["auto", "none"])
def test_every_reader_gives_the_same_bits(tmp_path, frame, reader, scale):
    frame.to_csv(tmp_path / "t.csv", index=False)
    data = READERS[reader](tmp_path / "t.csv")
    first, second = (Encoder(scale, target="kind") for _ in range(2))
    expected = first.fit_transform(frame).values
    assert expected.shape == (N, 5 + 5 + 3 + 100 + 32 + 2 + 24)
    for rows in (second.fit_transform(data), first.transform(data), second.transform(data)):
        assert rows.values.tobytes() == expected.tobytes()
    assert second.columns == first.columns


def test_the_order_of_rows_and_columns_only_permutes(frame):
    order = np.random.default_rng(1).permutation(N)
    first, second = Encoder(target="kind"), Encoder(target="kind")
    expected = first.fit_transform(frame).values[order]
    rows = second.fit_transform(frame.iloc[order, ::-1])
    assert rows.nodes.tolist() == order.tolist()
    for place in range(frame.shape[1]):
        mirrored = second.sources == frame.shape[1] - 1 - place
        assert np.array_equal(rows.values[:, mirrored], expected[:, first.sources == place])


def test_a_row_does_not_depend_on_the_rows_beside_it(frame):
    encoder = Encoder(target="kind")
    expected = encoder.fit_transform(frame).values
    for start, stop in [(0, 0), (5, 200), *((i, i + 1) for i in range(25))]:
        assert np.array_equal(encoder.transform(frame[start:stop]).values, expected[start:stop])


@pytest.mark.parametrize("empty", [None, np.nan, ""])
def test_a_row_of_empty_cells_is_blank(frame, empty):
    rows = Encoder().fit(frame).transform(pd.DataFrame(dict.fromkeys(frame, (empty,))))
    assert rows.blank.tolist() == [True]
    assert not rows.values.any()


def test_new_rows_go_by_name(frame):
    encoder = Encoder(target="kind").fit(frame)
    other = frame.drop(columns=["kind", "id"]).iloc[:, ::-1].assign(extra=1)
    assert np.array_equal(encoder.transform(other).values, encode(frame))
    with pytest.raises(ValueError, match=r"new has no column 'price'.*did you mean 'prize'"):
        encoder.transform(other.rename(columns={"price": "prize"}), "new")


def test_a_huge_new_cell_stays_finite():
    encoder = Encoder().fit(pa.table({"a": [0.5, 1, 3]}))
    assert np.isfinite(encoder.transform(pa.table({"a": [1e200]})).values).all()


def through_json(state):
    def pack(array):
        if isinstance(array, Stored):
            return {"stored": array.kind, "state": array.state()}
        assert isinstance(array, np.ndarray)
        assert array.dtype.kind in "biuf"
        return {"array": array.astype(str).tolist(), "type": array.dtype.name}

    def unpack(found):
        if "stored" in found:
            return Stored.kinds[found["stored"]].from_state(found["state"])
        return np.array(found["array"]).astype(found["type"]) if "array" in found else found

    text = json.dumps(state, default=pack, allow_nan=False, sort_keys=True)
    return json.loads(text, object_hook=unpack)


@pytest.mark.parametrize("scale", ["auto", "standard", "none"])
def test_the_state_is_plain_and_gives_the_same_bits(frame, scale):
    X = np.random.default_rng(0).normal(size=(N, 3))
    for data in (frame.assign(vector=list(X)), X, X * [1, 100, 0], X * 1e200):
        encoder = Encoder(scale)
        expected = encoder.fit_transform(data).values
        again = Encoder.from_state(through_json(encoder.state()))
        assert again.transform(data).values.tobytes() == expected.tobytes()
        assert (again.columns, again.standardised) == (encoder.columns, encoder.standardised)
        assert np.array_equal(again.sources, encoder.sources)


def test_arrays_and_numeric_frames_stand_in_for_each_other():
    X = np.random.default_rng(0).normal(size=(40, 3)) * [1, 100, 1]
    named = pd.DataFrame(X, columns=list("abc"))
    of_frame, of_array = Encoder(target="y").fit(named.assign(y="k")), Encoder().fit(X)
    expected = of_array.transform(X).values
    assert np.array_equal(of_frame.transform(X).values, expected)
    assert np.array_equal(of_array.transform(named).values, expected)
    for encoder, data in [(of_frame, X[:, :2]), (of_array, X[:, :2]), (of_array, named[["a"]])]:
        with pytest.raises(ValueError, match="fitted had 3"):
            encoder.transform(data)
    with pytest.raises(TypeError, match="column 'c'"):
        of_array.transform(named.assign(c="word"))
    with pytest.raises(TypeError, match="'c' do not hold numbers"):
        Encoder().fit(named.assign(c=["u", "v"] * 20)).transform(X)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (pd.array([1, None, 5], "Int8"), [1, 3, 5]),
        (pd.array([1, pd.NA, "5"], object), [1, 3, 5]),
        (pd.array([10**30, 0.0, 10**30], object), [1e30 / 2**99, 0, 1e30 / 2**99]),
        (np.array([1, np.nan, 5], np.float16), [1, 3, 5]),
        (pd.arrays.SparseArray([1, 0, 5]), [1, 0, 5]),
        ([Decimal(1), None, Decimal(5)], [1, 3, 5]),
        (pd.to_timedelta([1, None, 5], "s"), [1, 3, 5]),
        (pd.PeriodIndex(["2024-01", None, "2024-03"], freq="M"), [0, 30, 60]),
        (pd.to_datetime(["2024-01-01", None, "2024-01-05"]).tz_localize("CET"), [0, 2, 4]),
        ([dt.date(2024, 1, 1), None, "2024-01-05"], [0, 2, 4]),
        (pl.Series([1, None, "5"], dtype=pl.Object), [1, 3, 5]),
        (pl.Series([[1], None, [5]], dtype=pl.Array(pl.Int8, 1)), [1, 3, 5]),
        (pl.Series([1, None, 5], dtype=pl.Decimal(5, 1)), [1, 3, 5]),
        (pl.Series([1, None, 5], dtype=pl.Int128), [1, 3, 5]),
    ],
)
def test_the_types_of_pandas_and_polars(cells, expected):
    data = (pl.DataFrame if isinstance(cells, pl.Series) else pd.DataFrame)({"a": cells})
    assert Encoder().fit_transform(data).values.ravel().tolist() == expected


def test_names_need_not_be_text_or_distinct():
    data = pd.DataFrame([[0.5, 1, 2, 3, "x"], [1.5, 3, 5, 7, "y"]], list("pq"))
    data.columns = ["a", "a", "a.1", "a", 7]
    encoder = Encoder(target=7)
    rows = encoder.fit_transform(data)
    assert list(encoder.columns) == ["a", "a.2", "a.1", "a.3", "7"]
    assert rows.nodes.tolist() == ["p", "q"]
    assert encoder.transform(data).values.tolist() == [[0.5, 1, 2, 3], [1.5, 3, 5, 7]]


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_a_column_is_split_off_in_its_own_form(form):
    data = form({"x": [1, 2], "species": ["a", "b"]})
    assert as_table(data).to_pydict() == {"x": [1, 2], "species": ["a", "b"]}
    found = split_target(data, "Species")
    assert type(found) is type(data["species"])
    assert np.asarray(found).tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="it has 'x', 'species'; did you mean 'species'"):
        split_target(data, "speces")


def test_misuse_is_named():
    assert as_table([[1, 2]]) is None
    with pytest.raises(TypeError, match="no data frame"):
        split_target([[1, 2]], "y")
    with pytest.raises(ValueError, match="no data frame"):
        Encoder(exclude=["a"]).fit([[1, 2]])
    with pytest.raises(ValueError, match="scale is 'robust'"):
        Encoder("robust")
    with pytest.raises(ValueError, match="call fit first"):
        Encoder().transform([[1]])
    with pytest.raises(ValueError, match="no rows"):
        Encoder().fit(pd.DataFrame({"a": []}))
    with pytest.raises(TypeError, match="collect"):
        Encoder().fit(pl.LazyFrame({"a": [1, 2]}))
