from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from suffuse._runtime import Runtime

@final
class Csr:
    @property
    def n_nodes(self) -> int: ...
    @property
    def n_entries(self) -> int: ...
    @property
    def indptr(self) -> NDArray[np.int32]: ...
    @property
    def indices(self) -> NDArray[np.int32]: ...
    @property
    def data(self) -> NDArray[np.float64] | None: ...
    def count_loops(self) -> int: ...

def from_edges(
    n_nodes: int,
    sources: NDArray[np.uint32],
    targets: NDArray[np.uint32],
    weights: NDArray[np.float64] | None,
    directed: bool,
    nodes: NDArray[Any] | None,
    runtime: Runtime,
) -> Csr: ...
def from_rows(
    indptr: NDArray[np.uint32],
    indices: NDArray[np.uint32],
    data: NDArray[np.float64],
    nodes: NDArray[Any] | None,
    runtime: Runtime,
) -> Csr: ...
def undirected_form(csr: Csr, only_if_close: bool, runtime: Runtime) -> Csr | None: ...
def components(csr: Csr) -> NDArray[np.int32]: ...
def median_hops(csr: Csr, sources: NDArray[np.int32], runtime: Runtime) -> int: ...
