from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime

_Positions: TypeAlias = NDArray[np.int32]
_Floats: TypeAlias = NDArray[np.float64]

REUSED: int

def mahr(
    features: NDArray[Any] | tuple[_Positions, _Positions, _Floats],
    order: _Positions,
    targets: NDArray[np.bool_],
    rounds: int,
    reuse: bool,
    runtime: Runtime,
) -> _Floats: ...
def predict(steps: _Floats, n_labels: int, features: _Floats, runtime: Runtime) -> _Floats: ...
