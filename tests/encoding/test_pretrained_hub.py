"""The real small text model, from the hub."""

import os

import huggingface_hub.constants
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import suffuse as sf
from suffuse._base.runtime import Runtime
from suffuse.encoding.pretrained.embedder import TEXT_MODEL, make_embedder

TEXTS = ["My card was stolen", "A thief took my wallet", "Will it rain today?", "Is it sunny out?"]


@pytest.fixture(autouse=True)
def cache_file(tmp_path, monkeypatch):
    monkeypatch.setenv("SUFFUSE_CACHE", str(tmp_path))
    return tmp_path / "embeddings.sqlite"


@pytest.fixture(scope="module")
def embedder():
    """CI must reach the hub, so that no test is skipped unseen."""
    try:
        found = make_embedder(TEXT_MODEL)
        found.source.paths()
    except ValueError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
    return found


@pytest.fixture
def _offline(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)


def test_texts_of_like_meaning_are_nearest(embedder):
    vectors = embedder.embed("texts", TEXTS, Runtime())
    assert list((vectors @ vectors.T - np.eye(4)).argmax(axis=1)) == [1, 0, 3, 2]


def test_a_vector_depends_on_no_other_text_and_no_thread(embedder, cache_file):
    texts = [*TEXTS, "far too long " * 1000]
    together = embedder.embed("texts", texts, Runtime(2))
    cache_file.unlink()
    alone = [embedder.embed("texts", [text], Runtime(1))[0] for text in texts[::2]]
    assert_allclose(alone, together[::2], atol=1e-6)


def test_the_mirror_has_the_limit_of_its_original(embedder):
    assert embedder.recipe.max_tokens == 256
    halves = ["rain " * 254, "card " * 254]
    *parts, whole = embedder.vectors("texts", [*halves, "".join(halves)], Runtime())
    assert_allclose(whole, np.mean(parts, axis=0), atol=1e-6)


def test_telemetry_is_off(embedder):
    embedder.embed("texts", TEXTS, Runtime())
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    assert huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY


def test_spam_is_found_and_the_saved_model_names_its_commit(embedder, data_dir, tmp_path):
    table = pd.read_csv(data_dir / "texts" / "sms.csv.gz").head(200)
    result = sf.label(table.text, table.target.where(table.index < 60), embed=TEXT_MODEL)
    assert np.mean(result.labels == table.target) > 0.93
    result.model.save(tmp_path / "spam.model")
    assert len(embedder.source.revision) == 40
    assert embedder.source.revision.encode() in (tmp_path / "spam.model").read_bytes()


@pytest.mark.usefixtures("_offline")
def test_a_downloaded_model_needs_no_network(embedder):
    assert make_embedder(TEXT_MODEL) == embedder
    assert make_embedder(f"{TEXT_MODEL}@{embedder.source.revision}") == embedder
    assert embedder.embed("texts", TEXTS, Runtime()).shape == (4, 384)


@pytest.mark.usefixtures("_offline")
@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("nobody/nothing", "(cannot be reached|no such model)"),
        (f"{TEXT_MODEL}@{'0' * 40}", "(cannot be reached|no such model)"),
        ("not a name", "owner/model"),
    ],
)
def test_an_unavailable_model_is_refused(name, reason):
    with pytest.raises(ValueError, match=f"(?s){reason}.*{TEXT_MODEL}"):
        make_embedder(name)


def test_a_name_that_the_hub_does_not_know_is_refused(monkeypatch):
    class NotFound(OSError):
        response = type("Response", (), {"status_code": 404})

    def model_info(*_, **__):
        raise NotFound

    monkeypatch.setattr(huggingface_hub, "model_info", model_info)
    with pytest.raises(ValueError, match=f"no such model.*{TEXT_MODEL}"):
        make_embedder("nobody/nothing")
