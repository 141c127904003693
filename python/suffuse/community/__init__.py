"""Communities: groups of nodes with more edges among them than chance would give."""

from suffuse.community._louvain import Hierarchy, leiden, louvain
from suffuse.community._partition import Partition

__all__ = ["Hierarchy", "Partition", "leiden", "louvain"]
