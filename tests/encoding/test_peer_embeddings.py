"""Embeddings against those of sentence-transformers and model2vec. It downloads about 700 MB.

Those libraries need PyTorch and another version of tokenizers, so they run in the interpreter
that SUFFUSE_PEER_PYTHON names.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from suffuse._base.runtime import Runtime
from suffuse.encoding.pretrained.embedder import make_embedder

PEER_PYTHON = os.environ.get("SUFFUSE_PEER_PYTHON")
TEXTS = [
    "My card was STOLEN!",
    "a",
    "Die Katze schläft,\n  das Auto fährt.",
    "那只猫在睡觉 \N{SLEEPING FACE}",
    "बिल्ली सो रही है แมวกำลังนอน القطة نائمة",
    "Will it rain today? " * 18,
]


@pytest.mark.skipif(not PEER_PYTHON, reason="SUFFUSE_PEER_PYTHON is not set")
def test_vectors_equal_those_of_the_models_own_library(tmp_path):
    (tmp_path / "texts.json").write_text(json.dumps(TEXTS))
    script = Path(__file__).with_name("peer_embeddings.py")
    subprocess.run([PEER_PYTHON, script, tmp_path], check=True)
    expected = json.loads((tmp_path / "vectors.json").read_text())
    assert len(expected) == 7
    for model, vectors in expected.items():
        found = make_embedder(model).vectors("texts", TEXTS, Runtime())
        print(model, "differs by at most", abs(found - vectors).max())
        assert_allclose(found, vectors, atol=1e-5, err_msg=model)
