from functools import partial

import numpy as np

import suffuse as sf
from contracts.registry import Entry, many_rows

TYPES = ["Neighbors"]


def on_features(name, *arguments, quadratic=False):
    def call(X, **options):
        return getattr(sf, name)(X, *arguments, **options)

    slow = None if quadratic else lambda: partial(call, many_rows(), method="exact")
    return Entry(name, "features", call, quadratic=quadratic, slow=slow)


def grid(X, **options):
    """Takes the sample for one grey image."""
    return sf.grid_graph(X, **options)


def index(X, **options):
    found = sf.NeighborIndex(X, merge=True, **options)
    return found.graph(), found.weights_to(X)


def approximate_index(X, **options):
    """Adds the mirror images, since the sample alone is small enough to be searched exactly."""
    rows = sf.NeighborIndex(X, **options).features
    found = sf.NeighborIndex(
        np.vstack([rows, rows[:, ::-1]]), method="approximate", merge=True, **options
    )
    return found.neighbors, found.graph(), found.weights_to(X)


ENTRIES = [
    Entry(
        "NeighborIndex",
        "dense features",
        approximate_index,
        slow=lambda: partial(sf.NeighborIndex, many_rows(), method="approximate"),
    ),
    Entry("NeighborIndex", "features", index),
    on_features("gaussian_affinity", quadratic=True),
    on_features("polynomial_affinity", quadratic=True),
    on_features("sigmoid_affinity", quadratic=True),
    on_features("nearest_neighbors", 5),
    on_features("knn_graph", 5),
    Entry(
        "epsilon_graph",
        "features",
        partial(sf.epsilon_graph, epsilon=22),
        slow=lambda: partial(sf.epsilon_graph, many_rows(), 1.5),
    ),
    Entry("bandwidth", "features", sf.bandwidth),
    Entry("grid_graph", "dense features", grid),
]
