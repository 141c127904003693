"""Every command gives the clean file's result for a file as people save it, and can speak JSON."""

import csv
import datetime
import gzip
import io
import json
import re
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import openpyxl
import pytest

import suffuse as sf
from suffuse.cli import main
from suffuse.io.tables import TextFormat, read_table

POINTS = (np.random.default_rng(0).random((24, 2)) + np.repeat([[0], [9]], 12, axis=0)).round(2)
KINDS = ["café"] * 12 + ["tea, hot"] * 12
TABLE = [["x", "y", "kind"]] + [
    [*point, KINDS[row] if row % 4 == 0 else None] for row, point in enumerate(POINTS.tolist())
]
TAGGED = [["x", "kind"]] + [[row + 0.5, "é|b" if row % 2 else "c|d"] for row in range(12)]
GRAPH = nx.relabel_nodes(nx.barbell_graph(4, 0), dict(enumerate(["é", "b, jr", *"cdefgh"])))
EDGES = [["from", "to", "weight"]] + [[*edge, 1.5 + i % 2] for i, edge in enumerate(GRAPH.edges)]
COMMANDS = {
    "label {} -t KIND": TABLE,
    "audit {} -t KIND": TABLE,
    "suggest {} -t KIND -n 3": TABLE,
    "cluster {} -k 2 --method leiden --exclude KIND": TABLE,
    "label-communities {} --tags KIND -k 2 --method cooccurrence --splits 1": TAGGED,
    "rank {}": EDGES,
    "communities {}": EDGES,
    "label --graph {} --labels known.csv": EDGES,
}
ADDED = {"predicted", "confidence", "novelty", "row", "given", "suggested", "score", "cluster"}


def as_text(rows, separator=",", spell=lambda cell: cell):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n")
    writer.writerows([spell(cell) for cell in row] for row in rows)
    return text.getvalue()


def as_workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def with_comma(cell):
    return str(cell).replace(".", ",") if isinstance(cell, float) else cell


def padded(cell):
    return "  " if cell is None else f" {cell} "


def titled(rows):
    return [["Spring survey"], [], *rows, [], [None] * len(rows[0])]


SAVED = {
    "semicolons.csv": lambda rows: as_text(rows, ";", with_comma).encode(),
    "windows.tsv": lambda rows: as_text(rows, "\t").replace("\n", "\r\n").encode("utf-8-sig"),
    "titled.csv": lambda rows: as_text(titled(rows)).encode(),
    "padded.csv": lambda rows: as_text(rows, ",", padded).encode(),
    "book.xlsx": lambda rows: as_workbook(data=titled(rows)),
}


@pytest.fixture
def run(monkeypatch, capfd):
    Path("known.csv").write_bytes("é,left\nh,right\n".encode())

    def run(command, content, name="clean.csv", code=0):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
        Path(name).write_bytes(content)
        status, printed = main(command.format(name).split()), capfd.readouterr()
        assert status == code, printed.err
        return printed

    return run


def answers(out):
    """The result, without the input's own columns."""
    rows = list(csv.DictReader(io.StringIO(out)))
    kept = ADDED & rows[0].keys() if "node" not in rows[0] else ()
    return [{name: row[name] for name in kept or row} for row in rows]


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_reads_a_file_however_it_is_saved(run, command):
    rows = COMMANDS[command]
    clean = as_text(rows).encode()
    expected = answers(run(command, clean).out)
    for name, save in SAVED.items():
        assert answers(run(command, save(rows), name).out) == expected, name
    for piped in (gzip.compress(clean), as_workbook(data=rows)):
        assert answers(run(command, piped, "-").out) == expected
    for encoding in ("cp1252", "utf-16-le"):
        assert "--encoding" in run(command, as_text(rows).encode(encoding), code=1).err


def test_options_for_the_table_leave_its_labels_file_whole(run):
    Path("known.csv").write_text("0,a\n12,b\n")
    content = as_text([["title"], *(row[:2] for row in TABLE)], ";").encode()
    out = run("label {} --labels known.csv --skip-rows 1 --separator ;", content).out
    assert [row["predicted"] for row in answers(out)] == ["a"] * 12 + ["b"] * 12


def test_a_sheet_is_chosen_by_name_and_the_others_are_named(run):
    book = as_workbook(plants=TABLE, links=EDGES)
    assert "other sheets: 'Sheet', 'links'" in run("label {} -t kind", book, "b.xlsx").err
    assert "'plants' (--sheet) of b.xlsx has no" in run("audit {} -t to -q", book, "b.xlsx", 1).err
    assert sf.read_graph("b.xlsx", sheet="Links").n_edges == GRAPH.number_of_edges()
    assert "it has 'Sheet', 'plants', 'links'" in run("rank {} --sheet x", book, "b.xlsx", 1).err
    assert "--sheet is for" in run("label {} -t kind --sheet x", b"a,b\n1,2\n", code=1).err
    assert "as a workbook" in run("rank {}", book[:-99], "b.xlsx", 1).err


def test_a_sheets_cells_keep_their_values(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(list("abcdefg"))
    book.active.append([7, "007", 1.234, True, datetime.date(2024, 2, 1), "#DIV/0!", "x\ny"])
    book.active["A2"].number_format, book.active["C2"].number_format = "00000", "0.0"
    book.save(tmp_path / "b.xlsx")
    cells = read_table(str(tmp_path / "b.xlsx"), TextFormat()).data.to_pylist()[0].values()
    assert list(cells) == ["00007", "007", "1.234", "TRUE", "2024-02-01", "#DIV/0!", "x\ny"]


def test_a_sheet_that_understates_its_size_loses_no_row(tmp_path):
    whole = zipfile.ZipFile(io.BytesIO(as_workbook(data=TABLE)))
    with zipfile.ZipFile(tmp_path / "b.xlsx", "w") as book:
        for name in whole.namelist():
            part = re.sub(b'dimension ref=".*?"', b'dimension ref="A1:B2"', whole.read(name))
            book.writestr(name, part)
    assert read_table(str(tmp_path / "b.xlsx"), TextFormat()).data.shape == (24, 3)


@pytest.mark.parametrize("command", COMMANDS)
def test_json_goes_where_the_csv_does_not(run, command):
    content = as_text(COMMANDS[command]).encode()
    out, err = run(f"{command} --json", content)
    to_file = json.loads(run(f"{command} --json -o out.csv", content).out)
    assert out == Path("out.csv").read_text(encoding="utf-8")
    for account, output in ((json.loads(err), None), (to_file, "out.csv")):
        assert account["command"] == command.split()[0]
        assert (account["output"], account["error"]) == (output, None)
        assert account["summary"][0]["topic"] == "Read"


def test_json_holds_numbers_warnings_and_the_error(run):
    content = as_text(TABLE).encode()
    account = json.loads(run("label {} -t kind --json --precision 0.9", content).err)
    assert [account[name] for name in ("n_rows", "n_labels", "n_predicted")] == [24, 6, 0]
    assert account["classes"] == ["café", "tea, hot"]
    assert "no row is accepted at 90%" in account["warnings"][0]
    assert "'kinds'" in json.loads(run("label {} -t kinds --json", content, code=1).err)["error"]

    account = json.loads(run("communities {} --json --unweighted", as_text(EDGES).encode()).err)
    assert account["modularity"] == pytest.approx(2 * (6 / 13 - 1 / 4))
    assert json.loads(run("demo --json", b"").out)["accuracy"] > 0.9
