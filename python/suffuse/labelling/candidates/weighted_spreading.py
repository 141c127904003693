"""Label spreading on a graph of the weighted columns.

Each fold has its own weights and so its own graph. It joins only the seeds and a sample, and all
other rows take their scores from their neighbours in it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from suffuse._base.runtime import Runtime
from suffuse.affinity import Lookup, NeighborIndex, mutual_graph
from suffuse.labelling.candidates._base import Candidate, Fitted, Scorer, Scout
from suffuse.labelling.candidates._by_column import Scaled
from suffuse.labelling.candidates._columns import scout_of_columns
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.candidates._seeds import Seeds, sum_by_node
from suffuse.labelling.candidates._trees import suits_trees
from suffuse.labelling.candidates._weighted import weighted_examples
from suffuse.labelling.candidates.spreading import scorer_for, spread_from
from suffuse.labelling.data.backend import LocalBackend, Matrix
from suffuse.labelling.data.views import NeighborMean, NewRows

# Means over a long range are all alike.
_ALPHAS = {"classes": 0.99, "tags": 0.9, "values": 0.5}
_COLUMNS = 32
# With more labels than the sample has rows, the graph adds nothing.
_MOST_SEEDS = 1500


@dataclass(frozen=True, eq=False)
class ByNeighbors(Scorer, kind="by neighbors", keys="mean scorer"):
    mean: NeighborMean
    scorer: Scorer

    def __call__(self, rows: Any) -> Matrix:
        return self.scorer(self.mean.apply(NewRows(rows, Runtime(1))))


class WeightedSpreading(Candidate):
    def scout(self, problem: Problem) -> Scout | None:
        return scout_of_columns(problem)

    def fit(self, problem: Problem) -> Fitted:
        weighted, runtime = (
            problem.shared(weighted_examples),
            problem.own_runtime,
        )
        kept = np.arange(min(_COLUMNS, weighted.rows.shape[1]))
        rows = np.concatenate([weighted.rows, weighted.others])[:, : len(kept)]
        index = NeighborIndex(rows, merge=True, expect_new_rows=False, n_jobs=runtime.n_threads)
        backend = LocalBackend(mutual_graph(index, runtime)[0], runtime)
        labels = sum_by_node(index.node_of_row, np.arange(len(weighted.rows)), weighted.targets)
        entries = spread_from(Seeds.place(backend, labels.nodes, labels.means), problem)
        shape = (backend.n_nodes, entries.shape[1])
        given = sparse.coo_array((entries.data, (labels.nodes[entries.row], entries.col)), shape)
        scores = backend.probe(given, shape[1], np.arange(shape[0]), [_ALPHAS[problem.task]])[
            :, 0
        ].clip(min=0)
        scores = scores.astype(np.float32)
        lookup = Lookup.of(index, index.features[index.row_of_node], backend.graph)
        scorer = ByNeighbors(
            NeighborMean(lookup, scores, np.zeros(len(scores), np.float32)), scorer_for(problem)
        )
        return Fitted(
            problem.dataset.columns,
            Scaled(weighted.scale.reweighted(kept, np.ones(len(kept))), scorer),
        )


def propose(problem: Problem) -> list[WeightedSpreading]:
    is_suited = suits_trees(problem) and len(problem.seeds.nodes) <= _MOST_SEEDS
    return [WeightedSpreading.named("weighted spreading", problem)] if is_suited else []
