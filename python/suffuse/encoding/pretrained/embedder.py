"""The embedders that `embed=` can name: a pretrained model or the user's own function."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from suffuse._base.arrays import unit_rows
from suffuse._base.errors import InputError, InputTypeError
from suffuse._base.features import as_dense, as_features
from suffuse._base.runtime import Runtime
from suffuse._base.stored import Stored
from suffuse.encoding.pretrained.image_network import (
    ImageNetwork,
    default_image_size,
    image_digest,
    image_model_files,
)
from suffuse.encoding.pretrained.network import Batch, Network, loaded_networks
from suffuse.encoding.pretrained.recipe import Options, Recipe, read_recipe, version_1_recipe
from suffuse.encoding.pretrained.sources import CONFIG, Source, find_source, read_json
from suffuse.encoding.pretrained.static_network import StaticNetwork
from suffuse.encoding.pretrained.text_network import TextNetwork

TEXT_MODEL, IMAGE_MODEL = "Xenova/all-MiniLM-L6-v2", "timm/vit_small_patch14_dinov2.lvd142m"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

Modality = Literal["texts", "images"]

# Increase this when a change in the code alters the vectors, so that cached ones are not reused.
_CACHE_VERSION = 2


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
        return unit_rows(np.asarray(self.vectors(modality, items, runtime), np.float32))


@dataclass(frozen=True, eq=False)
class FunctionEmbedder(Embedder):
    """The user's function from a list of texts or paths to a matrix."""

    function: Callable[[list[str]], Any]

    def supports(self, modality: Modality) -> bool:
        return True

    def vectors(self, modality: Modality, items: list[str], runtime: Runtime) -> NDArray[Any]:
        if not items:  # The width is unknown, and few functions accept an empty list.
            return np.zeros((0, 0), np.float32)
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
class PretrainedEmbedder(
    Embedder, kind="pretrained_embedder", keys="source modality recipe image_size"
):
    """One revision of a model from the hub or a folder. It holds no weights.

    A model for texts has a `recipe`, unless it follows the rules of a version 1 model file. A
    model for images has an `image_size` if that differs from the one in its config.
    """

    source: Source
    modality: Modality
    recipe: Recipe | None
    image_size: int | None = None

    @property
    def is_static(self) -> bool:
        """Whether the model is only a table of token vectors."""
        return self.recipe is not None and self.recipe.is_static

    def supports(self, modality: Modality) -> bool:
        return modality == self.modality

    def vectors(self, modality: Modality, items: list[str], runtime: Runtime) -> NDArray[Any]:
        if not items:
            with _naming_model(self.source.name), self._network() as network:
                return np.zeros((0, network.width()), np.float32)
        if not self.is_static:
            return self._cached_vectors(items, runtime)
        # A static model computes a vector faster than the cache could read it.
        positions, vectors = zip(*self._batches(items, runtime), strict=True)
        return np.vstack(vectors)[np.argsort(np.concatenate(positions))]

    def check_installed(self) -> None:
        """Raise an error if a package that this model needs is not installed."""
        for_texts = StaticNetwork if self.is_static else TextNetwork
        (ImageNetwork if self.modality == "images" else for_texts).check_installed(self.source.name)

    def _cached_vectors(self, items: list[str], runtime: Runtime) -> NDArray[np.float32]:
        """Return a vector for each item. The network is loaded only if the cache lacks one."""
        from suffuse.encoding.pretrained.cache import Cache

        model = repr(
            (
                _CACHE_VERSION,
                self.source.revision,
                self.source.files,
                self.recipe or self.image_size,
            )
        ).encode()
        content = image_digest if self.modality == "images" else str.encode
        keys = [hashlib.sha256(model + content(item)).digest() for item in items]
        cache = Cache()
        known = cache.read(keys)
        missing = {key: item for key, item in zip(keys, items, strict=True) if key not in known}
        if new_keys := list(missing):
            with closing(self._batches(list(missing.values()), runtime)) as batches:
                for positions, vectors in batches:
                    new = dict(zip((new_keys[p] for p in positions), vectors, strict=True))
                    cache.write(new)
                    known |= new
        return np.stack([known[key] for key in keys])

    def _batches(self, items: list[str], runtime: Runtime) -> Generator[Batch, None, None]:
        bar, n_done = closing(runtime.bar) if runtime.bar else nullcontext(), 0
        with _naming_model(self.source.name), self._network() as network, bar:
            for positions, vectors in network.batches(items, runtime.n_threads):
                if not np.isfinite(vectors).all():
                    raise ValueError("it gives numbers that are not finite")
                yield positions, vectors
                n_done += len(positions)
                if runtime.bar:
                    runtime.bar.show(f"embedding {self.modality}", n_done, len(items))

    def _network(self) -> AbstractContextManager[Network]:
        self.source.check_unchanged()
        return loaded_networks.use(self, self._load)

    def _load(self) -> Network:
        self.check_installed()
        if self.modality == "images":
            return ImageNetwork(self.source, self.image_size)
        recipe = self.recipe or version_1_recipe(self.source)
        return (StaticNetwork if recipe.is_static else TextNetwork)(self.source, recipe)


def make_embedder(embed: Any) -> Embedder | None:
    """Return the embedder that the argument `embed` names."""
    if embed is None or isinstance(embed, Embedder):
        return embed
    if isinstance(embed, str | Path):
        return _find_model(embed)
    if callable(embed):
        return FunctionEmbedder(embed)
    raise InputTypeError(
        f"embed must be a model's name or folder, or a function, not {embed!r:.60}",
        code="bad_type",
        argument="embed",
    )


def _find_model(wanted: str | Path) -> PretrainedEmbedder:
    """Resolve a name to a fixed revision and its settings, without downloading any weights."""
    name, options = _split_options(wanted)
    with _naming_model(str(name)):
        source = find_source(name)
        if _modality(read_json(source, CONFIG)) == "texts":
            if options.image_size is not None:
                raise ValueError("a model for texts takes no image_size=")
            recipe = read_recipe(source, options)
            embedder = PretrainedEmbedder(source.pin(recipe.files), "texts", recipe)
        elif options != Options(image_size=options.image_size):
            raise ValueError("a model for images takes neither pooling= nor max_tokens=")
        else:
            files = image_model_files(source)
            size = options.image_size or default_image_size(source)
            embedder = PretrainedEmbedder(source.pin(files), "images", None, size)
    embedder.check_installed()
    return embedder


def _split_options(wanted: str | Path) -> tuple[str | Path, Options]:
    """Split "name,pooling=cls,max_tokens=256". A `Path` has no options."""
    if isinstance(wanted, Path):
        return wanted, Options()
    name, *parts = re.split(f",({'|'.join(Options._fields)})=", wanted)
    given = dict(zip(parts[::2], parts[1::2], strict=True))
    pooling = given.pop("pooling", None) or None
    for option, text in given.items():
        if not re.fullmatch("[1-9][0-9]*", text):
            raise InputError(
                f"{option} must be a positive whole number, not {text!r}",
                code="bad_argument",
                argument="embed",
            )
    return name, Options(pooling, **{option: int(text) for option, text in given.items()})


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
