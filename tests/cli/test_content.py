"""The commands on texts, folders of images and sparse files."""

import csv
import io
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from sample_files import messages, write_csv, write_images, write_sample_files
from suffuse.cli import main
from suffuse.encoding import MULTILINGUAL_MODEL, TEXT_MODEL
from suffuse.io import TextFormat, read_table

PLACES = ["top", "middle", "bottom"] * 10


@pytest.fixture(autouse=True)
def _with_sample_files():
    write_sample_files()


@pytest.fixture
def run(capfd):
    def columns_and_summary(arguments, code=0):
        try:
            found = main(arguments.split())
        except SystemExit as stop:
            found = stop.code
        out, err = capfd.readouterr()
        assert found == code, err
        return {
            name: cells for name, *cells in zip(*csv.reader(io.StringIO(out)), strict=True)
        }, err

    return columns_and_summary


def test_a_nested_folder(run):
    write_images("scans/more", 3, seed=1)
    write_images("scans/.hidden", 2)
    Path("scans/notes.txt").write_text("no image")
    Path("scans/z.jpg").write_text("no image")
    Path("scans/more/loop").symlink_to("..")
    keys = ["more\\000.png", "scans/001.png", "./002.png", Path("scans/003.png").resolve(), "004"]
    write_csv("k.csv", *zip(PLACES, keys, strict=False))
    out, said = run("label scans --labels k.csv --save-model m --plot p.png")
    assert list(out) == ["file", "predicted", "confidence", "novelty"]
    assert out["file"][29:] == ["029.png", *(f"more/00{i}.png" for i in range(3)), "z.jpg"]
    assert out["predicted"] == [*PLACES, *PLACES[:3], ""]
    assert "'z.jpg' (not in a known" in said
    assert said.count("--embed timm/vit_small_patch14_dinov2.lvd142m") == 1
    assert Path("p.png").exists()
    assert run("predict m scans/more")[0]["predicted"][:1] == ["top"]


@pytest.mark.parametrize(
    ("name", "message"), [("000.png", "fits 'a/000.png', 'b/000.png'"), ("x.png", "no image in")]
)
def test_a_name_must_mean_one_image(run, name, message):
    write_images("two/a", 3)
    write_images("two/b", 1)
    write_csv("k.csv", ["file", "kind"], ["002.png", "x"], [name, "y"])
    assert message in run("label two --labels k.csv", 1)[1]


def test_suggest_audit_and_cluster_take_a_folder(run):
    chosen = run("suggest scans -n 3")[0]
    assert list(chosen) == ["file", "purpose"]
    assert {int(name[:3]) % 3 for name in chosen["file"]} == {0, 1, 2}
    write_csv("k.csv", *((f"{i:03}.png", y) for i, y in enumerate(["middle", *PLACES[1:]])))
    assert run("audit scans --labels k.csv")[0]["file"][0] == "000.png"
    assert adjusted_rand_score(run("cluster scans -k 3")[0]["cluster"], PLACES) == 1


def test_paths_start_from_the_folder_of_their_table(run):
    rows = ((f"{i:03}.png", y if i < 9 else "") for i, y in enumerate(PLACES))
    write_csv("scans/t.csv", ["scan", "y"], *rows)
    assert run("label scans/t.csv -t y --save-model m")[0]["predicted"] == PLACES
    for data in ("scans/t.csv", "scans"):
        assert run(f"predict m {data}")[0]["predicted"] == PLACES
    before = Path("scans/001.png").read_bytes()
    Path("link.csv").symlink_to("scans/001.png")
    for command in (
        "label scans/t.csv -t y --plot scans/001.png",
        "label scans --labels scans.csv --save-model scans/001.png",
        "predict m scans/t.csv -o link.csv",
        "cluster scans -o link.csv",
    ):
        assert "would alter the input" in run(command, 2)[1]
    assert Path("scans/001.png").read_bytes() == before
    assert "would be added to" in run("cluster scans --plot scans/p.png", 2)[1]
    for _ in range(2):
        run("label scans --labels scans.csv -o scans/out.parquet")


@pytest.mark.parametrize("header", ["message", "customer message"])
@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize(
    "texts",
    [
        ['Hi, it says "no"', "two\nlines, and; more", "plain words here", "", "a | b", "ok"],
        ["no mark at all", "nor here", "only in the last, at last"],
        ["你好", "我的包裹 在哪里", "退款"],
    ],
)
def test_one_column_of_texts_stays_whole(header, separator, texts):
    write_csv("t.txt", *zip([header, *texts]), delimiter=separator)
    assert read_table("t.txt", TextFormat()).data.to_pydict() == {header: texts}


def test_regular_sentences_are_no_table_and_the_first_is_no_header():
    texts = ["Hi, send the bill", "Hello, where is it", "Yes, that is fine"]
    Path("t.csv").write_text("\n".join(["text", *texts]))
    assert read_table("t.csv", TextFormat()).data.to_pydict() == {"text": texts}
    Path("t.csv").write_text("\n".join(messages(9)[0]))
    with pytest.raises(ValueError, match="--no-header"):
        read_table("t.csv", TextFormat())
    assert read_table("t.csv", TextFormat(header=False)).data.shape == (9, 1)


def test_messages(run):
    out, said = run("label messages.csv -t topic --save-model m --plot p.svg")
    assert adjusted_rand_score(out["predicted"], messages(150)[1]) > 0.9
    assert said.count("--embed Xenova/all-MiniLM-L6-v2") == 1
    out, said = run("predict m inbox.csv")
    assert adjusted_rand_score(out["predicted"], messages(20)[1]) > 0.8
    assert "--embed" not in said
    assert "no model of images" in run("predict m scans", 1)[1]


@pytest.mark.parametrize("method", ["spectral", "leiden", "ap", "sap-md"])
def test_texts_are_clustered(run, method):
    out, _ = run(f"cluster messages.csv --exclude topic -k 3 --method {method} --plot p.png")
    assert adjusted_rand_score(out["cluster"], messages(150)[1]) > 0.3


def test_the_hint_is_for_text_that_has_weight(run):
    table = pd.read_csv("plants.csv")
    table.assign(note=sorted(messages(150)[0], key=len)).to_csv("idle.csv", index=False)
    assert "--embed" not in run("suggest idle.csv -t species")[1]
    noise = table.sample(frac=1, random_state=0, ignore_index=True)
    noise.assign(species=table["species"], note=messages(150)[0]).to_csv("t.csv", index=False)
    assert run("label t.csv -t species")[1].count("--embed") == 1


@pytest.mark.parametrize(
    ("words", "model"),
    [
        (("我的猫病了", "这辆车很快"), MULTILINGUAL_MODEL),
        (("Die Katze schläft", "Das Auto ist schnell"), MULTILINGUAL_MODEL),
        (("The cat \u2014 asleep", "A \u201cfast\u201d car for \u00a3"), TEXT_MODEL),
    ],
)
def test_the_hint_names_a_model_that_suits_the_script(run, words, model):
    texts = [f"{text} {n}" for n in range(20) for text in words]
    pd.DataFrame({"text": texts, "y": ["a", "b"] * 4 + [None] * 32}).to_csv("t.csv", index=False)
    assert model in run("label t.csv -t y")[1]


def test_a_sparse_file_is_its_array(run):
    dense = run("label images.npy --labels known.csv")[0]
    out = run("label words.npz --labels known.csv --save-model m")[0]
    assert (out["row"], out["predicted"]) == (dense["row"], dense["predicted"])
    assert run("predict m words.npz")[0]["predicted"] == out["predicted"]
