"""Communities: groups of nodes with more edges among them than chance would give."""

from suffuse.community._louvain import Hierarchy, leiden, louvain
from suffuse.community._lpa import LpaPartition, lpa
from suffuse.community._partition import Partition
from suffuse.community._slpa import Cover, slpa

__all__ = ["Cover", "Hierarchy", "LpaPartition", "Partition", "leiden", "louvain", "lpa", "slpa"]
