"""How unlike every labelled class a row is, and what follows for its confidence.

A row's strangeness adds up how seldom walks from it meet a label, how far the nearest is, and how
unsure the ensemble is. Held-out labels show what is usual for a known class, and held-out classes
what is usual for an unknown one.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse._features import blocks_of_rows
from suffuse._stored import Stored
from suffuse.labelling._backend import Matrix, Positions
from suffuse.labelling._problem import Fold, Problem
from suffuse.labelling._remoteness import measure_remoteness
from suffuse.labelling._stacking import Stacked
from suffuse.labelling._views import Extension

# The least spread of each signal: walks, distance and doubt. Finer differences mean nothing.
_LEAST_SPREADS = np.array([0.4, 0.1, 1.0])
# Distance counts only beyond what is usual, in spreads.
_USUAL_DISTANCE = 0.5
_GROUPS_OF_CLASSES = 5
# Rows are in excess only where they are this many times as many as the held-out labels foretell.
_CHANCE = 2.0
# A node is set apart if most like it are in excess, and walks meet a label this seldom.
_MOSTLY, _SELDOM = 0.7, -np.log(0.03)
# So is an island without labels that lies this much further from them than other rows do.
_FAR_ISLAND = np.log(3)


@dataclass(frozen=True, eq=False)
class Novelty(Stored, kind="novelty"):
    """From a row's remoteness and confidence to its novelty, and from that to a discount."""

    remoteness: Extension
    centres: Matrix
    spreads: Matrix
    # The strangeness at which known and unknown classes are as likely, and the slope there.
    midpoint: float
    slope: float
    # At these novelties, these shares of the rows are more than the labels account for.
    levels: Matrix
    excesses: Matrix

    def __call__(self, remoteness: Matrix, proba: Matrix) -> Matrix:
        strangeness = _strangeness(_signals(remoteness, proba), self.centres, self.spreads)
        return _squashed(self.slope * (strangeness - self.midpoint))

    def excess(self, novelty: Matrix) -> Matrix:
        """The chance that a row is of a kind that no label stands for."""
        return np.interp(novelty, self.levels, self.excesses, left=0)


def temper(proba: Matrix, excess: Matrix) -> None:
    """In place: the share `excess` of each row goes evenly to its classes, whose order stays."""
    for block in blocks_of_rows(proba):
        rows = block.start + np.flatnonzero(excess[block])
        possible = proba[rows] > 0
        even = possible / np.maximum(possible.sum(axis=1, keepdims=True), 1)
        proba[rows] += excess[rows, None] * (even - proba[rows])


class Novel(NamedTuple):
    """The model, each node's novelty, the nodes that get no label, and the share in excess."""

    model: Novelty
    of_nodes: Matrix
    apart: NDArray[np.bool_]
    uncovered: float


def fit_novelty(problem: Problem, folds: list[Fold], stacked: Stacked, confidence: Matrix) -> Novel:
    """Calibrate it on the labels, given the ensemble's `confidence` in each node."""
    seeds, sample = problem.seeds, problem.unlabelled
    classes = _groups_of_classes(problem)
    remoteness = measure_remoteness(problem, [*(fold.held for fold in folds), *classes])
    signals = _signals(remoteness.table, confidence)
    low, centres, high = np.quantile(signals[np.append(sample, seeds.nodes)], [0.25, 0.5, 0.75], 0)
    spreads = np.maximum(high - low, _LEAST_SPREADS)

    def of_held(sets: list[Positions], parts: list[Matrix], proba: Matrix) -> Matrix:
        by_seed = np.zeros((len(seeds.nodes), 2))
        for held, part in zip(sets, parts, strict=True):
            by_seed[held] = part
        return _strangeness(_signals(by_seed[stacked.held], proba), centres, spreads)

    known = of_held([fold.held for fold in folds], remoteness.hidden[: len(folds)], stacked.proba)
    unknown = of_held(classes, remoteness.hidden[len(folds) :], _without_own_class(stacked))
    strangeness = _strangeness(signals, centres, spreads)
    midpoint, slope = _calibrate(known, unknown if classes else unknown[:0])
    of_nodes, known = (_squashed(slope * (each - midpoint)) for each in (strangeness, known))
    levels, excesses, uncovered = _excesses(known, of_nodes[sample])
    model = Novelty(remoteness.extension, centres, spreads, midpoint, slope, levels, excesses)
    apart = _set_apart(problem, remoteness.table, model.excess(of_nodes))
    return Novel(model, of_nodes, apart, uncovered)


def _signals(remoteness: Matrix, proba: Matrix) -> Matrix:
    return np.column_stack([remoteness, np.log(1.001 - proba.max(axis=1, initial=0))])


def _strangeness(signals: Matrix, centres: Matrix, spreads: Matrix) -> Matrix:
    walks, distance, doubt = ((signals - centres) / spreads).T
    return walks + np.maximum(distance - _USUAL_DISTANCE, 0) + doubt


def _squashed(logits: Matrix) -> Matrix:
    """Like the logistic function, but it never rounds to 0 or 1, so the order is kept."""
    return (1 + logits / np.hypot(2, logits)) / 2


def _groups_of_classes(problem: Problem) -> list[Positions]:
    """The seeds, by the group of classes that they are held out with."""
    _, firsts, codes = np.unique(problem.seeds.classes, True, True)
    groups = np.argsort(np.argsort(firsts))[codes] % _GROUPS_OF_CLASSES
    return [np.flatnonzero(groups == group) for group in np.unique(groups) if len(firsts) > 1]


def _without_own_class(stacked: Stacked) -> Matrix:
    """What the ensemble would have said of each held-out label without that class."""
    others = (stacked.proba + 1e-9) * (stacked.truth == 0)
    return others / np.maximum(others.sum(axis=1, keepdims=True), 1e-300)


def _calibrate(known: Matrix, unknown: Matrix) -> tuple[float, float]:
    """Linear discriminant analysis, with a few made-up labels of each kind as its prior."""
    known, unknown = np.append(known, [-1, 0, 1]), np.append(unknown, [3, 4, 5])
    slope = (unknown.mean() - known.mean()) / ((known.var() + unknown.var()) / 2)
    midpoint = max((known.mean() + unknown.mean()) / 2, np.quantile(known, 0.9))
    return float(midpoint), float(np.clip(slope, 0.5, 3))


def _excesses(known: Matrix, unlabelled: Matrix) -> tuple[Matrix, Matrix, float]:
    """One less the false discovery rate of the rows from each level on, and the most in excess."""
    if len(unlabelled) == 0:
        return np.ones(1), np.zeros(1), 0.0
    shares = np.linspace(0.9, 0.01, 90)
    levels = np.quantile(unlabelled, 1 - shares)
    beyond = (known[:, None] >= levels).sum(axis=0) + 1
    foretold = (beyond + (_CHANCE - 1) * np.sqrt(beyond)) / (len(known) + 1)
    excesses = np.maximum.accumulate(np.maximum(1 - foretold / shares, 0))
    return levels, excesses, float(np.maximum(shares - foretold, 0).max())


def _set_apart(problem: Problem, remoteness: Matrix, excess: Matrix) -> NDArray[np.bool_]:
    """The nodes that no label describes. A user's own edges are taken at their word."""
    dataset, seeds = problem.dataset, problem.seeds
    walks, distances = remoteness.T
    apart = (excess >= _MOSTLY) & (walks >= _SELDOM) & (not dataset.has_given_edges)
    if dataset.islands is not None:
        is_covered = np.isin(dataset.islands, dataset.islands[seeds.nodes])
        limit = np.quantile(distances[is_covered], 0.9) + _FAR_ISLAND
        means = np.bincount(dataset.islands, distances) / np.bincount(dataset.islands)
        apart |= ~is_covered & (means > limit)[dataset.islands]
    apart[seeds.nodes] = False
    return apart
