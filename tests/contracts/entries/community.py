from functools import partial

import numpy as np
from scipy import sparse

import suffuse as sf
from contracts.registry import Entry

TYPES = ["Hierarchy", "Partition"]


def endless():
    """An ensemble on a graph with no communities to agree on."""
    return partial(sf.leiden, sparse.random_array((20_000,) * 2, density=1e-3, rng=0), ensemble=500)


def labels(result):
    return np.asarray(result.labels)


def potts(data, **running):
    """Through a Graph, which refuses the negative weights that the objective alone would take."""
    return sf.leiden(sf.Graph(data, n_jobs=running.get("n_jobs")), objective="cpm", **running)


ENTRIES = [
    Entry("louvain", "graph", sf.louvain, scale_free=labels),
    Entry("leiden", "graph", sf.leiden, scale_free=labels, slow=endless),
    Entry("leiden", "graph", potts, scale_free=labels),
]
