"""Propagation of labels and values along the edges of a graph."""

from suffuse.propagate._methods import (
    NAMES,
    label_propagation,
    label_spreading,
    poisson_learning,
    solve_shares,
)
from suffuse.propagate._probabilities import level_ties, read_prior, shift_odds, softmax
from suffuse.propagate._results import Labelling, Values, decide, make_labelling, weighted_means
from suffuse.propagate._solver import (
    MAX_ITER,
    TOL,
    Solution,
    Solver,
    SolverName,
    read_mu,
    spread_by_column_sums,
)
from suffuse.propagate._values import energy, propagate_values

__all__ = [
    "MAX_ITER",
    "NAMES",
    "TOL",
    "Labelling",
    "Solution",
    "Solver",
    "SolverName",
    "Values",
    "decide",
    "energy",
    "label_propagation",
    "label_spreading",
    "level_ties",
    "make_labelling",
    "poisson_learning",
    "propagate_values",
    "read_mu",
    "read_prior",
    "shift_odds",
    "softmax",
    "solve_shares",
    "spread_by_column_sums",
    "weighted_means",
]
