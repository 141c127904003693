"""The chosen blend, run with all the labels on all the nodes."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from suffuse._features import blocks_of_rows
from suffuse.propagate._blend.candidates import (
    Spreading,
    as_evidence,
    log_shares,
    typical_gap,
)
from suffuse.propagate._blend.choice import Choice
from suffuse.propagate._blend.class_shares import estimate_offsets
from suffuse.propagate._blend.linear import Matrix
from suffuse.propagate._blend.sources import Sources
from suffuse.propagate._blend.stacking import restricted_softmax
from suffuse.propagate._blend.trials import Positions, enough_rows, fit_on_features
from suffuse.propagate._solver import Solution, Solver

# With fewer unlabelled nodes, the folds know a candidate's unit better than these do.
_FEWEST_FOR_A_GAP = 50


def score_nodes(
    sources: Sources, choice: Choice, unlabelled: Positions, prior: Matrix | None, solver: Solver
) -> Solution:
    """Probabilities for every node; zeros where no label reaches."""
    sample = scoring_sample(sources, unlabelled)
    logits, n_iter, converged = _sum_evidence(sources, choice, unlabelled, sample, solver)
    logits += choice.stack.biases
    if prior is None:
        offsets = class_offsets(sources, choice, sample, logits[sample])
    else:
        offsets = np.log(np.maximum(prior, 1e-12))
    for nodes in blocks_of_rows(logits):
        logits[nodes] += offsets
        restricted_softmax(logits[nodes], sources.allowed(nodes))
    return Solution(logits, sources.reach(slice(None)), n_iter, converged)


def scoring_sample(sources: Sources, unlabelled: Positions) -> Positions:
    """The nodes on which gaps and class shares are estimated."""
    return unlabelled[: enough_rows(sources.n_classes) * 2]


def gap_of(choice: Choice, number: int, on_sample: Matrix, allowed: NDArray[np.bool_]) -> float:
    """The unit of the scores of the candidate at `number`."""
    if len(on_sample) < _FEWEST_FOR_A_GAP and choice.gaps is not None:
        return float(choice.gaps[number])
    return typical_gap(on_sample, allowed)


def class_offsets(sources: Sources, choice: Choice, sample: Positions, logits: Matrix) -> Matrix:
    """The log odds of the classes, from the `logits` of the sample, which are overwritten."""
    even = restricted_softmax(logits, sources.allowed(sample))
    return estimate_offsets(even, sources.counts, len(choice.hits), choice.randomness)


def _sum_evidence(
    sources: Sources, choice: Choice, unlabelled: Positions, sample: Positions, solver: Solver
) -> tuple[Matrix, int, bool]:
    ground, allowed = sources.ground, sources.allowed(sample)
    shape = (ground.graph.n_nodes, sources.n_classes)
    logits, n_iter, converged = None, 0, True
    for number in np.flatnonzero(choice.stack.weights).tolist():
        candidate, table = sources.candidates[number], None
        if isinstance(candidate, Spreading):
            spreading = replace(solver, alpha=candidate.alpha)
            targets = sources.balanced().toarray()
            solution = spreading.solve(ground.graph, sources.nodes, targets, scores=True)
            n_iter, converged = max(n_iter, solution.n_iter), converged and solution.converged
            table = solution.scores
            scores_of = partial(_log_shares_of, table)
        else:
            model = fit_on_features(candidate, sources, unlabelled)
            scores_of = partial(model.scores_of, candidate.coordinates)
        gap = gap_of(choice, number, scores_of(sample), allowed)
        # The first table of scores becomes the result, so that many classes need only one.
        is_first = logits is None
        if logits is None:
            logits = np.empty(shape) if table is None else table
        for nodes in blocks_of_rows(logits):
            evidence = as_evidence(scores_of(nodes), gap)
            evidence *= choice.stack.weights[number]
            logits[nodes] = evidence if is_first else logits[nodes] + evidence
    assert logits is not None, "the heaviest candidate is always kept"
    return logits, n_iter, converged


def _log_shares_of(table: Matrix, nodes: Positions | slice) -> Matrix:
    return log_shares(table[nodes])
