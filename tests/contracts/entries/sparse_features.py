from functools import partial

import numpy as np
from scipy import sparse

import suffuse as sf
from contracts.registry import Entry


def as_sparse(X):
    """So that every promise is put to the sparse search, whichever container it hands over."""
    return X if sparse.issparse(X) else sparse.csr_array(X.astype(X.dtype.newbyteorder("=")))


def index(X, **options):
    found = sf.NeighborIndex(as_sparse(X), merge=True, **options)
    return found.graph(), found.weights_to(X)


def cosine(X, **options):
    return sf.nearest_neighbors(X, 5, "cosine", **options).distances


def many_sparse_rows():
    return sparse.random_array(
        (400_000, 1000), density=0.005, random_state=np.random.default_rng(0)
    )


ENTRIES = [
    Entry("NeighborIndex", "features", index, slow=lambda: partial(index, many_sparse_rows())),
    Entry(
        "epsilon_graph",
        "features",
        lambda X, **options: sf.epsilon_graph(as_sparse(X), 0.05, metric="cosine", **options),
        slow=lambda: partial(sf.epsilon_graph, many_sparse_rows(), 1e-9),
    ),
    Entry("nearest_neighbors", "features", cosine),
]
