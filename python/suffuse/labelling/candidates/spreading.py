"""Label spreading at three ranges, in which every class starts with the same mass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from suffuse import _core
from suffuse._base.projection import quantized
from suffuse.labelling.candidates._base import Candidate, Fitted, Scorer
from suffuse.labelling.candidates._problem import Fold, Problem
from suffuse.labelling.candidates._seeds import Seeds
from suffuse.labelling.data.backend import LocalBackend, Matrix, Positions
from suffuse.labelling.data.views import NeighborMean, Transform, View, Zeros

# This is added before the logarithm, so that differences among tiny shares do not count.
_SMOOTHING = 1e-4
# Folds share a pass over the graph, unless they have so many columns that it costs more.
_COLUMNS_PER_PASS = 80
_LARGE_FOLD = 2000
_MANY_TOPICS = 32
_MANY_CLASSES, _MANY_SCORES = 64, 2**23
# Sparse walks take this many steps for each that a typical node lies from a label.
_STEPS_PER_HOP, _MIN_STEPS, _MAX_STEPS = 4, 12, 32


@dataclass(frozen=True)
class LogShares(Scorer, kind="log_shares"):
    """The logarithm of each score's share of its row."""

    def __call__(self, rows: Any) -> Matrix:
        if sparse.issparse(rows):  # Its rows are shares already.
            entries, scores = rows.tocoo(), np.full(rows.shape, np.log(_SMOOTHING), np.float32)
            scores[entries.coords] = np.log(entries.data.astype(float) + _SMOOTHING)
            return scores
        scores = np.maximum(rows, 0, dtype=np.float64)
        totals = np.einsum("...c->...", scores)[..., None]
        scores /= np.where(totals > 0, totals, 1)
        scores += _SMOOTHING
        return np.log(scores, out=scores)


@dataclass(frozen=True, eq=False)
class WeightedMeans(Scorer, kind="weighted_means", keys="mean"):
    """Divides the spread targets by the last column, the spread of ones; `mean` if that is 0."""

    mean: Matrix

    def __call__(self, rows: Any) -> Matrix:
        sums, weights = np.split(np.maximum(rows, 0, dtype=np.float64), [-1], axis=-1)
        means = np.broadcast_to(self.mean, sums.shape).copy()
        return np.divide(sums, weights, out=means, where=weights > 0).clip(0, 1)


@dataclass(frozen=True, eq=False)
class Spreading(Candidate):
    alpha: float
    # Only walks of even length count, which suits heterophilous graphs.
    two_hop: bool = False
    is_costly = needs_paths = True

    @property
    def alphas(self) -> list[float]:
        """Its scores are the mean of these spreadings. Odd walks cancel between the two signs."""
        return [-self.alpha, self.alpha] if self.two_hop else [self.alpha]

    def fit(self, problem: Problem) -> Fitted:
        dataset, seeds = problem.dataset, problem.seeds
        if self.two_hop:
            every = np.arange(dataset.backend.n_nodes)
            scores = spread_approximately([problem], every, self.alphas)[:, :, 0].mean(axis=1)
            return Fitted(View(scores, Zeros(scores.shape[1])), scorer_for(problem))
        solver, backend = replace(problem.solver, alpha=self.alpha), dataset.backend
        solution = backend.solve(solver, seeds.nodes, seed_masses(seeds, problem).toarray())
        # With many topics, these scores would be a large part of the model's file.
        is_large = dataset.is_embedding and seeds.n_classes >= _MANY_TOPICS
        to_single = quantized if is_large else partial(np.asarray, dtype=np.float32)
        shares = backend.map(to_single, solution.scores)
        transform: Transform = Zeros(shares.shape[1])
        if dataset.lookup is not None and isinstance(backend, LocalBackend):
            # One more step of the iteration gives a new row its scores.
            masses = np.where(solution.reached, solution.levels, -np.inf)
            masses -= np.log(backend.degrees) / 2
            transform = NeighborMean(dataset.lookup, shares, masses.astype(np.float32))
        return Fitted(
            View(shares, transform), scorer_for(problem), solution.n_iter, solution.converged
        )

    @classmethod
    def score_folds(cls, group: Sequence[Self], folds: Sequence[Fold]) -> Iterator[list[Matrix]]:
        """One series of Chebyshev polynomials serves all ranges, and is read only where needed."""
        alphas = sorted(alpha for candidate in group for alpha in candidate.alphas)
        for fold, spread in zip(folds, _spread_folds(folds, alphas), strict=True):
            scorer = scorer_for(fold.training)
            places = (np.searchsorted(alphas, candidate.alphas) for candidate in group)
            yield [scorer(spread[:, own].mean(axis=1)) for own in places]

    def log_influence(self, problem: Problem, node: int) -> Matrix:
        """Influence is symmetric, so one solve from the node gives that of every seed on it."""
        solver, seeds = replace(problem.solver, alpha=self.alpha), problem.seeds
        found = solver.solve(problem.dataset.graph, np.array([node]), np.ones((1, 1)), scores=False)
        levels = np.where(found.reached, found.levels, -np.inf)[seeds.nodes]
        masses = balanced_targets(seeds).sum(axis=1) if problem.task == "classes" else 1
        return levels + np.log(seeds.degrees) / 2 + np.log(masses)


class SparseSpreading(Spreading):
    """For many classes on a large neighbour graph: each node keeps only its top scores."""

    def fit(self, problem: Problem) -> Fitted:
        backend, lookup, seeds = problem.dataset.local, problem.dataset.lookup, problem.seeds
        assert lookup is not None
        given = balanced_targets(seeds).tocsr().tocoo()  # In the order of the nodes.
        # Without a floor, a seed that has no edges would round all others to 0.
        degrees = np.maximum(seeds.degrees, 1e-6 * seeds.degrees.max())
        values = given.data / np.sqrt(degrees[given.row])
        sources = zip(seeds.nodes[given.row], given.col, values / values.max(), strict=True)
        steps = min(max(_STEPS_PER_HOP * seeds.hops, _MIN_STEPS), _MAX_STEPS)
        classes, scores = _core.propagate.spread_top_scores(
            backend.graph.csr, list(sources), self.alpha, steps, backend.runtime
        )
        offsets = np.arange(0, scores.size + 1, scores.shape[1])
        parts = (scores.ravel(), classes.ravel().view(np.int32), offsets)
        shares = sparse.csr_array(parts, (len(scores), seeds.n_classes))
        shares.sum_duplicates()
        transform = NeighborMean(lookup, shares, np.zeros(len(scores), np.float32))
        return Fitted(View(shares, transform), LogShares(), steps)

    @classmethod
    def score_folds(cls, group: Sequence[Self], folds: Sequence[Fold]) -> Iterator[list[Matrix]]:
        return (
            [each.fit(fold.training).scores(fold.scored_nodes) for each in group] for fold in folds
        )


def propose(problem: Problem) -> list[Spreading]:
    """The far range is close to Poisson learning, which does best with very few labels."""
    dataset, n_classes = problem.dataset, problem.seeds.n_classes
    is_wide = n_classes > _MANY_CLASSES and n_classes * dataset.backend.n_nodes > _MANY_SCORES
    far = 1 - problem.seeds.restart_probability
    if is_wide and problem.task == "classes" and dataset.is_local_knn_graph:
        return [SparseSpreading.named("far spreading", problem, far)]
    found = [
        Spreading.named("near spreading", problem, 0.5),
        Spreading.named("spreading", problem, 0.9),
        Spreading.named("far spreading", problem, far),
    ]
    if problem.dataset.has_given_edges:
        found.append(Spreading.named("two-hop spreading", problem, 0.95, True))
    return found


def spread_approximately(
    problems: Sequence[Problem], nodes: Positions, alphas: list[float]
) -> Matrix:
    """Approximate spreading of several problems on one graph, by node, alpha, problem, class."""
    backend = problems[0].dataset.backend
    entries = sparse.block_diag([seed_masses(each.seeds, each) for each in problems], format="coo")
    sources = np.concatenate([each.seeds.nodes for each in problems])[entries.row]
    given = sparse.coo_array(
        (entries.data, (sources, entries.col)), (backend.n_nodes, entries.shape[1])
    )
    width = entries.shape[1] // len(problems)
    spread = backend.probe(given, width, nodes, alphas)
    return spread.reshape(len(nodes), len(alphas), len(problems), width)


def _spread_folds(folds: Sequence[Fold], alphas: list[float]) -> Iterator[Matrix]:
    """For each fold, the spread scores by node, alpha and class."""
    step = max(1, _COLUMNS_PER_PASS // folds[0].training.seeds.n_classes)
    step = step if len(folds[0].held) < _LARGE_FOLD else 1
    for batch in (folds[start : start + step] for start in range(0, len(folds), step)):
        nodes = np.concatenate([*(fold.held_nodes for fold in batch), batch[0].sample])
        spread = spread_approximately([fold.training for fold in batch], nodes, alphas)
        ends = np.cumsum([0, *(len(fold.held) for fold in batch)])
        for number in range(len(batch)):
            yield spread[np.r_[ends[number] : ends[number + 1], ends[-1] : len(nodes)], :, number]


def seed_masses(seeds: Seeds, problem: Problem) -> sparse.coo_array:
    """What each seed spreads, in the columns that `scorer_for` reads."""
    if problem.task == "classes":
        return balanced_targets(seeds)
    return sparse.hstack([seeds.targets, np.ones((len(seeds.nodes), 1))], format="coo")


def scorer_for(problem: Problem) -> Scorer:
    if problem.task == "classes":
        return LogShares()
    return WeightedMeans(problem.seeds.counts / len(problem.seeds.nodes))


def balanced_targets(seeds: Seeds) -> sparse.coo_array:
    """The seeds' targets, scaled so that in each component every class spreads the same mass.

    Otherwise the class with the most or the best connected labels would win all distant nodes.
    """
    entries = seeds.targets.tocoo()
    component = np.unique(seeds.components[seeds.nodes], return_inverse=True)[1][entries.row]
    roots, largest = np.sqrt(seeds.degrees[entries.row]), np.zeros(len(seeds.nodes))
    np.maximum.at(largest, component, roots)
    roots = np.maximum(roots / largest[component], 1e-6)
    group = np.unique(component * seeds.n_classes + entries.col, return_inverse=True)[1]
    values = entries.data / np.bincount(group, entries.data * roots)[group]
    return sparse.coo_array((values, (entries.row, entries.col)), entries.shape)
