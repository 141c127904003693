"""Workbooks of each format are read alike, and what is written to one stays as it was."""

import csv
import datetime
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
import xlwt

from suffuse.cli import main
from suffuse.io import TextFormat, read_table, write_table

ROWS = [["n", "code", "note"], [1.5, "007", "é\nb"], [123456789012, "8", "'=x"]]


def read(path="t.xlsx"):
    return read_table(path, TextFormat()).data.to_pydict()


def test_each_format_gives_the_same_cells():
    sheet = (book := xlwt.Workbook()).add_sheet("s")
    for i, row in enumerate(ROWS):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    book.save("t.xls")
    for name in ("t.xlsx", "t.ods"):
        pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_excel(name, index=False)
    for name in ("t.xlsx", "t.xls", "t.ods"):
        Path("unnamed").write_bytes(Path(name).read_bytes())
        expected = {top: list(map(str, cells)) for top, *cells in zip(*ROWS, strict=True)}
        assert read(name) == read("unnamed") == expected, name


def test_a_banks_xls_may_be_text():
    Path("t.xls").write_text("x\ty\n1\ta\n")
    assert read("t.xls") == {"x": ["1"], "y": ["a"]}


def test_uncomputed_formulas_are_empty_and_escapes_are_decoded():
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["zero", "label", "computed", "text"])
        for row in (1, 2):
            sheet.write_row(row, 0, [0, '=IF(A2>1,"a","")', None, "a\r\nb"])
            sheet.write_formula(row, 2, "=ROW()-2", None, row - 1)
    expected = {
        "zero": ["0"] * 2,
        "label": [""] * 2,
        "computed": ["0", "1"],
        "text": ["a\r\nb"] * 2,
    }
    assert read() == expected
    assert "2 formulas" in read_table("t.xlsx", TextFormat()).notes[0]


@pytest.mark.parametrize("style", ["[h]:mm:ss", "[mm]:ss", "h:mm"])
def test_over_24_hours_is_a_duration(style):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["wait", 0.25, None, 1.5], book.add_format({"num_format": style}))
    assert read()["wait"] == [datetime.timedelta(hours=6), None, datetime.timedelta(hours=36)]


def test_text_is_written_as_text():
    texts = [
        "=1+1",
        "{=A1}",
        "007",
        "1.5",
        "http://a.example",
        " a\r\n",
        "_x000D_",
        "<r>&</r>",
        "'=b",
    ]
    write_table(pa.table({"=name": texts, "n": range(len(texts))}), "t.xlsx")
    assert read()["=name"] == texts
    cells = openpyxl.load_workbook("t.xlsx").active["A"]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}


def test_typed_cells_keep_their_types_and_digits():
    day, wait = datetime.datetime(2024, 2, 1, 9), datetime.timedelta(hours=30)
    row = {"a": 1.5, "b": True, "c": day, "d": wait, "e": 2**62, "f": ["x"], "g": float("nan")}
    write_table(pa.Table.from_pylist([row]), "t.xlsx")
    cells = [cell.value for cell in openpyxl.load_workbook("t.xlsx").active[2]]
    assert cells == [1.5, True, day, wait, str(2**62), '["x"]', None]


def test_a_workbooks_numbers_stay_numbers_and_its_codes_text():
    frame = pd.DataFrame({"x": [1, 1.5, 9, 9.5], "code": list("1122"), "y": ["a", None, "b", None]})
    frame.to_excel("t.xlsx", index=False)
    assert main(["label", "t.xlsx", "-t", "y", "-o", "out.xlsx"]) == 0
    rows = list(openpyxl.load_workbook("out.xlsx").active.values)
    assert rows[2][:4] == (1.5, "1", None, "a")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": pa.nulls(2**20)}, "1,048,575 rows"),
        ({"x": ["a", "b" * 2**15]}, "32,767 characters in data row 2"),
        ({"x": ["\N{CAT}" * 2**14]}, "32,767 characters"),
    ],
)
def test_excels_limits_are_errors(data, message):
    with pytest.raises(ValueError, match=message):
        write_table(pa.table(data), "t.xlsx")
    assert not list(Path().iterdir())


def test_a_long_sheet_is_read_as_its_csv_is():
    numbers = [None, 1e-5, 0.1 + 0.7, 12345678901.5, 123456789012, -3, 0]
    rows = [["A title\nof two lines", None, None], ["n", "mixed\ncells", "y"]]
    rows += [[numbers[i % 7], [1.5, "a", True][i % 3], "b" if i % 9 else None] for i in range(400)]
    pd.DataFrame(rows).to_excel("t.xlsx", index=False, header=False)
    with open("t.csv", "w", newline="") as file:
        csv.writer(file).writerows(["TRUE" if c is True else c for c in row] for row in rows)
    assert read() == read("t.csv")


def ods_with(rows):
    pd.DataFrame({"x": ["a"]}).to_excel("plain.ods", index=False)
    with zipfile.ZipFile("plain.ods") as plain, zipfile.ZipFile("t.ods", "w") as book:
        for name in plain.namelist():
            end = b"</table:table>"
            book.writestr(name, plain.read(name).replace(end, rows.encode() + end))
    return "t.ods"


def test_empty_space_in_an_ods_file_counts_only_before_a_value():
    gap = '<table:table-cell table:number-columns-repeated="9000"/>'
    empty = f'<table:table-row table:number-rows-repeated="9000">{gap}</table:table-row>'
    assert read(ods_with(empty)) == {"x": ["a"]}
    value = '<table:table-cell office:value-type="float" office:value="1"/>'
    with pytest.raises(ValueError, match="stray cells"):
        read(ods_with(f"{empty}<table:table-row>{gap}{value}</table:table-row>"))
