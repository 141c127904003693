"""Plots of results, as matplotlib figures. They need matplotlib to be installed."""

from suffuse.plot._clusters import clusters, eigengap, exemplars
from suffuse.plot._communities import communities
from suffuse.plot._figure import check_savable as check_savable
from suffuse.plot._figure import save
from suffuse.plot._label_communities import check_drawable as check_drawable
from suffuse.plot._label_communities import community_network, label_communities, relation_heatmap
from suffuse.plot._labels import labels
from suffuse.plot._layout import contract_to_sample as contract_to_sample
from suffuse.plot._layout import force_layout as force_layout
from suffuse.plot._per_class import per_class
from suffuse.plot._ranks import MAX_BARS as MAX_BARS
from suffuse.plot._ranks import N_BARS as N_BARS
from suffuse.plot._ranks import top_ranks

__all__ = [
    "clusters",
    "communities",
    "community_network",
    "eigengap",
    "exemplars",
    "label_communities",
    "labels",
    "per_class",
    "relation_heatmap",
    "save",
    "top_ranks",
]
