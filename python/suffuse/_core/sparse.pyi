from typing import TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime
from suffuse._core.graph import Csr

_Rows: TypeAlias = NDArray[np.int32]
_Floats: TypeAlias = NDArray[np.float64]
_Features: TypeAlias = tuple[_Rows, _Rows, _Floats]

def first_duplicates(features: _Features, runtime: Runtime) -> _Rows: ...
def multiply(
    offsets: _Rows,
    columns: _Rows,
    values: NDArray[np.float32],
    places: _Rows,
    dense: NDArray[np.float32],
    runtime: Runtime,
) -> NDArray[np.float32]: ...
def invert(features: _Features, normalized: bool, runtime: Runtime) -> InvertedIndex: ...

@final
class InvertedIndex:
    def neighbors(
        self, queries: _Features | None, k: int, runtime: Runtime
    ) -> tuple[_Rows, _Floats]: ...
    def bridges(self, components: _Rows, max_distance: float, runtime: Runtime) -> _Rows: ...
    def epsilon_graph(self, epsilon: float, max_entries: int, runtime: Runtime) -> Csr: ...
