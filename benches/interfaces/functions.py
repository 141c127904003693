"""The functions that take rows, and those that take a graph."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import inputs
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import cg
from sklearn import cluster, manifold, neighbors
from sklearn.base import clone
from sklearn.metrics import pairwise
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multioutput import MultiOutputClassifier
from sklearn.semi_supervised import LabelPropagation, LabelSpreading

import suffuse as sf
from interfaces import Case
from interfaces.data import Rows

FOLDS = KFold(5, shuffle=True, random_state=0)
SUPERVISED = "scikit-learn, with 5 folds"
# Auditing fits on every row, so its input is cut to this many.
MAX_AUDITED = 5000


def of_rows(rows: Rows) -> Iterator[Case]:
    data, truth, encode, classifier, regressor = rows
    y, rng = rows.y, np.random.default_rng(0)
    known, k = np.flatnonzero(y >= 0), truth.max() + 1
    values, tags = truth + rng.normal(size=len(y)), (truth[:, None] >> np.arange(3)) % 2

    def supervised(model: Any, targets: np.ndarray) -> object:
        X = encode(data)
        held_out = cross_val_predict(model, X[known], targets[known], cv=FOLDS)
        return held_out, clone(model).fit(X[known], targets[known]).predict(X)

    peer = partial(supervised, classifier, truth)
    yield Case("label", partial(sf.label, data, y), SUPERVISED, peer)
    fitted = partial(sf.GraphClassifier().fit, data, y)
    if hasattr(data, "iloc"):
        yield Case("GraphClassifier", fitted, SUPERVISED, peer)
    ours = partial(sf.label_values, data, np.where(y >= 0, values, np.nan))
    yield Case("label_values", ours, SUPERVISED, partial(supervised, regressor, values))
    ours = partial(sf.label_tags, data, np.where(y[:, None] >= 0, tags, np.nan))
    per_tag = partial(supervised, MultiOutputClassifier(classifier), tags)
    yield Case("label_tags", ours, SUPERVISED, per_tag)

    result = cache(partial(sf.label, data, y))
    model = cache(lambda: clone(classifier).fit(encode(data)[known], truth[known]))
    ours, peer = (lambda: result().model.predict(data)), (lambda: model().predict(encode(data)))
    yield Case("predict", ours, "scikit-learn", peer)
    yield Case("accepted", lambda: result().accepted(0.9))
    yield Case("explain", lambda: result().explain(1))

    def by_margin(targets: np.ndarray) -> object:
        X = encode(data)
        return np.sort(clone(classifier).fit(X[known], targets[known]).predict_proba(X))

    sampling = "scikit-learn, by margin"
    yield Case("suggest", partial(sf.suggest, data, y, 20), sampling, partial(by_margin, truth))
    ours = partial(sf.suggest, data, y, 20, find=0)
    yield Case("suggest(find=)", ours, sampling, partial(by_margin, truth == 0))
    some, given = data[:MAX_AUDITED], truth[:MAX_AUDITED]
    yield Case(
        "find_label_errors",
        partial(sf.find_label_errors, some, given),
        SUPERVISED,
        lambda: cross_val_predict(classifier, encode(some), given, method="predict_proba"),
    )
    means = cluster.KMeans(k, n_init=10, random_state=0)
    ours = partial(sf.find_clusters, data)
    yield Case("find_clusters", ours, "KMeans", lambda: means.fit(encode(data)))

    draws = rng.random((len(y), 3))
    votes = np.where(draws < 0.2, rng.integers(k, size=draws.shape), truth[:, None])
    votes = pd.DataFrame(votes).where(draws < 0.5)
    voted = np.flatnonzero(votes.notna().any(axis=1))

    def on_first_votes() -> object:
        X, first = encode(data), votes.bfill(axis=1)[0].to_numpy()
        return clone(classifier).fit(X[voted], first[voted]).predict(X)

    ours = partial(sf.label, data, votes=votes)
    yield Case("label(votes=)", ours, "scikit-learn, on the votes", on_first_votes)
    if hasattr(data, "iloc"):
        yield Case("combine_votes", partial(sf.combine_votes, votes), "pandas' mode", votes.T.mode)
        yield from _of_features(encode(data)[:20_000], truth[:20_000])


def _of_features(X: np.ndarray, truth: np.ndarray) -> Iterator[Case]:
    few, y = X[:4000], inputs.draw_labels(truth, 0)
    search = partial(neighbors.kneighbors_graph, X, 10, n_jobs=-1)
    pairs = {
        "nearest_neighbors": (partial(sf.nearest_neighbors, X, 10), search),
        "knn_graph": (partial(sf.knn_graph, X, 10), search),
        "epsilon_graph": (
            partial(sf.epsilon_graph, X, 3),
            partial(neighbors.radius_neighbors_graph, X, 3, n_jobs=-1),
        ),
        "gaussian_affinity": (
            partial(sf.gaussian_affinity, few),
            partial(pairwise.rbf_kernel, few),
        ),
        "polynomial_affinity": (
            partial(sf.polynomial_affinity, few),
            partial(pairwise.polynomial_kernel, few),
        ),
        "sigmoid_affinity": (
            partial(sf.sigmoid_affinity, few),
            partial(pairwise.sigmoid_kernel, few),
        ),
        "LabelSpreading": (
            partial(sf.LabelSpreading("knn").fit, X, y),
            partial(LabelSpreading("knn", n_jobs=-1).fit, X, y),
        ),
        "LabelPropagation": (
            partial(sf.LabelPropagation("knn").fit, X, y),
            partial(LabelPropagation("knn", n_jobs=-1).fit, X, y),
        ),
    }
    for name, (ours, peer) in pairs.items():
        yield Case(name, ours, "scikit-learn", peer)


def of_graph(matrix: sparse.csr_array, communities: np.ndarray) -> Iterator[Case]:
    import networkit

    graph, other = sf.Graph(matrix), inputs.to_igraph(matrix)
    quick, truth = inputs.to_networkit(matrix), np.asarray(communities, int) % 10
    y, signal = inputs.draw_at_random(truth, len(truth) // 20), truth.astype(float)

    def spread(targets: np.ndarray) -> object:
        system = sparse.eye_array(len(y)) + 9 * csgraph.laplacian(matrix, normed=True)
        return [cg(system.tocsr(), column * (y >= 0), rtol=1e-4) for column in targets]

    on_classes, solver = partial(spread, np.eye(10)[truth].T), "SciPy's conjugate gradients"
    for function in (sf.label, sf.label_spreading, sf.label_propagation, sf.poisson_learning):
        yield Case(function.__name__, partial(function, graph, y), solver, on_classes)
    ours = partial(sf.propagate_values, graph, np.where(y >= 0, signal, np.nan))
    yield Case("propagate_values", ours, solver, partial(spread, signal[None]))
    yield Case("suggest", partial(sf.suggest, graph, y, 20), solver, on_classes)
    yield Case("find_label_errors", partial(sf.find_label_errors, graph, y), solver, on_classes)
    methods = networkit.community
    for function, method in [
        (sf.louvain, methods.PLM),
        (sf.leiden, methods.ParallelLeiden),
        (sf.find_clusters, methods.ParallelLeiden),
        (sf.lpa, methods.PLP),
    ]:
        peer = partial(lambda method: method(quick).run(), method)
        yield Case(function.__name__, partial(function, graph), "NetworKit", peer)
    yield Case("pagerank", partial(sf.pagerank, graph), "igraph", other.pagerank)
    yield Case(
        "personalized_pagerank",
        partial(sf.personalized_pagerank, graph, range(10)),
        "igraph",
        lambda: [other.personalized_pagerank(reset_vertices=node) for node in range(10)],
    )
    ours = partial(sf.metrics.modularity, graph, truth)
    yield Case("modularity", ours, "igraph", partial(other.modularity, truth.tolist()))
    yield Case(
        "laplacian", partial(sf.laplacian, graph), "SciPy", partial(csgraph.laplacian, matrix)
    )
    yield Case("degrees", partial(sf.degrees, graph), "SciPy", partial(matrix.sum, axis=1))
    yield Case(
        "spectral_embedding",
        partial(sf.spectral_embedding, graph, 8),
        "scikit-learn",
        partial(manifold.spectral_embedding, matrix, n_components=8, eigen_solver="lobpcg"),
    )
