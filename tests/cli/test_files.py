"""No command destroys its input."""

import csv
import gzip
import os
import subprocess
import sys
from pathlib import Path

import openpyxl
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from suffuse.cli import main

TABLE = "x,note,y\n" + "".join(
    f"{row / 10 + 9 * (row > 5)},é,{'' if row % 3 else 'ab'[row > 5]}\n" for row in range(12)
)


@pytest.fixture(autouse=True)
def folder():
    Path("parts").mkdir()
    Path("t.csv").write_text(TABLE)
    for name in ("e.csv", "k.csv", "k.svg", "f.npy", "a.arff", "b.arff", "l.xml"):
        Path(name).write_text("a,b\nb,c\n")
    for name in ("t.parquet", "parts/0.parquet"):
        pq.write_table(pyarrow.csv.read_csv("t.csv"), name)
    Path("soft.csv").symlink_to("e.csv")
    Path("hard.csv").hardlink_to("e.csv")
    Path("parts/1.parquet").symlink_to("../t.parquet")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(command, capfd, message):
    before = contents()
    with pytest.raises(SystemExit, match="2"):
        main(command.split())
    assert message in capfd.readouterr().err
    assert contents() == before


def shell(command):
    return subprocess.run(f"{sys.executable} -m suffuse {command}", shell=True).returncode


@pytest.mark.parametrize(
    "command",
    [
        "suggest t.csv -t y -n 1 -o t.csv",
        "audit t.csv -t y -o parts/../t.csv",
        "cluster t.csv --constraints k.csv -o k.csv",
        "rank e.csv -o soft.csv",
        "rank soft.csv -o e.csv",
        "communities e.csv -o hard.csv",
        "rank k.svg --plot k.svg",
        "label t.csv --labels k.csv -o k.csv",
        "label --graph e.csv --labels k.csv -o e.csv",
        "label --graph e.csv --labels k.csv --features f.npy -o f.npy",
        "label-communities a.arff b.arff -k 2 -o b.arff",
        "label-communities a.arff --labels l.xml -k 2 -o l.xml",
        "rank parts --scheduler= -o parts/new.parquet",
        "rank parts --scheduler= -o t.parquet",
        "rank parts/*.parquet --scheduler= -o parts/0.parquet",
    ],
)
def test_an_output_may_not_name_an_input(command, capfd):
    assert_refused(command, capfd, "would alter the input")


def test_an_output_may_lie_in_a_folder_that_is_no_table(capfd):
    Path("notes").mkdir()
    assert main(["rank", "notes", "-o", "notes/out.csv"]) == 1
    assert "no Parquet files" in capfd.readouterr().err


def test_two_outputs_may_not_name_one_file(capfd):
    assert_refused("rank e.csv -o new.svg --plot ./new.svg", capfd, "are one file")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (TABLE.replace(",", ";").encode(), ""),
        (TABLE.encode("cp1252"), "--encoding cp1252"),
        (TABLE.encode(), "--encoding cp1252"),
        (TABLE.encode("utf-8-sig"), ""),
        (f"Plants\n{TABLE}".encode(), ""),
        (f"{TABLE}\n1,é,\n".encode(), ""),
        (f"{TABLE}1,=A1,\n".encode(), ""),
        (gzip.compress(TABLE.encode(), mtime=0), ""),
        (TABLE.encode(), "--scheduler="),
    ],
    ids=[
        "semicolons",
        "cp1252",
        "recoded",
        "bom",
        "title",
        "blank-line",
        "formula",
        "gzip",
        "scheduler",
    ],
)
def test_label_does_not_rewrite_a_table_that_would_change(content, options, capfd):
    Path("t.csv").write_bytes(content)
    assert_refused(f"label t.csv -t y -o t.csv {options}", capfd, "could lose part")


def test_label_adds_its_columns_to_a_plain_table():
    Path("t.csv.gz").write_bytes(gzip.compress(TABLE.replace("\n", "\r\n").encode()))
    before = pq.read_table("t.parquet")
    for name in ("t.csv", "t.csv.gz", "t.parquet"):
        assert main(["label", name, "-t", "y", "-o", name]) == 0
    for text in (Path("t.csv").read_bytes(), gzip.decompress(Path("t.csv.gz").read_bytes())):
        rows = csv.reader(text.decode().splitlines())
        assert [",".join(row[:-3]) for row in rows] == TABLE.splitlines()
    assert pq.read_table("t.parquet").drop(["predicted", "confidence", "novelty"]) == before


def test_a_workbook_is_never_written_as_csv(capfd):
    book = openpyxl.Workbook()
    for row in csv.reader(TABLE.splitlines()):
        book.active.append(row)
    book.save("b.xlsm")
    assert_refused("label b.xlsm -t y -o b.xlsm", capfd, "could lose part")
    assert main(["label", "t.csv", "-t", "y", "-o", "b.xlsm"]) == 1
    assert "cannot write .xlsm" in capfd.readouterr().err


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")
class TestRedirection:
    @pytest.mark.parametrize(
        "command",
        ["rank - -o e.csv < e.csv", "rank e.csv >> e.csv", "label - -t y -o t.csv < t.csv"],
    )
    def test_a_redirected_input_is_kept(self, command):
        before = contents()
        assert shell(command) == 2
        assert contents() == before

    @pytest.mark.parametrize("output", ["/dev/stdout >>", "/dev/fd/3 3>>"])
    def test_an_open_file_is_appended_to(self, output):
        Path("log.csv").write_text("earlier\n")
        assert shell(f"rank e.csv -o {output} log.csv") == 0
        assert Path("log.csv").read_text().startswith("earlier\nnode,score\n")
