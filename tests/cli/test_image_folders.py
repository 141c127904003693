"""Folders of images in any format, and folders whose subfolders are the classes."""

from pathlib import Path

import pytest
from PIL import Image

import suffuse as sf
from sample_files import write_csv, write_images
from suffuse.cli import main
from suffuse.encoding import _image_formats


@pytest.fixture
def run(run_for_rows):
    return run_for_rows


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def sort_into_folders(n_labelled):
    """Return the class of each path in the folder `scans`."""
    truth = {}
    for row, (name, place) in enumerate(zip(*write_images("scans", 30), strict=True)):
        path = f"{place if row < n_labelled else 'Unlabelled' if row % 2 else '.'}/{name}"
        Path("scans", path).parent.mkdir(exist_ok=True)
        Path("scans", name).rename(Path("scans", path))
        truth[Path(path).as_posix()] = place
    return truth


def test_every_format_is_read_and_other_files_are_counted(run, monkeypatch):
    monkeypatch.setattr(_image_formats, "_has_heif", lambda: False)
    (names, truth), suffixes = write_images("png", 30), ["JPG", "tiff", "Bmp", "gif", "webp"] * 6
    touch(
        "all/._000.JPG", "all/__MACOSX/1.png", "all/a.txt", "all/b.txt", "all/c.HEIC", "all/d.dcm"
    )
    for name, suffix in zip(names, suffixes, strict=True):
        Image.open(f"png/{name}").save(f"all/{name[:3]}.{suffix}")
    write_csv("k.csv", *((name[:3], y) for name, y in zip(names[:9], truth, strict=False)))
    for command in ("label all --labels k.csv --save-model m", "predict m all"):
        rows, said = run(command)
        assert [row["predicted"] for row in rows] == truth
        assert "4 other files: 2 .txt, 1 .heic, 1 .dcm" in said
        assert "`pip install pillow-heif`: 'c.HEIC'" in said
        assert "1 image in DICOM format" in said


def test_a_folder_with_no_readable_format_names_it(run):
    touch("raw/a.CR2", "raw/b.CR2", "raw/notes.txt")
    assert "'a.CR2', are in camera raw format" in run("cluster raw", 1)[1]


def test_subfolders_are_classes_for_the_commands_and_for_python(run):
    truth = sort_into_folders(12)
    rows, said = run("label scans --labels-from-folders")
    assert {row["file"]: row["predicted"] for row in rows} == truth
    assert "12 rows in 3 classes" in said
    y = sf.read_labels([], "scans", from_folders=True)
    labels = sf.label(sf.list_images("scans"), y).labels
    assert labels.tolist() == [row["predicted"] for row in rows]
    chosen = run("suggest scans --labels-from-folders -n 4")[0]
    assert [int(Path(row["file"]).stem) >= 12 for row in chosen] == [True] * 4
    write_csv("k.csv", ["file", "label"], ["012.png", "top"])
    assert "13 rows in 3" in run("label scans --labels-from-folders --labels k.csv")[1]


def test_a_table_has_no_class_folders(capfd):
    write_csv("t.csv", ["x"], [1])
    with pytest.raises(SystemExit):
        main(["label", "t.csv", "--labels-from-folders"])
    assert "needs a folder of images" in capfd.readouterr().err
    with pytest.raises(ValueError, match="needs a folder of images"):
        sf.read_labels([], "t.csv", from_folders=True)


def test_a_full_folder_can_be_audited_or_saved_but_not_labelled(run):
    sort_into_folders(30)
    assert "none is left to label" in run("label scans --labels-from-folders", 1)[1]
    run("label scans --labels-from-folders --save-model m")
    Path("scans/top/000.png").rename("scans/middle/000.png")
    assert run("audit scans --labels-from-folders")[0][0]["file"] == "middle/000.png"


@pytest.mark.parametrize(
    ("layout", "options"),
    [
        ({"cat": "cat", "dog": "dog", ".": None, "to_label/monday": None}, {}),
        ({"train/cat": "cat", "val/dog": "dog", "test": None, "test/unlabeled": None}, {}),
        ({"pets/train/cat": "cat", "pets/train/dog": "dog", "pets/test1": None}, {}),
        ({"labelled/cat": "cat", "labelled/dog": "dog", "unlabelled": None}, {}),
        ({"cat/train": "cat", "cat/test": "cat", "dog/images": "dog", ".": None}, {}),
        ({"car": "car", "train": "train", "valid": "valid", ".": None}, {}),
        ({"1.5": "1.5", "2.5": "2.5", "T cell, memory": "T cell, memory", ".": None}, {}),
        ({"train/a": "a", "train/b": "b", "test/a": None, "todo": None}, {"unlabeled": "test"}),
        ({"a/2021": "a", "b/2021": "b", "test": "test", ".": None}, {"from_folders": "outer"}),
        ({"site1/a": "a", "site2/b": "b", ".": None}, {"from_folders": "inner"}),
    ],
)
def test_layouts(layout, options):
    touch(*(f"all/{folder}/0.png" for folder in layout))
    y = sf.read_labels([], "all", **{"from_folders": True, **options})
    folders = [Path(path).parent.relative_to("all").as_posix() for path in sf.list_images("all")]
    found = {folders[row]: y.class_names[code] for row, code in zip(y.rows, y.codes, strict=True)}
    assert found == {folder: name for folder, name in layout.items() if name}


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        (["cat/2021", "dog/2022"], "may be 'cat' or '2021'; pass --class-folder outer or"),
        (["train/cat", "train/dog", "extra"], "may be 'train' or 'cat'"),
        (["cat", "dog", "test"], "pass --unlabeled 'test'; if it is a class"),
        (["train/cat", "train/dog", "test/unknown"], "pass --unlabeled 'unknown'"),
        (["train", "test"], "no folder of a class"),
        (["."], "no folder of a class"),
    ],
)
def test_an_ambiguous_layout_is_an_error(run, folders, message):
    touch(*(f"all/{folder}/0.png" for folder in folders))
    assert message in run("label all --labels-from-folders", 1)[1]
