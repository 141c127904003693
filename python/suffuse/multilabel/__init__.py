"""Multi-label data: boosting with reuse, and the communities of labels that it shows."""

from suffuse.multilabel._communities import label_communities
from suffuse.multilabel._result import LabelCommunities

__all__ = ["LabelCommunities", "label_communities"]
