"""Encoders that version 1 of the model file holds."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

import suffuse as sf
from saved_models import KEPT
from saved_models.all_columns import table
from suffuse._base.runtime import Runtime
from suffuse._base.stored import Stored
from suffuse.encoding import upgrade_encoder_part
from suffuse.encoding.pretrained.sources import Folder
from tiny_network import add_special_tokens, rows_of, write_folder, write_json, write_modules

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


def test_an_embedder_of_version_1_truncates_and_ignores_prompts_and_layers(tmp_path):
    write_folder(tmp_path)
    add_special_tokens(tmp_path, "green", "blue")
    write_json(tmp_path / "sentence_bert_config.json", {"max_seq_length": 4})
    write_modules(tmp_path, "Transformer", "Pooling", "Normalize")
    prompts = {"prompts": {"query": "the "}, "default_prompt_name": "query"}
    write_json(tmp_path / "config_sentence_transformers.json", prompts)
    files = ["config.json", "tokenizer.json", "sentence_bert_config.json", "model.onnx"]
    old = {"source": Folder.find(tmp_path).pin(files), "medium": "texts"}
    kind, state = upgrade_encoder_part("pretrained", old)
    found = Stored.kinds[kind].from_state(state).vectors("texts", ["cat dog fish"], Runtime())
    assert_allclose(found, [rows_of("green cat dog blue").mean(axis=0)], atol=1e-6)


def test_parts_of_other_packages_pass_unchanged():
    assert upgrade_encoder_part("projection", {"unit": 2.0}) == ("projection", {"unit": 2.0})
