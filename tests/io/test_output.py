"""Output keeps every cell, and a file is replaced whole or not at all."""

import csv
import errno
import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from suffuse.io.output import check_writable, with_columns, write_table
from suffuse.io.tables import TextFormat, read_table

TEXT = 'a,b,c\n007,1.50,NA\n-1.5, x ,"say ""hi"", then\ngo"\n+3,2024-01-02,\n'


@pytest.fixture
def table(tmp_path):
    (tmp_path / "in.csv").write_text(TEXT)
    return read_table(str(tmp_path / "in.csv"), TextFormat()).data


def test_cells_come_back_as_they_were(table, tmp_path):
    for name in ("out.csv", "out.csv.gz", "out.parquet"):
        write_table(table, str(tmp_path / name))
    assert (tmp_path / "out.csv").read_text() == TEXT
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode() == TEXT
    assert pq.read_table(tmp_path / "out.parquet")["a"] == pa.chunked_array([["007", "-1.5", "+3"]])


def test_formulas_become_text_and_numbers_do_not(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"]
    harmless = ["-1.5", "-1,5", "+1e-3", "-5%", "-", "a=b"]
    write_table(pa.table({"=x": formulas + harmless}), str(tmp_path / "out.csv"))
    with open(tmp_path / "out.csv", newline="") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert cells == [f"'{text}" for text in ["=x", *formulas]] + harmless


def test_typed_columns_have_a_csv_form(tmp_path):
    data = {"i": [-1, None], "v": [[1, 2], None], "b": [b"\xff", None], "n": [None, None]}
    write_table(pa.table(data), str(tmp_path / "out.csv"))
    assert (tmp_path / "out.csv").read_text() == 'i,v,b,n\n-1,"[1, 2]",ff,\n,,,\n'


def test_an_input_column_is_never_overwritten():
    one = pa.array([1])
    data = with_columns(pa.table({"Confidence": one}), {"predicted": one, "confidence": one})
    assert data.column_names == ["Confidence", "predicted_2", "confidence_2"]


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_and_no_other(table, tmp_path, monkeypatch, failure):
    def fail_halfway(_):
        yield b"half"
        raise failure

    monkeypatch.setattr("suffuse.io.output.csv_bytes", fail_halfway)
    with pytest.raises(type(failure)):
        write_table(table, str(tmp_path / "in.csv"))
    assert [path.read_text() for path in tmp_path.iterdir()] == [TEXT]


def test_a_link_and_the_file_mode_are_kept(table, tmp_path):
    private, link = tmp_path / "private.csv", tmp_path / "link.csv"
    private.touch(0o600)
    link.symlink_to(private)
    write_table(table, str(link))
    assert (private.read_text(), private.stat().st_mode & 0o777) == (TEXT, 0o600)


def test_an_unwritable_place_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"out\.csv"):
        check_writable(str(tmp_path / "missing" / "out.csv"))
    with pytest.raises(IsADirectoryError):
        check_writable(str(tmp_path))
