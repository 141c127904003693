"""The readers of multi-label data, and `suffuse label-communities`."""

import csv
import gzip
import io
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from suffuse.cli import main
from suffuse.io.multilabel import read_multilabel_arff

HEADER = """% A comment
@relation 'toy: -C -2'
@attribute\tsize\tnumeric
@attribute colour {red,green,blue}
@attribute note string
@attribute 'big cat' {0,1}
@attribute dog {1,0}
@data
"""
DENSE = HEADER + "1,red,x,0,1\n?,blue,'y z',1,0\n3,green,x,1,1\n"
SPARSE = HEADER + "{0 1}\n{0 ?,1 blue,2 'y z',3 1,4 0}\n{0 3,1 green,3 1}\n"
SIZES = {
    "scene": (2407, 294, 6, 1.074),
    "image": (2000, 135, 5, 1.236),
    "yeast": (2417, 103, 14, 4.237),
    "enron": (1702, 1001, 53, 3.378),
    "bibtex": (7395, 1836, 159, 2.402),
    "emotions": (593, 72, 6, 1.868),
    "medical": (978, 1449, 45, 1.245),
    "meka/Music.arff": (592, 71, 6, 1.87),
    "meka/Enron.arff.bz2": (1702, 1001, 53, 3.378),
}
TAGS = np.array(["=sun", "hot", "rain", "wet"])


@pytest.mark.parametrize("name", SIZES)
def test_public_sets_have_their_published_sizes(name, data_dir):
    path = data_dir / "multilabel" / name
    if path.is_dir():
        data = read_multilabel_arff(*path.glob("*.arff.gz"), labels=path / f"{name}.xml")
    else:
        data = read_multilabel_arff(path)
    sizes = (*data.X.shape, len(data.label_names), data.Y.sum(axis=1).mean())
    assert sizes == pytest.approx(SIZES[name], abs=0.001)


@pytest.mark.parametrize("text", [DENSE, SPARSE])
def test_dense_and_sparse_rows_mean_the_same(text):
    Path("t.arff.gz").write_bytes(gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig")))
    data = read_multilabel_arff("t.arff.gz")
    assert data.label_names == ["big cat", "dog"]
    assert_array_equal(data.Y, [[0, 1], [1, 0], [1, 1]])
    X = data.X.toarray() if text is SPARSE else data.X
    assert_array_equal(X, [[1, 1, 0, 0], [2, 0, 0, 1], [3, 0, 1, 0]])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (": -C -2", "", "--labels"),
        ("-C -2", "-C 9", "has 5 attributes"),
        ("-C -2", "-C 1", "'size' has '.' in data row 2; labels must be binary"),
        ("3,green,x,1,1", "3,5%", "line 11"),
        ("@data", "", "no @data"),
    ],
)
def test_a_bad_file_is_named(old, new, message):
    Path("t.arff").write_text(DENSE.replace(old, new))
    with pytest.raises(ValueError, match=message):
        read_multilabel_arff("t.arff")


@pytest.mark.parametrize(
    "how",
    [
        ["--tags", "tags", "--exclude", "=sun,hot,rain,wet", "--plot", "p.png"],
        ["--label-columns", "=sun:wet", "--exclude", "tags"],
        ["--label-columns", "=s*,hot,rain,wet", "--method", "cooccurrence"],
    ],
)
def test_a_table_gives_its_communities(how, capfd):
    X = np.random.default_rng(0).normal(size=(300, 8))
    Y = np.repeat(X.reshape(-1, 2, 4).sum(axis=2), 2, axis=1) > [0, 0.5, 0, 0.5]
    with open("t.csv", "w", newline="") as file:
        rows = [[*x, *y, "; ".join(TAGS[y])] for x, y in zip(X, Y, strict=True)]
        csv.writer(file).writerows([[*"abcdefgh", *TAGS, "tags"], *rows])
    assert main(["label-communities", "t.csv", "-k", "2", "--splits", "2", *how]) == 0
    out, err = capfd.readouterr()
    found = {row["label"]: row["community"] for row in csv.DictReader(io.StringIO(out))}
    assert found == {"'=sun": "0", "hot": "0", "rain": "1", "wet": "1"}
    assert "rain, wet" in err or "wet, rain" in err
    assert "--plot" not in how or Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_tags_with_two_separators_are_not_guessed(capfd):
    Path("t.csv").write_text('x,tags\n1,"a,b"\n2,a;c\n')
    assert main(["label-communities", "t.csv", "-k", "2", "--tags", "tags"]) == 1
    assert "--tag-separator" in capfd.readouterr().err
