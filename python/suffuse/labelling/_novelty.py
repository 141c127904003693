"""How unlike every labelled class a row is, and what follows for its confidence.

A row's strangeness adds up how seldom walks from it meet a label, how far the nearest is, and how
unsure the ensemble is. Held-out labels show what is usual for a known class, and held-out classes
what is usual for an unknown one.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse._base.features import blocks_of_rows, row_maxima
from suffuse._base.stored import Stored
from suffuse.labelling._remoteness import measure_remoteness
from suffuse.labelling._stacking import Stacked
from suffuse.labelling.candidates._problem import Fold, Problem
from suffuse.labelling.data.backend import Matrix, Positions, Table, map_blocks
from suffuse.labelling.data.views import NewRows, Transform

# The least spread of each signal: walks, distance and doubt. Finer differences mean nothing.
_LEAST_SPREADS = np.array([0.4, 0.1, 1.0])
# Distance counts only beyond what is usual, in spreads.
_USUAL_DISTANCE = 0.5
_GROUPS_OF_CLASSES = 5
# Rows are in excess only where they are this many times as many as the held-out labels foretell.
_CHANCE = 2.0
_FALSE_ALARMS = 0.01
# This many strange rows are no sign of anything, even if they are all that is left to label.
_STRAYS = 3
# A node is set apart if most like it are in excess, and walks meet a label this seldom.
_MOSTLY, _SELDOM = 0.7, -np.log(0.03)
# So is an island without labels, or a new row, this much further from them than other rows are.
_FAR = np.log(3)
# Fewer rows than this do not show how far from the labels, or how doubtful, a row can be.
_FEWEST_ROWS = 50
# Even for a row that is set apart, the classes keep their order.
_MOST_EXCESS = 0.99


@dataclass(frozen=True, eq=False)
class Novelty(
    Stored,
    kind="novelty",
    keys="remoteness centres spreads midpoint slope levels excesses reach apart abstains",
):
    """From a row's remoteness and confidence to its novelty, and from that to a discount."""

    remoteness: Transform
    centres: Matrix
    spreads: Matrix
    # The strangeness at which known and unknown classes are as likely, and the slope there.
    midpoint: float
    slope: float
    # At these novelties, these shares of the rows are more than the labels account for.
    levels: Matrix
    excesses: Matrix
    # The distance from the labels, as a logarithm, within which nearly all fitted rows lie.
    reach: float
    # The nodes that no label describes, and whether rows like them are left without one.
    apart: Positions
    abstains: bool

    def __call__(
        self, new: NewRows, proba: Matrix, nearest: NDArray[np.int32], is_copy: NDArray[np.bool_]
    ) -> Matrix:
        """That of `new` rows beside the nodes `nearest`. It is 1 if they are set apart."""
        remoteness = self.remoteness.apply(new)
        novelty = self.of_signals(_signals(remoteness, proba))
        # A new row borrows the walks of its neighbours, however far off those are.
        beyond = np.clip((remoteness[:, 1] - self.reach) / _FAR, 0, 1) ** 2 * ~is_copy
        return np.where(np.isin(nearest, self.apart), 1, np.maximum(novelty, beyond))

    def of_signals(self, signals: Matrix) -> Matrix:
        strangeness = _strangeness(signals, self.centres, self.spreads)
        return _squashed(self.slope * (strangeness - self.midpoint))

    def excess(self, novelty: Matrix) -> Matrix:
        """The chance that a row is of a kind that no label stands for."""
        return np.interp(novelty, self.levels, self.excesses, left=0)


def temper(proba: Matrix, excess: Matrix) -> None:
    """In place: the share `excess` of each row goes evenly to its classes, whose order stays."""
    for block in blocks_of_rows(proba):
        rows = block.start + np.flatnonzero(excess[block])
        own, shares = proba[rows], excess[rows, None]
        possible = own > 0
        own *= 1 - shares
        own += possible * (shares / np.maximum(np.count_nonzero(possible, 1, keepdims=True), 1))
        proba[rows] = own


class Novel(NamedTuple):
    """The model, each node's novelty, the nodes that are set apart, and the share in excess."""

    model: Novelty
    of_nodes: Matrix
    apart: NDArray[np.bool_]
    uncovered: float


def fit_novelty(
    problem: Problem, folds: list[Fold], stacked: Stacked, proba: Table, abstain: bool
) -> Novel:
    """Calibrate it on the labels, given the ensemble's `proba` for each node."""
    seeds, sample, backend = problem.seeds, problem.unlabelled, problem.dataset.backend
    confidence = backend.map(row_maxima, proba)
    classes = _groups_of_classes(problem)
    remoteness = measure_remoteness(problem, [*(fold.held for fold in folds), *classes])

    def of_held(sets: list[Positions], parts: list[Matrix], proba: Matrix) -> Matrix:
        by_seed = np.zeros((len(seeds.nodes), 2))
        for held, part in zip(sets, parts, strict=True):
            by_seed[held] = part
        return _signals(by_seed[stacked.held], proba)

    usual = _signals(remoteness.table, confidence[np.arange(backend.n_nodes)])
    held = seeds.nodes[stacked.held]
    # A label is no distance from itself, so what is usual is measured with it held out.
    own, measured = usual[held], np.append(sample, held)
    usual[held] = of_held([f.held for f in folds], remoteness.hidden[: len(folds)], stacked.proba)
    quartiles = np.quantile(usual[measured if len(measured) else seeds.nodes], [0.25, 0.5, 0.75], 0)
    centres, spreads = quartiles[1], np.maximum(quartiles[2] - quartiles[0], _LEAST_SPREADS)

    unknown = of_held(classes, remoteness.hidden[len(folds) :], _without_own_class(stacked))
    matched = usual[held]
    if len(sample) >= _FEWEST_ROWS:
        matched[:, 2] = np.quantile(usual[sample, 2], stacked.doubt_ranks)
    measure = partial(_strangeness, centres=centres, spreads=spreads)
    strangeness, matched, unknown = map_blocks(measure, usual), measure(matched), measure(unknown)
    known = strangeness[held]
    strangeness[held] = measure(own)
    midpoint, slope = _calibrate(known, unknown if classes else unknown[:0])
    of_nodes = map_blocks(lambda block: _squashed(slope * (block - midpoint)), strangeness)
    known = _squashed(slope * (known - midpoint))
    weights = _weights_of_held(problem, stacked, proba)
    levels, excesses, _ = _excesses(known, weights, of_nodes[sample])
    # The folds may be surer than the ensemble. That is a reason for doubt, but not for an alarm.
    uncovered = _excesses(matched, weights, strangeness[sample])[2]
    apart = _set_apart(problem, usual, np.interp(of_nodes, levels, excesses, left=0))

    # Whatever is stranger than every row that gets a label is in excess too.
    strangest = np.concatenate([of_nodes[seeds.reached() & ~apart], known, levels]).max(initial=0.5)
    levels = np.append(levels, [strangest, 1])
    excesses = np.append(excesses, [excesses[-1], _MOST_EXCESS])
    distances, reach = usual[measured[~apart[measured]], 1], np.inf
    if len(distances) >= _FEWEST_ROWS:
        reach = float(np.quantile(distances, 0.99))
    curve = (centres, spreads, midpoint, slope, levels, excesses)
    model = Novelty(remoteness.transform, *curve, reach, np.flatnonzero(apart), abstain)
    return Novel(model, np.where(apart, 1, of_nodes), apart, uncovered)


def renew_novelty(problem: Problem, model: Novelty, proba: Matrix) -> Novel:
    """With a few more seeds, on the scale of a `model` that set no node apart."""
    remoteness = measure_remoteness(problem, [])
    of_nodes = model.of_signals(_signals(remoteness.table, proba))
    renewed = replace(model, remoteness=remoteness.transform)
    return Novel(renewed, of_nodes, np.zeros(len(of_nodes), bool), 0.0)


def _signals(remoteness: Matrix, proba: Matrix) -> Matrix:
    return np.column_stack([remoteness, np.log(1.001 - row_maxima(proba))])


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


def _weights_of_held(problem: Problem, stacked: Stacked, proba: Table) -> Matrix:
    """The labels of a class that has few for its size count more. The sum is what all are worth."""
    sample, truth = problem.unlabelled[: problem.enough_rows], stacked.truth
    if len(sample) == 0 or len(truth) == 0:
        return np.ones(len(truth))
    by_class = truth @ (proba[sample].mean(axis=0) * len(truth) / np.maximum(truth.sum(axis=0), 1))
    weights = by_class + stacked.draw.randomness * (1 - by_class) + 1e-9
    return weights * weights.sum() / (weights @ weights)


def _excesses(known: Matrix, weights: Matrix, unlabelled: Matrix) -> tuple[Matrix, Matrix, float]:
    """One less the false discovery rate of the rows from each level on, and the most in excess."""
    if len(unlabelled) == 0:
        return np.zeros(1), np.zeros(1), 0.0
    shares = np.linspace(0.9, 0.01, 90)
    levels = np.quantile(unlabelled, 1 - shares)
    beyond = weights @ (known[:, None] >= levels) + 1
    foretold = (beyond + (_CHANCE - 1) * np.sqrt(beyond)) / (weights.sum() + 1)
    in_excess = np.maximum(shares - foretold - _STRAYS / len(unlabelled), 0)
    # Smirnov's one-sided test, since the largest of many gaps is wide by chance alone.
    lead = max((shares - beyond / (weights.sum() + 1)).max(), 0)
    is_real = np.exp(-2 * weights.sum() * lead**2) < _FALSE_ALARMS
    return levels, np.maximum.accumulate(in_excess / shares), float(in_excess.max() * is_real)


def _set_apart(problem: Problem, signals: Matrix, excess: Matrix) -> NDArray[np.bool_]:
    """The nodes that no label describes. A user's own edges are taken at their word."""
    dataset, seeds = problem.dataset, problem.seeds
    walks, distances, _ = signals.T
    apart = (excess >= _MOSTLY) & (walks >= _SELDOM) & (not dataset.has_given_edges)
    if dataset.islands is not None:
        is_covered = np.isin(dataset.islands, dataset.islands[seeds.nodes])
        limit = np.quantile(distances[is_covered], 0.9) + _FAR
        means = np.bincount(dataset.islands, distances) / np.bincount(dataset.islands)
        apart |= ~is_covered & (means > limit)[dataset.islands]
    apart[seeds.nodes] = False
    return apart
