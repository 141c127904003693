"""Seeded k-means: the centroids start at the labels and then follow the unlabelled rows."""

import numpy as np
from scipy import sparse

from suffuse._base.runtime import Runtime
from suffuse.affinity import make_search
from suffuse.labelling.candidates._linear import Linear, LinearCandidate
from suffuse.labelling.candidates._problem import MANY_CLASSES, Problem
from suffuse.labelling.data.backend import Matrix, Positions

_MAX_STEPS = 12
_SCORES_IN_CACHE = 2**17
# Together, the labelled rows weigh at least this share of the unlabelled ones.
_LABELS_WEIGHT = 0.1


class KMeans(LinearCandidate):
    def solve(
        self, labelled: Matrix, targets: sparse.csr_array, unlabelled: Matrix, runtime: Runtime
    ) -> Linear:
        weight = max(1, _LABELS_WEIGHT * len(unlabelled) / len(labelled))
        sums, counts = weight * (targets.T @ labelled), weight * targets.sum(axis=0)
        absent = counts == 0
        on_sphere = np.allclose(np.linalg.norm(labelled, axis=1), 1, atol=1e-3)
        to_model = _nearest_direction if on_sphere else _nearest_centre
        model = to_model(sums, counts + absent)
        nearest, rows = np.full(len(unlabelled), -1), np.arange(len(unlabelled) + 1)
        for _ in range(_MAX_STEPS if len(unlabelled) else 0):
            present = Linear(model.slopes, np.where(absent, -np.inf, model.intercepts))
            previous, nearest = nearest, _best_classes(present, unlabelled, runtime)
            if np.array_equal(previous, nearest):
                break
            members = sparse.csc_array(
                (np.ones(len(unlabelled)), nearest, rows), (len(counts), len(unlabelled))
            )
            sizes = np.bincount(nearest, minlength=len(counts))
            model = to_model(sums + members @ unlabelled, counts + absent + sizes)
        return model


def propose(problem: Problem) -> list[KMeans]:
    return KMeans.on_each_view("k-means", problem)


def _best_classes(model: Linear, rows: Matrix, runtime: Runtime) -> Positions:
    if len(present := np.flatnonzero(np.isfinite(model.intercepts))) > MANY_CLASSES:
        # The slopes are the centres, and a search need not compare each row with all of them.
        search = make_search(np.ascontiguousarray(model.slopes.T[present]))
        return present[search.neighbors(rows, 1, runtime)[0][:, 0]]
    blocks = np.array_split(rows, len(rows) * len(model.intercepts) // _SCORES_IN_CACHE + 1)
    return np.concatenate([model(block).argmax(axis=1) for block in blocks])


def _nearest_centre(sums: Matrix, counts: Matrix) -> Linear:
    centres = sums / counts[:, None]
    return Linear(np.ascontiguousarray(centres.T), -(centres**2).sum(axis=1) / 2)


def _nearest_direction(sums: Matrix, counts: Matrix) -> Linear:
    """Spherical k-means. The plain centroid of a diffuse class would be near to all rows."""
    directions = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)
    return Linear(np.ascontiguousarray(directions.T), np.zeros(len(counts)))
