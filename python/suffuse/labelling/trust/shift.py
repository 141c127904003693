"""Finds unlabelled rows that a shift, such as a batch effect, has cut off from the labels.

The graph has no useful edges to such rows, but their features still tell their classes. Rows of an
unseen class are cut off too, and must not be taken for them.
"""

import numpy as np
from numpy.typing import NDArray

from suffuse.labelling.candidates import Problem
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.trust.novelty import LOG_FAR, MAX_UNCOVERED, NodeNovelty
from suffuse.labelling.trust.remoteness import Anchors

_MIN_HELD, _MIN_NODES, _MIN_SHARE = 10, 20, 0.05
_SAMPLE_SIZE = 1000
# One offset must explain all but this share of the excess squared distance to the labels.
_MAX_UNEXPLAINED = 1 / 3
# A single unseen class varies less than the labelled classes together do.
_MIN_VARIANCE_RATIO = 0.6
_MIN_NEAR_SHARE = 0.8


def find_shifted_nodes(problem: Problem, novelty: NodeNovelty) -> NDArray[np.bool_] | None:
    """A mask of the remote nodes, if they are many and look like the others plus an offset."""
    dataset, seeds, held = problem.dataset, problem.seeds, novelty.held_remoteness
    if dataset.has_given_edges or dataset.coordinates is None or len(held) < _MIN_HELD:
        return None
    is_remote, (walks, distances) = ~seeds.reached() | novelty.is_outlier, novelty.remoteness.T
    if novelty.uncovered >= MAX_UNCOVERED:
        is_remote |= walks > np.quantile(held[:, 0], 0.95)
    is_remote[seeds.nodes] = False
    # A new row gets no answer beyond this distance either.
    is_shifted = is_remote & (distances <= np.quantile(held[:, 1], 0.99) + LOG_FAR)
    least = max(_MIN_NODES, _MIN_SHARE * len(is_remote), _MIN_NEAR_SHARE * is_remote.sum())
    if is_shifted.sum() < least:
        return None
    rng = np.random.default_rng(problem.random_seed)
    remote, labelled = (
        dataset.coordinates.table[np.sort(rng.permutation(nodes)[:_SAMPLE_SIZE])].astype(float)
        for nodes in (np.flatnonzero(is_shifted), seeds.nodes)
    )
    return is_shifted if _is_offset(remote, labelled) else None


def _is_offset(remote: Matrix, labelled: Matrix) -> bool:
    points, others = labelled[np.arange(len(labelled)) % 5 > 0], labelled[::5]
    moved = remote - remote.mean(axis=0) + labelled.mean(axis=0)
    typical, before, after = (
        np.exp(2 * np.median(Anchors(points)(rows, np.float64))) for rows in (others, remote, moved)
    )
    is_explained = after - typical <= _MAX_UNEXPLAINED * (before - typical) and before > typical
    variance_ratio = remote.var(axis=0).sum() / labelled.var(axis=0).sum()
    return bool(is_explained and variance_ratio >= _MIN_VARIANCE_RATIO)
