"""Label spreading at three ranges, in which every class starts with the same mass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from suffuse.labelling._backend import Local, Matrix
from suffuse.labelling._problem import Fold, Problem
from suffuse.labelling._seeds import Seeds
from suffuse.labelling._views import Extension, NeighborMean, View, Zeros
from suffuse.labelling.candidates._base import Candidate, Fitted, Prior, Scorer

_USUAL_HOPS = 5
# Shares below this are all alike: no more than a trace.
_TRACE = 1e-4
# Folds share a pass over the graph, unless reading each at all the others' nodes costs more.
_COLUMNS_PER_PASS = 80
_LARGE_FOLD = 2000


@dataclass(frozen=True)
class LogShares(Scorer, kind="log shares"):
    """The logarithm of each score's share of its row."""

    def __call__(self, rows: Any) -> Matrix:
        scores = np.maximum(rows, 0, dtype=np.float64)
        totals = scores.sum(axis=-1, keepdims=True)
        scores /= np.where(totals > 0, totals, 1)
        scores += _TRACE
        return np.log(scores, out=scores)


@dataclass(frozen=True, eq=False)
class Spreading(Candidate):
    alpha: float

    def fit(self, problem: Problem) -> Fitted:
        dataset, seeds = problem.dataset, problem.seeds
        solver, backend = replace(problem.solver, alpha=self.alpha), dataset.backend
        solution = backend.solve(solver, seeds.nodes, balanced(seeds).toarray())
        shares = backend.map(partial(np.asarray, dtype=np.float32), solution.scores)
        extension: Extension = Zeros(seeds.n_classes)
        if dataset.lookup is not None and isinstance(backend, Local):
            # One more step of the iteration gives a new row its scores.
            masses = np.where(solution.reached, solution.levels, -np.inf)
            masses -= np.log(backend.degrees) / 2
            extension = NeighborMean(dataset.lookup, shares, masses.astype(np.float32))
        return Fitted(View(shares, extension), LogShares(), solution.n_iter, solution.converged)

    @classmethod
    def score_folds(cls, group: Sequence[Self], folds: Sequence[Fold]) -> Iterator[list[Matrix]]:
        """One series of Chebyshev polynomials serves all ranges, and is read only at the probes."""
        backend, n_classes = folds[0].training.dataset.backend, folds[0].training.seeds.n_classes
        alphas = [candidate.alpha for candidate in group]
        step = max(1, _COLUMNS_PER_PASS // n_classes) if len(folds[0].held) < _LARGE_FOLD else 1
        for batch in (folds[start : start + step] for start in range(0, len(folds), step)):
            seeds = [fold.training.seeds for fold in batch]
            entries = sparse.block_diag(list(map(balanced, seeds)), format="coo")
            nodes = np.concatenate([each.nodes for each in seeds])[entries.row]
            shape = (backend.n_nodes, entries.shape[1])
            given = sparse.coo_array((entries.data, (nodes, entries.col)), shape)
            probes = np.concatenate([*(fold.held_nodes for fold in batch), batch[0].sample])
            readings = backend.probe(given, n_classes, probes, alphas)
            readings = readings.reshape(len(probes), len(alphas), len(batch), n_classes)
            ends = np.cumsum([0, *(len(fold.held) for fold in batch)])
            for number in range(len(batch)):
                own = np.r_[ends[number] : ends[number + 1], ends[-1] : len(probes)]
                yield list(LogShares()(readings[own, :, number].swapaxes(0, 1)))

    def log_influence(self, problem: Problem, node: int) -> Matrix:
        """Influence is symmetric, so one solve from the node gives that of every seed on it."""
        solver, seeds = replace(problem.solver, alpha=self.alpha), problem.seeds
        found = solver.solve(problem.dataset.graph, np.array([node]), np.ones((1, 1)), scores=False)
        levels = np.where(found.reached, found.levels, -np.inf)[seeds.nodes]
        return levels + np.log(seeds.degrees) / 2 + np.log(balanced(seeds).sum(axis=1))

    @property
    def is_costly(self) -> bool:
        return True


def propose(problem: Problem) -> list[Spreading]:
    """The far range is close to Poisson learning, which does best when labels are too few to tell.

    It must not fade between one label and the next, so it reaches further if they are far apart.
    """
    fading = max(0.005 * (_USUAL_HOPS / max(problem.seeds.hops, _USUAL_HOPS)) ** 3, 1e-4)
    return [
        Spreading("near spreading", Prior(0.02), 0.5),
        Spreading("spreading", Prior(0.26), 0.9),
        Spreading("far spreading", Prior(1.74), 1 - fading),
    ]


def balanced(seeds: Seeds) -> sparse.coo_array:
    """The seeds' shares, scaled so that in each component every class spreads the same mass.

    Otherwise the class with the most or the best connected labels floods all far nodes.
    """
    entries = seeds.shares.tocoo()
    component = np.unique(seeds.components[seeds.nodes], return_inverse=True)[1][entries.row]
    roots, largest = np.sqrt(seeds.degrees[entries.row]), np.zeros(len(seeds.nodes))
    np.maximum.at(largest, component, roots)
    roots = np.maximum(roots / largest[component], 1e-6)
    group = np.unique(component * seeds.n_classes + entries.col, return_inverse=True)[1]
    values = entries.data / np.bincount(group, entries.data * roots)[group]
    return sparse.coo_array((values, (entries.row, entries.col)), entries.shape)
