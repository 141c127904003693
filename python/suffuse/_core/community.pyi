import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime
from suffuse._core.graph import Csr

def modularity(csr: Csr, directed: bool, labels: NDArray[np.int32], runtime: Runtime) -> float: ...
def maximize_modularity(
    csr: Csr,
    directed: bool,
    start: tuple[NDArray[np.int32], NDArray[np.bool_]] | None,
    *,
    leiden: tuple[int, int] | None,
    resolution: float,
    at_random: bool,
    max_size: int | None,
    seed: int,
    runtime: Runtime,
    potts: bool = False,
    negative: Csr | None = None,
    theta: float = 0.0,
) -> tuple[list[NDArray[np.int32]], float, NDArray[np.float64] | None]: ...
def small_clusters(
    csr: Csr, max_size: int, min_share: float, runtime: Runtime
) -> NDArray[np.int32]: ...
