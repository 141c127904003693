"""Encoders that version 1 of the model file holds."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

import suffuse as sf
from saved_models import KEPT
from saved_models.all_columns import table
from suffuse._base.stored import Stored
from suffuse.encoding import upgrade_encoder_part

FOLDER = KEPT / "encoder"


@pytest.mark.parametrize("saved_again", [False, True])
def test_every_kind_of_column_gives_the_answers_of_version_1(saved_again, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SUFFUSE_CACHE", str(tmp_path))
    shutil.copytree(FOLDER / "tiny", "tiny")  # The model names its embedder by this relative path.
    model = sf.load_model(FOLDER / "columns-1.suffuse")
    if saved_again:
        model.save("again.suffuse")
        model = sf.load_model("again.suffuse")
    result = model.predict(table(1, 9)[0])
    answers = np.column_stack([result.proba, result.novelty])
    assert_allclose(answers, np.load(FOLDER / "columns-1.npy"), atol=1e-6)
    assert str(model.columns["id"]) == "left out (row counter)"
    assert str(model.columns["coat"]) == "categories (3 features, 7 empty cells)"


def test_a_model_from_the_hub_keeps_its_commit():
    old = {"name": "owner/model", "revision": "abc123", "files": ("config.json",)}
    kind, state = upgrade_encoder_part("model repository", old)
    assert Stored.kinds[kind].from_state(state).revision == "abc123"


def test_parts_of_other_packages_pass_unchanged():
    assert upgrade_encoder_part("projection", {"unit": 2.0}) == ("projection", {"unit": 2.0})
