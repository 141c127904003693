"""What each kind of column becomes, when it is fitted and in later rows."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from suffuse import SuffuseWarning
from suffuse.encoding import Encoder


def fitted(**columns):
    return Encoder("none").fit(pa.table(columns))


def encoded(cells, encoder=None):
    table = pa.table({"a": cells})
    rows = encoder.transform(table) if encoder else Encoder("none").fit_transform(table)
    return rows.values.tolist()


def column(cells, encoder=None):
    return [row[0] for row in encoded(cells, encoder)]


def test_columns_are_used_or_left_out_with_a_reason():
    n = range(30)
    encoder = fitted(
        n=[str(i + 1) for i in n],
        customer_id=[str(i * i + 1000) for i in n],
        store_id=[7, 9, 30] * 10,
        code=[f"A{i}" for i in n],
        note=[f"seen on day {i}" for i in n],
        same=["3"] * 30,
        nothing=["", "NA"] * 15,
        size=[str(i % 7 or "") for i in n],
        day=[f"{i + 1}/01/2024" for i in n],
        raw=[b"a", b"b"] * 15,
        Predicted=["x", "y"] * 15,
    )
    assert {name: str(use) for name, use in encoder.columns.items()} == {
        "n": "left out (row counter)",
        "customer_id": "left out (id)",
        "store_id": "categories (3 features)",
        "code": "left out (id)",
        "note": "text (24 features)",
        "same": "left out (constant)",
        "nothing": "left out (empty)",
        "size": "numbers (5 empty cells)",
        "day": "dates",
        "raw": "left out (type binary)",
        "Predicted": "left out (earlier result)",
    }
    assert encoder.sources.tolist() == [7, 8, 2, 2, 2, *[4] * 24]


def test_confidence_is_an_earlier_result_only_beside_predicted():
    assert fitted(confidence=[0.1, 0.5]).columns["confidence"].kind == "numbers"
    both = fitted(a=[0.1, 0.5], predicted_2=["x", "y"], confidence_2=[0.1, 0.5])
    assert both.columns["confidence_2"].reason == "earlier result"


def test_a_counter_is_used_if_it_is_asked_for_or_all_there_is():
    table = pa.table({"id": [1, 2, 3], "x": [4, 5, 6]})
    assert Encoder().fit_transform(table).values.tolist() == [[4], [5], [6]]
    assert Encoder(columns=["ID"]).fit_transform(table).values.tolist() == [[1], [2], [3]]
    with pytest.raises(ValueError, match="no column to use as a feature; row counter: id"):
        Encoder(target="x").fit(table)


def test_a_line_of_totals_does_not_hide_a_counter():
    with pytest.warns(SuffuseWarning, match="Total"):
        encoder = fitted(n=[*map(str, range(40)), "Total"], x=np.linspace(0, 1, 41))
    assert encoder.columns["n"].reason == "row counter"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0", "NA", "4", " "], [0, 2, 4, 2]),
        (["$0", "$1,200.50", "(7)"], [0, 1200.5, -7]),
        (["0", "1.200,5", "7 %", "1.000"], [0, 1200.5, 7, 1000]),
        (["59.2", "30,8", "1.25", "1,000"], [59.2, 30.8, 1.25, 1000]),
        (["100000000.5", "100000001", "100000003"], [1e8 + 0.5, 1e8 + 1, 1e8 + 3]),
        ([Decimal("0.10"), Decimal("2.30")], [0.1, 2.3]),
        (pa.array([1500, 60_000], pa.duration("ms")), [1.5, 60]),
        (pa.array(["1.5", "4"], pa.string_view()), [1.5, 4]),
    ],
)
def test_cells_become_numbers(cells, expected):
    assert column(cells) == expected


def test_a_bound_among_numbers_counts_as_that_number():
    assert column([*map(str, np.arange(40) + 0.5), "<0.5", ">= 100"])[-2:] == [0.5, 100]
    assert fitted(a=["<30", ">=30"] * 5).columns["a"].kind == "categories"


def test_an_unparsable_cell_is_named_and_the_column_stays_numeric():
    with pytest.warns(SuffuseWarning, match="'a' .*'twelve'.*row 3"):
        assert column(["0", "1", "twelve", "5"]) == pytest.approx([0, 1, 2, 5])


@pytest.mark.parametrize("cells", [["1", "inf", "2"], [1, np.inf, 2], [[1], [np.inf], [2]]])
def test_infinity_is_refused_with_its_place(cells):
    with pytest.raises(ValueError, match="'a' holds inf in data row 2"):
        fitted(a=cells)


def test_the_decimal_mark_is_the_one_that_was_fitted():
    comma, point = fitted(a=["1,5", "2,25"]), fitted(a=[1.5, 2.25])
    assert column(["1.200"], comma) == column(["1,200"], point) == [1200]
    assert column(["1,200", "3.5"], comma) == pytest.approx([1.2, 3.5])
    told = Encoder(decimal=",").fit_transform(pa.table({"a": ["1.200", "950"]}))
    assert told.values.tolist() == [[1200], [950]]


@pytest.mark.parametrize(
    ("cells", "days"),
    [
        (["2024-02-28", "2024-03-01 12:00:00"], 2.5),
        (["Jan 5, 2024", "February 5, 2024"], 31),
        (["13/01/24", "01/02/24"], 19),
        (["1/13/2024 12:00 AM", "1/13/2024 6:00 PM"], 0.75),
        (["2023-11-04 13:03:05 UTC", "2023-11-05T20:03:05+01:00"], 1.25),
        (["06:09", "18:09"], 0.5),
        (["2024-01", "2024-03"], 60),
        ([dt.date(1500, 1, 1), dt.date(1500, 1, 3)], 2),
        ([dt.time(6), dt.time(9)], 0.125),
        (pa.array([0, 86_400 * 10**9], pa.timestamp("ns", "Asia/Tokyo")), 1),
    ],
)
def test_dates_become_days(cells, days):
    assert column(cells) == [0, days]


@pytest.mark.parametrize("odd", ["unknown", "0000-00-00", "01/02/2024"])
def test_one_odd_cell_leaves_a_column_of_dates_in_use(odd):
    days = np.datetime64("2024-01-01") + np.arange(201)
    with pytest.warns(SuffuseWarning, match=odd):
        found = column([*days.astype(str), odd])
    assert found == pytest.approx([*range(-100, 101), 0], abs=1e-9)


def test_the_date_format_is_the_one_that_was_fitted():
    encoder = fitted(a=["01/01/2024", "13/01/2024"])
    assert column(["01/02/2024"], encoder) == [31]
    assert column(["01/02/2024", "01/14/2024", "2024-01-03"], encoder) == [31, 13, 2]
    assert column([dt.datetime(2024, 1, 2, 12)], encoder) == [1.5]


@pytest.mark.filterwarnings("ignore:column 'a' holds")
@pytest.mark.parametrize("before", [["2024-01-01", "2024-01-05"], ["06:00", "07:00"], [1.5, 2.5]])
def test_a_cell_reads_the_same_alone_as_among_odd_ones(before):
    cells = ["0001-01-01", "2024-01-02T12", "2024-01-02 12:00:00.25Z", "2024-02-30", "6:30", "?"]
    cells += ["1.", "+.5", "1e3", "1,000", "-nan", "x"]
    encoder = fitted(a=before)
    assert [column([cell], encoder)[0] for cell in cells] == column(cells, encoder)


def test_times_that_were_typed_may_come_as_text():
    assert column(["12:00"], fitted(a=[dt.time(6), dt.time(9)])) == [0.25]


def test_spellings_of_one_category_are_one():
    spellings = ["café", "CAFÉ", "cafe\u0301", " café.", "\uff43afé"]
    assert encoded([*spellings, "bar"]) == [[0, 1]] * 5 + [[1, 0]]


def test_a_new_category_is_no_known_one_and_not_blank():
    rows = fitted(a=["x", "y"]).transform(pa.table({"a": ["z", "Y", None]}))
    assert rows.values.tolist() == [[0, 0], [0, 1], [0, 0]]
    assert rows.blank.tolist() == [False, False, True]


@pytest.mark.parametrize("cells", [[3, 10], [3.0, 10.0], ["3", "10.0"], ["03", "+10"]])
def test_a_code_is_the_same_category_in_any_type(cells):
    encoder = fitted(a=pa.array([10, 3, 10]).dictionary_encode())
    assert encoded(cells, encoder) == [[0, 1], [1, 0]]


@pytest.mark.parametrize("cells", [[True, False], ["true", "FALSE"], [1, 0]])
def test_a_boolean_is_the_same_category_in_any_type(cells):
    assert encoded(cells, fitted(a=[False, True])) == [[0, 1], [1, 0]]


def test_long_codes_are_not_rounded_into_one():
    assert fitted(shop_id=[2**60, 2**60 + 1] * 2).columns["shop_id"].n_features == 2


def test_each_of_many_categories_is_kept_apart_from_the_others():
    rows = np.array(encoded([f"c{i}" for i in range(400)] * 2))[:400]
    assert rows.shape[1] < 150
    assert np.linalg.norm(rows, axis=1) == pytest.approx(1)
    assert (rows @ rows.T - np.eye(400)).max() < 0.85


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"a": pd.Categorical([1, 2, 5, 5])}),
        pd.DataFrame({"a": pd.Categorical(["1", "2", "5", "5"], ["5", "unused", "1", "2"])}),
        pd.DataFrame({"a": pd.cut([1, 2, 5, 5], [0, 1, 2, 9])}),
        pl.DataFrame({"a": pl.Series(["1", "2", "5", "5"], dtype=pl.Categorical)}),
        pl.DataFrame({"a": pl.Series(["1", "2", "5", "5"], dtype=pl.Enum(["5", "2", "1"]))}),
    ],
)
def test_a_declared_category_is_not_taken_for_numbers(frame):
    assert Encoder().fit_transform(frame).values.tolist() == np.eye(3)[[0, 1, 2, 2]].tolist()


def test_a_column_of_lists_is_many_features():
    table = pa.table({"a": [[0.0, 1], None, [2, 5], []]})
    encoder = Encoder()
    rows = encoder.fit_transform(table)
    assert rows.values.tolist() == [[0, 1], [1, 3], [2, 5], [1, 3]]
    assert rows.blank.tolist() == [False, True, False, True]
    assert encoder.sources.tolist() == [0, 0]
    with pytest.raises(ValueError, match="'a' has a list of 3 in data row 1"):
        encoded([[1, 2, 3]], encoder)


@pytest.mark.parametrize(("before", "after"), [([[1], [2]], [1]), ([1.5, 2], [[1]])])
def test_a_type_that_cannot_be_read_as_the_fitted_one_is_named(before, after):
    with pytest.raises(TypeError, match="column 'a' has the type"):
        encoded(after, fitted(a=before))
