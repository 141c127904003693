"""Clusters of rows or nodes, without labels."""

from suffuse.cluster._embedding import MAX_ITER, OBJECTIVES, TOL, Embedding, spectral_embedding
from suffuse.cluster._exemplars import Options, find_exemplars, make_space, read_constraints
from suffuse.cluster._exemplars.spaces import Euclidean
from suffuse.cluster._find import Clusters, cluster_encoded, find_clusters
from suffuse.cluster._rounding import ROUNDINGS
from suffuse.cluster._search import Search
from suffuse.cluster._spectral import (
    MAX_CLUSTERS,
    SpectralPartition,
    check_clusters,
    spectral_clustering,
)
from suffuse.cluster._spectral_graphs import PRECOMPUTED, Recipe

__all__ = [
    "MAX_CLUSTERS",
    "MAX_ITER",
    "OBJECTIVES",
    "PRECOMPUTED",
    "ROUNDINGS",
    "TOL",
    "Clusters",
    "Embedding",
    "Euclidean",
    "Options",
    "Recipe",
    "Search",
    "SpectralPartition",
    "check_clusters",
    "cluster_encoded",
    "find_clusters",
    "find_exemplars",
    "make_space",
    "read_constraints",
    "spectral_clustering",
    "spectral_embedding",
]
