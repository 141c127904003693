"""Clusters of rows or nodes, without labels."""

from suffuse.cluster._embedding import MAX_ITER, OBJECTIVES, TOL, Embedding, spectral_embedding
from suffuse.cluster._exemplars import Options, find_exemplars, make_space, read_constraints
from suffuse.cluster._exemplars.spaces import Euclidean
from suffuse.cluster._rounding import ROUNDINGS
from suffuse.cluster._spectral import SpectralPartition, check_clusters, spectral_clustering
from suffuse.cluster._spectral_graphs import PRECOMPUTED, Recipe

__all__ = [
    "MAX_ITER",
    "OBJECTIVES",
    "PRECOMPUTED",
    "ROUNDINGS",
    "TOL",
    "Embedding",
    "Euclidean",
    "Options",
    "Recipe",
    "SpectralPartition",
    "check_clusters",
    "find_exemplars",
    "make_space",
    "read_constraints",
    "spectral_clustering",
    "spectral_embedding",
]
