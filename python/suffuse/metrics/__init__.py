"""How well communities fit a graph, and how well two sets of communities agree."""

from suffuse.metrics._agreement import omega_index, overlapping_nmi, pairwise_f_measure
from suffuse.metrics._quality import conductance, cut, modularity, normalized_cut, ratio_cut

__all__ = [
    "conductance",
    "cut",
    "modularity",
    "normalized_cut",
    "omega_index",
    "overlapping_nmi",
    "pairwise_f_measure",
    "ratio_cut",
]
