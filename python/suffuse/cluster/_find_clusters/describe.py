"""Each cluster's most typical rows, and the columns or words that distinguish it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse.community import members_of
from suffuse.encoding import Encoder, split_words

N_TYPICAL, N_TRAITS = 3, 5
# A trait must differ from the other rows by at least this many standard deviations.
_MIN_EFFECT_SIZE = 0.5
_MAX_DENSE_CELLS = 2**24
_MAX_ROWS, _MAX_LENGTH = 20_000, 2000
# A term must be this many times as common in a cluster as elsewhere.
_MIN_LIFT = 1.5

Labels = NDArray[np.intp]
# Triples of a cluster, the strength of a trait, and the trait in words.
Traits = Iterator[tuple[int, float, str]]


def nearest_to_means(values: Any, labels: Labels) -> list[NDArray[np.intp]]:
    """For each cluster, the rows nearest to its mean. Duplicates are listed once."""
    typical = []
    for rows in members_of(labels):
        own = values[rows].astype(float)
        # The mean is taken over the nearer half, so that an outlier cannot move it.
        distances = _squared_distances_to_mean(own, own)
        nearer = np.flatnonzero(distances <= np.median(distances))
        distances = _squared_distances_to_mean(own, own[nearer])
        typical.append(rows[np.unique(distances, return_index=True)[1][:N_TYPICAL]])
    return typical


def _squared_distances_to_mean(rows: Any, subset: Any) -> NDArray[np.float64]:
    mean = subset.mean(axis=0)
    if sparse.issparse(rows):
        return (rows * rows).sum(axis=1) - 2 * (rows @ mean) + mean @ mean
    return ((rows - mean) ** 2).sum(axis=1)


def best_connected_nodes(weights: sparse.csr_array, labels: Labels) -> list[NDArray[np.intp]]:
    """For each cluster, the nodes with the most weight inside it."""
    edges = weights.tocoo()
    inside = np.bincount(
        edges.row, edges.data * (labels[edges.row] == labels[edges.col]), len(labels)
    )
    return [
        rows[np.argsort(-inside[rows], kind="stable")[:N_TYPICAL]] for rows in members_of(labels)
    ]


def describe_clusters(
    encoder: Encoder, values: Any, cells: dict[str, Any], labels: Labels
) -> tuple[tuple[str, ...], ...]:
    """The strongest traits of each cluster. `cells` holds the text and category columns."""
    found: list[list[tuple[float, str]]] = [[] for _ in range(labels.max(initial=-1) + 1)]
    if len(found) > 1:
        for cluster, strength, trait in _all_traits(encoder, values, cells, labels):
            found[cluster].append((-strength, trait))
    return tuple(tuple(trait for _, trait in sorted(each)[:N_TRAITS]) for each in found)


def _all_traits(encoder: Encoder, values: Any, cells: dict[str, Any], labels: Labels) -> Traits:
    if not encoder.columns:
        names = [f"column {position}" for position in range(values.shape[1])]
        yield from _distinctive_columns(values, labels, names)
    step = len(labels) // _MAX_ROWS + 1
    for position, (name, use) in enumerate(encoder.columns.items()):
        if use.kind == "text":
            starts = [text[:_MAX_LENGTH] for text in cells[name][::step]]
            yield from _distinctive_terms(split_words(starts), labels[::step], '"{}"'.format)
        elif use.kind == "categories":
            found = ("" if cell is None else str(cell).strip() for cell in cells[name][::step])
            terms = [(value,) if value else () for value in found]
            yield from _distinctive_terms(terms, labels[::step], f"{name} = ".__add__)
        elif use.kind in ("numbers", "dates") and use.n_features:
            first = np.flatnonzero(encoder.sources == position)[:1]
            yield from _distinctive_columns(values[:, first], labels, [name])


def _distinctive_terms(
    rows: Sequence[Sequence[str]], labels: Labels, name: Callable[[str], str]
) -> Traits:
    """The terms that add most to a cluster's divergence from the rest. Stop words add little."""
    numbers: dict[str, int] = {}
    codes = [numbers.setdefault(term, len(numbers)) for term in chain.from_iterable(rows)]
    places = np.repeat(np.arange(len(rows)), list(map(len, rows))), np.array(codes, np.intp)
    # A term counts once in each row.
    found = sparse.csr_array((np.ones(len(codes)), places), (len(rows), len(numbers))).tocoo()
    columns, entries = found.col, (np.ones(found.nnz), (labels[found.row], found.col))
    counts = sparse.coo_array(sparse.csr_array(entries, (labels.max() + 1, len(numbers))))
    sizes, totals = np.bincount(labels)[counts.row], np.bincount(columns)[counts.col]
    inside, outside = counts.data / sizes, (totals - counts.data + 1) / (len(labels) - sizes + 2)
    deviations = np.sqrt(totals * (len(labels) - totals)) / len(labels)
    is_notable = (inside - outside >= _MIN_EFFECT_SIZE * deviations) & (
        inside >= _MIN_LIFT * outside
    )
    strengths, terms = inside * np.log(inside / outside), list(numbers)
    for entry in np.flatnonzero(is_notable & (counts.data >= np.minimum(2, sizes))):
        yield int(counts.row[entry]), float(strengths[entry]), name(terms[counts.col[entry]])


def _distinctive_columns(values: Any, labels: Labels, names: list[str]) -> Traits:
    """The columns whose mean in a cluster is far above or below that of the rest."""
    values, n = values.astype(float), len(labels)
    if sparse.issparse(values) and n * values.shape[1] <= _MAX_DENSE_CELLS:
        values = values.toarray()
    if not sparse.issparse(values):
        # Clip outliers, which would inflate the standard deviation and hide the column.
        values = np.clip(values, *np.quantile(values, [0.005, 0.995], axis=0, method="nearest"))
        values -= values[0].copy()
    means = values.mean(axis=0)
    deviations = np.sqrt(((values * values).mean(axis=0) - means**2).clip(0))
    for cluster, rows in enumerate(members_of(labels)):
        differences = (values[rows].mean(axis=0) - means) * n / (n - len(rows))
        effects = np.divide(
            differences, deviations, out=np.zeros(len(means)), where=deviations > 1e-9
        )
        notable = np.flatnonzero(abs(effects) >= _MIN_EFFECT_SIZE)
        for column in notable[np.argsort(-abs(effects[notable]), kind="stable")[:N_TRAITS]]:
            direction = "high" if effects[column] > 0 else "low"
            yield cluster, float(abs(effects[column])), f"{direction} {names[column]}"
