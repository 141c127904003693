"""How well the other labels cover a held-out one. Far from them all, they say nothing of it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse.affinity import nearest_neighbors
from suffuse.labelling.candidates._problem import Fold, Problem
from suffuse.labelling.data.backend import Matrix

_ALPHA = 0.99
# A label is out of reach if it is this many times worse off than nine in ten of them.
_BEYOND = 3


def is_covered(problem: Problem, folds: Sequence[Fold]) -> NDArray[np.bool_]:
    """For each seed that the folds hold out: whether other seeds are about as near as usual."""
    visits = np.concatenate([_visits(problem, fold) for fold in folds])
    covered = visits * _BEYOND > np.quantile(visits, 0.1, method="higher")
    if problem.dataset.lookup is not None:
        distances = np.concatenate([_distances(fold) for fold in folds])
        covered &= distances <= _BEYOND * np.quantile(distances, 0.9, method="lower")
    has_features = problem.dataset.has_features
    nodes = np.concatenate([fold.held_nodes for fold in folds])
    return covered if has_features is None else covered | has_features[nodes]


def _visits(problem: Problem, fold: Fold) -> Matrix:
    """How often a long random walk from each held-out seed is on one of the others."""
    backend, seeds = problem.dataset.backend, fold.training.seeds
    entries = (np.sqrt(seeds.degrees), (seeds.nodes, np.zeros_like(seeds.nodes)))
    given = sparse.coo_array(entries, (backend.n_nodes, 1))
    readings = backend.probe(given, 1, fold.held_nodes, [_ALPHA]).ravel()
    return np.maximum(readings, 0)


def _distances(fold: Fold) -> Matrix:
    """From each held-out seed to the nearest of the others."""
    coordinates = fold.training.dataset.coordinates
    assert coordinates is not None
    others, held = (coordinates.table[n] for n in (fold.training.seeds.nodes, fold.held_nodes))
    n_jobs = fold.training.solver.runtime.n_threads
    return nearest_neighbors(others, 1, queries=held, n_jobs=n_jobs).distances[:, 0]
