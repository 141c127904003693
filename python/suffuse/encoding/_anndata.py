"""Takes the features of an `AnnData` from one of its representations, or from its neighbour graph.

A representation becomes a frame whose columns are named like `X_pca[0]`, so that a model knows
which one it needs.
"""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from suffuse._base.checks import check_memory
from suffuse._base.errors import InputError, InputTypeError
from suffuse._base.wording import listing

_COMPONENT = re.compile(r"(.+)\[\d+\]")
# With no more variables than this, scanpy too uses them in place of principal components.
_FEW_VARIABLES = 50
_PREPARE = (
    "run scanpy's pp.normalize_total, pp.log1p and pp.pca first, or name a representation with "
    "features= (--features)"
)


def choose_representation(adata: Any, name: Any = None) -> str:
    """The key in `obsm` or `obsp`, or "X", that `name` stands for. None asks for the default."""
    if not isinstance(name, str | None):
        raise InputTypeError(
            f"features must name a part of the AnnData, such as 'X_pca', not {type(name).__name__}",
            code="bad_type",
            argument="features",
        )
    # Larger distances would count as stronger edges.
    known = [*adata.obsm, *(key for key in adata.obsp if not key.endswith("distances"))]
    defaults = ["X_pca", "connectivities", *["X"] * (len(adata.var_names) <= _FEW_VARIABLES)]
    for key in defaults if name is None else [name]:
        if key in (*known, "X"):
            return key
    problem = (
        "no obsm['X_pca'] and no obsp['connectivities']"
        if name is None
        else f"no representation or graph of similarities named {name!r}"
    )
    raise InputError(
        f"the AnnData has {problem}",
        f"{_PREPARE}; it has {listing(map(repr, [*known, 'X']))}",
        code="no_representation",
    )


def representation(adata: Any, name: Any = None) -> Any:
    """A pandas frame or a `Graph`, with a row or node for each cell."""
    from suffuse.graph import Graph

    key, cells = choose_representation(adata, name), adata.obs.index
    if key in adata.obsm:
        return _frame(adata, key)
    if key in adata.obsp:
        return Graph(adata.obsp[key], nodes=cells if cells.is_unique else None)
    return _variables(adata, np.arange(len(adata.var_names)))


def scale_for(frame: Any, scale: str) -> str:
    """The components of a representation share a unit, however much their ranges differ."""
    return "none" if scale == "auto" and representation_in(frame.columns) else scale


def representation_in(columns: Iterable[Any]) -> str | None:
    """The key in `obsm` that all these columns came from, if any."""
    keys = {match and match[1] for match in map(_COMPONENT.fullmatch, map(str, columns))}
    return keys.pop() if len(keys) == 1 else None


def representation_like(adata: Any, columns: list[str]) -> Any:
    """The frame of `adata` for a model that uses these `columns`. One of an array has none."""
    key = representation_in(columns) if columns else choose_representation(adata)
    if key is None or key == "X":
        is_used = adata.var_names.isin(columns or adata.var_names)
        return _variables(adata, np.flatnonzero(is_used)) if is_used.any() else adata.obs
    frame = _frame(adata, key) if key in adata.obsm else None
    if frame is None or (columns and frame.shape[1] != len(columns)):
        raise InputError(
            f"the model needs obsm[{key!r}] with {len(columns)} columns, which the AnnData lacks"
            if columns
            else "a model needs features, but the AnnData has only a graph",
            "project the new cells into the fitted representation, as scanpy's tl.ingest does",
            code="no_representation",
        )
    return frame


def _frame(adata: Any, key: str) -> Any:
    import pandas as pd

    values = _dense(adata.obsm[key], f"obsm[{key!r}]")
    values = values.reshape(len(values), int(np.prod(values.shape[1:])))
    names = [f"{key}[{number}]" for number in range(values.shape[1])]
    return pd.DataFrame(values, adata.obs.index, names, copy=False)


def _variables(adata: Any, positions: Any) -> Any:
    import pandas as pd

    if (matrix := adata.X) is None or len(positions) == 0:
        raise InputError("the AnnData has no X", _PREPARE, code="no_representation")
    matrix = matrix[:][:, positions]
    cells = matrix.data if sparse.issparse(matrix) else np.asarray(matrix)
    if len(positions) > _FEW_VARIABLES and not (cells % 1).any() and cells.max(initial=0) > 1:
        raise InputError(
            "X holds raw counts, so distances would mostly measure the depth of sequencing",
            _PREPARE,
            code="raw_counts",
        )
    return pd.DataFrame(_dense(matrix, "X"), adata.obs.index, adata.var_names[positions])


def _dense(matrix: Any, name: str) -> Any:
    if sparse.issparse(matrix):
        check_memory(f"{name} as a dense table", 16 * matrix.shape[0] * matrix.shape[1], _PREPARE)
        return matrix.toarray()
    return np.asarray(matrix)
