"""One round of self-training: a plane through many coordinates, fitted to guessed labels too.

Words that go with a class's labelled ones then count for it, though no label has them.
"""

import numpy as np
from scipy import sparse

from suffuse.labelling.candidates._linear import Linear, OnCoordinates
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.candidates.ridge import Ridge
from suffuse.labelling.data.backend import Matrix

# The surer share of each class's guesses is kept.
_KEPT = 0.5


class SelfTraining(OnCoordinates):
    def solve(self, labelled: Matrix, shares: sparse.csr_array, others: Matrix) -> Linear:
        ridge = Ridge(self.name, self.prior, self.view)
        first = ridge.solve(labelled, shares, others)
        scores = first(others)
        guesses, leads = scores.argmax(axis=1), scores.max(axis=1)
        order = np.lexsort((-leads, guesses))
        ranks = np.arange(len(order)) - np.searchsorted(guesses[order], guesses[order])
        kept = order[ranks < _KEPT * np.bincount(guesses)[guesses[order]]]
        guessed = sparse.eye_array(shares.shape[1], format="csr")[guesses[kept]]
        return ridge.solve(
            np.vstack([labelled, others[kept]]), sparse.vstack([shares, guessed], "csr"), others
        )


def propose(problem: Problem) -> list[SelfTraining]:
    return (
        SelfTraining.on_each_view("self-training", problem) if problem.dataset.is_embedding else []
    )
