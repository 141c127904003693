"""Surveys, odd quotes and Parquet folders are read as meant, and other formats are refused."""

import csv
import gzip
import io
import pickle
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import suffuse as sf
from suffuse.cli import main
from suffuse.io import TextFormat, read_table

ANSWERS = [
    [f"2024-03-{day:02} 10:00:00", str(20 + day), ["yes", "no"][day % 2]] for day in range(1, 13)
]
IMPORT_IDS = [f'{{"ImportId":"{name}"}}' for name in ("startDate", "QID1", "QID2")]


def saved(rows, **dialect):
    with open("t.csv", "w", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return "t.csv"


def rows_of(path, **text):
    data = read_table(path, TextFormat(**text)).data
    return [data.column_names, *(list(row.values()) for row in data.to_pylist())]


@pytest.mark.parametrize(
    "below",
    [
        [["", "Open-Ended Response", "Response"]],
        [["", "", "Response"]],
        [["Start Date", "How old\nare you?", "Again?"], IMPORT_IDS],
        [["Start Date", "How old are you?", "Again?"]],
    ],
)
def test_a_surveys_further_headers_are_skipped(below):
    names = ["StartDate", "Q1", "Q2"]
    assert rows_of(saved([names, *below, *ANSWERS])) == [names, *ANSWERS]
    assert "--header-rows" in read_table("t.csv", TextFormat()).notes[0]
    pd.DataFrame([*below, *ANSWERS], columns=names).to_excel("t.xlsx", index=False)
    assert rows_of("t.xlsx") == [names, *ANSWERS]


def test_the_columns_of_one_question_are_named_after_it():
    top = [
        ["Respondent ID", "Pets", "", "", "", "Again?"],
        ["", "Cat", "Dog", "Rat", "Emu", "Response"],
    ]
    rows = rows_of(saved(top + [[str(i), "Cat", "", "Rat", "", "yes"] for i in range(5)]))
    assert rows[0] == ["Respondent ID", "Pets", "Pets: Dog", "Pets: Rat", "Pets: Emu", "Again?"]
    assert len(rows) == 6


@pytest.mark.parametrize(
    "second", [["UTC", "years", ""], ["", "$", ""], ["", "Your age", "Would you?"]]
)
def test_a_row_of_units_or_questions_needs_the_option(second, capsys):
    path = saved([["when", "age", "again"], second, *ANSWERS])
    assert main(["audit", path, "-t", "again"]) == 1
    assert "--header-rows 2" in capsys.readouterr().err
    assert rows_of(path, header_rows=1)[1] == second
    assert main(["audit", path, "-t", "again", "--header-rows", "2", "-o", "out.csv"]) == 0
    assert len(rows_of("out.csv")) == 1 + len(ANSWERS)


@pytest.mark.parametrize("first", [["2024-03-01", "20", "Response"], ["", "unknown", "yes"]])
def test_an_odd_first_row_is_data(first):
    assert rows_of(saved([["when", "age", "again"], first, *ANSWERS]))[1] == first


def test_cells_in_single_quotes():
    rows = [["name", "note"], ["O'Neil", 'a 5" nail, bent'], ["Bo", "two\nlines"]]
    assert rows_of(saved(rows, quotechar="'", quoting=csv.QUOTE_ALL)) == rows
    assert rows_of(saved(rows, quotechar="'"), quote_char="'") == rows
    saved([["x", "y"], [1, "a, b"], [2, ""], [8, "c"], [9, ""]], quotechar="'")
    assert main(["label", "t.csv", "-t", "y", "--quote-char", "'", "-o", "out.csv"]) == 0
    assert rows_of("out.csv")[1][1] == "a, b"


def zipped(*members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for member in members:
            archive.writestr(member, "a,b\n1,2\n")
    return content.getvalue()


def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table t (x)")
        return connection.serialize()


def stata():
    pd.DataFrame({"x": [1]}).to_stata(content := io.BytesIO(), version=118)
    return content.getvalue()


@pytest.mark.parametrize(
    ("what", "content"),
    [
        ("RIS", b"\xef\xbb\xbfTY  - JOUR\r\nTI  - Cats\r\nER  - \r\n"),
        ("RIS", b"Provider: JSTOR\nContent: text/plain\n\nTY  - JOUR\nAU  - Bo, A.\n"),
        ("PubMed", b"\nPMID- 123\nTI  - Cats\n"),
        ("BibTeX", b"% Encoding: UTF-8\n\n@Article{bo20,\n  title = {Cats},\n}\n"),
        ("EndNote", b"%0 Journal Article\n%T Cats\n"),
        ("OFX", b"OFXHEADER:100\nDATA:OFXSGML\n"),
        ("QIF", b"!Type:Bank\nD1/2/24\n^\n"),
        ("XML", b'<?xml version="1.0"?>\n<rows/>\n'),
        ("HTML", pd.DataFrame({"x": [1]}).to_html().encode()),
        ("fastText", b"__label__spam win now\n"),
        ("PDF", b"%PDF-1.7\n"),
        ("Word", zipped("[Content_Types].xml", "word/document.xml")),
        ("archive", zipped("a.csv")),
        ("pickle", pickle.dumps([1])),
        ("SQLite", database()),
        ("SPSS", b"$FL2@(#) IBM SPSS"),
        ("Stata", stata()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_format_is_refused_by_name_whatever_the_file_is_called(what, content):
    for name, data in (("export.txt", content), ("export.gz", gzip.compress(content))):
        Path(name).write_bytes(data)
        with pytest.raises(ValueError, match=what) as caught:
            rows_of(name)
        assert caught.value.code == "unknown_format"


def test_a_separator_overrides_the_name_of_a_text_format():
    Path("t.ris").write_text("x,y\n1,a\n")
    with pytest.raises(ValueError, match=r"an RIS file.*--separator"):
        rows_of("t.ris")
    assert rows_of("t.ris", separator=",") == [["x", "y"], ["1", "a"]]


def test_polars_partitions_keep_their_type():
    frame = pl.DataFrame({"x": [1.5, 2.5, 3.5], "year": [2020, 2021, None]})
    frame.write_parquet("rows", partition_by="year")
    assert rows_of("rows") == [["x", "year"], *map(list, frame.rows())]


@pytest.mark.parametrize(
    ("log", "what"),
    [
        ("_delta_log/0.json", "Delta Lake"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v1.metadata.json", "Iceberg"),
    ],
)
def test_a_folder_that_keeps_removed_rows_is_refused(log, what):
    Path("t", log).parent.mkdir(parents=True)
    Path("t", log).write_text("{}")
    pd.DataFrame({"a": [1], "b": [2], "k": [3]}).to_parquet("t/data", partition_cols=["k"])
    for path in ("t", "t/data", "t/data/k=3"):
        for read in (rows_of, sf.read_graph):
            with pytest.raises(ValueError, match=what):
                read(path)
