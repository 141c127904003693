"""Adds a result to an `AnnData` as scanpy's tools do, but never in place of anything in it."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputError

_GROUPS = ("cluster", "community")
# The commands call a row's answer `predicted`, whatever the task.
_RENAMED = dict.fromkeys(("label", "value", "tags"), "predicted")


def is_anndata(data: Any) -> bool:
    """Whether `data` is an `AnnData`, or stands in for one. anndata is not imported for this."""
    return hasattr(type(data), "obsm")


def rows_in(adata: Any, nodes: NDArray[Any]) -> NDArray[np.intp]:
    """The position in `adata` of each row of a result, which names its cells or numbers all."""
    cells, every = adata.obs.index, np.arange(len(adata.obs))
    if np.array_equal(nodes, every if nodes.dtype.kind in "iu" else cells):
        return every
    rows = cells.get_indexer(nodes) if cells.is_unique else np.full(len(nodes), -1)
    if (rows < 0).any() or len(np.unique(rows)) < len(rows):
        raise InputError(
            "the result's rows cannot be matched to the cells of the AnnData, one to one",
            "pass the AnnData that it came from, and call obs_names_make_unique if names repeat",
            code="unknown_row",
        )
    return np.asarray(rows)


def annotate(
    adata: Any,
    rows: NDArray[np.intp],
    columns: Mapping[str, NDArray[Any]],
    result: Any,
    params: Mapping[str, Any],
    prefix: str = "",
) -> list[str]:
    """Add `columns` for these `rows`, with the probabilities of `result`; give their new names."""
    import pandas as pd

    names = [prefix + _RENAMED.get(name, name) for name in columns]
    taken = {*adata.obs.columns, *adata.obsm, *adata.uns}
    suffixes = ("" if number == 1 else f"_{number}" for number in count(1))
    suffix = next(
        s for s in suffixes if taken.isdisjoint(n + s for n in [*names, f"{names[0]}_proba"])
    )
    classes, facts = getattr(result, "classes", None), {}
    for name, (own, values) in zip(names, columns.items(), strict=True):
        column = _column(own, values, classes if name == names[0] else None)
        adata.obs[name + suffix] = pd.Series(column, rows).reindex(range(len(adata.obs))).array
    if classes is not None and hasattr(result, "proba"):
        proba = np.full((len(adata.obs), len(classes)), np.nan, np.float32)
        proba[rows[result.reached]] = result.proba[result.reached]
        adata.obsm[f"{names[0]}_proba{suffix}"] = proba
        facts["classes"] = np.array([str(name) for name in classes.tolist()], object)
    estimate = {"expected_accuracy": getattr(result, "expected_accuracy", None)}
    adata.uns[names[0] + suffix] = {"params": _given(params), **facts, **_given(estimate)}
    return [name + suffix for name in names]


def _given(facts: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in facts.items() if value is not None}


def _column(name: str, values: NDArray[Any], classes: NDArray[Any] | None) -> Any:
    """Numbers, or else categories. An .h5ad file can hold neither lists nor mixed types."""
    import pandas as pd

    if name in _GROUPS and values.dtype.kind in "iu":
        numbers, codes = np.unique(values, return_inverse=True)
        categories = pd.Index(numbers[numbers >= 0].astype(str), object)
        return pd.Categorical.from_codes(codes - np.count_nonzero(numbers < 0), categories)
    if values.dtype.kind in "biuf" and classes is None:
        return values
    cells = [
        ";".join(map(str, c)) if isinstance(c, list | np.ndarray) else c for c in values.tolist()
    ]
    codes, found = pd.factorize(np.array(cells, object))
    known = [] if classes is None else classes.tolist()
    names = known if set(found) <= set(known) else sorted(found, key=str)
    is_typed = pd.api.types.infer_dtype(names) in ("integer", "floating", "boolean")
    categories = pd.Index(names) if is_typed else pd.Index(map(str, names), object)
    places = np.array([*map(names.index, found), -1])
    return pd.Categorical.from_codes(places[codes], categories)
