"""Pretrained models in a folder, and the cache of their embeddings."""

import gc
import hashlib
import pickle
import shutil
import sqlite3
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import suffuse as sf
from contracts.test_good_guest import in_a_fork, linux_only
from suffuse._base.runtime import Runtime
from suffuse.encoding import Encoder, open_image
from suffuse.encoding.pretrained import cache as _cache
from suffuse.encoding.pretrained import sources
from suffuse.encoding.pretrained.embedder import make_embedder
from suffuse.encoding.pretrained.image_network import image_digest
from suffuse.encoding.pretrained.network import MAX_LOADED, loaded_networks
from suffuse.encoding.pretrained.text_network import TextNetwork
from tiny_network import TABLE, add_special_tokens, rows_of, write_folder, write_json, write_weights

TEXTS = ["the red cat", "dog", "the blue fish swims", "green dog", "the green fish"]


@pytest.fixture(autouse=True)
def cache_file(tmp_path, monkeypatch):
    monkeypatch.setenv("SUFFUSE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "embeddings.sqlite"


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "tiny")


def vectors(folder, texts=TEXTS):
    return make_embedder(folder).vectors("texts", texts, Runtime(1))


def assert_pooled(found, pool=lambda rows: rows.mean(axis=0), texts=TEXTS):
    assert_allclose(found, [pool(rows_of(text)) for text in texts], atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "pool"),
    [
        ({}, lambda rows: rows.mean(axis=0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda rows: rows[0]),
        ({"pooling_mode_max_tokens": True}, lambda rows: rows.max(axis=0)),
        ({"pooling_mode_lasttoken": True}, lambda rows: rows[-1]),
        ({"pooling_mode": "cls"}, lambda rows: rows[0]),
    ],
)
def test_tokens_are_pooled_as_the_model_says(folder, settings, pool):
    write_json(folder / "1_Pooling" / "config.json", settings)
    assert_pooled(vectors(folder), pool)


@pytest.mark.parametrize(
    ("file", "key"),
    [
        ("sentence_bert_config.json", "max_seq_length"),
        ("tokenizer_config.json", "model_max_length"),
        ("config.json", "max_position_embeddings"),
    ],
)
def test_long_texts_are_cut_into_chunks_of_the_models_length(folder, file, key):
    write_json(folder / file, {key: 2})
    write_json(folder / "1_Pooling/config.json", {"pooling_mode": "cls"})
    cat, dog, fish = rows_of("cat dog fish")
    found = vectors(folder, ["cat the dog red fish", "dog the"])
    assert_allclose(found, [(2 * cat + 2 * dog + fish) / 5, dog], atol=1e-6)


def test_every_chunk_has_the_special_tokens_and_the_prompt(folder):
    add_special_tokens(folder, "green", "blue")
    prompts = {"prompts": {"query": "the "}, "default_prompt_name": "query"}
    write_json(folder / "config_sentence_transformers.json", prompts)
    first, second = (rows_of(f"green the {part} blue").mean(axis=0) for part in ("cat dog", "fish"))
    found = vectors(f"{folder},max_tokens=5", ["cat dog fish"])
    assert_allclose(found, [(2 * first + second) / 3], atol=1e-6)
    with pytest.raises(ValueError, match="3 tokens leaves no room"):
        vectors(f"{folder},max_tokens=3")


@pytest.mark.filterwarnings("error")
def test_texts_that_share_their_first_4000_characters_get_answers(folder):
    pets = ["cat", "dog"] * 20
    texts = [
        "the red fish " * 310 + f"{pet} " * 5 + "blue " * (n // 2 % 3) + str(n)
        for n, pet in enumerate(pets)
    ]
    assert sf.label(texts, pets[:8] + [None] * 32, embed=folder).labels.tolist() == pets


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0, 1])
def test_one_vector_for_all_texts_is_refused(value):
    texts = [None, *(f"text number {n}" for n in range(40))]
    with pytest.raises(sf.InputError, match="same vector for all 40 different texts"):
        sf.label(texts, {1: "a", 2: "b"}, embed=lambda items: np.full((len(items), 8), value))


@pytest.mark.parametrize("location", ["model.onnx.data", "model.onnx_data", "table.bin"])
def test_folders_that_differ_only_in_external_data_get_their_own_vectors(folder, location):
    other = write_folder(folder.parent / "other")
    write_weights(folder, external=location)
    write_weights(other, -TABLE, external=location)
    assert (folder / "model.onnx").read_bytes() == (other / "model.onnx").read_bytes()
    assert_pooled(vectors(folder))
    assert_pooled(-vectors(other))


def test_external_data_outside_the_folder_is_refused(folder):
    write_weights(folder, external="abctable")
    graph = folder / "model.onnx"
    graph.write_bytes(graph.read_bytes().replace(b"abctable", b"../table"))
    with pytest.raises(ValueError, match="outside its folder"):
        vectors(folder)


def test_embed_gives_the_vectors_that_label_uses(folder, monkeypatch):
    texts = [*TEXTS, None, " dog ", ""]
    used = Encoder(embed=folder).fit_transform(texts).values
    monkeypatch.setattr(TextNetwork, "batches", lambda *_: pytest.fail("it was not cached"))
    found = sf.embed(texts, folder)
    assert_array_equal(found, used)
    assert_allclose(found[1], TABLE[2] / np.linalg.norm(TABLE[2]), atol=1e-6)
    assert not found[[5, 7]].any()


def test_embed_reduces_markup_as_label_does(folder):
    texts = [f"{pet} red cat red fish red dog {n}" for n in range(6) for pet in ("cat", "dog")]
    pages = [f"<style>the</style><p>{text}</p><p>the blue green blue footer</p>" for text in texts]
    assert_array_equal(sf.embed(pages, folder), sf.embed(texts, folder))
    assert_array_equal(sf.embed(pages, folder), Encoder(embed=folder).fit_transform(pages).values)


def test_embed_accepts_texts_that_share_one_vector(folder):
    assert_array_equal(*sf.embed(["unknown", "words"], folder))


def test_embed_takes_no_texts_but_not_a_bare_text(folder):
    assert sf.embed([], folder).shape == (0, 6)
    assert_array_equal(sf.embed([None], folder), np.zeros((1, 6)))
    for wrong in ("the cat", [1, 2]):
        with pytest.raises(TypeError, match="a list of texts or paths"):
            sf.embed(wrong, folder)


def test_embed_takes_images(tmp_path):
    paths = [str(tmp_path / f"{name}.png") for name in ("a", "missing", "b")]
    for path, colour in ((paths[0], "red"), (paths[2], "blue")):
        Image.new("RGB", (4, 4), colour).save(path)

    def first_pixels(files):
        return [np.asarray(open_image(file))[0, 0] for file in files]

    with pytest.warns(sf.SuffuseWarning, match="missing.png"):
        assert sf.embed(paths, first_pixels).tolist() == [[1, 0, 0], [0, 0, 0], [0, 0, 1]]


def test_later_calls_load_hash_and_connect_nothing(folder, monkeypatch):
    monkeypatch.setattr(sources, "_TIME_RESOLUTION_SECONDS", 0)
    embedder = make_embedder(folder)
    embedder.vectors("texts", ["cat"], Runtime())
    for owner, name in ((TextNetwork, "__init__"), (hashlib, "file_digest"), (sqlite3, "connect")):
        monkeypatch.setattr(owner, name, lambda *_, **__: pytest.fail("it was repeated"))
    assert_pooled(pickle.loads(pickle.dumps(embedder)).vectors("texts", TEXTS, Runtime()))


def test_only_the_latest_networks_stay_loaded(folder):
    networks = []
    for limit in range(10, 12 + MAX_LOADED):
        with make_embedder(f"{folder},max_tokens={limit}")._network() as network:
            networks.append(weakref.ref(network))
    gc.collect()
    assert [each() is not None for each in networks] == [False] * 2 + [True] * MAX_LOADED


@linux_only
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_fork_shares_an_idle_network_but_not_a_busy_one(folder):
    embedder = make_embedder(folder)
    vectors(folder, ["cat"])

    def in_the_child():
        with embedder._network() as own:
            return own is network, embedder.vectors("texts", TEXTS, Runtime(2))

    with embedder._network() as network:
        busy = in_a_fork(in_the_child)
    idle = in_a_fork(in_the_child)
    assert (busy[0], idle[0]) == (False, True)
    for found in (busy[1], idle[1], vectors(folder)):
        assert_pooled(found)


def test_a_quantised_model_gives_a_text_one_vector_whatever_is_beside_it(folder, cache_file):
    write_weights(folder, quantised=True)
    together = vectors(folder)
    cache_file.unlink()
    assert_array_equal(together, [vectors(folder, [text])[0] for text in TEXTS])


def test_no_texts_give_no_rows_of_the_same_width(folder):
    assert vectors(folder, []).shape == (0, TABLE.shape[1])


def test_the_bar_counts_texts(folder, capsys):
    make_embedder(folder).embed("texts", TEXTS, Runtime(1, progress=True))
    assert "embedding texts" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (shutil.rmtree, "it is no folder"),
        (lambda f: (f / "config.json").unlink(), "no config.json"),
        (lambda f: (f / "tokenizer.json").unlink(), "no tokenizer.json"),
        (lambda f: (f / "model.onnx").rename(f / "pytorch_model.bin"), "no ONNX weights"),
        (lambda f: (f / "model.onnx").write_text("damaged"), "model.onnx"),
        (lambda f: write_weights(f, inputs=("input_ids", "sound")), "it takes sound"),
        (lambda f: write_weights(f, output="logits"), "not embeddings"),
        (lambda f: write_weights(f, TABLE * np.nan), "not finite"),
        (lambda f: write_json(f / "1_Pooling/config.json", {"pooling_mode": "odd"}), "'odd'"),
        (lambda f: write_json(f / "config.json", {"pretrained_cfg": {}}), "no model.safetensors"),
        (lambda f: write_json(f / "config.json", {"image_size": 224}), "not one of timm's"),
    ],
)
def test_an_unusable_model_is_refused_and_a_good_one_named(folder, spoil, reason):
    spoil(folder)
    with pytest.raises(ValueError, match=f"(?s){reason}.*Xenova/all-MiniLM-L6-v2"):
        vectors(folder)


def test_a_missing_extra_is_named(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ModuleNotFoundError, match="pip install onnxruntime"):
        make_embedder(folder)
    monkeypatch.setitem(sys.modules, "timm", None)
    write_json(folder / "config.json", {"pretrained_cfg": {}})
    (folder / "model.safetensors").touch()
    with pytest.raises(ModuleNotFoundError, match="pip install timm"):
        make_embedder(folder)


def test_a_saved_model_loads_without_the_extra_and_keeps_to_its_weights(folder, monkeypatch):
    texts = [f"the {pet} number {n}" for n in range(20) for pet in ("cat", "dog")]
    model = sf.label(texts, ["cat", "dog"] * 4 + [None] * 32, embed=str(folder)).model
    model.save(path := folder.parent / "pets.model")
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "onnxruntime", None)
        loaded = sf.load_model(path)
    for each in (loaded, pickle.loads(pickle.dumps(model))):
        assert list(each.predict(["the dog number x", "the cat number y"]).labels) == ["dog", "cat"]
    write_weights(folder, -TABLE)
    with pytest.raises(ValueError, match="files have changed"):
        loaded.predict(["the cat number z"])


def test_a_second_run_starts_no_network(folder, monkeypatch):
    vectors(folder)
    monkeypatch.setattr(loaded_networks, "use", lambda *_: pytest.fail("it was started"))
    assert_pooled(vectors(folder, TEXTS[::-1]), texts=TEXTS[::-1])


def test_other_weights_do_not_get_the_cached_vectors(folder):
    before = vectors(folder)
    write_weights(folder, -TABLE)
    assert_array_equal(vectors(folder), -before)


def test_an_interrupted_run_goes_on(folder, monkeypatch):
    sizes, compute = [], TextNetwork._vectors

    def stop_at_the_third_batch(network, ids):
        sizes.append(len(ids))
        if len(sizes) == 3:
            raise KeyboardInterrupt
        return compute(network, ids)

    monkeypatch.setattr(TextNetwork, "_vectors", stop_at_the_third_batch)
    with pytest.raises(KeyboardInterrupt):
        vectors(folder)
    assert_pooled(vectors(folder))
    assert sum(sizes) - sizes[2] == len(TEXTS)


def test_an_image_is_known_by_its_bytes(tmp_path):
    for name, content in (("a", b"one"), ("b", b"one"), ("c", b"two")):
        (tmp_path / name).write_bytes(content)
    a, b, c = (image_digest(str(tmp_path / name)) for name in "abc")
    assert a == b != c


def test_the_cache_is_private_and_holds_no_text(folder, cache_file):
    vectors(folder)
    assert b"fish" not in cache_file.read_bytes()
    assert [path.stat().st_mode & 0o077 for path in (cache_file, cache_file.parent)] == [0, 0]


def test_a_damaged_cache_is_replaced(folder, cache_file):
    cache_file.parent.mkdir()
    cache_file.write_bytes(b"no database" * 1000)
    with pytest.warns(sf.SuffuseWarning, match="not kept"):
        assert_pooled(vectors(folder))
    vectors(folder)
    assert cache_file.read_bytes().startswith(b"SQLite")


def test_a_damaged_vector_is_computed_again(folder, cache_file):
    vectors(folder)
    with closing(sqlite3.connect(cache_file)) as database, database:
        database.execute("UPDATE vectors SET vector = zeroblob(24)")
    assert_pooled(vectors(folder))


def test_a_cache_that_cannot_be_written_loses_no_run(folder, cache_file):
    cache_file.parent.write_text("a file is in the way")
    with pytest.warns(sf.SuffuseWarning, match="SUFFUSE_CACHE"):
        assert_pooled(vectors(folder))


@pytest.mark.filterwarnings("error")
def test_several_runs_share_the_cache(folder):
    texts = ["the cat " * n for n in range(1, 60)]
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda _: vectors(folder, texts), range(4)):
            assert_allclose(found, [rows_of("the cat").mean(axis=0)] * len(texts), atol=1e-5)


def test_a_full_cache_drops_the_oldest(cache_file, monkeypatch):
    monkeypatch.setattr(_cache, "MAX_BYTES", 500_000)
    keys = [b"%d" % n for n in range(1000)]
    cache = _cache.Cache()
    for start in range(0, len(keys), 100):
        cache.write(dict.fromkeys(keys[start : start + 100], np.ones(384, np.float32)))
    assert list(cache.read([keys[0], keys[-1]])) == [keys[-1]]
    assert cache_file.stat().st_size < 800_000
