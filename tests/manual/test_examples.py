import csv
import runpy
import sys
from pathlib import Path

import pytest

LABEL_TEXTS = str(Path(__file__).parents[2] / "examples/label_texts.py")


@pytest.fixture
def label_texts(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", [LABEL_TEXTS, *map(str, arguments)])
        runpy.run_path(LABEL_TEXTS, run_name="__main__")
        return list(csv.DictReader(capsys.readouterr().out.splitlines()))

    return run


def test_the_built_in_texts_get_their_topics(label_texts):
    expected = ["billing"] * 4 + ["delivery"] * 4 + ["login"] * 4 + [""]
    assert [row["label"] for row in label_texts()] == expected


def test_texts_come_from_a_file(label_texts, tmp_path):
    path = tmp_path / "texts.csv"
    path.write_text('label,text\npet,"cat, dog"\n,=dog\nfood,rice bean\n,bean\n,\n', "utf-8-sig")
    rows = label_texts(path)
    assert [row["label"] for row in rows] == ["pet", "pet", "food", "food", ""]
    assert rows[1]["text"] == "'=dog"
    path.write_text("body,label\ncat,pet\n")
    with pytest.raises(SystemExit, match="needs the columns text and label"):
        label_texts(path)


def test_the_communities_of_a_public_set_are_printed(data_dir, monkeypatch, capsys):
    script = str(Path(LABEL_TEXTS).with_name("label_communities.py"))
    arguments = [str(data_dir / "multilabel"), "image", "--rounds", "10"]
    monkeypatch.setattr(sys, "argv", [script, *arguments])
    runpy.run_path(script, run_name="__main__")
    title, *communities = capsys.readouterr().out.splitlines()
    assert title.startswith("image: 30 splits")
    assert len(communities) == 3


def test_the_picture_of_the_digits_is_small(monkeypatch, tmp_path):
    script, picture = str(Path(LABEL_TEXTS).with_name("digits_picture.py")), tmp_path / "p.png"
    monkeypatch.setattr(sys, "argv", [script, str(picture)])
    runpy.run_path(script, run_name="__main__")
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert picture.stat().st_size < 150_000
