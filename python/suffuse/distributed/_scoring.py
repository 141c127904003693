"""The chosen blend, run with all the labels on all the blocks."""

from dataclasses import replace
from typing import Any

import numpy as np
from distributed import Future
from numpy.typing import NDArray

from suffuse.distributed._blocks import Block, Floats
from suffuse.distributed._breadth_first import Frontier, Placed, own_rows
from suffuse.distributed._graph import BlockGraph
from suffuse.distributed._solver import Field, Solved, solve
from suffuse.labelling import (
    Ensemble,
    Positions,
    as_evidence,
    class_offsets,
    gap_of,
    log_shares,
    restricted_softmax,
    scoring_sample,
)
from suffuse.propagate import Solver


def score_blocks(
    graph: BlockGraph, placed: Placed, ensemble: Ensemble, unlabelled: Positions, solver: Solver
) -> Solved:
    """Probabilities for every node. A labelled node keeps its own shares."""
    seeds = placed.seeds
    sample = np.sort(scoring_sample(seeds, unlabelled))
    allowed, targets = seeds.allowed(sample), seeds.balanced().toarray()
    logits: list[Any] = [ensemble.stack.biases] * len(graph.blocks)
    n_iter, converged = 0, True
    for number in np.flatnonzero(ensemble.stack.weights).tolist():
        spreading = replace(solver, alpha=seeds.on_graph[number].alpha)
        solved = solve(graph, spreading, seeds.nodes, targets)
        n_iter, converged = max(n_iter, solved.n_iter), converged and solved.converged
        scores = graph.map(_log_shares, solved.fields)
        gap = gap_of(ensemble, number, _rows_of(graph, scores, sample), allowed)
        logits = graph.map(_add, logits, scores, gap=gap, weight=ensemble.stack.weights[number])
        del solved, scores
    fields = graph.map(
        _field,
        graph.blocks,
        logits,
        placed.frontiers,
        offsets=class_offsets(seeds, ensemble, sample, _rows_of(graph, logits, sample)),
        # The last row, which -1 picks, is for the nodes that no label has reached.
        allowed=np.pad(seeds.allowed(seeds.nodes), [(0, 1), (0, 0)]),
        rows=seeds.nodes,
        shares=seeds.shares,
    )
    return Solved(fields, n_iter, converged)


def _rows_of(graph: BlockGraph, tables: list[Future], rising: Positions) -> Floats:
    return np.concatenate(graph.client.gather(graph.map(_take, graph.blocks, tables, rows=rising)))


def _take(block: Block, table: Floats, rows: Positions) -> Floats:
    return table[rows[own_rows(block, rows)] - block.first]


def _log_shares(field: Field) -> Floats:
    return log_shares(field.scores.copy())


def _add(logits: Floats, scores: Floats, gap: float, weight: float) -> Floats:
    return logits + weight * as_evidence(scores.copy(), gap)


def _field(
    block: Block,
    logits: Floats,
    frontier: Frontier,
    offsets: Floats,
    allowed: NDArray[np.bool_],
    rows: Positions,
    shares: Any,
) -> Field:
    proba, own = (
        restricted_softmax(logits + offsets, allowed[frontier.offer]),
        own_rows(block, rows),
    )
    proba[rows[own] - block.first] = shares[np.flatnonzero(own)].toarray()
    return Field(proba, np.zeros(len(proba)), frontier.offer >= 0)
