from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime

_Singles: TypeAlias = NDArray[np.float32]

def chebyshev_filter(
    indptr: NDArray[np.int32],
    indices: NDArray[np.int32],
    data: NDArray[np.float64],
    block: NDArray[np.float64],
    polynomial: tuple[int, float, float],
    single: bool,
    runtime: Runtime,
) -> NDArray[np.float64]: ...
def k_means(
    points: NDArray[np.float64],
    k: int,
    centres: NDArray[np.float64] | None,
    n_init: int,
    seed: int,
    runtime: Runtime,
) -> tuple[NDArray[np.int32], NDArray[np.float64]]: ...
def update_messages(
    similarities: _Singles,
    candidates: NDArray[np.int32] | None,
    messages: tuple[_Singles, _Singles, _Singles, _Singles],
    dampings: tuple[float, float],
    runtime: Runtime,
) -> _Singles: ...
