"""Finds a model, and runs it on what the cache does not hold."""

import hashlib
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime
from suffuse.encoding._pretrained._network import CONFIG, Batch, Network, read_settings
from suffuse.encoding._pretrained._onnx import TextNetwork
from suffuse.encoding._pretrained._sources import Folder, Repository, find_source
from suffuse.encoding._pretrained._timm import ImageNetwork

TEXT_MODEL, IMAGE_MODEL = "Xenova/all-MiniLM-L6-v2", "timm/resnet18.a1_in1k"

Medium = Literal["texts", "images"]
Source = Folder | Repository

_NETWORKS: dict[Medium, type[Network]] = {"texts": TextNetwork, "images": ImageNetwork}
# Raise it when the same files come to give other vectors, so that the cache forgets the old ones.
_RECIPE = 1


def find_model(name: str | Path) -> tuple[Source, Medium]:
    """The files that `name` stands for now, and what they embed. No weights are downloaded yet."""
    with _blaming(str(name)):
        source = find_source(name)
        medium = _medium(read_settings(source.path(CONFIG)))
        source = source.only(_NETWORKS[medium].needed(source.files))
    _NETWORKS[medium].check_installed(str(name))
    return source, medium


def run_model(
    source: Source, medium: Medium, items: list[str], runtime: Runtime
) -> NDArray[np.float32]:
    """A vector for each item. The network is started only if the cache lacks one."""
    from suffuse.encoding._pretrained._cache import Cache

    if not items:
        return np.zeros((0, _start(source, medium, runtime).width()), np.float32)
    model = repr((_RECIPE, source.revision, source.files)).encode()
    keys = [hashlib.sha256(model + _NETWORKS[medium].digest(item)).digest() for item in items]
    with closing(Cache()) as cache:
        known = cache.read(keys)
        missing = {key: item for key, item in zip(keys, items, strict=True) if key not in known}
        if missing:
            new_keys = list(missing)
            with closing(_batches(source, medium, list(missing.values()), runtime)) as batches:
                for places, vectors in batches:
                    new = {new_keys[p]: vector for p, vector in zip(places, vectors, strict=True)}
                    cache.write(new)
                    known |= new
    return np.stack([known[key] for key in keys])


def _start(source: Source, medium: Medium, runtime: Runtime) -> Network:
    kind = _NETWORKS[medium]
    kind.check_installed(source.name)
    with _blaming(source.name):
        return kind(source.paths(kind.needed(source.files)), runtime.n_threads)


def _batches(
    source: Source, medium: Medium, items: list[str], runtime: Runtime
) -> Generator[Batch, None, None]:
    network, n_done = _start(source, medium, runtime), 0
    with _blaming(source.name), closing(runtime.bar) if runtime.bar else nullcontext():
        for places, vectors in network.batches(items):
            if not np.isfinite(vectors).all():
                raise ValueError("it gives numbers that are not finite")
            yield places, vectors
            n_done += len(places)
            if runtime.bar:
                runtime.bar.show(f"embedding {medium}", n_done, len(items))


def _medium(config: dict[str, Any]) -> Medium:
    if "pretrained_cfg" in config:
        return "images"
    if config.keys() & {"image_size", "num_channels", "vision_config"}:
        raise ValueError("it is a model for images, but not one of timm's")
    return "texts"


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Say which model failed. tokenizers and ONNX Runtime raise bare `Exception`s."""
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        raise ValueError(
            f"cannot embed with {name}: {str(error).strip()}; "
            f"models that work are {TEXT_MODEL} for texts and {IMAGE_MODEL} for images"
        ) from error
