"""The embedders that `embed=` can name: a pretrained model or the user's own function."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputError, InputTypeError
from suffuse._base.features import as_dense, as_features
from suffuse._base.runtime import Runtime
from suffuse._base.stored import Stored
from suffuse.encoding.pretrained.image_network import ImageNetwork
from suffuse.encoding.pretrained.network import CONFIG, Batch, Network, read_json
from suffuse.encoding.pretrained.sources import Folder, Repository, find_source
from suffuse.encoding.pretrained.text_network import TextNetwork

TEXT_MODEL, IMAGE_MODEL = "Xenova/all-MiniLM-L6-v2", "timm/resnet18.a1_in1k"

Modality = Literal["texts", "images"]
Source = Folder | Repository

_NETWORKS: dict[Modality, type[Network]] = {"texts": TextNetwork, "images": ImageNetwork}
# Increase this when a change in the code alters the vectors, so that cached ones are not reused.
_CACHE_VERSION = 1


class Embedder(Stored, ABC):
    """Turns texts, or the paths of images, into vectors."""

    @abstractmethod
    def supports(self, modality: Modality) -> bool:
        """Whether this embedder accepts texts, or images."""

    @abstractmethod
    def vectors(self, modality: Modality, items: list[str], runtime: Runtime) -> NDArray[Any]:
        """Return a row for each item, independently of the other items."""

    def embed(self, modality: Modality, items: list[str], runtime: Runtime) -> NDArray[np.float32]:
        """Return the `vectors`, scaled to unit norm."""
        vectors = np.asarray(self.vectors(modality, items, runtime), np.float32)
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)


@dataclass(frozen=True, eq=False)
class FunctionEmbedder(Embedder):
    """The user's function from a list of texts or paths to a matrix."""

    function: Callable[[list[str]], Any]

    def supports(self, modality: Modality) -> bool:
        return True

    def vectors(self, modality: Modality, items: list[str], runtime: Runtime) -> NDArray[Any]:
        what = "the result of embed"
        vectors = as_dense(as_features(self.function(items), what).values, what)
        if len(vectors) != len(items):
            raise InputError(
                f"embed gave {len(vectors):,} rows for {len(items):,} {modality}",
                code="length_mismatch",
            )
        return vectors

    def state(self) -> dict[str, Any]:
        raise InputTypeError(
            "the model holds your own function for embed, and its file holds only numbers",
            "store it with pickle, or give embed the name of a model",
            code="cannot_save",
        )


@dataclass(frozen=True)
class PretrainedEmbedder(Embedder, kind="pretrained_embedder", keys="source modality"):
    """One revision of a model from the hub or a folder. It holds no weights."""

    source: Source
    modality: Modality

    def supports(self, modality: Modality) -> bool:
        return modality == self.modality

    def vectors(self, modality: Modality, items: list[str], runtime: Runtime) -> NDArray[Any]:
        return _run_model(self.source, modality, items, runtime)


def make_embedder(embed: Any) -> Embedder | None:
    """Return the embedder that the argument `embed` names."""
    if embed is None or isinstance(embed, Embedder):
        return embed
    if isinstance(embed, str | Path):
        return PretrainedEmbedder(*_find_model(embed))
    if callable(embed):
        return FunctionEmbedder(embed)
    raise InputTypeError(
        f"embed must be a model's name or folder, or a function, not {embed!r:.60}",
        code="bad_type",
        argument="embed",
    )


def _find_model(name: str | Path) -> tuple[Source, Modality]:
    """Resolve `name` to a fixed revision and its modality, without downloading any weights."""
    with _naming_model(str(name)):
        source = find_source(name)
        modality = _modality(read_json(source.path(CONFIG)))
        source = source.pin(_NETWORKS[modality].required_files(source.files))
    _NETWORKS[modality].check_installed(str(name))
    return source, modality


def _run_model(
    source: Source, modality: Modality, items: list[str], runtime: Runtime
) -> NDArray[np.float32]:
    """Return a vector for each item. The network is loaded only if the cache lacks one."""
    from suffuse.encoding.pretrained.cache import Cache

    if not items:
        return np.zeros((0, _load_network(source, modality, runtime).width()), np.float32)
    model = repr((_CACHE_VERSION, source.revision, source.files)).encode()
    keys = [hashlib.sha256(model + _NETWORKS[modality].digest(item)).digest() for item in items]
    with closing(Cache()) as cache:
        known = cache.read(keys)
        missing = {key: item for key, item in zip(keys, items, strict=True) if key not in known}
        if missing:
            new_keys = list(missing)
            with closing(_batches(source, modality, list(missing.values()), runtime)) as batches:
                for positions, vectors in batches:
                    new = {
                        new_keys[p]: vector for p, vector in zip(positions, vectors, strict=True)
                    }
                    cache.write(new)
                    known |= new
    return np.stack([known[key] for key in keys])


def _load_network(source: Source, modality: Modality, runtime: Runtime) -> Network:
    network_class = _NETWORKS[modality]
    network_class.check_installed(source.name)
    with _naming_model(source.name):
        return network_class(
            source.paths(network_class.required_files(source.files)), runtime.n_threads
        )


def _batches(
    source: Source, modality: Modality, items: list[str], runtime: Runtime
) -> Generator[Batch, None, None]:
    network, n_done = _load_network(source, modality, runtime), 0
    with _naming_model(source.name), closing(runtime.bar) if runtime.bar else nullcontext():
        for positions, vectors in network.batches(items):
            if not np.isfinite(vectors).all():
                raise ValueError("it gives numbers that are not finite")
            yield positions, vectors
            n_done += len(positions)
            if runtime.bar:
                runtime.bar.show(f"embedding {modality}", n_done, len(items))


def _modality(config: dict[str, Any]) -> Modality:
    if "pretrained_cfg" in config:
        return "images"
    if config.keys() & {"image_size", "num_channels", "vision_config"}:
        raise ValueError("it is a model for images, but not one of timm's")
    return "texts"


@contextmanager
def _naming_model(name: str) -> Iterator[None]:
    """Add the model's name to any error. tokenizers and ONNX Runtime raise bare `Exception`s."""
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"cannot embed with {name}: {str(error).strip()}",
            f"models that work are {TEXT_MODEL} for texts and {IMAGE_MODEL} for images",
            code="unusable_pretrained_model",
        ) from error
