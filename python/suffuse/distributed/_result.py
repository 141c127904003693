"""The result of `label` on a cluster: from the nodes' probabilities to a frame of the rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse.distributed._backend import Cluster, Table
from suffuse.distributed._propagate import labelling_frame
from suffuse.distributed._solver import Field, Solved
from suffuse.graph import Names
from suffuse.labelling import Fit, NodeLabels, shrink_to_uniform
from suffuse.targets import Labels


def name_result(fit: Fit, names: Names, known: Labels, proba: bool, facts: dict[str, Any]) -> Any:
    """The answer for each row, with `facts` and the ensemble's account in its `attrs`."""
    dataset = fit.problem.dataset
    assert isinstance(dataset.backend, Cluster)
    graph, node_of_row, votes = dataset.backend.graph, dataset.node_of_row, None
    scores: Any = fit.predictions
    if len(names) > len(graph.nodes):
        # From here on the blocks only divide the rows.
        bounds = graph.bounds * len(names) // len(graph.nodes)
        graph = replace(graph, nodes=names, layout=replace(graph.layout, bounds=bounds))
        scores, votes = Table(scores.array[np.maximum(node_of_row, 0)]), fit.by_node
    else:
        graph = replace(graph, nodes=names)
    reached = fit.reached[node_of_row] & (node_of_row >= 0)
    reached[known.rows] = True
    novelty = np.where(reached, fit.novelty.values[node_of_row], 1)
    novelty[known.rows] = 0
    fields = graph.map(
        _field,
        graph.client.compute(scores.blocks(graph.bounds)),
        graph.bounds[:-1].tolist(),
        graph.split(node_of_row),
        graph.split(reached),
        graph.split(fit.novelty.model.unseen_probability(fit.novelty.values)[node_of_row]),
        known=known,
        votes=votes,
    )
    solved = Solved(fields, fit.n_iter, fit.converged)
    frame, blend = labelling_frame(graph, solved, known, proba, novelty), fit.ensemble.blend
    assessment = fit.task.model(fit).assessment  # type: ignore[attr-defined]
    frame.attrs.update(
        facts,
        method=" + ".join(blend),
        blend=blend,
        expected_accuracy=assessment.accuracy,
        accuracy_interval=assessment.interval,
        sampling=assessment.sampling,
        assessment=assessment,
    )
    return frame


def _field(
    scores: NDArray[np.float64],
    first: int,
    nodes: NDArray[np.int32],
    reached: NDArray[np.bool_],
    excess: NDArray[np.float64],
    known: Labels,
    votes: NodeLabels | None,
) -> Field:
    """One block of rows. A labelled row has its own shares, and a say on its copies."""
    scores, own = scores.copy(), (known.rows >= first) & (known.rows < first + len(scores))
    shrink_to_uniform(scores, excess)
    if votes is not None:
        votes.vote(scores, nodes)
    scores[known.rows[own] - first] = known.values[own]
    return Field(scores, np.zeros(len(scores)), reached)
