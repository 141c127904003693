"""Clusters of rows or nodes, without labels."""

from suffuse.cluster._affinity_propagation.constraints import read_constraints
from suffuse.cluster._affinity_propagation.fit import find_exemplars
from suffuse.cluster._affinity_propagation.options import Options
from suffuse.cluster._affinity_propagation.similarities import Euclidean, make_space
from suffuse.cluster._find_clusters.find import Clusters, cluster_encoded, find_clusters
from suffuse.cluster._find_clusters.search import Search
from suffuse.cluster._spectral.assignment import ASSIGNMENT_METHODS
from suffuse.cluster._spectral.clustering import (
    MAX_CLUSTERS,
    SpectralPartition,
    check_clusters,
    spectral_clustering,
)
from suffuse.cluster._spectral.embedding import (
    MAX_ITER,
    OBJECTIVES,
    TOL,
    Embedding,
    spectral_embedding,
)
from suffuse.cluster._spectral.graphs import PRECOMPUTED, GraphOptions

__all__ = [
    "ASSIGNMENT_METHODS",
    "MAX_CLUSTERS",
    "MAX_ITER",
    "OBJECTIVES",
    "PRECOMPUTED",
    "TOL",
    "Clusters",
    "Embedding",
    "Euclidean",
    "GraphOptions",
    "Options",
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
