"""Each cluster's most typical rows, and the columns or words that distinguish it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse.community import members_of
from suffuse.encoding import Encoder

N_TYPICAL, N_TRAITS = 3, 5
# A trait must differ from the other rows by at least this many standard deviations.
_MIN_EFFECT_SIZE = 0.5
_MAX_DENSE_CELLS = 2**24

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
        yield from _distinctive_columns(values, labels, names, signed=True)
    for position, (name, use) in enumerate(encoder.columns.items()):
        if use.kind == "text":
            yield from _distinctive_terms(cells[name], labels, '"{}"', stop_words="english")
        elif use.kind == "categories":
            prefix = name.replace("{", "{{").replace("}", "}}")
            yield from _distinctive_terms(
                cells[name], labels, prefix + " = {}", analyzer=_as_category
            )
        elif use.kind in ("numbers", "dates") and use.n_features:
            first = np.flatnonzero(encoder.sources == position)[:1]
            yield from _distinctive_columns(values[:, first], labels, [name], signed=True)


def _as_category(cell: str) -> list[str]:
    return [cell.strip()] if cell.strip() else []


def _distinctive_terms(cells: Any, labels: Labels, template: str, **options: Any) -> Traits:
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(binary=True, **options)
    texts = ["" if cell is None else str(cell) for cell in cells]
    if any(map(counter.build_analyzer(), texts)):
        contains = sparse.csr_array(counter.fit_transform(texts))
        names = [template.format(term) for term in counter.get_feature_names_out()]
        yield from _distinctive_columns(contains, labels, names, signed=False)


def _distinctive_columns(values: Any, labels: Labels, names: list[str], signed: bool) -> Traits:
    """The columns whose mean in a cluster is far above that of the rest, or below if `signed`."""
    values, n = values.astype(float), len(labels)
    if signed and sparse.issparse(values) and n * values.shape[1] <= _MAX_DENSE_CELLS:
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
        sizes = abs(effects) if signed else effects
        # Terms are ranked by the raw difference, because a rare term has a large effect size but
        # says little about the cluster.
        ranks = sizes if signed else 2 * differences
        notable = np.flatnonzero(sizes >= _MIN_EFFECT_SIZE)
        for column in notable[np.argsort(-ranks[notable], kind="stable")[:N_TRAITS]]:
            direction = ("high " if effects[column] > 0 else "low ") if signed else ""
            yield cluster, float(ranks[column]), direction + names[column]
