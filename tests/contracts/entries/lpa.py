from functools import partial
from operator import attrgetter

import numpy as np

import suffuse as sf
from contracts.registry import Entry

TYPES = ["Cover", "LpaPartition"]


def path(n):
    return sf.Graph.from_edges(np.arange(n - 1), np.arange(1, n))


ENTRIES = [
    Entry(
        "lpa",
        "graph",
        sf.lpa,
        scale_free=attrgetter("labels"),
        # The smallest label travels one step a round.
        slow=lambda: partial(sf.lpa, path(100_000), "synchronous", "smallest", max_iter=10**9),
    ),
    Entry(
        "slpa",
        "graph",
        partial(sf.slpa, iterations=10),
        scale_free=lambda cover: cover.memberships.indices,
        slow=lambda: partial(sf.slpa, sf.Graph(np.ones((500, 500))), 50_000),
    ),
]
