"""Finds the texts and images that are about something else than the fitted ones.

In many dimensions no row is three times as far away as usual, so the rule for tables never applies.
A row is judged instead by its similarity to its k-th nearest fitted row, which needs no batch.
"""

from typing import Any

import numpy as np

from suffuse.affinity import Lookup
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.data.dataset import Dataset

_MIN_NODES = 100
# At most this share of the new rows that are on topic gets no answer.
_FALSE_ALARM_RATE = 0.02
# A row is never off topic if its similarity is this share of the median. Nearly uniform data would
# otherwise lose its rows to the slightest difference.
_MAX_RELATIVE_SIMILARITY = 0.7


def similarities(lookup: Lookup, radii: Matrix, known: Any) -> Matrix:
    """The similarity of rows to their k-th neighbours, times the share of them that is `known`."""
    if not lookup.metric.unit_rows:
        return 1 / np.maximum(radii, 1e-30)
    return np.maximum(1 - radii**2 / 2, 0) * (1 if known is None else known)


def node_similarities(dataset: Dataset) -> Matrix | None:
    """Those of the nodes, if they are texts, images or embeddings, and enough to compare."""
    lookup = dataset.lookup
    if lookup is None or not dataset.is_content or len(lookup.radii) < _MIN_NODES:
        return None
    return similarities(lookup, lookup.radii, dataset.known)


def similarity_ceiling(of_nodes: Matrix) -> float:
    """The similarity above which no row is off topic."""
    return _MAX_RELATIVE_SIMILARITY * float(np.median(of_nodes))


def min_similarity(on_topic: Matrix) -> float:
    """The similarity below which a new row is off topic."""
    return min(float(np.quantile(on_topic, _FALSE_ALARM_RATE)), similarity_ceiling(on_topic))
