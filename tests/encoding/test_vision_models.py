"""Vision models give the vectors of timm's own loader. These tests need the extra vision."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import suffuse as sf
from sample_files import write_images
from suffuse.encoding import IMAGE_MODEL

timm, torch = pytest.importorskip("timm"), pytest.importorskip("torch")


@pytest.fixture
def paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SUFFUSE_CACHE", str(tmp_path))
    return write_images(".", 2)[0]


@pytest.mark.parametrize(
    ("name", "option", "arguments"),
    [
        ("timm/swin_tiny_patch4_window7_224.ms_in1k", "", {}),
        ("timm/resnet18.a1_in1k", "", {}),
        (IMAGE_MODEL, "", {"img_size": 224}),
        (IMAGE_MODEL, ",image_size=112", {"img_size": 112}),
    ],
)
def test_the_vectors_are_those_of_timm(paths, name, option, arguments):
    peer = timm.create_model(f"hf-hub:{name}", pretrained=True, num_classes=0, **arguments).eval()
    transform = timm.data.create_transform(**timm.data.resolve_data_config(arguments, model=peer))
    with torch.inference_mode():
        vectors = peer(torch.stack([transform(Image.open(p).convert("RGB")) for p in paths]))
    expected = vectors.numpy() / np.linalg.norm(vectors.numpy(), axis=1, keepdims=True)
    assert_allclose(sf.embed(paths, name + option, n_jobs=1), expected, atol=1e-4)


def test_missing_weights_are_refused_and_not_sought_elsewhere(paths, tmp_path):
    from safetensors.torch import save_file

    source = {"num_classes": 1000, "file": "other.pth"}
    config = {"architecture": "resnet10t", "num_classes": 2, "pretrained_cfg": source}
    (tmp_path / "config.json").write_text(json.dumps(config))
    save_file({"fc.bias": torch.zeros(2)}, "model.safetensors")
    with pytest.raises(ValueError, match="Missing key"):
        sf.embed(paths, tmp_path)
