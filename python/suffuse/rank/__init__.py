"""Rank nodes by how often a random walker visits them."""

from suffuse.rank._pagerank import Ranking, as_shares, enough_iterations, pagerank
from suffuse.rank._related import Related, personalized_pagerank

__all__ = [
    "Ranking",
    "Related",
    "as_shares",
    "enough_iterations",
    "pagerank",
    "personalized_pagerank",
]
