"""The modules of sentence-transformers that follow the network: pooling, then further layers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from suffuse._base.arrays import unit_rows
from suffuse._base.stored import Stored
from suffuse.encoding.pretrained.network import read_tensors
from suffuse.encoding.pretrained.sources import Source

Step = Callable[[NDArray[Any]], NDArray[Any]]

# Each maps (texts, tokens, width) to (texts, width), and also takes each token's position from 1.
# The names and their order are those of sentence-transformers.
POOLINGS: dict[str, Callable[[NDArray[Any], NDArray[Any]], NDArray[Any]]] = {
    "cls": lambda tokens, _: tokens[:, 0],
    "max": lambda tokens, _: tokens.max(axis=1),
    "mean": lambda tokens, _: tokens.mean(axis=1),
    "mean_sqrt_len": lambda tokens, _: tokens.sum(axis=1) / np.sqrt(tokens.shape[1]),
    "weightedmean": lambda tokens, positions: np.average(tokens, 1, positions),
    "lasttoken": lambda tokens, _: tokens[:, -1],
}
# The names are those of PyTorch's classes.
ACTIVATIONS: dict[str, Step] = {
    "Identity": lambda x: x,
    "Tanh": np.tanh,
    "ReLU": lambda x: np.maximum(x, 0),
    "GELU": lambda x: x * scipy.special.ndtr(x),
    "Sigmoid": lambda x: scipy.special.expit(x),
    "SiLU": lambda x: x * scipy.special.expit(x),
}
_LAYER_NORM_EPSILON = 1e-5


@dataclass(frozen=True)
class Layer(Stored, kind="pretrained_layer", keys="module weights activation has_residual"):
    """A `module` named Dense, LayerNorm or Normalize. `weights` is pinned to its one file."""

    module: str
    weights: Source | None = None
    activation: str = "Identity"
    has_residual: bool = False

    def load(self) -> Step:
        """Read the weights, and return the layer as a function of a matrix of vectors."""
        if self.weights is None:
            return unit_rows
        (path,) = self.weights.paths().values()
        tensors = {name: each.astype(np.float32) for name, each in read_tensors(path).items()}
        apply = self._dense if self.module == "Dense" else _layer_norm
        return lambda vectors: apply(vectors, tensors)

    def _dense(self, vectors: NDArray[Any], tensors: dict[str, NDArray[Any]]) -> NDArray[Any]:
        linear = _project(vectors, tensors["linear.weight"]) + tensors.get("linear.bias", 0)
        result = ACTIVATIONS[self.activation](linear)
        if not self.has_residual:
            return result
        shortcut = tensors.get("residual.weight")
        return result + (vectors if shortcut is None else _project(vectors, shortcut))


def _project(vectors: NDArray[Any], weight: NDArray[Any]) -> NDArray[Any]:
    # BLAS would round a row differently in batches of different sizes.
    return np.einsum("ij,kj->ik", vectors, weight)


def _layer_norm(vectors: NDArray[Any], tensors: dict[str, NDArray[Any]]) -> NDArray[Any]:
    centred = vectors - vectors.mean(axis=1, keepdims=True)
    deviation = np.sqrt(centred.var(axis=1, keepdims=True) + _LAYER_NORM_EPSILON)
    return centred / deviation * tensors["norm.weight"] + tensors["norm.bias"]
