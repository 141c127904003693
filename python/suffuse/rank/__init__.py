"""Rank nodes by how often a random walker visits them."""

from suffuse.rank._pagerank import Ranking, default_max_iter, pagerank, read_distribution
from suffuse.rank._related import Related, personalized_pagerank

__all__ = [
    "Ranking",
    "Related",
    "default_max_iter",
    "pagerank",
    "personalized_pagerank",
    "read_distribution",
]
