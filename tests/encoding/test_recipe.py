"""The modules and settings of sentence-transformers, static models, and mirrors on a mock hub."""

import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
from numpy.testing import assert_allclose

import suffuse as sf
from suffuse._base.runtime import Runtime
from suffuse.encoding.pretrained.embedder import make_embedder
from tiny_network import (
    TABLE,
    rows_of,
    write_folder,
    write_json,
    write_modules,
    write_tensors,
    write_tokenizer,
    write_weights,
)

TEXTS = ["the red cat", "dog", "blue fish swims"]
MEANS = np.array([rows_of(text).mean(axis=0) for text in TEXTS])
FIRSTS = np.array([rows_of(text)[0] for text in TEXTS])
WEIGHT = np.random.default_rng(1).normal(size=(4, 6)).astype(np.float32)
BIAS = np.arange(4, dtype=np.float32) / 10


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SUFFUSE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def folder(tmp_path):
    return write_model(tmp_path / "model", "mean")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub whose models are the folders under `root`. It can go offline."""
    state = SimpleNamespace(root=tmp_path / "hub", is_online=True, absent=set())

    def commit(name):
        return f"{abs(hash(str(state.root / name))):040x}"

    def model_info(name, **_):
        paths = [path for path in (state.root / name).rglob("*") if path.is_file()]
        if not (state.is_online and paths):
            raise OSError("no answer")
        files = [
            SimpleNamespace(rfilename=p.relative_to(state.root / name).as_posix()) for p in paths
        ]
        return SimpleNamespace(sha=commit(name), siblings=files)

    def download(name, file, local_files_only=False, **_):
        """As in the hub's cache, a snapshot's files are links to blobs."""
        link, remote = tmp_path / "snapshots" / commit(name) / file, state.root / name / file
        if not link.exists() and state.is_online and not local_files_only:
            if not remote.exists():
                state.absent.add((name, file))
                raise OSError("not found")
            (blobs := tmp_path / "blobs").mkdir(exist_ok=True)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(shutil.copy(remote, blobs / str(abs(hash(link)))))
        if not link.exists():
            raise OSError("not downloaded")
        return str(link)

    def look_up(name, file, **_):
        return object() if (name, file) in state.absent else None

    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", look_up)
    return state


def write_model(folder, pooling, *layers):
    write_folder(folder)
    write_modules(folder, "Transformer", "Pooling", *layers)
    write_json(folder / "1_Pooling/config.json", {"pooling_mode": pooling})
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": 7})
    return folder


def add_dense(folder, *later, **settings):
    write_modules(folder, "Transformer", "Pooling", "Dense", *later)
    write_json(folder / "2_Dense/config.json", settings)
    write_tensors(folder / "2_Dense", linear_weight=WEIGHT, linear_bias=BIAS)


def write_mirror(folder, original="owner/original"):
    write_json(write_folder(folder) / "config.json", {"_name_or_path": original})
    return folder


def vectors(model, texts=TEXTS):
    return make_embedder(model).vectors("texts", texts, Runtime(1))


def assert_vectors(model, expected):
    assert_allclose(vectors(model), expected, atol=1e-6)


def test_dense_and_normalize_follow_the_pooling(folder):
    add_dense(folder, "Dropout", "Normalize")
    dense = np.tanh(MEANS @ WEIGHT.T + BIAS)
    assert_vectors(folder, dense / np.linalg.norm(dense, axis=1, keepdims=True))


def test_a_dense_folder_counts_without_modules_json(folder):
    add_dense(folder, activation_function="torch.nn.modules.linear.Identity")
    (folder / "modules.json").unlink()
    assert_vectors(folder, MEANS @ WEIGHT.T + BIAS)


@pytest.mark.parametrize("is_pooled", [True, False])
def test_the_default_prompt_opens_every_text(folder, is_pooled):
    settings = {"prompts": {"a": "red ", "b": "the green "}, "default_prompt_name": "b"}
    write_json(folder / "config_sentence_transformers.json", settings)
    write_json(folder / "1_Pooling/config.json", {"include_prompt": is_pooled})
    prompted = [rows_of(f"the green {text}").mean(axis=0) for text in TEXTS]
    assert_vectors(folder, prompted if is_pooled else MEANS)


def test_several_poolings_come_in_the_order_of_sentence_transformers(folder):
    flags = {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": True}
    write_json(folder / "1_Pooling/config.json", flags)
    assert_vectors(folder, np.hstack([FIRSTS, MEANS]))


def test_a_saved_model_keeps_its_recipe(folder, tmp_path):
    add_dense(folder)
    texts = [f"the {pet} number {n}" for n in range(20) for pet in ("cat", "dog")]
    model = sf.label(texts, ["cat", "dog"] * 4 + [None] * 32, embed=folder).model
    model.save(tmp_path / "pets.suffuse")
    write_json(folder / "1_Pooling/config.json", {"pooling_mode": "cls"})
    found = sf.load_model(tmp_path / "pets.suffuse").predict(["the dog red", "the cat blue"])
    assert_allclose(found.proba, model.predict(["the dog red", "the cat blue"]).proba, atol=1e-6)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda f: write_modules(f, "Transformer", "Pooling", "LSTM"), "module LSTM"),
        (
            lambda f: write_json(f / "modules.json", [{"path": "", "type": "own.Transformer"}]),
            "own",
        ),
        (lambda f: add_dense(f, activation_function="torch.nn.Mish"), "activation torch.nn.Mish"),
        (lambda f: add_dense(f, module_input_name="token_embeddings"), "module_input_name"),
        (lambda f: write_modules(f, "Transformer", "Pooling", "Dense"), "no 2_Dense/model.safet"),
        (lambda f: shutil.rmtree(f / "1_Pooling"), "no 1_Pooling/config.json.*,pooling="),
        (lambda f: (f / "modules.json").write_text("["), "modules.json is damaged"),
        (
            lambda f: write_json(
                f / "sentence_bert_config.json", {"transformer_task": "fill-mask"}
            ),
            "transformer_task='fill-mask'",
        ),
    ],
)
def test_a_model_that_cannot_be_reproduced_is_refused(folder, spoil, reason):
    spoil(folder)
    with pytest.raises(sf.InputError, match=reason):
        make_embedder(folder)


@pytest.mark.parametrize("options", ["pooling=odd", "max_tokens=0", "max_tokens=many"])
def test_a_bad_option_is_named(folder, options):
    with pytest.raises(sf.InputError, match=".*".join(options.split("="))):
        make_embedder(f"{folder},{options}")


@pytest.mark.parametrize("named_in", ["config", "card", "folder"])
def test_a_mirror_takes_its_settings_from_the_original(hub, named_in):
    add_dense(write_model(hub.root / "owner/original", "cls"))
    mirror = write_mirror(hub.root / "other/mirror")
    if named_in == "card":
        write_mirror(mirror, "/tmp/export")
        (mirror / "README.md").write_text("---\nbase_model:\n- owner/original\n---\n")
    name = mirror if named_in == "folder" else "other/mirror"
    for hub.is_online in (True, False):
        assert make_embedder(name).recipe.max_tokens == 7
        assert_vectors(name, np.tanh(FIRSTS @ WEIGHT.T + BIAS))


def test_a_mirror_whose_original_is_unavailable_names_the_options(hub):
    write_mirror(hub.root / "other/mirror")
    with pytest.raises(sf.InputError, match=r"owner/original.*',pooling=MODE,max_tokens=N'"):
        make_embedder("other/mirror")
    assert_vectors("other/mirror,pooling=cls,max_tokens=9", FIRSTS)


def test_an_offline_snapshot_without_its_pooling_names_the_option(hub):
    write_model(hub.root / "owner/model", "cls")
    for file in ("config.json", "tokenizer.json", "model.onnx", "sentence_bert_config.json"):
        huggingface_hub.hf_hub_download("owner/model", file)
    hub.is_online = False
    with pytest.raises(sf.InputError, match="',pooling=MODE'"):
        make_embedder("owner/model")
    assert_vectors("owner/model,pooling=cls", FIRSTS)


def test_a_plain_transformer_is_mean_pooled_online_and_offline(hub):
    write_folder(hub.root / "owner/plain")
    for hub.is_online in (True, False):
        assert_vectors("owner/plain", MEANS)


def test_external_data_is_downloaded_by_its_name(hub):
    write_weights(write_model(hub.root / "owner/model", "mean"), external="table.bin")
    assert_vectors("owner/model", MEANS)


def write_static(folder, place="", **tensors):
    write_tokenizer(folder / place)
    write_tensors(folder / place, **tensors)
    module = {"path": place or ".", "type": "sentence_transformers.models.StaticEmbedding"}
    write_json(folder / "modules.json", [module])
    return folder


@pytest.mark.parametrize("place", ["", "0_StaticEmbedding"])
def test_a_static_model_is_the_mean_of_its_tokens(hub, place, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert_vectors(write_static(hub.root / "owner/static", place, embedding_weight=TABLE), MEANS)
    for hub.is_online in (True, False):
        assert_vectors("owner/static", MEANS)


def test_model2vec_maps_and_weights_tokens_and_skips_unknown_ones(tmp_path):
    mapping, weights = np.array([0, 1, 1, 0, 0, 0, 0, 2]), np.arange(8.0)
    write_static(tmp_path, embeddings=TABLE[:3], mapping=mapping, weights=weights)
    Path(tmp_path, "modules.json").unlink()
    write_json(tmp_path / "config.json", {"model_type": "model2vec"})
    expected = [(2 * TABLE[1] + 7 * TABLE[2]) / 2, np.zeros(6)]
    assert_allclose(vectors(tmp_path, ["dog swims the", "swims"]), expected, atol=1e-6)


def test_a_static_model_reads_a_text_whole(tmp_path):
    write_static(tmp_path, embedding_weight=TABLE)
    tokenizer = json.loads((tmp_path / "tokenizer.json").read_text())
    cut = {"direction": "Right", "max_length": 8, "strategy": "LongestFirst", "stride": 0}
    write_json(tmp_path / "tokenizer.json", tokenizer | {"truncation": cut})
    found = vectors(tmp_path, ["cat " * 5000 + "dog " * 5000])
    assert_allclose(found, [rows_of("cat dog").mean(axis=0)], atol=1e-6)


@pytest.mark.parametrize(
    ("tensors", "reason"), [({"other": TABLE}, "no table"), ({"embeddings": TABLE[:3]}, "lacks")]
)
def test_a_static_model_without_a_whole_table_is_refused(tmp_path, tensors, reason):
    with pytest.raises(sf.InputError, match=reason):
        vectors(write_static(tmp_path, **tensors))
