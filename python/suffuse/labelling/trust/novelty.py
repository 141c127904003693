"""How unlike the labelled rows a row is, and what follows for its answer.

A row's outlier score is the sum of three standardised signals: how rarely random walks from it meet
a label, how far away the nearest label is, and, for classes, how uncertain the ensemble is. Novelty
is that score, calibrated so that held-out labels are near 0 and held-out classes near 1.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse._base.arrays import number_by_appearance
from suffuse._base.features import blocks_of_rows, row_maxima
from suffuse._base.stored import Stored
from suffuse.labelling.candidates import Fold, Problem
from suffuse.labelling.data.backend import Matrix, Positions, Table, map_blocks
from suffuse.labelling.data.views import NewRows, Transform
from suffuse.labelling.ensemble.cross_validation import CVReport
from suffuse.labelling.ensemble.lazy import LazyPredictions
from suffuse.labelling.trust.off_topic import min_similarity, node_similarities, similarity_ceiling
from suffuse.labelling.trust.remoteness import measure_remoteness

# The smallest spread of each signal: walks, distance and uncertainty. Less than this is noise.
_MIN_SPREADS = np.array([0.4, 0.1, 1.0])
# The standardised distance counts only above this.
_TYPICAL_DISTANCE = 0.5
_N_CLASS_FOLDS = 5
_FALSE_ALARM_RATE = 0.01
# This many outliers are no evidence of an unseen class, even if they are all the unlabelled rows.
_TOLERATED_OUTLIERS = 3
# A node gets no answer if it is this likely to be unseen, and walks meet a label this rarely.
_LIKELY_UNSEEN, _RARE_VISITS = 0.7, -np.log(0.03)
# Nor does an unlabelled island, or a new row, this much further from the labels than others are.
LOG_FAR = np.log(3)
# The labels are biased if this share of the rows is unlike all of them.
MAX_UNCOVERED = 0.15
# Fewer rows than this do not show how remote or how uncertain an ordinary row can be.
_MIN_ROWS = 50
# This is below 1, so that shrinking keeps the order of the classes.
_MAX_UNSEEN = 0.99


@dataclass(frozen=True, eq=False)
class NoveltyModel(
    Stored,
    kind="novelty",
    keys="remoteness centres spreads midpoint slope levels unseen max_distance outliers abstains "
    "min_similarity",
):
    """Maps a row's remoteness and confidence to its novelty."""

    remoteness: Transform
    centres: Matrix
    spreads: Matrix
    # The outlier score at which seen and unseen classes are equally likely, and the slope there.
    midpoint: float
    slope: float
    # At each of these levels of novelty, the probability that a row is of an unseen class.
    levels: Matrix
    unseen: Matrix
    # The log distance from the labels within which nearly all fitted rows lie.
    max_distance: float
    # The nodes that no label describes, and whether rows like them are left without an answer.
    outliers: Positions
    abstains: bool
    # A new text or image that is less similar than this to its neighbours is off topic.
    min_similarity: float

    def __call__(
        self, new: NewRows, confidence: Matrix, nearest: Any, is_duplicate: NDArray[np.bool_]
    ) -> Matrix:
        """The novelty of `new` rows, given their `nearest` nodes. It is 1 for an outlier."""
        remoteness = self.remoteness.apply(new)
        novelty = self.from_signals(_signals(remoteness, confidence))
        # A new row takes its walks from its neighbours, however far away those are.
        excess = np.clip((remoteness[:, 1] - self.max_distance) / LOG_FAR, 0, 1)
        novelty = np.maximum(novelty, excess**2 * ~is_duplicate)
        return np.where(np.isin(nearest, self.outliers), 1, novelty)

    def from_signals(self, signals: Matrix) -> Matrix:
        scores = _outlier_scores(signals, self.centres, self.spreads)
        return _sigmoid(self.slope * (scores - self.midpoint))

    def unseen_probability(self, novelty: Matrix) -> Matrix:
        """The probability that a row is of a kind that has no label."""
        return np.interp(novelty, self.levels, self.unseen, left=0)


class NodeNovelty(NamedTuple):
    """The model, each node's novelty, and the share of the rows that the labels do not cover."""

    model: NoveltyModel
    values: Matrix
    is_outlier: NDArray[np.bool_]
    # The two columns of `Remoteness`, for all nodes and for the held-out seeds.
    remoteness: Matrix
    held_remoteness: Matrix
    uncovered: float = 0.0


def shrink_to_uniform(proba: Matrix, shrinkage: Matrix) -> None:
    """Give the share `shrinkage` of each row evenly to its possible classes, in place."""
    for block in blocks_of_rows(proba):
        rows = block.start + np.flatnonzero(shrinkage[block])
        own, shares = proba[rows], shrinkage[rows, None]
        possible = own > 0
        own *= 1 - shares
        own += possible * (shares / np.maximum(np.count_nonzero(possible, 1, keepdims=True), 1))
        proba[rows] = own


def confidence_of(predictions: Matrix, is_classifier: bool) -> Matrix:
    """A column with the top probability of each row. It is constant for values and tags."""
    return row_maxima(predictions) if is_classifier else np.ones((len(predictions), 1))


def fit_novelty(
    problem: Problem, folds: list[Fold], report: CVReport, predictions: Table, abstain: bool
) -> NodeNovelty:
    """Calibrate the novelty on held-out labels, given the `predictions` for all nodes."""
    seeds, sample, held = problem.seeds, problem.unlabelled, problem.seeds.nodes[report.held]
    signals, of_held, of_unseen, transform = _measure_signals(problem, folds, report, predictions)
    # A label is at distance 0 from itself, so what is typical is measured with it held out.
    in_sample, measured = signals[held], np.append(sample, held)
    signals[held] = of_held
    typical = signals[measured if len(measured) else seeds.nodes]
    low, centres, high = np.quantile(typical, [0.25, 0.5, 0.75], axis=0)
    spreads = np.maximum(high - low, _MIN_SPREADS)
    score = partial(_outlier_scores, centres=centres, spreads=spreads)

    scores = map_blocks(score, signals)
    held_scores, scores[held] = scores[held], score(in_sample)
    midpoint, slope = _calibrate(held_scores, score(of_unseen))
    values = map_blocks(lambda block: _sigmoid(slope * (block - midpoint)), scores)
    held_values = _sigmoid(slope * (held_scores - midpoint))
    weights = _importance_weights(problem, report, predictions) / problem.design_effect_of_all
    levels, unseen, _ = _unseen_curve(held_values, weights, values[sample])
    is_outlier = _find_outliers(problem, signals, np.interp(values, levels, unseen, left=0))
    if (similarities := node_similarities(problem.dataset)) is not None:
        is_outlier |= _find_off_topic(problem, similarities, held, weights)

    # The folds may be more confident than the ensemble, which alone is no reason for a warning.
    if report.uncertainty_ranks is not None and len(sample) >= _MIN_ROWS:
        of_held[:, 2] = np.quantile(signals[sample, 2], report.uncertainty_ranks)
    uncovered = _unseen_curve(score(of_held), weights, scores[sample])[2]

    # A new row that is more novel than every row with an answer is probably unseen too.
    answered = np.concatenate([values[seeds.reached() & ~is_outlier], held_values, levels])
    distances = signals[measured[~is_outlier[measured]], 1]
    model = NoveltyModel(
        transform,
        centres,
        spreads,
        midpoint,
        slope,
        levels=np.append(levels, [answered.max(initial=0.5), 1]),
        unseen=np.append(unseen, [unseen[-1], _MAX_UNSEEN]),
        max_distance=float(np.quantile(distances, 0.99)) if len(distances) >= _MIN_ROWS else np.inf,
        outliers=np.flatnonzero(is_outlier),
        abstains=abstain,
        min_similarity=0.0 if similarities is None else min_similarity(similarities[~is_outlier]),
    )
    values = np.where(is_outlier, 1, values)
    return NodeNovelty(model, values, is_outlier, signals[:, :2], of_held[:, :2], uncovered)


def update_novelty(
    problem: Problem, model: NoveltyModel, predictions: Matrix, abstain: bool
) -> NodeNovelty:
    """Measure the novelty with a few more seeds, on the scale of a `model` without outliers."""
    remoteness = measure_remoteness(problem, [])
    values = model.from_signals(_signals(remoteness.table, _node_confidence(problem, predictions)))
    model = replace(model, remoteness=remoteness.transform, abstains=abstain)
    is_outlier = np.zeros(len(values), bool)
    return NodeNovelty(model, values, is_outlier, remoteness.table, remoteness.table[:0])


def _measure_signals(
    problem: Problem, folds: list[Fold], report: CVReport, predictions: Table
) -> tuple[Matrix, Matrix, Matrix, Transform]:
    """The signals of all nodes, of the held-out seeds, and of those with their class hidden."""
    by_fold, by_class = [fold.held for fold in folds], _class_folds(problem)
    remoteness = measure_remoteness(problem, by_fold + by_class)

    def of_held(sets: list[Positions], parts: list[Matrix], predictions: Matrix) -> Matrix:
        by_seed = np.zeros((len(problem.seeds.nodes), 2))
        for held, part in zip(sets, parts, strict=True):
            by_seed[held] = part
        return _signals(by_seed[report.held], confidence_of(predictions, problem.task == "classes"))

    of_unseen = np.zeros((0, 3))
    if by_class:
        others = (report.predictions + 1e-9) * (report.truth == 0)
        others /= np.maximum(others.sum(axis=1, keepdims=True), 1e-300)
        of_unseen = of_held(by_class, remoteness.held_out[len(folds) :], others)
    return (
        _signals(remoteness.table, _node_confidence(problem, predictions)),
        of_held(by_fold, remoteness.held_out[: len(folds)], report.predictions),
        of_unseen,
        remoteness.transform,
    )


def _node_confidence(problem: Problem, predictions: Table) -> Matrix:
    if isinstance(predictions, LazyPredictions):
        return predictions.best[:, 1:2]
    backend, is_classifier = problem.dataset.backend, problem.task == "classes"
    table = backend.map(partial(confidence_of, is_classifier=is_classifier), predictions)
    return table[np.arange(backend.n_nodes)]


def _signals(remoteness: Matrix, confidence: Matrix) -> Matrix:
    return np.column_stack([remoteness, np.log(1.001 - confidence)])


def _outlier_scores(signals: Matrix, centres: Matrix, spreads: Matrix) -> Matrix:
    walks, distance, uncertainty = ((signals - centres) / spreads).T
    return walks + np.maximum(distance - _TYPICAL_DISTANCE, 0) + uncertainty


def _sigmoid(logits: Matrix) -> Matrix:
    """Unlike the logistic function it never rounds to 0 or 1, so it keeps the order."""
    return (1 + logits / np.hypot(2, logits)) / 2


def _class_folds(problem: Problem) -> list[Positions]:
    """Folds of the seeds that each hold out whole classes."""
    folds = number_by_appearance(problem.seeds.classes) % _N_CLASS_FOLDS
    if problem.task != "classes" or not folds.any():
        return []
    return [np.flatnonzero(folds == fold) for fold in np.unique(folds)]


def _calibrate(seen: Matrix, unseen: Matrix) -> tuple[float, float]:
    """Linear discriminant analysis, with three pseudo-observations of each kind as its prior."""
    seen, unseen = np.append(seen, [-1, 0, 1]), np.append(unseen, [3, 4, 5])
    slope = (unseen.mean() - seen.mean()) / ((seen.var() + unseen.var()) / 2)
    midpoint = max((seen.mean() + unseen.mean()) / 2, np.quantile(seen, 0.9))
    return float(midpoint), float(np.clip(slope, 0.5, 3))


def _importance_weights(problem: Problem, report: CVReport, predictions: Table) -> Matrix:
    """Weights that correct the labels' class shares. Their sum is the effective sample size."""
    sample, truth = problem.unlabelled[: problem.enough_rows], report.truth
    if problem.task != "classes" or len(sample) == 0 or len(truth) == 0:
        return np.ones(len(truth))
    expected = predictions[sample].mean(axis=0) * len(truth)
    by_class = truth @ (expected / np.maximum(truth.sum(axis=0), 1))
    weights = by_class + report.bias_test.randomness * (1 - by_class) + 1e-9
    return weights * weights.sum() / (weights @ weights)


def _unseen_curve(
    held: Matrix, weights: Matrix, unlabelled: Matrix
) -> tuple[Matrix, Matrix, float]:
    """Compare the upper tails of the scores of held-out labels and of unlabelled rows.

    It returns some levels, one minus the false discovery rate of the rows above each, and the
    largest share of the rows that the labels do not account for.
    """
    if len(unlabelled) == 0:
        return np.zeros(1), np.zeros(1), 0.0
    shares = np.linspace(0.9, 0.01, 90)
    levels = np.quantile(unlabelled, 1 - shares)
    n_above = weights @ (held[:, None] >= levels) + 1
    expected = (n_above + np.sqrt(n_above)) / (weights.sum() + 1)
    excess = np.maximum(shares - expected - _TOLERATED_OUTLIERS / len(unlabelled), 0)
    # The largest of many gaps is wide by chance, so it must pass Smirnov's one-sided test.
    gap = max((shares - n_above / (weights.sum() + 1)).max(), 0)
    is_significant = np.exp(-2 * weights.sum() * gap**2) < _FALSE_ALARM_RATE
    return levels, np.maximum.accumulate(excess / shares), float(excess.max() * is_significant)


def _find_outliers(problem: Problem, signals: Matrix, unseen: Matrix) -> NDArray[np.bool_]:
    """The nodes that no label describes. On the user's own graph, any path to a label counts."""
    dataset, seeds = problem.dataset, problem.seeds
    walks, distances, _ = signals.T
    is_outlier = (
        (unseen >= _LIKELY_UNSEEN) & (walks >= _RARE_VISITS) & (not dataset.has_given_edges)
    )
    if dataset.islands is not None:
        has_labels = np.isin(dataset.islands, dataset.islands[seeds.nodes])
        limit = np.quantile(distances[has_labels], 0.9) + LOG_FAR
        means = np.bincount(dataset.islands, distances) / np.bincount(dataset.islands)
        is_outlier |= ~has_labels & (means > limit)[dataset.islands]
    is_outlier[seeds.nodes] = False
    return is_outlier if problem.shifted is None else is_outlier & ~problem.shifted


def _find_off_topic(
    problem: Problem, similarities: Matrix, held: Positions, weights: Matrix
) -> NDArray[np.bool_]:
    """The nodes that are isolated far more often than the labels, which are all on topic."""
    levels, unseen, _ = _unseen_curve(
        -similarities[held], weights, -similarities[problem.unlabelled]
    )
    is_off_topic = np.interp(-similarities, levels, unseen, left=0) >= _LIKELY_UNSEEN
    is_off_topic[problem.seeds.nodes] = False
    return is_off_topic & (similarities < similarity_ceiling(similarities))
