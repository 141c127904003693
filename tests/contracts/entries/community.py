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


ENTRIES = [
    Entry("louvain", "graph", sf.louvain, scale_free=labels),
    Entry("leiden", "graph", sf.leiden, scale_free=labels, slow=endless),
    Entry("leiden", "graph", partial(sf.leiden, objective="cpm"), scale_free=labels),
]
