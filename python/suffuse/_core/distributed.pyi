import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime
from suffuse._core.graph import Csr

def multiply(
    indptr: NDArray[np.int32],
    indices: NDArray[np.int32],
    data: NDArray[np.float64] | None,
    dense: NDArray[np.float64],
    runtime: Runtime,
) -> NDArray[np.float64]: ...
def vote(
    csr: Csr,
    rows: tuple[int, int],
    first: int,
    labels: NDArray[np.uint32],
    smallest: bool,
    seed: int,
    runtime: Runtime,
) -> NDArray[np.uint32]: ...
