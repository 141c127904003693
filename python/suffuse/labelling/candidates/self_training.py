"""One round of self-training: a ridge classifier that is fitted again with pseudo-labels.

A word then counts for a class if it occurs with that class's words, even in no labelled row.
"""

import numpy as np
from scipy import sparse

from suffuse._base.arrays import rank_within
from suffuse._base.runtime import Runtime
from suffuse.labelling.candidates._linear import Linear, LinearCandidate
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.candidates.ridge import Ridge
from suffuse.labelling.data.backend import Matrix

# The most confident share of each class's pseudo-labels is kept.
_KEPT = 0.5


class SelfTraining(LinearCandidate):
    def solve(
        self, labelled: Matrix, targets: sparse.csr_array, unlabelled: Matrix, runtime: Runtime
    ) -> Linear:
        ridge = Ridge(self.name, self.prior, self.view)
        first = ridge.solve(labelled, targets, unlabelled, runtime)
        scores = first(unlabelled)
        predicted, best = scores.argmax(axis=1), scores.max(axis=1)
        order = np.lexsort((-best, predicted))
        ranks = rank_within(predicted[order])
        kept = order[ranks < _KEPT * np.bincount(predicted)[predicted[order]]]
        pseudo = sparse.eye_array(targets.shape[1], format="csr")[predicted[kept]]
        return ridge.solve(
            np.vstack([labelled, unlabelled[kept]]),
            sparse.vstack([targets, pseudo], "csr"),
            unlabelled,
            runtime,
        )


def propose(problem: Problem) -> list[SelfTraining]:
    if not problem.dataset.is_embedding:
        return []
    return SelfTraining.on_each_view("self-training", problem)
