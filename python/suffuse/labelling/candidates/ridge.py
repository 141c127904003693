"""A ridge classifier with balanced class weights."""

import numpy as np
from scipy import sparse

from suffuse._base.runtime import Runtime
from suffuse.labelling.candidates._linear import Linear, LinearCandidate
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.data.backend import Matrix

_PENALTY = 1.0


class Ridge(LinearCandidate):
    def solve(
        self, labelled: Matrix, targets: sparse.csr_array, unlabelled: Matrix, runtime: Runtime
    ) -> Linear:
        counts = targets.sum(axis=0)
        weights = targets @ np.divide(1, counts, out=np.zeros_like(counts), where=counts > 0)
        weights *= len(weights) / weights.sum()
        mean = weights @ labelled / len(weights)
        weighted = (labelled - mean) * weights[:, None]
        gram = weighted.T @ (labelled - mean) + _PENALTY * np.eye(len(mean))
        slopes = np.linalg.solve(gram, (targets.T @ weighted).T)
        return Linear(slopes, targets.T @ weights / len(weights) - mean @ slopes)


def propose(problem: Problem) -> list[Ridge]:
    return Ridge.on_each_view("ridge", problem)
