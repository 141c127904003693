"""Communities: groups of nodes with more edges among them than chance would give."""

from suffuse.community._assignment import community_ids, read_assignment, with_sorted_ids
from suffuse.community._louvain import Hierarchy, leiden, louvain
from suffuse.community._lpa import SYNCHRONOUS_ROUNDS, LpaPartition, lpa
from suffuse.community._partition import Partition, members_of
from suffuse.community._slpa import Cover, slpa

__all__ = [
    "SYNCHRONOUS_ROUNDS",
    "Cover",
    "Hierarchy",
    "LpaPartition",
    "Partition",
    "community_ids",
    "leiden",
    "louvain",
    "lpa",
    "members_of",
    "read_assignment",
    "slpa",
    "with_sorted_ids",
]
