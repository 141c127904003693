"""Finds the given labels that the other labels contradict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_memory
from suffuse._base.results import Result
from suffuse._base.runtime import Runtime, one_blas_thread
from suffuse.affinity import nearest_neighbors
from suffuse.labelling._pipeline import Settings
from suffuse.labelling.candidates import (
    Fold,
    Problem,
    candidates_for,
    check_estimators,
    make_folds,
    sum_by_node,
)
from suffuse.labelling.data.backend import Matrix, Positions
from suffuse.labelling.data.dataset import Dataset, dataset_of
from suffuse.labelling.data.inputs import GraphOptions, read_data
from suffuse.labelling.ensemble.class_prior import log_label_shares
from suffuse.labelling.ensemble.cross_validation import CVReport, OutOfFold, cross_validate
from suffuse.labelling.ensemble.logistic import stacked_proba
from suffuse.labelling.ensemble.shortlist import shortlist
from suffuse.labelling.tasks import task_for
from suffuse.labelling.tasks.result import split_result
from suffuse.labelling.tasks.tags import tag_lists
from suffuse.labelling.trust.accuracy import warn_if_at_chance
from suffuse.labelling.weak.fit import fit_labels
from suffuse.targets import NO_GROUP, Labels

# A class or tag is suspect only at these odds against it, and a value at this robust z-score.
_MIN_ODDS, _MIN_Z_SCORE = 2, 4
_GROSS_SCORE = 0.8
# This keeps the score near 0.5 where the other labels say next to nothing.
_SMOOTHING = 0.002
_BYTES_PER_SCORE = 110
# Small sets are split several times, since one split hides a fifth of each row's neighbours.
_MAX_SPLITS = 3
_WORK_FOR_SPLITS, _LABELS_FOR_SPLITS = 2**23, 1000
_ALPHA = 0.99
# A label is isolated if it is this many times as remote as nine in ten of the labels.
_ISOLATION = 3

# For each label: what was given, what the others suggest, and the score.
Verdicts = tuple[NDArray[Any], NDArray[Any], Matrix]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabelErrors(Result):
    """Every labelled row, the most suspect first.

    Attributes
    ----------
    rows, nodes : ndarray
        The rows' positions and names.
    given : ndarray
        Their labels.
    suggested : ndarray
        What the other labels predict for a suspect row, and the given label for any other.
    score : ndarray
        From 0 to 1. It is above 0.5 where `suggested` differs from `given`. For classes it is
        the probability of the best other class against the given one, and 0.5 where the others
        say nothing. It passes 0.5 for a value at a residual of four robust standard deviations,
        and for tags at odds of 2 to 1 against one of them.
    sources : ndarray or None
        If votes were ranked, the source of each. A row then has an entry for each of its votes.
    """

    rows: NDArray[np.intp]
    given: NDArray[Any]
    suggested: NDArray[Any]
    score: NDArray[np.float64]
    sources: NDArray[Any] | None = None

    def _columns(self) -> dict[str, NDArray[Any]]:
        columns = {"given": self.given, "suggested": self.suggested, "score": self.score}
        return columns if self.sources is None else columns | {"source": self.sources}

    def _summary(self) -> dict[str, object]:
        return {"n_labelled": len(self.rows), "n_suspect": int((self.score > 0.5).sum())}


def find_label_errors(
    data: Any,
    y: Any = None,
    *,
    votes: Any = None,
    classes: Any = None,
    task: str = "auto",
    groups: Any = None,
    features: Any = None,
    scale: str = "auto",
    embed: Any = None,
    candidates: Any = None,
    metric: str = "euclidean",
    k: int | None = None,
    neighbors: str = "auto",
    unlabeled: Any = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> LabelErrors:
    """Rank the labelled rows by how strongly the other labels contradict them.

    Each label is held out in turn, and predicted as `label` would predict it.

    Parameters
    ----------
    data, y
        As in `label`, `label_values` or `label_tags`. `y` may label a few rows or all of them.
    votes, classes : optional
        As in `label`. If there are votes, it is they that are ranked, with `y` taken as true.
    task : {"auto", "classes", "values", "tags"}
        What `y` holds. By default it is inferred, and a few distinct whole numbers are classes.
    groups : str or sequence, optional
        As in `label`. A label is then judged only by those of other groups.
    features, scale, embed, candidates, metric, k, neighbors, unlabeled, seed, n_jobs, progress
        As in `label`.

    Returns
    -------
    LabelErrors

    Examples
    --------
    >>> import suffuse as sf
    >>> X = [0, 1, 2, 3, 4, 5, 20, 21, 22, 23, 24, 25]
    >>> errors = sf.find_label_errors(X, list("aabaaabbbbbb"), k=4)
    >>> errors.rows[:1].tolist(), errors.suggested[:1].tolist()
    ([2], ['a'])
    """
    runtime = Runtime(n_jobs, progress)
    options = GraphOptions(scale, metric, k, neighbors, seed, runtime, embed)
    data = split_result(data, features)[0]
    data, labels = read_data(
        data, y, features, options, groups, votes, task=task, unlabeled=unlabeled, classes=classes
    )
    estimators = check_estimators(candidates, labels.task)
    settings = Settings.quiet(seed, runtime)._replace(estimators=estimators)
    if labels.votes is not None:
        return _judge_votes(dataset_of(data.graph(), runtime), labels, settings, data.nodes)
    if labels.grouped_share is None:
        # A bulk action may be all that is known of its region. Without it, right labels look wrong.
        labels = replace(labels, groups=np.full(len(labels), NO_GROUP))
    check_memory("checking the labels", labels.values.size * _BYTES_PER_SCORE, "check fewer")
    given, suggested, score = labels.classes[:0], labels.classes[:0], np.zeros(0)
    if len(labels):
        judge = {"classes": _judge_classes, "values": _judge_values, "tags": _judge_tags}
        dataset = dataset_of(data.graph(), runtime)
        given, suggested, score = judge[labels.task](dataset, labels, settings)
    order = np.lexsort((labels.rows, -score))
    return LabelErrors(
        rows=labels.rows[order],
        nodes=data.nodes[labels.rows[order]],
        given=given[order],
        suggested=suggested[order],
        score=score[order],
    )


def _judge_classes(dataset: Dataset, labels: Labels, settings: Settings) -> Verdicts:
    return _against_rivals(_predict_from_others(dataset, labels, settings)[0], labels.codes, labels)


def _judge_votes(
    dataset: Dataset, labels: Labels, settings: Settings, names: NDArray[Any]
) -> LabelErrors:
    votes, fit = labels.votes, fit_labels(task_for(labels), dataset, labels, settings)
    assert votes is not None
    proba = fit.predictions[dataset.node_of_row] * (dataset.node_of_row >= 0)[:, None]
    proba[labels.rows] = labels.values
    given, suggested, score = _against_rivals(proba[votes.rows], votes.codes, labels)
    order, sources = np.lexsort((votes.rows, -score)), np.fromiter(votes.sources, object)
    return LabelErrors(
        rows=votes.rows[order],
        nodes=names[votes.rows[order]],
        given=given[order],
        suggested=suggested[order],
        score=score[order],
        sources=sources[votes.source_ids[order]],
    )


def _against_rivals(proba: Matrix, given: Positions, labels: Labels) -> Verdicts:
    """Compare each `given` class with the most probable other one. It overwrites `proba`."""
    rows = np.arange(len(given))
    own = proba[rows, given]
    proba[rows, given] = 0
    rival = proba.argmax(axis=1)
    against = proba[rows, rival]
    score = (against + _SMOOTHING) / (against + own + 2 * _SMOOTHING)
    return labels.classes[given], labels.classes[np.where(score > 0.5, rival, given)], score


def _judge_tags(dataset: Dataset, labels: Labels, settings: Settings) -> Verdicts:
    proba, weights = _predict_from_others(dataset, labels, settings)
    given = labels.values > 0.5
    against = np.abs(proba + (1 - weights) / 2 - given).clip(0, 1)
    odds = against / _MIN_ODDS
    scores = odds / (odds + 1 - against)
    suggested = given ^ (scores > 0.5)
    return (
        tag_lists(given, labels.classes),
        tag_lists(suggested, labels.classes),
        scores.max(axis=1),
    )


def _judge_values(dataset: Dataset, labels: Labels, settings: Settings) -> Verdicts:
    """The values are compressed by arcsinh, so that a gross error cannot dominate the fit."""
    given = labels.values[:, 0]
    median = np.median(given)
    unit = _MIN_Z_SCORE * _robust_deviation(given - median)
    compressed = np.arcsinh((given - median) / unit)
    predicted, score = _score_values(dataset, labels, settings, compressed, compressed)
    if (is_gross := (score > _GROSS_SCORE) & (np.abs(compressed) > 1)).any():
        # Even compressed, such errors shrink the stacking weights, so they are replaced.
        targets = np.where(is_gross, predicted, compressed)
        predicted, score = _score_values(dataset, labels, settings, compressed, targets)
    return given, np.where(score > 0.5, median + unit * np.sinh(predicted), given), score


def _score_values(
    dataset: Dataset, labels: Labels, settings: Settings, given: Matrix, targets: Matrix
) -> tuple[Matrix, Matrix]:
    """What the `targets` of the other rows predict for each label, and the score of `given`."""
    low, span = targets.min(), np.ptp(targets) or 1
    scaled = replace(labels, values=(targets[:, None] - low) / span)
    means, weights = (part[:, 0] for part in _predict_from_others(dataset, scaled, settings))
    is_reached = weights > 0
    predicted = np.where(is_reached, low + span * means / np.maximum(weights, 1e-9), given)
    residuals = (predicted - given) / _robust_deviation((predicted - given)[is_reached])
    return predicted, np.where(is_reached, residuals**2 / (residuals**2 + _MIN_Z_SCORE**2), 0.5)


def _robust_deviation(deviations: Matrix) -> float:
    """The standard deviation of a normal distribution with the same 80th percentile of sizes."""
    sizes = np.abs(deviations)
    return float(np.quantile(sizes, 0.8) / 1.28 or sizes.mean()) if sizes.any() else 1.0


@one_blas_thread
def _predict_from_others(
    dataset: Dataset, labels: Labels, settings: Settings
) -> tuple[Matrix, Matrix]:
    """Each label's out-of-fold prediction times a weight from 0 to 1, and a column of the weights.

    Each duplicate of a row has a vote on it, and the rest of the graph has at most one.
    """
    by_node = sum_by_node(dataset.node_of_row, labels.rows, labels.values)
    of_seeds, weights = np.zeros(by_node.sums.shape), np.zeros(len(by_node.nodes))
    if len(by_node.nodes) > 1:
        rng = np.random.default_rng(settings.seed)
        problem = Problem.create(dataset, labels, by_node, settings.solver, rng)
        stacker, candidates = task_for(labels).stacker, candidates_for(problem, settings.estimators)
        candidates = shortlist(problem, candidates, stacker, rng)
        work = dataset.graph.csr.n_entries * problem.seeds.n_classes
        n_splits = 1 + min(
            _WORK_FOR_SPLITS // max(work, 1), _LABELS_FOR_SPLITS // len(weights), _MAX_SPLITS - 1
        )
        for split in range(n_splits):
            if not (folds := make_folds(problem, rng, hold_all=True)):
                break
            out_of_fold = cross_validate(problem, candidates, folds, stacker)
            report = stacker.fit(problem, out_of_fold)
            held, predictions = _reliable_predictions(problem, folds, out_of_fold, report)
            of_seeds[held] += predictions / n_splits
            weights[held] += 1 / n_splits
            if labels.task == "classes" and split == n_splits - 1:
                warn_if_at_chance(report.predictions, report.truth)
    nodes = dataset.node_of_row[labels.rows]
    seeds, has_node = np.searchsorted(by_node.nodes, nodes[nodes >= 0]), nodes >= 0
    votes, totals = np.zeros_like(labels.values), np.zeros((len(labels), 1))
    votes[has_node] = (of_seeds + by_node.sums)[seeds] - labels.values[has_node]
    totals[has_node, 0] = (weights + (by_node.counts - 1))[seeds]
    return votes / np.maximum(totals, 1), np.minimum(totals, 1)


def _reliable_predictions(
    problem: Problem, folds: Sequence[Fold], out_of_fold: OutOfFold, report: CVReport
) -> tuple[Positions, Matrix]:
    """The held-out seeds of which the other labels give evidence, and the predictions for them."""
    held, is_covered = out_of_fold.held, _is_covered(problem, folds)
    if problem.task != "classes":
        kept = is_covered[out_of_fold.reached]
        return report.held[kept], report.predictions[kept]
    weights, logits, given = report.weights, out_of_fold.on_held, problem.seeds.classes[held]
    proba = stacked_proba(
        weights, report.intercepts, logits, log_label_shares(problem.seeds.counts)
    )
    # That another class is more common, or that none of a label's own is near, is no evidence.
    uniform = stacked_proba(weights, np.zeros(1), logits, 0)
    is_opposed = uniform.max(axis=1) >= _MIN_ODDS * uniform[np.arange(len(held)), given]
    kept = out_of_fold.reached & ((proba.argmax(axis=1) == given) | (is_opposed & is_covered))
    return held[kept], proba[kept]


def _is_covered(problem: Problem, folds: Sequence[Fold]) -> NDArray[np.bool_]:
    """For each held-out seed: whether other seeds are about as near to it as they typically are."""
    visits = np.concatenate([_visits(fold) for fold in folds])
    covered = visits * _ISOLATION > np.quantile(visits, 0.1, method="higher")
    if problem.dataset.lookup is not None:
        distances = np.concatenate([_distances(fold) for fold in folds])
        covered &= distances <= _ISOLATION * np.quantile(distances, 0.9, method="lower")
    if (has_features := problem.dataset.has_features) is not None:
        covered |= has_features[np.concatenate([fold.held_nodes for fold in folds])]
    return covered


def _visits(fold: Fold) -> Matrix:
    """How often a long random walk from each held-out seed is on one of the others."""
    backend, seeds = fold.training.dataset.backend, fold.training.seeds
    entries = (np.sqrt(seeds.degrees), (seeds.nodes, np.zeros_like(seeds.nodes)))
    given = sparse.coo_array(entries, (backend.n_nodes, 1))
    return np.maximum(backend.probe(given, 1, fold.held_nodes, [_ALPHA]).ravel(), 0)


def _distances(fold: Fold) -> Matrix:
    """The distance from each held-out seed to the nearest of the others."""
    coordinates = fold.training.dataset.coordinates
    assert coordinates is not None
    others, held = (coordinates.table[n] for n in (fold.training.seeds.nodes, fold.held_nodes))
    n_jobs = fold.training.solver.runtime.n_threads
    return nearest_neighbors(others, 1, queries=held, n_jobs=n_jobs).distances[:, 0]
