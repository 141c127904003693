"""Inductive label spreading, on a graph of only the seeds and a sample.

All other rows take their scores from their neighbours in that graph. It is built on the weighted
columns of each fold, or on the coordinates if a shift has cut some rows off from the full graph.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from suffuse._base.runtime import Runtime
from suffuse.affinity import Lookup, NeighborIndex, mutual_graph
from suffuse.labelling.candidates._base import Candidate, Fitted, Scorer, Screening
from suffuse.labelling.candidates._columns import Scaled, forest_screening, suits_column_models
from suffuse.labelling.candidates._priors import prior_of
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.candidates._seeds import Seeds, sum_by_node
from suffuse.labelling.candidates._trees import weighted_set
from suffuse.labelling.candidates.spreading import scorer_for, seed_masses
from suffuse.labelling.data.backend import LocalBackend, Matrix
from suffuse.labelling.data.views import NeighborMean, NewRows

# Over a long range all weighted means are alike, so values and tags spread less far.
_ALPHAS = {"classes": 0.99, "tags": 0.9, "values": 0.5}
_N_COLUMNS = 32
# With more labels than the sample has rows, the graph adds nothing.
_MAX_SEEDS = 1500
_MAX_INDUCTIVE_SEEDS = 10_000


@dataclass(frozen=True, eq=False)
class NeighborScorer(Scorer, kind="neighbor_scorer", keys="mean scorer"):
    mean: NeighborMean
    scorer: Scorer

    def __call__(self, rows: Any) -> Matrix:
        return self.scorer(self.mean.apply(NewRows(rows, Runtime(1))))


class WeightedSpreading(Candidate):
    def screening(self, problem: Problem) -> Screening | None:
        return forest_screening(problem)

    def fit(self, problem: Problem) -> Fitted:
        weighted = problem.cached(weighted_set)
        kept = np.arange(min(_N_COLUMNS, weighted.rows.shape[1]))
        rows = np.concatenate([weighted.rows, weighted.unlabelled])[:, : len(kept)]
        scorer = _spread_on_sample(problem, rows, weighted.targets)
        return Fitted(problem.dataset.columns, Scaled(weighted.scaler.select(kept), scorer))


class InductiveSpreading(Candidate):
    def fit(self, problem: Problem) -> Fitted:
        view, seeds = problem.dataset.coordinates, problem.seeds
        assert view is not None
        step = len(seeds.nodes) // _MAX_INDUCTIVE_SEEDS + 1
        rows = view.table[np.append(seeds.nodes[::step], problem.unlabelled)]
        return Fitted(view, _spread_on_sample(problem, rows, seeds.targets[::step]))


def propose(problem: Problem) -> list[Candidate]:
    found: list[Candidate] = []
    if suits_column_models(problem) and len(problem.seeds.nodes) <= _MAX_SEEDS:
        found.append(WeightedSpreading.named("weighted spreading", problem))
    if problem.shifted is not None:
        found.append(InductiveSpreading("inductive spreading", prior_of("spreading", problem)))
    return found


def _spread_on_sample(problem: Problem, rows: Any, targets: Any) -> NeighborScorer:
    """Spread the `targets` of the first of `rows` to the others."""
    runtime = problem.fold_runtime
    index = NeighborIndex(rows, merge=True, expect_new_rows=False, n_jobs=runtime.n_threads)
    backend = LocalBackend(mutual_graph(index, runtime)[0], runtime)
    labels = sum_by_node(index.node_of_row, np.arange(targets.shape[0]), targets)
    entries = seed_masses(Seeds.on_graph(backend, labels.nodes, labels.means), problem)
    shape = (backend.n_nodes, entries.shape[1])
    given = sparse.coo_array((entries.data, (labels.nodes[entries.row], entries.col)), shape)
    scores = backend.probe(given, shape[1], np.arange(shape[0]), [_ALPHAS[problem.task]])
    scores = scores[:, 0].clip(min=0).astype(np.float32)
    lookup = Lookup.of(index, index.features[index.row_of_node], backend.graph)
    mean = NeighborMean(lookup, scores, np.zeros(len(scores), np.float32))
    return NeighborScorer(mean, scorer_for(problem))
