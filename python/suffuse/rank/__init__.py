"""Rank nodes by how often a random walker visits them."""

from suffuse.rank._pagerank import pagerank
from suffuse.rank._ranking import Ranking

__all__ = ["Ranking", "pagerank"]
