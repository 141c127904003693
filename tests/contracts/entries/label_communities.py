import numpy as np

import suffuse as sf
from contracts.registry import N_ROWS, Entry, many_rows


def pairs_of_labels(n_rows):
    draws = np.random.default_rng(1).random((n_rows, 2))
    return np.hstack([draws > 0.5, draws > 0.6])


def group(X, **options):
    Y = pairs_of_labels(N_ROWS)
    result = sf.label_communities(X, Y, 2, n_splits=1, n_rounds=5, n_init=2, **options)
    return result.labels, result.relation, result.contribution


def slow():
    X, Y = many_rows()[:20_000], pairs_of_labels(20_000)
    return lambda **options: sf.label_communities(X, Y, 2, n_rounds=10_000, **options)


ENTRIES = [Entry("label_communities", "features", group, slow=slow)]
TYPES = ["LabelCommunities", "plot"]
