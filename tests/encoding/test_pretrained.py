"""Pretrained models in a folder, and the cache of their embeddings."""

import pickle
import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import suffuse as sf
from suffuse._base.runtime import Runtime
from suffuse.encoding.pretrained import cache as _cache
from suffuse.encoding.pretrained.embedder import make_embedder
from suffuse.encoding.pretrained.image_network import ImageNetwork
from suffuse.encoding.pretrained.text_network import TextNetwork
from tiny_network import TABLE, rows_of, write_folder, write_json, write_weights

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
def test_texts_are_cut_to_the_models_length(folder, file, key):
    write_json(folder / file, {key: 2})
    assert_pooled(vectors(folder), lambda rows: rows[:2].mean(axis=0))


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
    monkeypatch.setattr(TextNetwork, "__init__", lambda *_: pytest.fail("it was started"))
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
    a, b, c = (ImageNetwork.digest(str(tmp_path / name)) for name in "abc")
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
    with closing(_cache.Cache()) as cache:
        for start in range(0, len(keys), 100):
            cache.write(dict.fromkeys(keys[start : start + 100], np.ones(384, np.float32)))
        assert list(cache.read([keys[0], keys[-1]])) == [keys[-1]]
    assert cache_file.stat().st_size < 800_000
