"""Files as people save them give the cells and the features of a clean one."""

import gzip

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.datasets import load_digits, load_wine

from suffuse import SuffuseWarning
from suffuse.encoding._columns import interpret
from suffuse.io.features import array_features, table_features
from suffuse.io.labels import column_labels, row_labels
from suffuse.io.tables import Table, TextFormat, read_table

CLEAN = "a,b,kind\n1.5,2,x\n2.5,7,\n4,3,y\n"


def read(tmp_path, content, name="t.csv", header=True, **text):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(str(path), TextFormat(**text), header=header)


def features(scale="none", **columns):
    return table_features(Table("t", pa.table(columns)), scale=scale)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n,,\n  \n"),
        CLEAN.replace("1.5", '"1,5"').replace("2.5", '"2,5"'),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "Plants, spring\n\n" + CLEAN,
        "Plants,,\n,,\n" + CLEAN,
    ],
)
def test_spellings_of_a_file_give_the_same_features_and_labels(tmp_path, content):
    table = read(tmp_path, content)
    target = table.position("KIND")
    assert table_features(table, target=target).matrix.tolist() == [[0, 0], [1, 5], [2.5, 1]]
    assert column_labels(table.data.column(target), "", None).codes.tolist() == [0, -1, 1]


def test_gzip_and_other_encodings(tmp_path):
    clean = read(tmp_path, CLEAN).data
    assert read(tmp_path, gzip.compress(CLEAN.encode()), "t.csv.gz").data == clean
    assert read(tmp_path, CLEAN.encode("utf-16"), encoding="utf-16").data == clean
    with pytest.raises(ValueError, match="--encoding"):
        read(tmp_path, CLEAN.replace("x", "é").encode("cp1252"))


def test_a_column_may_stop_repeating_far_into_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr("suffuse.io.tables._BLOCK_BYTES", 4096)
    late = ["0"] * 3000 + [str(i) for i in range(3000)]
    slow = [str(i // 10) for i in range(6000)]
    text = "late,slow\n" + "".join(f"{a},{b}\n" for a, b in zip(late, slow, strict=True))
    assert read(tmp_path, text).data.to_pydict() == {"late": late, "slow": slow}


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "no rows"), ("a,b\n", "no rows"), (CLEAN + "1,2\n", "row 5 .* 2 cells, not 3")],
)
def test_a_broken_file_is_refused(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


def test_a_quote_that_swallows_rows_is_pointed_out(tmp_path):
    with pytest.warns(SuffuseWarning, match="quote"):
        read(tmp_path, CLEAN + '1,2,"x\n3,4,y\n5,6,y\n')


def test_columns_are_used_or_left_out_with_a_reason():
    n = range(30)
    found = features(
        n=[str(i + 1) for i in n],
        customer_id=[str(i * i + 1000) for i in n],
        code=[f"A{i}" for i in n],
        note=[f"seen on day {i}" for i in n],
        same=["3"] * 30,
        nothing=["", "NA"] * 15,
        size=[str(i % 7) for i in n],
        colour=["red", "Red ", "blue"] * 10,
        day=[f"{i + 1}/01/2024" for i in n],
    )
    assert found.used == {"numbers": ["size"], "categories": ["colour"], "dates": ["day"]}
    assert found.left_out == {
        "row counter": ["n"],
        "id": ["customer_id", "code"],
        "free text": ["note"],
        "constant": ["same"],
        "empty": ["nothing"],
    }
    assert found.matrix.shape == (30, 4)
    assert found.matrix[:, 1].tolist() == list(n)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0", "NA", "4", " "], [0, 2, 4, 2]),
        (["$0", "$1,200.50", "$7"], [0, 1200.5, 7]),
        (["0", "1.200,5", "7 %"], [0, 1200.5, 7]),
        (["1700000000", "1700000001", "1700000003"], [0, 1, 3]),
        (["0", "1e200", "4e200"], [0, 0.25, 1]),
        (["2024-02-28", "2024-03-01 12:00:00", ""], [0, 2.5, 1.25]),
        (["Jan 5, 2024", "February 5, 2024"], [0, 31]),
    ],
)
def test_cells_become_numbers(cells, expected):
    assert features(a=cells).matrix[:, 0].tolist() == expected


def test_a_stray_word_is_named_and_the_column_stays_numeric():
    with pytest.warns(SuffuseWarning, match="'a' .*'twelve'.*row 3"):
        assert features(a=["0", "1", "twelve", "5"]).matrix[:, 0].tolist() == [0, 1, 2, 5]


def test_ambiguous_dates_are_not_guessed():
    with pytest.warns(SuffuseWarning, match="day first or month first"):
        assert "day" not in features(a=[0, 5], day=["01/02/2024", "03/04/2024"]).used.get(
            "dates", []
        )


def test_infinity_is_refused_with_its_place():
    with pytest.raises(ValueError, match="'a' holds inf in data row 2"):
        features(a=["1", "inf", "2"])


def test_only_unlike_units_are_standardised():
    def scaled(matrix):
        return features("auto", **{f"c{i}": column for i, column in enumerate(matrix.T)})

    rng = np.random.default_rng(0)
    pixels = load_digits().data
    assert not scaled(pixels).standardised
    assert not scaled(rng.normal(size=(500, 64)) * rng.uniform(0.5, 2, 64)).standardised
    assert scaled(np.c_[pixels, rng.normal(size=len(pixels)) * 1e4]).standardised
    assert scaled(rng.normal(size=(500, 9)) * ([1e4] * 8 + [10])).standardised
    np.testing.assert_allclose(scaled(load_wine().data).matrix.std(axis=0), 1, rtol=1e-4)


def test_a_parquet_column_of_vectors_is_many_features(tmp_path):
    pq.write_table(pa.table({"v": [[0.0, 1], None, [2, 5]]}), tmp_path / "t.parquet")
    found = table_features(read_table(str(tmp_path / "t.parquet"), TextFormat()))
    assert found.matrix.tolist() == [[0, 0], [1, 2], [2, 4]]
    assert found.blank.tolist() == [False, True, False]


def test_an_array_is_mapped_and_left_alone(tmp_path):
    np.save(tmp_path / "x.npy", np.array([[0, 0], [1, 200]], np.uint8))
    assert isinstance(array_features(str(tmp_path / "x.npy")).matrix, np.memmap)
    assert array_features(str(tmp_path / "x.npy"), "standard").matrix.tolist() == [[0, 0], [2, 2]]


def test_markers_of_unlabelled_rows():
    column = pa.chunked_array([["NA", "EU", "", "-1", "none"]])
    assert column_labels(column, "", None).classes.to_pylist() == ["EU", "none"]
    assert column_labels(column, "", ["none"]).classes.to_pylist() == ["-1", "EU", "NA"]
    with pytest.raises(ValueError, match="--unlabeled"):
        column_labels(pa.chunked_array([[-1, 1, None]]), "", None)


@pytest.mark.parametrize(("other", "n_classes"), [("Cat", 3), ("cat.", 3), ("cat ", 2)])
def test_labels_that_differ_by_accident_are_pointed_out(other, n_classes):
    with pytest.warns(SuffuseWarning, match=repr(other)):
        labels = column_labels(pa.chunked_array([["cat", other, "dog"]]), "", None)
    assert len(labels.classes) == n_classes


@pytest.mark.parametrize("content", ["2,b\n0,a\n", "row;label\n2;b\n0;a\n0;a\n", "2 b\n0 a\n"])
def test_a_labels_file_needs_no_header(tmp_path, content):
    assert row_labels(read(tmp_path, content, header=False), 3, None).codes.tolist() == [0, -1, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [("0,a\n3,b\n", "from 0 to 2"), ("-1,a\n0,b\n1,a\n", "'-1'"), ("0,a\n0,b\n", "row 0 both")],
)
def test_a_wrong_labels_file_is_refused(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        row_labels(read(tmp_path, content, header=False), 3, None)


def test_spellings_of_one_category_are_one():
    spellings = ["café", "CAFÉ", "cafe\u0301", "café.", "\uff43afé"]
    (found,) = interpret("place", pa.chunked_array([[*spellings, "bar"]]), None, wanted=False)
    assert found.codes.tolist() == [1, 1, 1, 1, 1, 0]
