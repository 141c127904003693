"""JSON Lines and JSON arrays, in and out."""

import datetime
import gzip
import io
import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from suffuse.cli import main
from suffuse.io import TextFormat, open_table, read_table, write_table

RECORDS = [
    {
        "id": f"r{i}",
        "at": {"x": i % 2 * 9 + i / 100, "day": "2024-02-01"},
        "vector": [i % 2, 0.5],
        "kind": ["é", "b"][i % 2] if i < 4 else None,
    }
    for i in range(20)
]


def lines(records, **keywords):
    return "".join(json.dumps(record, **keywords) + "\n" for record in records)


def read(text, name="t.jsonl", **options):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(name, TextFormat(**options)).data


def written(path="out.jsonl"):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


SAVED = {
    "t.jsonl": lines(RECORDS).encode(),
    "windows.txt": ("\n" + lines(RECORDS).replace("\n", "\r\n\r\n")).encode("utf-8-sig"),
    "sparse.ndjson": lines({k: v for k, v in r.items() if v} for r in RECORDS).strip().encode(),
    "nan.jsonl": lines(RECORDS).replace("null", "NaN").encode(),
    "t.jsonl.gz": gzip.compress(lines(RECORDS, ensure_ascii=False).encode()),
    "array.json": json.dumps(RECORDS, indent=2).encode("utf-8-sig"),
    "jq.json": lines(RECORDS, indent=2).encode(),
    "wrapped.json": json.dumps({"count": 20, "results": RECORDS}).encode(),
    "-": gzip.compress(json.dumps(RECORDS).encode()),
}


@pytest.mark.parametrize("name", SAVED)
def test_records_are_labelled_and_keep_their_fields_however_they_are_saved(name, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SAVED[name])))
    Path(name).write_bytes(SAVED[name])
    assert main(["label", name, "-t", "kind", "--columns", "at.x,vector", "-o", "out.jsonl"]) == 0
    assert [row["predicted"] for row in written()] == ["é", "b"] * 10
    assert [{key: row[key] for key in RECORDS[0]} for row in written()] == RECORDS


def test_labels_votes_nodes_and_new_rows_may_be_json():
    files = {
        "t": RECORDS,
        "known": [{"id": "r4", "kind": "é"}, {"id": "r5", "kind": "b"}],
        "votes": [
            {"item": i, "source": s, "label": ["é", "b"][i % 2]} for i in range(9) for s in "pq"
        ],
    }
    for name, records in files.items():
        Path(f"{name}.jsonl").write_text(lines(records))
    Path("e.csv").write_text("from,to\n" + "".join(f"r{i},r{i + 2}\n" for i in range(18)))
    for command in (
        "label t.jsonl --labels known.jsonl --save-model m",
        "predict m t.jsonl",
        "label t.jsonl --votes votes.jsonl --exclude kind",
        "label --graph e.csv --nodes t.jsonl -t kind",
    ):
        assert main([*command.split(), "-o", "out.jsonl"]) == 0
        assert [row["predicted"] for row in written()] == ["é", "b"] * 10, command


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2.5, None], [1.0, 2.5, None]),
        ([1, "1", "n/a", True, 2.5], ["1", "1", "n/a", "true", "2.5"]),
        (["a", ["a", "b"], [], ""], [["a"], ["a", "b"], [], None]),
        ([[1], [2.5, None], None], [[1.0], [2.5, None], None]),
        ([1, 2**64 - 1], ["1", str(2**64 - 1)]),
        ([{"a": 1}, "b"], ['{"a": 1}', "b"]),
        ([None, "2024-02-01T10:00:00+02:00"], [None, "2024-02-01T10:00:00+02:00"]),
        (["ok", "cut \ud83d"], ["ok", "cut \ufffd"]),
    ],
)
def test_mixed_types_give_one_result_wherever_the_blocks_end(values, expected, monkeypatch):
    records = [{"n": i, "v": value} for i, value in enumerate(values)]
    assert read(json.dumps(records), "t.json")["v"].to_pylist() == expected
    for block_bytes in (2**20, 1):
        monkeypatch.setattr("suffuse.io.tables.reader._BLOCK_BYTES", block_bytes)
        assert read(lines(records))["v"].to_pylist() == expected
        streamed = pa.concat_tables(open_table("t.jsonl", TextFormat(), block_bytes).batches)
        assert streamed["v"].to_pylist() == expected


def test_a_field_that_starts_late_is_kept():
    records = [{"a": {"x": i}} for i in range(9000)] + [{"a": {"y": "new"}, "label": "b"}]
    data = read(lines(records))
    assert data.to_pylist()[-1] == {"a.x": None, "a.y": "new", "label": "b"}
    assert data["a.x"].to_pylist() == [*range(9000), None]


def test_a_single_record_keeps_its_list_of_objects():
    record = {"text": "a", "spans": [{"start": 0}]}
    assert read(json.dumps(record), "t.json").to_pylist() == [record]


def test_another_encoding_needs_the_option():
    content = lines(RECORDS, ensure_ascii=False).encode("utf-16")
    with pytest.raises(ValueError, match="--encoding"):
        read(content)
    assert read(content, encoding="utf-16") == read(lines(RECORDS))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n' * 9000 + '{"a": \n', "line 900[12] of t.json is not JSON"),
        ('{"a": 1}\n[2]\n', "record 2 of t.json is"),
        ('["a", "b"]', "no JSON object"),
        ("[]", "no rows"),
        ("", "no rows"),
        (pd.DataFrame({"a": [1], "b": [2]}).to_json(), 'orient="records"'),
        (pd.DataFrame({"a": [1], "b": [2]}).to_json(orient="split"), 'orient="records"'),
        ("[" * 10**6, "32 levels"),
        ("[" + '{"a":' * 40 + "1" + "}" * 40 + "]", "32 levels"),
        ('{"a": [1]}\n' * 9000 + '{"a":' + "[" * 10**6 + "]" * 10**6 + "}\n", "32 levels"),
        (lines({f"k{i}": 1} for i in range(10**5)), "of the fields"),
        (lines([{f"k{i}": 1 for i in range(30_000)}] * 2), "20,000 different fields"),
        (lines([dict.fromkeys(map(str, range(250)), 1.5)] * 30) + "{}\n" * 10**6, "of the fields"),
    ],
    ids=range(13),
)
def test_what_is_no_table_is_refused(text, message):
    with pytest.raises(ValueError, match=message):
        read(text, "t.json")


@pytest.mark.parametrize("name", ["o.jsonl", "o.json", "o.ndjson.gz"])
def test_what_is_written_reads_back(name):
    data = pa.table(
        {"text": ["=1+1", "007", 'a"\n\u2028'], "n": [1, None, 2**62], "tags": [["a"], [], None]}
    )
    write_table(data, name)
    assert read_table(name, TextFormat()).data == data


def test_the_output_is_valid_json_for_any_type():
    data = {"x": [float("nan")], "v": [[float("inf")]], "day": [datetime.date(2024, 2, 1)]}
    write_table(pa.table(data), "o.json")
    assert json.loads(Path("o.json").read_text()) == [
        {"x": None, "v": ["inf"], "day": "2024-02-01"}
    ]


@pytest.mark.parametrize("name", ["todo.jsonl", "todo.xlsx"])
def test_suggestions_are_replaced_only_until_they_are_filled_in(name, capsys):
    Path("t.jsonl").write_text(lines(RECORDS))
    suggest = ["suggest", "t.jsonl", "-t", "kind", "-n", "2", "-o", name]
    assert main(suggest) == main(suggest) == 0
    todo = read_table(name, TextFormat()).data
    kinds = [["é", "b"][int(row) % 2] for row in todo["row"].to_pylist()]
    write_table(todo.set_column(todo.column_names.index("kind"), "kind", [kinds]), name)
    assert main(suggest) == 1
    assert "would be lost" in capsys.readouterr().err
    assert main(["label", "t.jsonl", "-t", "kind", "--labels", name, "-o", "out.csv"]) == 0
    assert "6 rows in 2 classes" in capsys.readouterr().err
