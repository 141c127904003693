from functools import partial
from operator import attrgetter

import numpy as np

import suffuse as sf
from contracts.registry import Entry

TYPES = ["Ranking"]


def without_end():
    path = sf.Graph.from_edges(np.arange(99_999), np.arange(1, 100_000))
    return partial(sf.pagerank, path, method="power", tol=0, max_iter=10**9)


ENTRIES = [
    Entry("pagerank", "graph", sf.pagerank, scale_free=attrgetter("scores"), slow=without_end)
]
