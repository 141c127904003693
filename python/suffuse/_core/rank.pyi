import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime
from suffuse._core.graph import Csr

def pagerank(
    csr: Csr,
    *,
    damping: float,
    personalization: NDArray[np.float64] | None,
    dangling: NDArray[np.float64] | None,
    start: NDArray[np.float64] | None,
    power: bool,
    tol: float,
    max_iter: int,
    runtime: Runtime,
) -> tuple[NDArray[np.float64], int, bool]: ...
def related_nodes(
    csr: Csr,
    directed: bool,
    sources: NDArray[np.int32],
    *,
    k: int,
    damping: float,
    tol: float,
    relaxation: float,
    incoming_share: float,
    runtime: Runtime,
) -> tuple[NDArray[np.int32], NDArray[np.float64], NDArray[np.float64]]: ...
