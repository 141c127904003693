"""Each cluster's most typical rows, and the columns or words that set it apart."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse.encoding import Encoder

N_TYPICAL, N_TRAITS = 3, 5
# The least difference from the other rows that is worth naming, in deviations of all rows.
_NOTABLE = 0.5
_MOST_DENSE_CELLS = 2**24

Labels = NDArray[np.intp]
# For each cluster in turn: its number, how far a trait sets it apart, and the trait in words.
Traits = Iterator[tuple[int, float, str]]


def nearest_to_means(values: Any, labels: Labels) -> list[NDArray[np.intp]]:
    """For each cluster, the rows nearest to its mean; of copies, the first."""
    typical = []
    for rows in _members(labels):
        own = values[rows].astype(float)
        # The mean of the nearer half, since one far row would move that of all.
        distances = _squares_to_mean(own, own)
        nearer = np.flatnonzero(distances <= np.median(distances))
        distances = _squares_to_mean(own, own[nearer])
        typical.append(rows[np.unique(distances, return_index=True)[1][:N_TYPICAL]])
    return typical


def _squares_to_mean(rows: Any, some: Any) -> NDArray[np.float64]:
    mean = some.mean(axis=0)
    if sparse.issparse(rows):
        return (rows * rows).sum(axis=1) - 2 * (rows @ mean) + mean @ mean
    return ((rows - mean) ** 2).sum(axis=1)


def best_linked(weights: sparse.csr_array, labels: Labels) -> list[NDArray[np.intp]]:
    """For each cluster, the nodes with the most weight inside it."""
    edges = weights.tocoo()
    inside = np.bincount(
        edges.row, edges.data * (labels[edges.row] == labels[edges.col]), len(labels)
    )
    return [rows[np.argsort(-inside[rows], kind="stable")[:N_TYPICAL]] for rows in _members(labels)]


def traits_of(
    encoder: Encoder, values: Any, cells: dict[str, Any], labels: Labels
) -> tuple[tuple[str, ...], ...]:
    """For each cluster, what sets it apart most. `cells` holds the texts and the categories."""
    found: list[list[tuple[float, str]]] = [[] for _ in range(labels.max(initial=-1) + 1)]
    if len(found) > 1:
        for cluster, gap, trait in _all_traits(encoder, values, cells, labels):
            found[cluster].append((-gap, trait))
    return tuple(tuple(trait for _, trait in sorted(each)[:N_TRAITS]) for each in found)


def _all_traits(encoder: Encoder, values: Any, cells: dict[str, Any], labels: Labels) -> Traits:
    if not encoder.columns:
        names = [f"column {place}" for place in range(values.shape[1])]
        yield from _standing_out(values, labels, names, signed=True)
    for place, (name, use) in enumerate(encoder.columns.items()):
        if use.kind == "text":
            yield from _of_terms(cells[name], labels, '"{}"', stop_words="english")
        elif use.kind == "categories":
            prefix = name.replace("{", "{{").replace("}", "}}")
            yield from _of_terms(cells[name], labels, prefix + " = {}", analyzer=_as_category)
        elif use.kind in ("numbers", "dates") and use.n_features:
            first = np.flatnonzero(encoder.sources == place)[:1]
            yield from _standing_out(values[:, first], labels, [name], signed=True)


def _as_category(cell: str) -> list[str]:
    return [cell.strip()] if cell.strip() else []


def _of_terms(cells: Any, labels: Labels, form: str, **options: Any) -> Traits:
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(binary=True, **options)
    texts = ["" if cell is None else str(cell) for cell in cells]
    if any(map(counter.build_analyzer(), texts)):
        has = sparse.csr_array(counter.fit_transform(texts))
        names = [form.format(term) for term in counter.get_feature_names_out()]
        yield from _standing_out(has, labels, names, signed=False)


def _standing_out(values: Any, labels: Labels, names: list[str], signed: bool) -> Traits:
    """The columns whose mean in a cluster is far above that of the rest, or `signed` below."""
    values, n = values.astype(float), len(labels)
    if signed and sparse.issparse(values) and n * values.shape[1] <= _MOST_DENSE_CELLS:
        values = values.toarray()
    if not sparse.issparse(values):
        # A wild number must not hide its column.
        values = np.clip(values, *np.quantile(values, [0.005, 0.995], axis=0, method="nearest"))
        values -= values[0].copy()
    means = values.mean(axis=0)
    deviations = np.sqrt(((values * values).mean(axis=0) - means**2).clip(0))
    for cluster, rows in enumerate(_members(labels)):
        differences = (values[rows].mean(axis=0) - means) * n / (n - len(rows))
        gaps = np.divide(differences, deviations, out=np.zeros(len(means)), where=deviations > 1e-9)
        sizes = abs(gaps) if signed else gaps
        # Among terms, a rare one has a small deviation but says little of the cluster.
        ranks = sizes if signed else 2 * differences
        notable = np.flatnonzero(sizes >= _NOTABLE)
        for column in notable[np.argsort(-ranks[notable], kind="stable")[:N_TRAITS]]:
            way = ("high " if gaps[column] > 0 else "low ") if signed else ""
            yield cluster, float(ranks[column]), way + names[column]


def _members(labels: Labels) -> list[NDArray[np.intp]]:
    """The rows of each cluster; those of -1 are in none."""
    ends = np.cumsum(np.bincount(labels + 1))
    return np.split(np.argsort(labels, kind="stable"), ends)[1:-1]
