"""Label spreading on a kernel that is not symmetric, as scikit-learn defines it.

scikit-learn divides by the square roots of the column sums, where `label_spreading` on a directed
graph takes the row sums. On a symmetric kernel the two agree.
"""

import numpy as np
from scipy import sparse

from suffuse._base.results import warn_unless_converged
from suffuse.graph import Graph
from suffuse.propagate import Solution, Solver
from suffuse.targets import Labels


def spread_by_column_sums(solver: Solver, graph: Graph, known: Labels) -> Solution:
    """Iterate F = alpha S F + Y until each row has settled, however faint it is."""
    weights = graph.to_scipy()
    sums = weights.sum(axis=0)
    scale = sparse.diags_array(np.where(sums > 0, sums, 1) ** -0.5)
    step = solver.alpha * (scale @ weights @ scale)
    scores = np.zeros((graph.n_nodes, known.values.shape[1]))
    scores[known.rows] = known.values
    term, n_iter, converged = scores.copy(), 0, False
    while not converged and n_iter < solver.max_iter:
        term, n_iter = step @ term, n_iter + 1
        scores += term
        converged = (term.sum(axis=1) <= solver.tol * (1 - solver.alpha) * scores.sum(axis=1)).all()
    warn_unless_converged("propagation", converged, n_iter, solver.tol)
    totals = scores.sum(axis=1, keepdims=True)
    return Solution(
        scores / np.where(totals > 0, totals, 1), totals[:, 0] > 0, n_iter, bool(converged)
    )
