"""Clusters of rows or nodes, without labels."""

from suffuse.cluster._embedding import Embedding, spectral_embedding
from suffuse.cluster._spectral import SpectralPartition, spectral_clustering

__all__ = ["Embedding", "SpectralPartition", "spectral_clustering", "spectral_embedding"]
