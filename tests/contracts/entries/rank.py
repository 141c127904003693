from functools import partial
from operator import attrgetter

import numpy as np

import suffuse as sf
from contracts.registry import Entry

TYPES = ["Ranking", "Related"]


def without_end():
    path = sf.Graph.from_edges(np.arange(99_999), np.arange(1, 100_000))
    return partial(sf.pagerank, path, method="power", tol=0, max_iter=10**9)


def every_source():
    path = sf.Graph.from_edges(np.arange(99_999), np.arange(1, 100_000))
    return partial(sf.personalized_pagerank, path, damping=1 - 1e-9, tol=1e-12)


def few_sources(data, **running):
    return sf.personalized_pagerank(data, np.arange(np.shape(data)[0])[::100], **running)


ENTRIES = [
    Entry("pagerank", "graph", sf.pagerank, scale_free=attrgetter("scores"), slow=without_end),
    Entry(
        "personalized_pagerank",
        "graph",
        few_sources,
        scale_free=attrgetter("scores"),
        slow=every_source,
    ),
]
