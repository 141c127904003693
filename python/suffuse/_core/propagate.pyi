from typing import Literal

import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime
from suffuse._core.graph import Csr

def solve(
    csr: Csr,
    directed: bool,
    method: Literal["clamp", "spreading", "poisson"],
    rows: NDArray[np.int32],
    targets: NDArray[np.float64],
    *,
    alpha: float,
    mu: NDArray[np.float64] | None,
    scores: bool,
    solver: Literal["auto", "cg", "iterate"],
    tol: float,
    max_iter: int,
    runtime: Runtime,
) -> tuple[NDArray[np.float64], NDArray[np.bool_], int, bool, NDArray[np.float64]]: ...
def sample(
    csr: Csr,
    nodes: NDArray[np.int32],
    columns: NDArray[np.int32],
    values: NDArray[np.float64],
    shape: tuple[int, int],
    probes: NDArray[np.int32],
    alphas: list[float],
    tol: float,
    runtime: Runtime,
) -> NDArray[np.float64]: ...
def spread_top_scores(
    csr: Csr, sources: list[tuple[int, int, float]], alpha: float, steps: int, runtime: Runtime
) -> tuple[NDArray[np.uint32], NDArray[np.float32]]: ...
def energy(csr: Csr, values: NDArray[np.float64], runtime: Runtime) -> float: ...
