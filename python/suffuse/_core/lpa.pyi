import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime
from suffuse._core.graph import Csr

def propagate(
    csr: Csr,
    initial: NDArray[np.int32],
    fixed: NDArray[np.bool_],
    directed: bool,
    synchronous: bool,
    smallest: bool,
    max_iter: int,
    seed: int,
    runtime: Runtime,
) -> tuple[NDArray[np.int32], NDArray[np.uint32], float, int, bool, bool]: ...
def memories(
    csr: Csr, iterations: int, latest: bool, proportional: bool, seed: int, runtime: Runtime
) -> Csr: ...
def cover(
    csr: Csr, memories: Csr, threshold: float, runtime: Runtime
) -> tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.int32]]: ...
