"""Multi-label data: boosting with hypothesis reuse, NMF and communities of labels."""

from suffuse.multilabel._communities import label_communities
from suffuse.multilabel._mahr import fit_mahr
from suffuse.multilabel._nmf import (
    Objective,
    Penalty,
    factorize,
    mean_factor_entry,
    nndsvd_init,
    project,
    random_init,
    reconstruction_error,
)
from suffuse.multilabel._result import LabelCommunities

__all__ = [
    "LabelCommunities",
    "Objective",
    "Penalty",
    "factorize",
    "fit_mahr",
    "label_communities",
    "mean_factor_entry",
    "nndsvd_init",
    "project",
    "random_init",
    "reconstruction_error",
]
