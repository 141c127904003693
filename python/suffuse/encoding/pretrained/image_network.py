"""Runs image models with timm."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse.encoding._image_files import open_image
from suffuse.encoding.pretrained.network import SAFETENSORS, Batch, Network
from suffuse.encoding.pretrained.sources import CONFIG, Source, read_json

_BATCH_SIZE = 8
# timm gives DINOv2 the 518 pixels of its last phase of training. Its authors classify at 224, where
# the rest of the training took place, and which takes a small fraction of the time.
_DINOV2_TAG, _DINOV2_SIZE = "lvd142m", 224


class ImageNetwork(Network):
    """One of timm's own architectures, without its classifier."""

    packages, modules = "timm Pillow", ("timm", "PIL")

    def __init__(self, source: Source, image_size: int | None) -> None:
        from safetensors.torch import load_file
        from timm.data import create_transform, resolve_data_config

        paths, config = source.paths(), read_json(source, CONFIG)
        self._model = _load_model(config, load_file(paths[SAFETENSORS]), image_size)
        self._model.reset_classifier(0)
        self._model.eval()
        data_config = resolve_data_config({"img_size": image_size}, config["pretrained_cfg"])
        self._preprocess = create_transform(**data_config)

    def width(self) -> int:
        return int(self._model.head_hidden_size)

    def batches(self, items: list[str], n_threads: int) -> Iterator[Batch]:
        for start in range(0, len(items), _BATCH_SIZE):
            paths = items[start : start + _BATCH_SIZE]
            yield list(range(start, start + len(paths))), self._vectors(paths, n_threads)

    def _vectors(self, paths: list[str], n_threads: int) -> NDArray[np.float32]:
        import torch

        threads_before = torch.get_num_threads()
        torch.set_num_threads(n_threads)
        try:
            images = torch.stack([self._preprocess(open_image(path)) for path in paths])
            with torch.inference_mode():
                return self._model(images.contiguous(memory_format=torch.channels_last)).numpy()
        finally:
            torch.set_num_threads(threads_before)


def image_model_files(source: Source) -> list[str]:
    """Return the files that the network is loaded from."""
    if SAFETENSORS not in source.files:
        raise ValueError(f"it has no {SAFETENSORS}, and weights in a pickle could run code")
    return [CONFIG, SAFETENSORS]


def default_image_size(source: Source) -> int | None:
    """Return the side in pixels that images are resized to, if it is not that of the config."""
    is_dinov2 = read_json(source, CONFIG)["pretrained_cfg"].get("tag") == _DINOV2_TAG
    return _DINOV2_SIZE if is_dinov2 else None


def image_digest(path: str) -> bytes:
    """Hash the bytes of an image and its range, which are all that its vector depends on."""
    with open(path, "rb") as file:
        digest = hashlib.file_digest(file, "sha256").digest()
    return digest + repr(getattr(path, "value_range", None)).encode()


def _load_model(config: dict[str, Any], weights: dict[str, Any], image_size: int | None) -> Any:
    """timm's loader converts older checkpoints, and adapts them to the size of the images."""
    import timm
    import torch

    # timm would follow a name such as "hf-hub:other", or these arguments, to other files.
    name, arguments = config["architecture"], dict(config.get("model_args", {}))
    if ":" in name or not timm.is_model(name):
        raise ValueError(f"timm {timm.__version__} has no architecture {name!r}")
    if any(word in key for key in arguments for word in ("pretrained", "checkpoint")):
        raise ValueError("its config asks for other weights")
    arguments |= {key: config[key] for key in ("num_classes", "global_pool") if key in config}
    if image_size is not None and config["pretrained_cfg"].get("fixed_input_size"):
        arguments["img_size"] = image_size
    # The weights are the pinned ones, whatever other source the config names.
    source: dict[str, Any] = dict.fromkeys(("source", "url", "file", "hf_hub_id"))
    source["state_dict"] = weights
    if "num_classes" in arguments:  # If the two numbers differed, timm would allow missing weights.
        source["num_classes"] = arguments["num_classes"]
    # The random initialisation must not advance the user's random number generator.
    with torch.random.fork_rng(devices=[]):
        return timm.create_model(
            name, pretrained=True, pretrained_cfg=config["pretrained_cfg"] | source, **arguments
        )
