"""Pictures of results, as matplotlib figures. Drawing needs `suffuse[plot]`."""

from suffuse.plot._figure import save
from suffuse.plot._label_communities import community_network, label_communities, relation_heatmap

__all__ = ["community_network", "label_communities", "relation_heatmap", "save"]
