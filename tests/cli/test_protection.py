"""No output replaces labels that a person entered, or is more readable than the input."""

import csv
import errno
import gzip
import io
import os
import stat
from pathlib import Path

import filelock
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import suffuse as sf
from suffuse._base.files import derived_from, replacing
from suffuse.cli import main

TABLE = "x,note,y\n" + "".join(
    f"{row / 10 + 9 * (row > 11):.2f},é{row % 2},{'' if row % 3 else 'ab'[row > 11]}\n"
    for row in range(24)
)
REVIEW = "row,y,purpose,via,fingerprint\n1,é,learn,one,h0123456789abcdef\n"
RESAVED = {
    "as written": REVIEW.encode(),
    "header only": REVIEW.splitlines()[0].encode(),
    "bom and semicolons": REVIEW.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 and tabs": REVIEW.replace(",", "\t").encode("utf-16"),
    "cp1252": ("sep=;\r" + REVIEW.replace(",", ";").replace("\n", "\r")).encode("cp1252"),
    "reordered": b'"Via","Fingerprint","y","Purpose","row",""\n"one","h01","a","learn","1",""\n',
}
WRITERS = [
    "suggest t.csv -t y -o {}",
    "label t.csv -t y -o {}",
    "label t.csv -t y --save-model {}",
    "label t.csv -t y --plot {}",
    "audit t.csv -t y -o {}",
    "predict missing.suffuse t.csv -o {}",
    "cluster t.csv -o {}",
    "rank e.csv -o {}",
    "communities e.csv -o {}",
    "label-communities t.csv --tags y -k 2 -o {}",
]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


@pytest.fixture(autouse=True)
def folder():
    before = os.umask(0o022)
    Path("t.csv").write_text(TABLE, encoding="utf-8")
    Path("e.csv").write_text("source,target\na,b\nb,c\nc,d\nd,e\n")
    Path("k.csv").write_text("node,label\na,left\ne,right\n")
    Path("n.csv").write_text("who,age,y\na,1,left\nb,2,\nc,3,\nd,5,\ne,8,right\n")
    yield
    os.umask(before)


def run(command):
    return main(command.split())


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def assert_kept(path, command, capfd):
    before, _ = Path(path).read_bytes(), capfd.readouterr()
    assert run(command) == 1
    printed = capfd.readouterr().err
    assert "would be lost" in printed
    assert "Read" not in printed
    assert Path(path).read_bytes() == before


def edit(path, change):
    """Change the rows of a CSV file, and save it as a European spreadsheet does."""
    rows = list(csv.DictReader(io.StringIO(Path(path).read_text(encoding="utf-8"))))
    change(rows)
    with open(path, "w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[-1])[::-1], delimiter=";", quoting=csv.QUOTE_ALL)
        writer.writeheader()
        writer.writerows(rows)


@pytest.mark.parametrize("command", WRITERS)
def test_no_command_replaces_the_file_of_review(command, capfd):
    Path("labels.csv").write_text(REVIEW, encoding="utf-8")
    assert_kept("labels.csv", command.format("labels.csv"), capfd)


@pytest.mark.parametrize("form", RESAVED)
def test_the_file_of_review_is_recognised_after_a_spreadsheet_and_through_a_link(form, capfd):
    Path("labels.csv").write_bytes(RESAVED[form])
    Path("link.graphml").symlink_to("labels.csv")
    assert_kept("labels.csv", "suggest t.csv -t y -o labels.csv", capfd)
    assert_kept("labels.csv", "rank e.csv -o link.graphml", capfd)


def test_the_file_of_a_running_review_is_refused_even_if_it_is_empty(capfd):
    Path("labels.csv").touch()
    with filelock.FileLock(".labels.csv.lock"):
        assert_kept("labels.csv", "suggest t.csv -t y -o labels.csv", capfd)
    assert run("suggest t.csv -t y -o labels.csv") == 0


def test_the_library_keeps_labels_even_if_they_appear_during_the_write():
    with pytest.raises(ValueError, match="would be lost"), replacing("labels.csv"):
        Path("labels.csv").write_text(REVIEW, encoding="utf-8")
    with pytest.raises(ValueError, match="would be lost") as caught:
        sf.label([[0.0], [1.0]], [3, 7]).model.save("labels.csv")
    assert caught.value.code == "would_lose_labels"
    assert Path("labels.csv").read_text(encoding="utf-8") == REVIEW


@pytest.mark.parametrize(
    ("source", "column"),
    [
        ("t.csv -t y", "y"),
        ("t.csv -t y", "label"),
        ("t.csv --exclude y", "y"),
        ("t.csv --exclude y", "mine"),
        ("--graph e.csv --labels k.csv", "label"),
        ("--graph e.csv --nodes n.csv -t y", "y"),
    ],
)
def test_suggestions_are_replaced_until_they_are_filled_in(source, column, capfd):
    command = f"suggest {source} -n 3 -o next.csv"
    assert run(command) == 0
    edit("next.csv", lambda rows: None)
    assert run(command) == 0
    edit("next.csv", lambda rows: rows[-1].update({column: "new"}))
    assert_kept("next.csv", command, capfd)
    assert_kept("next.csv", "cluster t.csv -o next.csv", capfd)
    assert_kept("next.csv", "rank e.csv -o next.csv", capfd)


def test_compressed_and_parquet_suggestions_are_protected_too(capfd):
    for name in ("next.csv.gz", "next.parquet") * 2:
        assert run(f"suggest t.csv -t y -n 2 -o {name}") == 0
    packed = Path("next.csv.gz")
    packed.write_bytes(gzip.compress(gzip.decompress(packed.read_bytes()).replace(b",,", b",a,")))
    table = pq.read_table("next.parquet")
    pq.write_table(table.set_column(2, "y", pa.array(["a", None])), "next.parquet")
    for name in ("next.csv.gz", "next.parquet"):
        assert_kept(name, f"suggest t.csv -t y -o {name}", capfd)


def test_a_table_with_its_own_column_purpose_is_replaced():
    Path("out.csv").write_text("row,purpose,y\n0,car,a\n1,house,b\n")
    assert run("suggest t.csv -t y -o out.csv") == 0


@posix_only
@pytest.mark.parametrize("given", [0o600, 0o640, 0o644])
def test_outputs_are_as_private_as_the_most_private_input(given):
    Path("k.csv").chmod(given)
    Path("t.csv").chmod(given)
    Path("old.csv").touch()
    Path("model").touch()
    assert run("label t.csv -t y -o old.csv --plot new.png --save-model model") == 0
    assert run("label --graph e.csv --labels k.csv -o new.graphml") == 0
    assert [mode(name) for name in ("old.csv", "new.png", "new.graphml")] == [given] * 3
    assert mode("model") == 0o600


@posix_only
@pytest.mark.parametrize("private", ["images", "images/0.png"])
def test_a_private_folder_or_image_makes_the_output_private(private):
    Path("images").mkdir()
    for number in range(6):
        Image.new("L", (8, 8), 40 * number).save(f"images/{number}.png")
    Path(private).chmod(0o700)
    assert run("suggest images -n 2 -o next.csv") == 0
    assert mode("next.csv") == 0o600


@posix_only
def test_outputs_of_ordinary_inputs_follow_the_umask_and_a_replaced_file_keeps_its_mode():
    os.umask(0o002)
    Path("old.csv").touch(0o640)
    assert run("rank e.csv -o new.csv") == run("rank e.csv -o old.csv") == 0
    assert (mode("new.csv"), mode("old.csv")) == (0o664, 0o640)


@posix_only
def test_a_file_is_private_from_the_start_on_a_share_without_chmod_or_fsync(monkeypatch):
    def unsupported(*_, **__):
        raise OSError(errno.ENOTSUP, "not supported")

    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            unsupported()

    Path("t.csv").chmod(0o600)
    for name in ("model", "out.csv"):
        Path(name).touch()
    for name in ("chmod", "fchmod", "chown"):
        monkeypatch.setattr(os, name, unsupported)
    monkeypatch.setattr(os, "fsync", fsync)
    sf.label([[0.0], [1.0]], [3, 7]).model.save("model")
    with derived_from(["t.csv"]), replacing("out.csv") as file:
        assert mode(file.fileno()) == 0o600
    assert (mode("model"), mode("out.csv")) == (0o600, 0o600)
    Path("edges.txt").write_text("1 2\n")
    assert main(["rank", "edges.txt", "-o", "out.csv"]) == 0
    assert Path("out.csv").read_text().startswith("node,score")
