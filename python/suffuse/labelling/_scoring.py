"""The chosen blend, run with all the labels on all the nodes."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from suffuse._features import blocks_of_rows
from suffuse.labelling._candidates import (
    Spreading,
    as_evidence,
    log_shares,
    typical_gap,
)
from suffuse.labelling._class_shares import estimate_offsets
from suffuse.labelling._cross_validation import Positions, enough_rows, fit_on_features
from suffuse.labelling._ensemble import Ensemble
from suffuse.labelling._linear import Matrix
from suffuse.labelling._seeds import Seeds
from suffuse.labelling._stacking import restricted_softmax
from suffuse.propagate import Solution, Solver

# With fewer unlabelled nodes, the folds know a candidate's unit better than these do.
_FEWEST_FOR_A_GAP = 50


def score_nodes(
    seeds: Seeds, ensemble: Ensemble, unlabelled: Positions, prior: Matrix | None, solver: Solver
) -> Solution:
    """Probabilities for every node; zeros where no label reaches."""
    sample = scoring_sample(seeds, unlabelled)
    logits, n_iter, converged = _sum_evidence(seeds, ensemble, unlabelled, sample, solver)
    logits += ensemble.stack.biases
    if prior is None:
        offsets = class_offsets(seeds, ensemble, sample, logits[sample])
    else:
        offsets = np.log(np.maximum(prior, 1e-12))
    for nodes in blocks_of_rows(logits):
        logits[nodes] += offsets
        restricted_softmax(logits[nodes], seeds.allowed(nodes))
    return Solution(logits, seeds.reach(slice(None)), n_iter, converged)


def scoring_sample(seeds: Seeds, unlabelled: Positions) -> Positions:
    """The nodes on which gaps and class shares are estimated."""
    return unlabelled[: enough_rows(seeds.n_classes) * 2]


def gap_of(ensemble: Ensemble, number: int, on_sample: Matrix, allowed: NDArray[np.bool_]) -> float:
    """The unit of the scores of the candidate at `number`."""
    if len(on_sample) < _FEWEST_FOR_A_GAP and ensemble.gaps is not None:
        return float(ensemble.gaps[number])
    return typical_gap(on_sample, allowed)


def class_offsets(seeds: Seeds, ensemble: Ensemble, sample: Positions, logits: Matrix) -> Matrix:
    """The log odds of the classes, from the `logits` of the sample, which are overwritten."""
    even = restricted_softmax(logits, seeds.allowed(sample))
    return estimate_offsets(even, seeds.counts, len(ensemble.hits), ensemble.randomness)


def _sum_evidence(
    seeds: Seeds, ensemble: Ensemble, unlabelled: Positions, sample: Positions, solver: Solver
) -> tuple[Matrix, int, bool]:
    dataset, allowed = seeds.dataset, seeds.allowed(sample)
    shape = (dataset.graph.n_nodes, seeds.n_classes)
    logits, n_iter, converged = None, 0, True
    for number in np.flatnonzero(ensemble.stack.weights).tolist():
        candidate, table = seeds.candidates[number], None
        if isinstance(candidate, Spreading):
            spreading = replace(solver, alpha=candidate.alpha)
            targets = seeds.balanced().toarray()
            solution = spreading.solve(dataset.graph, seeds.nodes, targets, scores=True)
            n_iter, converged = max(n_iter, solution.n_iter), converged and solution.converged
            table = solution.scores
            scores_of = partial(_log_shares_of, table)
        else:
            model = fit_on_features(candidate, seeds, unlabelled)
            scores_of = partial(model.scores_of, candidate.coordinates)
        gap = gap_of(ensemble, number, scores_of(sample), allowed)
        # The first table of scores becomes the result, so that many classes need only one.
        is_first = logits is None
        if logits is None:
            logits = np.empty(shape) if table is None else table
        for nodes in blocks_of_rows(logits):
            evidence = as_evidence(scores_of(nodes), gap)
            evidence *= ensemble.stack.weights[number]
            logits[nodes] = evidence if is_first else logits[nodes] + evidence
    assert logits is not None, "the heaviest candidate is always kept"
    return logits, n_iter, converged


def _log_shares_of(table: Matrix, nodes: Positions | slice) -> Matrix:
    return log_shares(table[nodes])
