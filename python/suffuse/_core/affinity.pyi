from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime
from suffuse._core.graph import Csr

_Features: TypeAlias = NDArray[np.floating[Any]]
_Rows: TypeAlias = NDArray[np.int32]
_Floats: TypeAlias = NDArray[np.float64]

def first_duplicates(features: _Features, runtime: Runtime) -> _Rows: ...
def exact_neighbors(
    features: _Features, rows: _Rows | None, queries: _Features | None, k: int, runtime: Runtime
) -> tuple[_Rows, _Floats]: ...
def bridges(
    features: _Features,
    rows: _Rows | None,
    components: _Rows,
    max_distance: float,
    runtime: Runtime,
) -> _Rows: ...
def knn_graph(
    indices: _Rows,
    distances: _Floats,
    factors: tuple[float, float, float],
    sigma: float | None,
    bridges: _Rows,
    runtime: Runtime,
) -> Csr: ...
def neighbor_weights(distances: _Floats, sigma: float | None, runtime: Runtime) -> _Floats: ...
def epsilon_graph(
    features: _Features, epsilon: float, max_entries: int, runtime: Runtime
) -> Csr: ...
def grid_graph(
    features: _Features,
    shape: tuple[int, int],
    diagonals: bool,
    sigma: float | None,
    runtime: Runtime,
) -> Csr: ...
def dense_affinity(
    features: _Features, kernel: str, parameters: list[float], runtime: Runtime
) -> _Features: ...
def exponential_affinity(
    rows: NDArray[np.float32], centres: NDArray[np.float32]
) -> NDArray[np.float64]: ...
