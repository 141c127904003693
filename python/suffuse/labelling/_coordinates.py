"""A few dense columns that stand for the features, small enough to fit a model on in each fold."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._features import blocks_of_rows
from suffuse.graph import Graph

Coordinates = NDArray[np.float32]

_COLUMNS = 64
_SPARE_COLUMNS = 10
_SAMPLE = 3000
_POWER_STEPS = 2
# A row is wild at this many times the typical distance from the centre.
_WILD = 5
_SMOOTHING_STEPS = 6
_OWN_SHARE = 0.15


def principal_coordinates(values: Any, seed: int) -> Coordinates:
    """The rows on at most 64 principal axes of a sample, centred, with a total variance of 1."""
    n_rows, n_columns = values.shape
    if n_rows == 0:
        return np.zeros((0, 1), np.float32)
    rng = np.random.default_rng(seed)
    picked = np.sort(rng.choice(n_rows, min(n_rows, _SAMPLE), replace=False))
    if not sparse.issparse(values):
        return _of_dense(values, picked, rng)
    if n_columns <= _COLUMNS:
        return _of_dense(values.toarray(), picked, rng)
    # Columns that the sample lacks lie on no axis, and there may be a billion of them.
    columns = np.unique(values[picked].indices)
    kept = np.isin(values.indices, columns)
    data = values.data[kept] / np.float64(np.abs(values.data).max(initial=0) or 1)
    offsets = np.concatenate([[0], np.cumsum(kept)])[values.indptr]
    parts = (data.astype(np.float32), np.searchsorted(columns, values.indices[kept]), offsets)
    values = sparse.csr_array(parts, shape=(n_rows, max(len(columns), 1)))
    return _standardized(values @ _principal_axes(values[picked], rng))


def smoothed(coordinates: Coordinates, graph: Graph) -> Coordinates:
    """Each node's coordinates averaged with those around it, as in personalised PageRank."""
    weights = relative_weights(graph)
    degrees = weights.sum(axis=1)
    step = sparse.diags_array(1 / np.where(degrees > 1e-300, degrees, 1)) @ weights
    step = (step + sparse.diags_array(1.0 * (degrees == 0))).astype(np.float32)
    result = coordinates
    for _ in range(_SMOOTHING_STEPS):
        result = step @ result
        result += _OWN_SHARE * (coordinates - result)
    return _standardized(result)


def relative_weights(graph: Graph, rows: Any = slice(None)) -> sparse.csr_array:
    """Rows of the adjacency matrix divided by the largest weight, so that sums cannot overflow."""
    weights = graph.to_scipy()
    part = weights[rows]
    data = part.data / weights.data.max(initial=0)
    return sparse.csr_array((data, part.indices, part.indptr), shape=part.shape)


def _of_dense(
    values: NDArray[Any], picked: NDArray[np.intp], rng: np.random.Generator
) -> Coordinates:
    # A middle value of each column is a centre that neither overflows nor rounds.
    few = np.sort(values[picked[:: max(1, len(picked) // 30)]], axis=0)
    centre = few[len(few) // 2]
    sample = values[picked] / 2 - centre / 2
    sizes = np.maximum(sample.max(axis=1), -sample.min(axis=1))
    unit, axes = _typical(sizes), None
    if values.shape[1] > _COLUMNS:
        sample /= np.maximum(unit, sizes / _WILD)[:, None]
        axes = _principal_axes(sample.astype(np.float32, copy=False), rng)
    n_columns = values.shape[1] if axes is None else axes.shape[1]
    result = np.empty((len(values), n_columns), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for rows in blocks_of_rows(values):
            block = values[rows] - centre
            block /= unit
            result[rows] = block if axes is None else block.astype(np.float32, copy=False) @ axes
    return _standardized(result)


def _principal_axes(sample: Any, rng: np.random.Generator) -> Coordinates:
    """Subspace iteration on the covariance, which is never formed, so a sparse sample stays so."""
    mean = np.asarray(sample.mean(axis=0), np.float32)
    width = min(_COLUMNS + _SPARE_COLUMNS, *sample.shape)
    projected = rng.standard_normal((sample.shape[0], width), np.float32)
    for _ in range(_POWER_STEPS + 1):
        axes = np.linalg.qr(sample.T @ (projected - projected.mean(axis=0))).Q
        projected = sample @ axes - mean @ axes
    rotation = np.linalg.eigh(projected.T @ projected).eigenvectors
    return axes @ rotation[:, -_COLUMNS:]


def _standardized(coordinates: Coordinates) -> Coordinates:
    """In place. A wild row is pulled in, since it would flatten all the others."""
    spread = coordinates[:: max(1, len(coordinates) // _SAMPLE)]
    spread = np.nan_to_num(spread).astype(np.float64)
    centre = np.median(spread, axis=0)
    limit = _WILD * _typical(np.abs(spread - centre).max(axis=1))
    spread = np.clip(spread - centre, -limit, limit)
    mean, unit = spread.mean(axis=0).astype(np.float32), spread.var(axis=0).sum() ** 0.5 or 1
    for rows in blocks_of_rows(coordinates):
        block = coordinates[rows]
        block -= centre.astype(np.float32)
        np.fmax(np.fmin(block, np.float32(limit), out=block), np.float32(-limit), out=block)
        block -= mean
        block /= np.float32(unit)
    return coordinates


def _typical(sizes: NDArray[Any]) -> float:
    return float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0
