from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime

_Floats: TypeAlias = NDArray[np.float32]
_Fitted: TypeAlias = tuple[list[NDArray[np.int32]], list[_Floats], NDArray[np.float64]]

def forest(
    features: _Floats,
    targets: _Floats,
    feature_weights: NDArray[np.float64],
    *,
    n_trees: int,
    n_tries: int,
    min_rows: int,
    extra: bool,
    seed: int,
    runtime: Runtime,
) -> _Fitted: ...
def boost(
    features: _Floats,
    targets: _Floats,
    feature_weights: NDArray[np.float64],
    start: NDArray[np.float64],
    *,
    loss: Literal["squared", "softmax", "logistic"],
    n_rounds: int,
    rate: float,
    depth: int,
    n_tries: int,
    min_rows: int,
    penalty: float,
    seed: int,
    runtime: Runtime,
) -> _Fitted: ...
def predict(
    integers: Sequence[NDArray[np.int32]],
    floats: Sequence[_Floats],
    rows: _Floats,
    n_outputs: int,
    runtime: Runtime,
) -> NDArray[np.float64]: ...
