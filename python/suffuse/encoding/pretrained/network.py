"""The interface of a loaded model, and the models that stay loaded between calls."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import require

SAFETENSORS = "model.safetensors"
MAX_LOADED = 4

# A batch holds the positions of some items, and their vectors.
Batch = tuple[list[int], NDArray[np.float32]]


class Network(ABC):
    """A loaded model, which several threads may use at once."""

    packages: ClassVar[str]
    modules: ClassVar[tuple[str, ...]]

    @classmethod
    def check_installed(cls, name: str) -> None:
        """Raise an error if a package that the model `name` needs is not installed."""
        for module in cls.modules:
            require(module, f"the model {name}", cls.packages)

    @abstractmethod
    def width(self) -> int:
        """Return the number of dimensions of a vector."""

    @abstractmethod
    def batches(self, items: list[str], n_threads: int) -> Iterator[Batch]:
        """Yield the vectors of all `items`, in batches and in any order."""


class _LoadedNetworks:
    """The networks that were loaded last, so that `predict` need not load one for each call."""

    def __init__(self) -> None:
        self._networks: dict[Hashable, Network] = {}
        self._loading = threading.Lock()
        self._users: set[object] = set()
        self._abandoned: list[Network] = []
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._after_fork)

    @contextmanager
    def use(self, key: Hashable, load: Callable[[], Network]) -> Iterator[Network]:
        """Lend the network that `key` identifies, and `load` it first if necessary."""
        self._users.add(user := object())
        try:
            yield self._networks.get(key) or self._load(key, load)
        finally:
            self._users.discard(user)

    def _load(self, key: Hashable, load: Callable[[], Network]) -> Network:
        with self._loading:
            if key not in self._networks:
                self._networks[key] = load()
                if len(self._networks) > MAX_LOADED:
                    del self._networks[next(iter(self._networks))]
            return self._networks[key]

    def _after_fork(self) -> None:
        # A network that was in use may hold a lock that no thread of the child will release. It
        # can then be neither run nor freed. Idle networks are shared with the parent.
        if self._users:
            self._abandoned.extend(self._networks.values())
            self._networks, self._users, self._loading = {}, set(), threading.Lock()


loaded_networks = _LoadedNetworks()


def read_tensors(path: Path) -> dict[str, NDArray[Any]]:
    """Read all the arrays of a safetensors file."""
    require("safetensors", f"reading {SAFETENSORS}")
    from safetensors.numpy import load_file

    return dict(load_file(path))


def read_tokenizer(path: Path) -> Any:
    """Read a tokenizer, without the padding and the truncation that its file may ask for."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(path)
    tokenizer.padding = tokenizer.truncation = None
    return tokenizer.compile()
