"""Every row and cell of a table arrives as it was meant, or there is an error that says why."""

import cProfile
import csv
import gzip
import io
import pstats
import random
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from suffuse.cli import main
from suffuse.io import TextFormat, check_writable, open_table, read_table, table_labels, write_table
from suffuse.io.arff import read_arff


def cells(data):
    return [data.column_names, *map(list, zip(*(c.to_pylist() for c in data.columns), strict=True))]


def load(path, known_name=None, **text):
    return cells(read_table(path, TextFormat(**text), known_name=known_name).data)


def read(content, known_name=None, **text):
    Path("t.csv").write_bytes(content.encode())
    return load("t.csv", known_name, **text)


def grid(text):
    return [line.split(",") for line in text.split("/")]


@pytest.mark.parametrize(
    ("content", "known_name", "expected"),
    [
        ("4,?,2.5\n3,6,2.6\n4,9,2.4\n", "3", "1,2,3/4,?,2.5/3,6,2.6/4,9,2.4"),
        ("0.5,,\n0.7,2,a\n0.9,3,b\n", None, "1,2,3/0.5,,/0.7,2,a/0.9,3,b"),
        ("0.5,a\n0.7,b\n0.9,a\n", None, "1,2/0.5,a/0.7,b/0.9,a"),
        (",0,1\n0,0.5,2\n1,0.7,3\n", None, ",0,1/0,0.5,2/1,0.7,3"),
        ("410.5,415,y\n0.5,2,a\n0.7,3,b\n", "y", "410.5,415,y/0.5,2,a/0.7,3,b"),
        ('"x" "y"\n"r1" 1.5 "a"\n"r2" 2 NA\n', None, ",x,y/r1,1.5,a/r2,2,NA"),
        ("x\ty\nr1\t1.5\ta\nr2\t2\tb\n", "y", ",x,y/r1,1.5,a/r2,2,b"),
        ('"","x"\n"1",5\n"2",7\n', None, ",x/1,5/2,7"),
        ("x,y\n1,a,\n2,b,\n", None, "x,y,/1,a,/2,b,"),
        ("\ufeffsep=;\r\nx|z;y\r\n1|2;a\r\n", None, "x|z,y/1|2,a"),
        ('   x    y\n 1.5    a\n22.5  "b c"\n', None, "x,y/1.5,a/22.5,b c"),
        ("x y z\n1  2\n3 a 4\n", None, "x,y,z/1,,2/3,a,4"),
        ("x,y\n,\n1,a\n\n,\n2,b\n,\n", None, "x,y/,/1,a/,/2,b"),
    ],
)
def test_layouts(content, known_name, expected):
    assert read(content, known_name) == grid(expected)


@pytest.mark.parametrize("first", ["ann,31,5", "bo,2021,2022"])
def test_a_first_row_that_may_be_names_needs_an_option(first):
    content = f"{first}\nbo,7,40\ncy,9,52\n"
    with pytest.raises(ValueError, match="--header, or --no-header"):
        read(content)
    assert read(content, header=True) == grid(f"{first}/bo,7,40/cy,9,52")
    assert read(content, header=False) == grid(f"1,2,3/{first}/bo,7,40/cy,9,52")


def test_a_target_that_is_a_cell_of_data_skips_no_row():
    assert read("x,y\n1,a\n2,b\n3,a\n", "b") == grid("x,y/1,a/2,b/3,a")


def test_the_header_of_a_second_file_is_no_row():
    with pytest.raises(ValueError, match="repeats its header"):
        read("x,y\n1,a\nx,y\n2,b\n")


def test_empty_rows_do_not_count_among_rows_of_labels():
    Path("t.csv").write_text("x,p,q\n5,1,0\n,,\n7,0,1\n")
    Y, _, rest = table_labels(read_table("t.csv", TextFormat()), ["p", "q"], None, None)
    assert Y.tolist() == [[True, False], [False, True]]
    assert cells(rest.data) == grid("x/5/7")


def test_label_takes_a_table_without_a_header():
    Path("t.csv").write_text("0.1,a\n0.2,\n0.3,\n9.1,b\n9.2,\n9.3,\n")
    assert main(["label", "t.csv", "-t", "2", "--no-header", "-q", "-o", "out.csv"]) == 0
    assert [row[2] for row in load("out.csv")[1:]] == list("aaabbb")


@pytest.mark.parametrize("separator", ",;\t")
def test_stray_quotes_lose_no_row_in_silence(separator):
    rng = random.Random(0)
    for _ in range(60):
        rows = [["x", "y", "note"], *([f"{i}.5", "ab"[i % 2], "ok"] for i in range(8))]
        for cell in rng.sample(['"big', 'small"', '"odd" one'], rng.randint(1, 3)):
            rows[rng.randint(1, 8)][rng.randint(1, 2)] = cell
        content = "\n".join(map(separator.join, rows)) + rng.choice(["", "\n", "\n\n"])
        assert read(content, quotes=False) == rows
        try:
            found = read(content)
        except ValueError as error:
            found = str(error)
        assert "quotes" in found if isinstance(found, str) else len(found) == len(rows)


def test_an_open_quote_is_named_by_its_line():
    with pytest.raises(ValueError, match=r"line 4 of t\.csv has a quote"):
        read('x,note\n1,"a\nb"\n2,"tall\n3,ok\n\n')


def test_cells_of_several_lines_are_read():
    assert read('note,y\n"Hi,\nthanks, Al",a\n')[1] == ["Hi,\nthanks, Al", "a"]
    assert read('x\ty\n1\t"a\n2\tb"\n', quotes=True)[1] == ["1", "a\n2\tb"]


def test_empty_rows_keep_their_places_across_batches():
    rng = random.Random(1)
    rows = [["", ""] if rng.random() < 0.9 else [str(i), "a"] for i in range(600)] + [["1", "b"]]
    Path("t.csv").write_text("x,y\n" + "".join(f"{x},{y}\n" for x, y in rows) + ",\n" * 50)
    assert cells(pa.concat_tables(open_table("t.csv", TextFormat(), 32).batches))[1:] == rows


def test_row_numbers_are_refused_below_a_blank_line():
    Path("t.csv").write_text("\nx,y\n1,a\n,\n2,b\n\n")
    read_table("t.csv", TextFormat()).check_row_numbers()
    Path("t.csv").write_text("x,y\n1,a\n\n2,b\n")
    with pytest.raises(ValueError, match=r"line 3 of t\.csv is blank"):
        read_table("t.csv", TextFormat()).check_row_numbers()


def test_what_is_written_reads_back():
    rng = random.Random(2)
    texts = ["".join(rng.choices("''=+-@ \t\"\n,;a1.", k=rng.randint(0, 5))) for _ in range(3000)]
    data = pa.table({"n": [str(i) for i in range(len(texts))], "=name": texts})
    write_table(data, "out.csv")
    assert load("out.csv") == cells(data)
    written = csv.reader(io.StringIO(Path("out.csv").read_text()))
    assert not any(row[1].lstrip().startswith(("=", "@")) for row in written)


@pytest.mark.parametrize("name", ["o.graphml", "o.GML", "o.xlsx.gz", "o.tsv.gz", "o.parquet.gz"])
def test_an_output_named_for_another_format_is_refused(name):
    with pytest.raises(ValueError, match="cannot write"):
        check_writable(name)


def save_sheet(rows, merged=(), stray=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for span in merged:
        book.active.merge_cells(span)
    if stray:
        book.active[stray] = "x"
    book.save("t.xlsx")
    return "t.xlsx"


def test_a_merged_cell_fills_its_rows():
    rows = [["Survey"], ["x", "y"], [1, "a"], [2], [3], [], [4]]
    assert load(save_sheet(rows, ["A1:B1", "B3:B5"])) == grid("x,y/1,a/2,a/3,a/,/4,")


@pytest.mark.parametrize("cell", ["XFD5000", "XFD1048576"])
def test_a_far_stray_cell_is_refused(cell):
    with pytest.raises(ValueError, match="stray cells"):
        load(save_sheet([["x", "y"], [1, "a"]], stray=cell))


def test_a_full_sheet_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("suffuse.io.tables.workbooks._MAX_CELLS", 10)
    with pytest.raises(ValueError, match="over 10 cells"):
        load(save_sheet([[1, 2]] * 9))


def test_the_calls_grow_linearly_with_the_columns():
    def calls_for(width):
        rows = np.random.default_rng(0).integers(99, size=(6, width))
        pd.DataFrame(rows).add_prefix("c").assign(y=["a", "b", "", "", "", ""]).to_csv("t.csv")
        with cProfile.Profile() as profile:
            assert main(["label", "t.csv", "-t", "y", "-q", "-o", "out.csv"]) == 0
        return pstats.Stats(profile).total_calls

    calls_for(2)  # The first run imports modules.
    assert calls_for(400) < 4.2 * calls_for(100)


def test_what_would_fill_the_memory_is_refused(monkeypatch):
    for module in ("io.sources", "_base.checks"):
        monkeypatch.setattr(f"suffuse.{module}.free_memory", lambda: 2**26)
    Path("t.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 2**20) * 8)
    with pytest.raises(ValueError, match="free memory"):
        load("t.csv.gz")
    pq.write_table(pa.table({"x": pa.nulls(2**25)}), "t.parquet")
    with pytest.raises(ValueError, match="33,554,432 rows"):
        load("t.parquet")


def test_limits_hold_however_much_memory_is_free(monkeypatch):
    monkeypatch.setattr("suffuse.io.sources._SMALL_BYTES", 2**20)
    monkeypatch.setattr("suffuse.io.tables.parquet._MAX_ROWS", 2)
    Path("t.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 2**20))
    with pytest.raises(ValueError, match="200 times its size"):
        load("t.csv.gz")
    pq.write_table(pa.table({"x": [1, 2, 3]}), "t.parquet")
    with pytest.raises(ValueError, match="limit of 2"):
        load("t.parquet")


def test_a_huge_cell_is_refused_with_the_limit():
    with pytest.raises(ValueError, match="row of over 4 MiB"):
        read("x,y\n" + "1,a\n" * 70_000 + "2," + "b" * 13_000_000 + "\n")


def test_parquet_is_known_by_its_content():
    frame = pd.DataFrame({"x": [1, 2], "shop": ["001", "1"]})
    frame.to_parquet("t.parquet.gz", compression="gzip")
    Path("packed.gz").write_bytes(gzip.compress(frame.to_parquet()))
    frame.to_parquet("folder", partition_cols=["shop"])
    for path in ("t.parquet.gz", "packed.gz", "folder"):
        assert sorted(load(path)[1:]) == [[1, "001"], [2, "1"]]
    assert read("PAR1_level,y\n1,a\n") == grid("PAR1_level,y/1,a")


def test_periods_and_durations_are_written_as_they_read():
    waits = pd.to_timedelta(["26h", "-90s"])
    pd.DataFrame({"p": pd.PeriodIndex(["2021-03", None], freq="M"), "d": waits}).to_parquet("t.pq")
    write_table(read_table("t.pq", TextFormat()).data, "out.csv")
    assert load("out.csv")[1:] == [["2021-03", str(waits[0])], ["", str(waits[1])]]


def test_arff_as_weka_reads_it():
    Path("t.arff").write_text(
        "@relation r % why\n@attribute 'Ross\\'s Gull' {0,1} % rare\n@attribute\tn\tinteger\n"
        "@attribute k {'5%', b}\n@data % rows\n1,1.7,'5%' % first\n0\t2\tb\n"
    )
    file = read_arff("t.arff")
    assert file.names == ["Ross's Gull", "n", "k"]
    assert file.cells.toarray().tolist() == [[1, 1.7, 0], [0, 2, 1]]


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [("x,y\n1,a\n2,b\n3,c,d\n", "ragged_row", 4), ('x,y\n1,a\n2,"b\n3,c\n', "unclosed_quote", 3)],
)
def test_an_error_has_a_code_and_the_line(text, code, line):
    with pytest.raises(ValueError, match=f" {line} of") as caught:
        read(text)
    assert (caught.value.code, caught.value.details["line"]) == (code, line)
