"""How a public function joins the contract tests, and the inputs that they give it."""

import dataclasses
import importlib
import pkgutil
from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy import sparse

import suffuse as sf
from contracts import entries

KEPT_FOR_LATER = ("model", "_fit")
N_ROWS = 1200
ISLAND = slice(N_ROWS - 20, N_ROWS)


@dataclasses.dataclass(frozen=True)
class Entry:
    """One way to call a public name."""

    name: str
    # "graph" is an adjacency matrix; "features" may be sparse too, unlike "dense features".
    takes: Literal["graph", "features", "dense features", "texts"]
    # call(data, n_jobs=...) returns a result, a graph, arrays or numbers.
    call: Callable
    # Whether it returns a Labelling from `few_labels`.
    labels: bool = False
    # The part of a result that multiplying the weights by a constant must not change.
    scale_free: Callable | None = None
    # Whether it needs n x n memory.
    quadratic: bool = False
    # Builds a call that takes far more than a second.
    slow: Callable[[], Callable] | None = None

    def __str__(self):
        return f"{self.name}-{self.takes.split()[-1]}"

    def sample(self):
        """Small whole numbers, which every type holds exactly. Nothing leads to `ISLAND`."""
        rng = np.random.default_rng(0)
        if self.takes == "texts":
            words = ["cat", "dog", "fish", "red", "green"]
            return [" ".join(rng.choice(words, 1 + row % 9)) for row in range(N_ROWS)]
        if self.takes != "graph":
            features = rng.integers(20, size=(N_ROWS, 20)).astype(float)
            features[ISLAND] += 5000
            return features
        weights = np.zeros((N_ROWS, N_ROWS))
        n = ISLAND.start
        weights[np.repeat(np.arange(n), 4), rng.integers(n, size=4 * n)] = rng.integers(1, 9, 4 * n)
        weights[ISLAND, ISLAND] = 1
        return weights + weights.T


def few_labels(data):
    """Classes 0, 1 and 2 on the first rows, in shares of 2 to 1 to 1."""
    y = np.full(data.shape[0], -1)
    y[:12] = [0, 0, 1, 2] * 3
    return y


def few_values(data):
    y = few_labels(data)
    return np.where(y < 0, np.nan, y)


def many_rows():
    """Features with no structure that a search could use."""
    return np.random.default_rng(0).random((250_000, 64), dtype=np.float32)


def arrays_of(result):
    """Every array and number in a result."""
    if isinstance(result, sf.Graph):
        result = result.to_scipy()
    if sparse.issparse(result):
        return [result.indptr, result.indices, result.data]
    if dataclasses.is_dataclass(result):
        result = tuple(value for name, value in vars(result).items() if name not in KEPT_FOR_LATER)
    if isinstance(result, dict):
        result = (*result, *result.values())
    if isinstance(result, tuple):
        return [array for part in result for array in arrays_of(part)]
    return [np.asarray(result)]


def collect(attribute):
    """What all modules of `entries` list under that name."""
    names = [module.name for module in pkgutil.iter_modules(entries.__path__)]
    modules = [importlib.import_module(f"{entries.__name__}.{name}") for name in names]
    return [item for module in modules for item in getattr(module, attribute, [])]
