"""Rows that are typical of the regions which need labels most.

The graph is cut into about one region for each label, given or asked for. Regions get their turns
by how much need they hold and how few labels.
"""

import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime
from suffuse.labelling._regions import find_regions, turns_within, typical_nodes, without_noise
from suffuse.labelling.data.backend import Matrix, Positions
from suffuse.labelling.data.dataset import Dataset

# Counted as if equal. Real ones are not, so this gives about one each.
_REGIONS_PER_LABEL = 0.8
# With more regions than this for each suggestion, neighbouring ones would be chosen together.
_MAX_REGIONS_EACH = 8


def explore(
    dataset: Dataset,
    labelled: Positions,
    taken: Positions,
    needs: Matrix,
    n: int,
    seed: int,
    runtime: Runtime,
) -> Positions:
    """The best `n` nodes not `taken`, given how much each node's rows need a label near them."""
    graph, sizes = dataset.graph, dataset.n_rows.astype(float)
    has_label, is_taken = (np.isin(np.arange(graph.n_nodes), each) for each in (labelled, taken))
    wanted = min(_REGIONS_PER_LABEL * (n + len(labelled)), _MAX_REGIONS_EACH * n)
    regions = find_regions(graph, sizes, wanted, seed, runtime)
    need = np.bincount(regions, sizes * ~has_label * needs)

    # Each unlabelled node is one turn of its region. A region's error is taken to fall as
    # 1 / (labels + 1/2), and a turn gains the step from one label to the next.
    free = np.flatnonzero(~is_taken)
    offers = regions[free]
    held = np.bincount(regions, has_label)[offers] + turns_within(offers)
    gains = need[offers] / ((held + 0.5) * (held + 1.5))
    ranked = free[np.argsort(-without_noise(gains), kind="stable")]
    ranked = _unreached_first(ranked, graph.components(), sizes, labelled, n)
    return typical_nodes(graph, regions, is_taken, regions[ranked[:n]])


def _unreached_first(
    ranked: NDArray[np.intp],
    components: NDArray[np.int32],
    sizes: NDArray[np.float64],
    labelled: NDArray[np.intp],
    n: int,
) -> NDArray[np.intp]:
    """Move up the best entry of each component with no label and at least 1 / n of the rows."""
    rows = np.bincount(components, sizes)
    rows[components[labelled]] = 0
    rows[rows * n < sizes.sum()] = 0
    present, best = np.unique(components[ranked], return_index=True)
    urgency = np.zeros(len(ranked))
    urgency[best] = rows[present]
    return ranked[np.argsort(-urgency, kind="stable")]
