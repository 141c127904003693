"""What `embed=` names: a pretrained model, or a function of the user's."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.features import as_dense, as_features
from suffuse._base.runtime import Runtime
from suffuse._base.stored import Stored
from suffuse.encoding._pretrained._model import Medium, Source, find_model, run_model


class Embedder(Stored, ABC):
    """Turns texts, or the paths of images, into vectors."""

    @abstractmethod
    def takes(self, medium: Medium) -> bool:
        """Whether it can embed these."""

    @abstractmethod
    def vectors(self, medium: Medium, items: list[str], runtime: Runtime) -> NDArray[Any]:
        """A row for each item, which depends on no other."""

    def embed(self, medium: Medium, items: list[str], runtime: Runtime) -> NDArray[np.float32]:
        """The `vectors`, with length 1."""
        vectors = np.asarray(self.vectors(medium, items, runtime), np.float32)
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)


@dataclass(frozen=True, eq=False)
class Function(Embedder):
    """The user's function from a list of texts or paths to a matrix."""

    function: Callable[[list[str]], Any]

    def takes(self, medium: Medium) -> bool:
        return True

    def vectors(self, medium: Medium, items: list[str], runtime: Runtime) -> NDArray[Any]:
        what = "the result of embed"
        vectors = as_dense(as_features(self.function(items), what).values, what)
        if len(vectors) != len(items):
            raise ValueError(f"embed gave {len(vectors):,} rows for {len(items):,} {medium}")
        return vectors

    def state(self) -> dict[str, Any]:
        raise TypeError(
            "the model holds your own function for embed, and its file holds only numbers; "
            "store it with pickle, or give embed the name of a model"
        )


@dataclass(frozen=True)
class Pretrained(Embedder, kind="pretrained", keys="source medium"):
    """One revision of a model from the hub or a folder. It holds no weights."""

    source: Source
    medium: Medium

    def takes(self, medium: Medium) -> bool:
        return medium == self.medium

    def vectors(self, medium: Medium, items: list[str], runtime: Runtime) -> NDArray[Any]:
        return run_model(self.source, medium, items, runtime)


def embedder_for(embed: Any) -> Embedder | None:
    """The embedder that the argument `embed` stands for."""
    if embed is None or isinstance(embed, Embedder):
        return embed
    if isinstance(embed, str | Path):
        return Pretrained(*find_model(embed))
    if callable(embed):
        return Function(embed)
    raise TypeError(f"embed must be a model's name or folder, or a function, not {embed!r:.60}")
