"""Runs the pipeline on noisy labels, and then stacks the outcome on the trusted ones.

The first run never sees a trusted label, so those can judge it. It gives the model for new rows,
which have no votes.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from suffuse._base.arrays import row_shares
from suffuse._base.errors import InputError
from suffuse.labelling._pipeline import Fit, Settings, Task, run_pipeline
from suffuse.labelling.candidates import EVERYWHERE, WeakEvidence, sum_by_node
from suffuse.labelling.data.backend import Matrix, map_blocks
from suffuse.labelling.data.dataset import Dataset
from suffuse.labelling.data.views import NewRows, Transform, View
from suffuse.labelling.ensemble.ensemble import Ensemble
from suffuse.labelling.weak.correction import (
    combine,
    correct_votes,
    is_corrected_by_stack,
    share_of_rules,
    weighted_votes,
    without_rows,
)
from suffuse.labelling.weak.evidence import ballots_of, names_for, soft_targets
from suffuse.labelling.weak.names import Names
from suffuse.labelling.weak.partial import are_partial, partial_votes
from suffuse.labelling.weak.prototypes import self_train
from suffuse.targets import Labels, NoLabelsError, Source

_MAX_SEEDS, _MAX_SEED_CELLS = 5000, 2**19
# Where the classes are named, a node's corrected votes outweigh its self-training by this much.
_VOTES_WEIGHT = 0.7
# With fewer held-out labels, a new batch is not tested for its distance to them.
_MIN_DISTANCES = 50


@dataclass(frozen=True, eq=False)
class EnsembleTransform(Transform, kind="ensemble_transform", keys="ensemble transforms"):
    """The predictions of an ensemble for new rows."""

    ensemble: Ensemble
    transforms: tuple[Transform, ...]

    def apply(self, new: NewRows) -> Matrix:
        views = [transform.apply(new) for transform in self.transforms]
        return map_blocks(self.ensemble, np.full(new.values.shape[0], EVERYWHERE), *views)


def fit_labels(
    task: Task, dataset: Dataset, labels: Labels, settings: Settings, previous: Fit | None = None
) -> Fit:
    """As `run_pipeline`, for labels that may come with votes or named classes."""
    if not labels.is_weak:
        return run_pipeline(task, dataset, labels, settings, previous)
    names = names_for(dataset, labels, settings.solver.runtime)
    if names is None and are_partial(labels) and (dataset.node_of_row[labels.rows] >= 0).any():
        return _fit_with_partial_votes(task, dataset, labels, settings)
    prior = getattr(task, "class_prior", None)
    infer = partial(_posterior, dataset, names, prior)
    posterior, trusted = infer(labels), dataset.nodes_of(labels.rows)
    _check_evidence(posterior, labels, len(trusted))
    if not posterior.any():
        return run_pipeline(task, dataset, labels, settings)
    # The votes on trusted rows would leak through their neighbours into the estimate for new rows.
    unvoted = without_rows(labels, np.flatnonzero(np.isin(dataset.node_of_row, trusted)))
    targets = infer(unvoted) if len(trusted) and labels.votes is not None else posterior
    noisy_labels = _as_labels(dataset, labels, targets, settings)
    quiet = settings._replace(warn=False)
    by_stack = names is None and is_corrected_by_stack(dataset)
    noisy = run_pipeline(task, dataset, noisy_labels, quiet, hold_all=by_stack or len(trusted) > 0)
    predicted, report = noisy.predictions, noisy.validation.report
    predicted[noisy.problem.seeds.nodes[report.held]] = report.predictions
    has_evidence = np.asarray(posterior.any(axis=1))
    if labels.votes is not None:  # Without a vote of its own, a node is like a new row.
        has_evidence &= np.isin(np.arange(len(posterior)), dataset.nodes_of(labels.votes.rows))
    if by_stack:
        posterior = combine(posterior, predicted)
    posterior = np.where(has_evidence[:, None], posterior, predicted)
    if len(trusted) == 0:
        nothing = sum_by_node(dataset.node_of_row, labels.rows[:0], labels.values[:0])
        return replace(
            noisy, labels=labels, by_node=nothing, predictions=posterior, noisy=noisy.compact()
        )
    transforms = tuple(each.view.transform for each in noisy.fitted)
    weak = WeakEvidence(
        View(predicted, EnsembleTransform(noisy.ensemble, transforms)),
        posterior,
        row_shares(posterior.sum(axis=0, keepdims=True) + 1)[0],
        noisy.problem.seeds.reached(),
        ballots_of(dataset, labels),
        None if names is None else partial(_self_trained, dataset, names, prior),
    )

    def stacked(weak: WeakEvidence, settings: Settings) -> Fit:
        fit = run_pipeline(task, dataset, labels, settings, weak=weak)
        # A row is novel if it is unlike all that have any label, not only the few trusted ones.
        distances = noisy.novelty.held_remoteness[:, 1]
        if len(distances) < _MIN_DISTANCES:
            distances = distances[:0]
        validation = replace(fit.validation, distances=distances)
        return replace(fit, novelty=noisy.novelty, validation=validation, noisy=noisy.compact())

    # New rows have no votes, so their model is stacked and judged without any.
    for_new_rows = stacked(weak._replace(ballots=None, for_new_rows=True), quiet)
    return replace(stacked(weak, settings), for_new_rows=for_new_rows)


def _fit_with_partial_votes(
    task: Task, dataset: Dataset, labels: Labels, settings: Settings
) -> Fit:
    fit, quiet = partial(run_pipeline, task, dataset, labels), settings._replace(warn=False)
    if (votes := partial_votes(fit(quiet))) is None:
        return fit(settings)
    for_new_rows = fit(quiet, weak=votes._replace(ballots=None))
    stacked = replace(fit(settings, weak=votes), for_new_rows=for_new_rows)
    votes.fits.clear()
    votes.scores.clear()
    return stacked


def _posterior(dataset: Dataset, names: Names | None, prior: Any, labels: Labels) -> Matrix:
    """Each node's class probabilities by the noisy sources alone, or zeros if they say nothing."""
    if names is None and is_corrected_by_stack(dataset):
        return weighted_votes(dataset, labels)[0]
    voted, corrected = correct_votes(dataset, labels)
    has_votes = voted.any(axis=1, keepdims=True)
    if names is None:
        # The stack reaches rows without a vote best, but it would learn the gaps of rules as well.
        fills_gaps = dataset.coordinates is not None and share_of_rules(labels) > 0.5
        return corrected if fills_gaps else corrected * has_votes
    guessed = _self_trained(dataset, names, prior, voted)
    # The ridge regression knows only the classes and the parts of the data that have votes.
    weight = _VOTES_WEIGHT * np.where(has_votes, 1, has_votes.mean())
    return weight * corrected + (1 - weight) * guessed


def _self_trained(dataset: Dataset, names: Names, prior: Any, voted: Matrix) -> Matrix:
    return row_shares(self_train(dataset, names, voted, prior and np.array(prior)) ** 2)


def _check_evidence(posterior: Matrix, labels: Labels, n_trusted: int) -> None:
    if n_trusted == 0 and not posterior.any():
        raise NoLabelsError(
            "no row has a label or a vote, and class names alone can label only texts",
            "give some labels or votes",
            code="no_labels",
        )
    if (is_seen := posterior.any(axis=0) | labels.values.any(axis=0)).sum() < 2:
        name = labels.classes.tolist()[is_seen.argmax()]
        raise InputError(
            f"all labels and votes are of one class, {name!r:.60}, so every row would get it",
            "add some of a second class, or use suggest with find= to look for more of it",
            code="one_class",
            name=name,
        )


def _as_labels(dataset: Dataset, labels: Labels, targets: Matrix, settings: Settings) -> Labels:
    """A sample of the nodes that have `targets`, as the labels of one untrusted source."""
    size = min(_MAX_SEEDS, max(_MAX_SEED_CELLS // targets.shape[1], 3 * targets.shape[1]))
    nodes = np.random.default_rng(settings.seed).permutation(np.flatnonzero(targets.any(axis=1)))
    rows = np.sort(dataset.first_rows()[nodes[:size]])
    values = soft_targets(targets[dataset.node_of_row[rows]])
    sources = (Source("noisy labels", trusted=False),)
    return Labels.of("classes", rows, values, labels.classes, sources=sources, marker=labels.marker)
