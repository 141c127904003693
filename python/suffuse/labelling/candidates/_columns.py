"""The features on one scale, each weighted by how much the seeds show that it matters."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.stored import Stored
from suffuse.labelling.candidates._base import Scout
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.data.backend import Matrix

Floats = NDArray[np.float32]

# Wider rows are words or pixels, of which no one column says much.
_WIDEST = 4096
_MANY = 64
_MOST_SEEDS = 20_000
# The least telling columns are left out beyond these, and sooner if labels are many.
_MOST_COLUMNS, _MOST_CELLS, _FEWEST_COLUMNS = 320, 2**18, 64
_MOST_TARGETS = 2**21
_LARGEST_TABLE = 2**23
_SAMPLE = 1000
_OTHERS = 1500
# In units of its column's spread: a cell beyond this is wild.
_LARGEST = 1e30


def has_columns(problem: Problem) -> bool:
    """Whether candidates that look at single columns can work on this data."""
    dataset = problem.dataset
    if dataset.features is None or dataset.is_embedding:
        return False
    return dataset.features.table.shape[1] <= _WIDEST


def scout_of_columns(problem: Problem) -> Scout | None:
    """The forest goes ahead if the data is large, or of many columns in one unit, like pixels."""
    dataset = problem.dataset
    is_table = dataset.has_mixed_columns or dataset.columns.table.shape[1] < _MANY
    return Scout("forest") if dataset.is_large or not is_table else None


@dataclass(frozen=True, eq=False)
class Scale(Stored, kind="scale", keys="columns centres spreads weights"):
    """Some columns, centred, with long tails drawn in, and each times its weight."""

    columns: NDArray[np.intp]
    centres: NDArray[Any]
    spreads: NDArray[Any]
    weights: Floats

    def __call__(self, rows: Any) -> Floats:
        with np.errstate(over="ignore"):
            scaled = (_take(rows, self.columns) - self.centres) / self.spreads
        scaled = np.clip(scaled, -_LARGEST, _LARGEST).astype(np.float32, order="C", copy=False)
        return np.multiply(np.arcsinh(scaled, out=scaled), self.weights, out=scaled)

    def reweighted(self, kept: NDArray[np.intp], factors: Matrix) -> "Scale":
        """Only the columns at the places `kept`, each times a factor."""
        weights = (self.weights[kept] * factors).astype(np.float32)
        return Scale(self.columns[kept], self.centres[kept], self.spreads[kept], weights)


@dataclass(frozen=True, eq=False)
class Examples:
    """The seeds' rows with their targets, and unlabelled rows, on one scale."""

    scale: Scale
    rows: Floats
    targets: Floats
    others: Floats
    # For each feature: the input column that it came from, and its part of that column.
    sources: NDArray[np.intp]
    parts: Matrix


def examples_of(problem: Problem) -> Examples:
    """At most `_MOST_SEEDS` of the seeds, and fewer with very many classes."""
    dataset, seeds = problem.dataset, problem.seeds
    most = min(
        _MOST_SEEDS,
        _MOST_TARGETS // seeds.n_classes,
        _LARGEST_TABLE // dataset.columns.table.shape[1],
    )
    kept = np.sort(np.random.default_rng(problem.seed).permutation(len(seeds.nodes))[:most])
    scale, sources, parts, others = problem.label_free(_fit_scale)
    rows = scale(dataset.columns.table[seeds.nodes[kept]])
    targets = seeds.shares[kept].toarray().astype(np.float32)
    most = np.clip(_MOST_CELLS // len(rows), _FEWEST_COLUMNS, _MOST_COLUMNS)
    used = np.sort(np.argsort(-_relevance(rows, targets), kind="stable")[:most])
    return Examples(
        scale.reweighted(used, np.ones(len(used))),
        rows.take(used, axis=1),
        targets,
        others.take(used, axis=1),
        sources[used],
        parts[used],
    )


def _relevance(rows: Floats, targets: Floats) -> Floats:
    """How much of the targets' variance each column explains on its own."""
    covariances = rows.T @ (targets - targets.mean(axis=0))
    return (covariances**2).sum(axis=1) / (rows.var(axis=0) + 1e-6)


def _take(rows: Any, columns: NDArray[np.intp]) -> NDArray[Any]:
    return rows[:, columns].toarray() if sparse.issparse(rows) else rows.take(columns, axis=1)


def dense(rows: Any) -> NDArray[Any]:
    return rows.toarray() if sparse.issparse(rows) else rows


def _fit_scale(problem: Problem) -> tuple[Scale, NDArray[np.intp], Matrix, Floats]:
    dataset = problem.dataset
    nodes = np.concatenate([problem.unlabelled[:_SAMPLE], problem.seeds.nodes[:_SAMPLE]])
    # One precision for any input, or rounding would settle the ties between a tree's splits.
    sample = dense(dataset.columns.table[nodes]).astype(float, copy=False)
    centres = np.sort(sample, axis=0)[(len(sample) - 1) // 2]  # Quicker than a quantile.
    offsets = np.abs(sample / 2 - centres / 2)
    # A mean in which the largest hundredth of the cells count no more than the next.
    cap = np.quantile(offsets, 0.99, axis=0)
    spreads = np.minimum(offsets, np.where(cap > 0, cap, np.inf)).mean(axis=0) * 2
    columns = np.flatnonzero(spreads > 0) if spreads.any() else np.zeros(1, np.intp)
    spreads = np.where(spreads > 0, spreads, 1)[columns]
    scale = Scale(columns, centres[columns], spreads, np.ones(len(columns), np.float32))
    scaled, sources = scale(sample), np.unique(dataset.sources[columns], return_inverse=True)[1]
    # A rare category or a column that seldom leaves one value must not be blown up.
    unusual = np.minimum((scaled != 0).mean(axis=0), 0.5) + 1e-3
    factors = np.sqrt(np.minimum(unusual * 4, 1)) / np.maximum(scaled.std(axis=0), 1e-6)
    scale = scale.reweighted(np.arange(len(columns)), factors)
    parts = unusual / np.bincount(sources, unusual)[sources]
    return scale, sources, parts, scale(dataset.columns.table[problem.unlabelled[:_OTHERS]])
