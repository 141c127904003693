"""A model's file: what it keeps, and what it refuses."""

import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import suffuse as sf
from saved_models import KEPT, answers

X = np.random.default_rng(0).normal(size=(80, 70)) + np.resize([0, 2], 80)[:, None]
Y = np.where(np.arange(80) < 20, np.arange(80) % 2, -1)


@pytest.fixture
def saved(tmp_path):
    sf.label(X, Y).model.save(path := tmp_path / "model.suffuse")
    return path


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_another_process_gives_the_same_probabilities(saved, tmp_path):
    np.save(tmp_path / "new.npy", X + 0.1)
    code = (
        "import numpy as np, suffuse as sf; "
        "np.save('proba.npy', sf.load_model('model.suffuse').predict(np.load('new.npy')).proba)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert_array_equal(np.load(tmp_path / "proba.npy"), sf.label(X, Y).model.predict(X + 0.1).proba)


@pytest.mark.parametrize(
    "y",
    [
        np.where(Y < 0, np.nan, Y),
        np.array(["=a", "é", ""])[Y],
        np.array([b"a", b"b", b""], object)[Y],
        pd.Series(np.array([True, False, None])[Y], dtype="boolean"),
        np.array([2**70, "two", None], object)[Y],
    ],
)
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_labels_keep_their_type(y, container, tmp_path):
    model = sf.label(container(X), y).model
    model.save(tmp_path / "model")
    ours, loaded = (
        each.predict(container(X + 0.1)) for each in (model, sf.load_model(tmp_path / "model"))
    )
    assert loaded.labels.dtype == ours.labels.dtype
    assert loaded.labels.tolist() == ours.labels.tolist()
    assert_array_equal(loaded.proba, ours.proba)


@pytest.mark.parametrize("path", sorted(KEPT.glob("*.suffuse")), ids=lambda path: path.stem)
def test_a_kept_file_gives_the_answers_that_it_gave(path):
    assert_allclose(answers(sf.load_model(path)), np.load(path.with_suffix(".npy")), atol=1e-6)


def test_a_file_of_each_version_is_kept(saved):
    def version(path):
        return json.loads(zipfile.ZipFile(path).read("manifest.json"))["version"]

    assert set(map(version, KEPT.glob("*.suffuse"))) == set(range(1, version(saved) + 1))


def test_damage_is_named_or_changes_nothing(saved):
    content, rng = saved.read_bytes(), np.random.default_rng(0)
    expected, n_refused = sf.load_model(saved).predict(X + 0.1).proba, 0
    for place in rng.integers(len(content), size=60).tolist():
        flipped = content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :]
        for damaged in (content[:place], flipped):
            saved.write_bytes(damaged)
            try:
                assert_array_equal(sf.load_model(saved).predict(X + 0.1).proba, expected)
            except ValueError as error:
                n_refused += "it is damaged" in str(error)
                assert "it is damaged" in str(error)  # noqa: PT017
    assert n_refused > 100


def test_a_newer_version_asks_for_an_upgrade(saved):
    def advance(members):
        members["manifest.json"] = json.dumps(
            json.loads(members["manifest.json"]) | {"version": 99}
        )

    with pytest.raises(ValueError, match=r"newer Suffuse, in version 99.*upgrade"):
        sf.load_model(rewritten(saved, advance))


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def test_a_pickle_in_the_file_is_not_run(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("trap.npy", np.array([Trap()]))
    rewritten(saved, lambda members: members.update({"0.npy": Path("trap.npy").read_bytes()}))
    with pytest.raises(ValueError, match="damaged"):
        sf.load_model(saved)
    assert not Path("sprung").exists()


def test_a_classifier_of_the_user_is_refused_and_the_old_file_stays(saved):
    before, result = saved.read_bytes(), sf.label(X, Y, candidates=[LogisticRegression()])
    with pytest.raises(TypeError, match=r"LogisticRegression.*pickle"):
        result.model.save(saved)
    assert saved.read_bytes() == before


def test_dates_as_labels_stay_dates_beside_a_row_that_no_label_reaches(tmp_path):
    days = np.array(["2020-01-01", "2021-01-01", "NaT"], "datetime64[ns]")
    frame = pd.DataFrame({"size": [0.1, 0.2, 5.1, 5.2], "day": days[[0, 2, 1, 2]]})
    sf.label(frame, "day").model.save(tmp_path / "model")
    new = pd.DataFrame({"size": [0.15, 5.15, np.nan]})
    labels = sf.load_model(tmp_path / "model").predict(new).labels
    assert labels.dtype == days.dtype
    assert_array_equal(labels, days)


def cut_short(name):
    def cut(members):
        np.save(buffer := io.BytesIO(), np.load(io.BytesIO(members[name]))[:-1])
        members[name] = buffer.getvalue()

    return cut


def arrays_of(path):
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        return {name: np.load(archive.open(name)) for name in names}


def test_any_array_that_is_cut_short_is_refused(saved):
    content = saved.read_bytes()
    for name in (name for name, array in arrays_of(saved).items() if array.ndim and len(array)):
        saved.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            sf.load_model(rewritten(saved, cut_short(name)))


@pytest.mark.parametrize("task", ["classes", "values"])
def test_a_table_of_version_1_that_is_cut_short_is_refused(task, saved):
    kept = KEPT / f"{task}-1.suffuse"
    tables = [name for name, array in arrays_of(kept).items() if array.shape[:1] == (90,)]
    assert tables
    for name in tables:
        saved.write_bytes(kept.read_bytes())
        with pytest.raises(ValueError, match="damaged"):
            sf.load_model(rewritten(saved, cut_short(name)))
