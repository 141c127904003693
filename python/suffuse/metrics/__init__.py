"""How well communities fit a graph, and how well two sets of communities agree."""

from suffuse.metrics._agreement import omega_index, overlapping_nmi
from suffuse.metrics._cuts import cut, normalized_cut, ratio_cut
from suffuse.metrics._pairs import pairwise_f_measure
from suffuse.metrics._quality import conductance, modularity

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
