"""What the networks for texts and for images share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import require

CONFIG = "config.json"

# The places of some items, and their vectors.
Batch = tuple[list[int], NDArray[np.float32]]


class Network(ABC):
    """A model in memory, made from its files by their names in the repository."""

    packages: ClassVar[str]
    modules: ClassVar[tuple[str, ...]]

    @abstractmethod
    def __init__(self, paths: dict[str, Path], n_threads: int) -> None: ...

    @classmethod
    def check_installed(cls, name: str) -> None:
        """Refuse the model `name` if what runs it is missing."""
        for module in cls.modules:
            require(module, f"the model {name}", cls.packages)

    @staticmethod
    @abstractmethod
    def needed(files: Collection[str]) -> list[str]:
        """Those of `files` that it reads, the weights last. A ValueError says what is missing."""

    @staticmethod
    @abstractmethod
    def digest(item: str) -> bytes:
        """A hash of all in `item` that its vector depends on."""

    @abstractmethod
    def width(self) -> int:
        """The length of a vector."""

    @abstractmethod
    def batches(self, items: list[str]) -> Iterator[Batch]:
        """The vectors of all `items`, a few at a time and in any order."""


def read_settings(path: Path | None) -> dict[str, Any]:
    """The object in a JSON file. A file that the model does not have sets nothing."""
    return {} if path is None else dict(json.loads(path.read_bytes()))
