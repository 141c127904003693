"""Builds graphs from features: dense kernels, nearest neighbours and sparse neighbour graphs."""

from suffuse.affinity._approximate import choose_search
from suffuse.affinity._dense import (
    bandwidth,
    gaussian_affinity,
    polynomial_affinity,
    sigmoid_affinity,
    squared_distances,
    stays_sparse,
)
from suffuse.affinity._graphs import (
    BRIDGE,
    ONE_SIDED,
    check_sigma,
    epsilon_graph,
    grid_graph,
    knn_graph,
)
from suffuse.affinity._index import NeighborIndex, max_edge_length
from suffuse.affinity._metrics import Metric, make_metric
from suffuse.affinity._mutual import Edges, Lookup, graph_of_rows, mutual_graph
from suffuse.affinity._near_duplicates import RowLists, pair_lengths, search_distinct_rows
from suffuse.affinity._neighbors import (
    DEFAULT_K,
    METHODS,
    Neighbors,
    check_search,
    choose_k,
    nearest_neighbors,
)
from suffuse.affinity._searches import Lists, make_search

__all__ = [
    "BRIDGE",
    "DEFAULT_K",
    "METHODS",
    "ONE_SIDED",
    "Edges",
    "Lists",
    "Lookup",
    "Metric",
    "NeighborIndex",
    "Neighbors",
    "RowLists",
    "bandwidth",
    "check_search",
    "check_sigma",
    "choose_k",
    "choose_search",
    "epsilon_graph",
    "gaussian_affinity",
    "graph_of_rows",
    "grid_graph",
    "knn_graph",
    "make_metric",
    "make_search",
    "max_edge_length",
    "mutual_graph",
    "nearest_neighbors",
    "pair_lengths",
    "polynomial_affinity",
    "search_distinct_rows",
    "sigmoid_affinity",
    "squared_distances",
    "stays_sparse",
]
