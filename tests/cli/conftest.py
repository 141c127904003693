"""The tests of the command run in a folder of their own, and share these ways to run it."""

import csv
import io
import json
import shlex

import pandas as pd
import pytest

from suffuse.cli import main


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_for_rows(capfd):
    """Gives the rows of standard output as dictionaries, and the summary."""

    def run(arguments, code=0):
        assert main(arguments.split()) == code
        out, err = capfd.readouterr()
        return list(csv.DictReader(io.StringIO(out))), err

    return run


@pytest.fixture
def run_for_json(capfd):
    """Gives the JSON summary, with its lines as `text`, its warnings by code as `said`, and the
    output as `table`."""

    def run(line, out="out.csv", code=0):
        assert main([*shlex.split(line), "--json", "-o", out]) == code, capfd.readouterr().err
        facts = json.loads(capfd.readouterr().out)
        return facts | {
            "text": "\n".join(f"{line['topic']}: {line['text']}" for line in facts["summary"]),
            "said": {warning["code"]: warning for warning in facts["warning_details"]},
            "table": None if code else pd.read_csv(out),
        }

    return run
