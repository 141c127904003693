"""How far each node is from the labels, by random walks on the graph and by distance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from suffuse._base.stored import Stored
from suffuse.affinity import make_search
from suffuse.labelling.candidates import Problem
from suffuse.labelling.data.backend import Matrix, Positions
from suffuse.labelling.data.views import NeighborMean, NewRows, Transform, Zeros

# Visits are measured as shares of their mean. Smaller shares than this count as none.
_MIN_VISITS = 1e-3
# Distances are measured to a sample of the seeds, which is smaller if there are many nodes.
_MAX_PAIRS, _MIN_ANCHORS, _MAX_ANCHORS = 2**25, 128, 2000
_PAIRS_PER_BLOCK = 2**18


class Remoteness(NamedTuple):
    """Two columns: minus the log of a walk's visits to the seeds, and the log distance to them.

    `table` has them for all nodes. `held_out` has them for each set of hidden seeds, measured from
    the other seeds.
    """

    table: Matrix
    transform: Transform
    held_out: list[Matrix]


@dataclass(frozen=True, eq=False)
class Anchors(Stored, kind="anchors", keys="points"):
    """Maps coordinates to the log of the distance to the nearest of `points`."""

    points: Matrix

    def __call__(self, rows: Any, precision: type = np.float32) -> Matrix:
        points: Any = self.points.astype(precision)
        rows, doubled = rows.astype(precision, copy=False), -2 * points
        nearest, offsets = np.einsum("ij,ij->i", rows, rows), (points**2).sum(axis=1, keepdims=True)
        step = _PAIRS_PER_BLOCK // max(len(points), 1)
        for block in (slice(start, start + step) for start in range(0, len(rows), step)):
            squares = doubled @ rows[block].T  # NumPy is slow to compare along short rows.
            squares += offsets
            nearest[block] += squares.min(axis=0, initial=1e6)
        return _log_lengths(nearest[:, None])


def _log_lengths(squares: Matrix) -> Matrix:
    return np.log(np.maximum(squares, 0) + 1e-4) / 2


@dataclass(frozen=True, eq=False)
class RemotenessTransform(Transform, kind="remoteness", keys="visits coordinates anchors"):
    visits: Transform
    coordinates: Transform
    anchors: Anchors

    def apply(self, new: NewRows) -> Matrix:
        return np.hstack([self.visits.apply(new), self.distances(new)])

    def distances(self, new: NewRows) -> Matrix:
        """The kernel's distances are exact, so they do not depend on the size of the batch."""
        search = make_search(np.asarray(self.anchors.points))
        return _log_lengths(search.neighbors(self.coordinates.apply(new), 1, new.runtime)[1] ** 2)


def measure_remoteness(problem: Problem, hidden: Sequence[Positions]) -> Remoteness:
    """The remoteness of all nodes, and of each set of seeds at the positions `hidden`."""
    dataset, seeds = problem.dataset, problem.seeds
    visits, hidden_visits = _visits(problem, hidden)
    of_new_rows: Transform = Zeros(1)
    if dataset.coordinates is None:
        pad = [(0, 0), (0, 1)]
        return Remoteness(np.pad(visits, pad), of_new_rows, [np.pad(v, pad) for v in hidden_visits])
    if dataset.lookup is not None:
        of_new_rows = NeighborMean(dataset.lookup, visits, np.zeros(len(visits), np.float32))
    elif dataset.has_given_edges:
        # An isolated node is judged by its features alone, as a new node is.
        is_isolated = np.bincount(seeds.components)[seeds.components] == 1
        visits[is_isolated] = 0
        for held, part in zip(hidden, hidden_visits, strict=True):
            part[is_isolated[seeds.nodes[held]]] = 0
    table, chosen = dataset.coordinates.table, _choose_anchors(problem)
    points = table[seeds.nodes[chosen]]
    distances = dataset.backend.map(Anchors(points), table)[np.arange(len(visits))]
    hidden_distances = [
        Anchors(points[~np.isin(chosen, held)])(table[seeds.nodes[held]]) for held in hidden
    ]
    return Remoteness(
        np.hstack([visits, distances]),
        RemotenessTransform(of_new_rows, dataset.coordinates.transform, Anchors(points)),
        [np.hstack(pair) for pair in zip(hidden_visits, hidden_distances, strict=True)],
    )


def _visits(problem: Problem, hidden: Sequence[Positions]) -> tuple[Any, list[Any]]:
    """Spread all the seeds in the first column, and all but one hidden set in each other column."""
    backend, seeds = problem.dataset.backend, problem.seeds
    masses = np.tile(np.sqrt(seeds.degrees)[:, None], 1 + len(hidden))
    for column, held in enumerate(hidden, 1):
        masses[held, column] = 0
    masses /= np.maximum(np.count_nonzero(masses, axis=0), 1)
    entries = sparse.coo_array(masses)
    shape = (backend.n_nodes, masses.shape[1])
    given = sparse.coo_array((entries.data, (seeds.nodes[entries.row], entries.col)), shape)
    alpha = 1 - 2 * seeds.restart_probability
    on_all = backend.probe(given.tocsc()[:, [0]].tocoo(), 1, np.arange(shape[0]), [alpha])[:, 0]
    mean = max(on_all[seeds.reached()].mean(), 1e-300)

    def as_column(visits: Matrix) -> Any:
        return -np.log(np.maximum(visits / mean, 0) + _MIN_VISITS).astype(np.float32).reshape(-1, 1)

    if not hidden:
        return as_column(on_all), []
    on_seeds = backend.probe(given, 1, seeds.nodes, [alpha])[:, 0]
    return as_column(on_all), [as_column(on_seeds[held, c]) for c, held in enumerate(hidden, 1)]


def _choose_anchors(problem: Problem) -> Positions:
    """Random positions among the seeds, starting with one of each class."""
    seeds = problem.seeds
    order = np.random.default_rng(problem.random_seed).permutation(len(seeds.nodes))
    firsts = np.unique(seeds.classes[order], return_index=True)[1]
    size = np.clip(_MAX_PAIRS // problem.dataset.backend.n_nodes, _MIN_ANCHORS, _MAX_ANCHORS)
    return np.concatenate([order[np.sort(firsts)], np.delete(order, firsts)])[:size]
