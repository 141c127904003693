"""The interface of the networks for texts and for images."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import require

CONFIG = "config.json"

# A batch holds the positions of some items, and their vectors.
Batch = tuple[list[int], NDArray[np.float32]]


class Network(ABC):
    """A loaded model. `paths` maps the names of its files in the repository to local paths."""

    packages: ClassVar[str]
    modules: ClassVar[tuple[str, ...]]

    @abstractmethod
    def __init__(self, paths: dict[str, Path], n_threads: int) -> None: ...

    @classmethod
    def check_installed(cls, name: str) -> None:
        """Raise an error if a package that the model `name` needs is not installed."""
        for module in cls.modules:
            require(module, f"the model {name}", cls.packages)

    @staticmethod
    @abstractmethod
    def required_files(files: Collection[str]) -> list[str]:
        """Return the files to read, with the weights last. Raise ValueError if one is missing."""

    @staticmethod
    @abstractmethod
    def digest(item: str) -> bytes:
        """Hash everything in `item` that its vector depends on."""

    @abstractmethod
    def width(self) -> int:
        """Return the number of dimensions of a vector."""

    @abstractmethod
    def batches(self, items: list[str]) -> Iterator[Batch]:
        """Yield the vectors of all `items`, in batches and in any order."""


def read_json(path: Path | None) -> dict[str, Any]:
    """Read the object in a JSON file. An absent file gives an empty dictionary."""
    return {} if path is None else dict(json.loads(path.read_bytes()))
