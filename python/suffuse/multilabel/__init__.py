"""Multi-label data: boosting with reuse, and the communities of labels that it shows."""

from suffuse.multilabel._communities import label_communities
from suffuse.multilabel._mahr import fit_mahr
from suffuse.multilabel._nmf import Objective, Penalty, factorize, project, reconstruction_error
from suffuse.multilabel._nmf_starts import random_start, svd_start, typical_entry
from suffuse.multilabel._result import LabelCommunities

__all__ = [
    "LabelCommunities",
    "Objective",
    "Penalty",
    "factorize",
    "fit_mahr",
    "label_communities",
    "project",
    "random_start",
    "reconstruction_error",
    "svd_start",
    "typical_entry",
]
