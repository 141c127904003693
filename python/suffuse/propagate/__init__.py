"""Let labels and values flow from the nodes that have them to the rest."""

from suffuse.propagate._energy import energy
from suffuse.propagate._extend import weighted_means
from suffuse.propagate._labelling import Labelling, decide, make_labelling
from suffuse.propagate._methods import (
    NAMES,
    label_propagation,
    label_spreading,
    poisson_learning,
    solve_shares,
)
from suffuse.propagate._probabilities import level_ties, read_prior, shift_odds, softmax
from suffuse.propagate._solver import MAX_ITER, TOL, Solution, Solver, SolverName, read_mu
from suffuse.propagate._values import Values, propagate_values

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
    "weighted_means",
]
