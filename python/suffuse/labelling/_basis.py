"""What the trials found, which still holds after a few more labels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse.labelling._assessment import Assessment
from suffuse.labelling._ensemble import Ensemble
from suffuse.labelling._novelty import Novelty
from suffuse.labelling.candidates import Candidate
from suffuse.labelling.candidates._seeds import NodeLabels

# The trials are held again once the labels have grown by more than this factor.
_GROWTH = 1.25


class Basis(NamedTuple):
    """The labels that were tried, and all that was chosen or measured with them."""

    labels: NodeLabels
    classes: NDArray[Any]
    checks: Any
    # Whether there was no prior, and no classifier of the user's.
    is_plain: bool
    chosen: list[Candidate]
    ensemble: Ensemble
    novelty: Novelty
    assessment: Assessment

    def holds_for(self, labels: NodeLabels, classes: NDArray[Any], checks: Any) -> bool:
        """Whether `labels` are the same, but for a few more of the same classes."""
        tried = self.labels
        if not self.is_plain or len(self.novelty.apart):
            return False
        if labels.counts.sum() > _GROWTH * tried.counts.sum():
            return False
        if not (np.array_equal(classes, self.classes) and np.array_equal(checks, self.checks)):
            return False
        kept = np.flatnonzero(np.isin(labels.nodes, tried.nodes))
        return len(kept) == len(tried.nodes) and (labels.sums[kept] != tried.sums).nnz == 0
