from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime

_Counts: TypeAlias = NDArray[np.int32]
_Floats: TypeAlias = NDArray[np.float32]
_Hashes: TypeAlias = NDArray[np.uint64]

def split_words(texts: list[str], runtime: Runtime) -> list[list[str]]: ...
def count_documents(texts: list[str], rule: str, runtime: Runtime) -> tuple[_Hashes, _Counts]: ...
def tfidf(
    texts: list[str],
    hashes: _Hashes,
    idf: _Floats,
    rule: str,
    max_known_idf: float,
    runtime: Runtime,
) -> tuple[_Counts, _Counts, _Floats, _Floats]: ...
