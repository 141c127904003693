from suffuse._base.runtime import Runtime
from suffuse._core.affinity import _Features, _Floats, _Rows
from suffuse._core.graph import Csr
from suffuse.affinity._approximate import Finder

def neighbors(
    features: _Features,
    rows: _Rows | None,
    k: int,
    search: tuple[int, bool, float, float, bool],
    runtime: Runtime,
) -> tuple[tuple[_Rows, _Floats], float | None]: ...
def routing_tree(
    features: _Features, rows: _Rows, seed: int, runtime: Runtime
) -> tuple[_Rows, _Rows, float]: ...
def find(
    features: _Features, finder: Finder, queries: _Features, k: int, runtime: Runtime
) -> tuple[_Rows, _Floats]: ...
def bridges(
    features: _Features,
    rows: _Rows,
    links: Csr,
    components: _Rows,
    max_distance: float,
    seed: int,
    runtime: Runtime,
) -> _Rows: ...
