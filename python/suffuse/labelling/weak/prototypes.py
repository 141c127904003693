"""Labels rows from class names and a few votes, by self-training with a prototype for each class.

Names are compared with the texts, the scores are balanced and smoothed over the graph, and each
prototype then moves to the rows that it won. A round takes a few matrix products.
"""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.arrays import centred, unit_rows
from suffuse._base.errors import InputError
from suffuse._base.projection import multiply
from suffuse._base.runtime import Runtime
from suffuse.affinity import make_metric
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.data.dataset import Dataset
from suffuse.propagate import softmax

_N_ROUNDS = 4
# The logits are this multiple of the standardised scores.
_SHARPNESS = 2.0
# The weights of shared words beside an embedding, and of the names beside the prototypes.
_WORDS_WEIGHT, _NAMES_WEIGHT = 0.35, 0.15
# At 1 all classes would get the same share. Names are biased far more than prototypes are.
_BALANCE_OF_NAMES, _BALANCE_OF_PROTOTYPES = 0.95, 0.5
_ALPHA, _N_STEPS = 0.5, 4
# In the prototypes, a row with a vote counts as this many others.
_VOTE_WEIGHT = 8

Floats = NDArray[np.float32]


def name_scores(dataset: Dataset, descriptions: dict[Any, str], runtime: Runtime) -> Floats | None:
    """The standardised similarity of each node to each name, or None if there are no texts."""
    texts = [
        f"{_as_words(name)}: {text}" if text else _as_words(name)
        for name, text in descriptions.items()
    ]
    if dataset.encoder is None or not (names := dataset.encoder.represent_texts(texts, runtime)):
        return None
    assert dataset.features is not None
    tables, total = {view.name: view.table for view in dataset.others}, np.zeros(1, np.float32)
    has_embedding = any(key.startswith("embedding") for key in names)
    for key, rows in names.items():
        table: Any = tables.get(key, dataset.features.table)
        table = table[:, : rows.shape[1]]  # The cosine metric may have added a column.
        if sparse.issparse(table):
            scores = centred((table @ rows.T).toarray())
            scores /= scores.std(axis=0) + scores.std() + 1e-12
            total = total + scores * 2 * (_WORDS_WEIGHT * 0.6 if has_embedding else 1)
        else:
            scores = centred(unit_rows(centred(table)) @ unit_rows(centred(rows)).T)
            total = total + scores / np.sqrt(scores.std(axis=0) * scores.std() + 1e-24)
    return _standardized(total)


def self_train(
    dataset: Dataset, names: Floats | None, voted: Matrix, class_prior: Matrix | None = None
) -> Matrix:
    """Class probabilities for each node. `voted` has the shares of its votes, or zeros."""
    # Names describe texts. Any other column would pull the classes towards its own groups.
    dataset = dataset if names is None else texts_alone(dataset)
    edges = dataset.graph.to_scipy().astype(np.float32)
    walk = sparse.diags_array(1 / np.maximum(edges.sum(axis=1), 1e-30)) @ edges
    has_vote, votes = voted.any(axis=1, keepdims=True), voted.astype(np.float32)
    is_possible = votes.any(axis=0) | (False if names is None else names.any(axis=0))
    if not is_possible.any() and len(votes) == 1:
        raise InputError(
            "all rows have the same text, and class names are judged by how the texts differ",
            "give several different texts",
            code="too_few_rows",
        )
    if not is_possible.any():
        raise InputError(
            "no class name or description shares a word with the texts",
            "describe the classes in the texts' own words, or pass embed=",
            code="names_match_nothing",
        )
    target = is_possible * (1.0 if class_prior is None else class_prior + 1e-9)

    def smoothed(scores: Floats, balance: float) -> Floats:
        own = _balanced(_SHARPNESS * scores, target, balance if class_prior is None else 1)
        proba = own = np.where(has_vote, _VOTE_WEIGHT * votes + own, own)
        for _ in range(_N_STEPS):
            proba = (1 - _ALPHA) * own + _ALPHA * (walk @ proba)
        return proba / np.maximum(proba.sum(axis=1, keepdims=True), 1e-30)

    proba = smoothed(names, _BALANCE_OF_NAMES) if names is not None else None
    tables = [] if dataset.coordinates is None else _tables(dataset)
    for _ in range(_N_ROUNDS if tables else 0):
        members = _VOTE_WEIGHT * votes + (0 if proba is None else unit_rows(proba**2, order=1))
        scores = _standardized(sum(weight * _closeness(t, members) for t, weight in tables))
        if names is not None:
            scores += _NAMES_WEIGHT * (names - scores)
        proba = smoothed(scores, _BALANCE_OF_PROTOTYPES)
    return (smoothed(0 * votes, 0) if proba is None else proba).astype(float)


def texts_alone(dataset: Dataset) -> Dataset:
    """The nodes of a table by their texts only, with the graph of the longest one.

    Other data stays as it is.
    """
    encoder = dataset.encoder
    if encoder is None or len(encoder.features_by_column) == 1 or dataset.has_given_edges:
        return dataset
    lengths = {
        column: sum(len(cell or "") for cell in cells)
        for column, cells in dataset.cells.items()
        if encoder.columns[column].kind == "text"
    }
    views = [
        view
        for column in sorted(lengths, key=lengths.__getitem__, reverse=True)
        for view in dataset.others
        if view.name.partition(" of ")[2] == column
    ]
    if not views:
        return dataset
    return replace(
        dataset,
        backend=views[0].backend,
        features=views[0].view,
        coordinates=views[0].coordinates,
        metric=make_metric("cosine"),
        others=tuple(views[1:]),
    )


def dense_views(dataset: Dataset) -> list[Floats]:
    """Each representation of the nodes as centred rows of about unit length."""
    if dataset.features is None or dataset.coordinates is None:
        return []
    features = dataset.features.table
    is_dense_embedding = dataset.is_embedding and not sparse.issparse(features)
    return [
        unit_rows(centred(features)) if is_dense_embedding else dataset.coordinates.table[:],
        *(
            v.coordinates.table if sparse.issparse(v.table) else unit_rows(centred(v.table))
            for v in dataset.others
        ),
    ]


def _tables(dataset: Dataset) -> list[tuple[Any, float]]:
    """The representations of the nodes, each with its weight. Words stay sparse."""
    assert dataset.features is not None
    tables = [dataset.features.table, *(view.table for view in dataset.others)]
    main = dense_views(replace(dataset, others=()))[0]
    tables = [main, *tables[0 if sparse.issparse(tables[0]) else 1 :]]
    return [
        (t, _WORDS_WEIGHT) if sparse.issparse(t) else (unit_rows(centred(t)), 1.0) for t in tables
    ]


def _closeness(table: Any, members: Floats) -> Floats:
    """The standardised cosine of each row with each class's centroid."""
    sums = table.T @ members
    if not sparse.issparse(table):
        return _standardized(table @ unit_rows(sums.T).T)
    # A text's own rare words would confirm its class, so it is taken out of the centroids.
    sums -= np.outer(table.mean(axis=0), members.sum(axis=0))
    return _standardized(
        centred(multiply(table, sums) - members) / (np.linalg.norm(sums, axis=0) + 1e-9)
    )


def _balanced(logits: Floats, target: Any, strength: float) -> Floats:
    """Probabilities whose class shares are pulled towards `target`, by Sinkhorn's iteration."""
    proba: Any = softmax(np.where(target > 0, logits, -np.inf))
    shares, factors = (target / target.sum()).astype(np.float32), np.ones(len(target), np.float32)
    for _ in range(12):
        totals = (1 / (proba @ factors + 1e-30)) @ proba + 1e-9
        factors = (shares * len(proba) / totals) ** strength
    return unit_rows(proba * factors, order=1)


def _as_words(name: Any) -> str:
    """Undo snake case and camel case."""
    return re.sub(r"[_-]+|(?<=[a-z])(?=[A-Z][a-z])", " ", str(name))


def _standardized(scores: Any) -> Floats:
    return np.asarray(scores / (scores.std() + 1e-12), np.float32)
