import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime

def chebyshev_filter(
    indptr: NDArray[np.int32],
    indices: NDArray[np.int32],
    data: NDArray[np.float64],
    block: NDArray[np.float64],
    degree: int,
    single: bool,
    runtime: Runtime,
) -> NDArray[np.float64]: ...
