"""Files as people save them give the cells and the features of a clean one."""

import gzip

import numpy as np
import pyarrow as pa
import pytest

from suffuse.encoding import Encoder
from suffuse.io import Table, labels_of_rows
from suffuse.io.arrays import read_array
from suffuse.io.tables import TextFormat, read_table
from suffuse.targets import LabelOptions

CLEAN = "a,b,kind\n1.5,2,x\n2.5,7,\n4,3,y\n"


def read(tmp_path, content, name="t.csv", header=True, **text):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(str(path), TextFormat(**text), header=header)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n  \n") + ",,\n",
        CLEAN.replace("1.5", '"1,5"').replace("2.5", '"2,5"'),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "Plants, spring\n\n" + CLEAN,
        "Plants,,\n,,\n" + CLEAN,
    ],
)
def test_spellings_of_a_file_give_the_same_features_and_labels(tmp_path, content):
    table = read(tmp_path, content)
    rows = Encoder(target="KIND", decimal=table.decimal).fit_transform(table.data)
    assert rows.values.tolist() == [[1.5, 2], [2.5, 7], [4, 3]]
    labels = labels_of_rows([], table, 3, LabelOptions(target="KIND"))
    assert labels.texts() == {0: "x", 2: "y"}


def test_gzip_and_other_encodings(tmp_path):
    clean = read(tmp_path, CLEAN).data
    assert read(tmp_path, gzip.compress(CLEAN.encode()), "t.csv.gz").data == clean
    assert read(tmp_path, CLEAN.encode("utf-16"), encoding="utf-16").data == clean
    with pytest.raises(ValueError, match="--encoding"):
        read(tmp_path, CLEAN.replace("x", "é").encode("cp1252"))


def test_a_column_may_stop_repeating_far_into_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr("suffuse.io.tables.reader._BLOCK_BYTES", 4096)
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


def test_an_array_is_mapped(tmp_path):
    np.save(tmp_path / "x.npy", np.array([[0, 0], [1, 200]], np.uint8))
    assert isinstance(read_array(str(tmp_path / "x.npy")), np.memmap)


def row_labels(file, n_rows):
    return labels_of_rows([file], Table("t", pa.table({})), n_rows, LabelOptions())


@pytest.mark.parametrize("content", ["2,b\n0,a\n", "row;label\n2;b\n0;a\n0;a\n", "2 b\n0 a\n"])
def test_a_labels_file_needs_no_header(tmp_path, content):
    assert row_labels(read(tmp_path, content, header=False), 3).texts() == {0: "a", 2: "b"}


@pytest.mark.parametrize(
    ("content", "message"),
    [("0,a\n3,b\n", "from 0 to 2"), ("-1,a\n0,b\n1,a\n", "'-1'"), ("0,a\n0,b\n", "row 0 both")],
)
def test_a_wrong_labels_file_is_refused(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        row_labels(read(tmp_path, content, header=False), 3)
