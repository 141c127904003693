"""Graphs from features: full kernels, nearest neighbours and the graphs built on them."""

from suffuse.affinity._dense import (
    bandwidth,
    gaussian_affinity,
    polynomial_affinity,
    sigmoid_affinity,
)
from suffuse.affinity._graphs import epsilon_graph, grid_graph, knn_graph
from suffuse.affinity._index import NeighborIndex
from suffuse.affinity._neighbors import Neighbors, nearest_neighbors

__all__ = [
    "NeighborIndex",
    "Neighbors",
    "bandwidth",
    "epsilon_graph",
    "gaussian_affinity",
    "grid_graph",
    "knn_graph",
    "nearest_neighbors",
    "polynomial_affinity",
    "sigmoid_affinity",
]
