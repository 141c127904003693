"""Tells whether a batch of texts or images is about another subject than the fitted ones.

Each row may look familiar, since all texts share common words. The batch's mean then still differs
from the mean that its predicted classes would have, which no other mix of the classes explains.
"""

from dataclasses import dataclass

import numpy as np

from suffuse._base.stored import Stored
from suffuse.labelling.candidates import MANY_CLASSES
from suffuse.labelling.data.backend import Matrix, Table
from suffuse.labelling.data.dataset import Dataset

_SAMPLE_SIZE, _MIN_ROWS_PER_TARGET = 2000, 5
# The squared shift of the mean, as a share of the rows' variance, at which the subject has changed.
_MAX_SHIFT = 0.1
# By chance, the mean of n rows shifts by about 1 / n of the variance.
_CHANCE_FACTOR = 3


@dataclass(frozen=True, eq=False)
class Subject(Stored, kind="subject", keys="slopes variance"):
    """The regression of the fitted rows' coordinates on their predictions, and what it leaves."""

    slopes: Matrix
    variance: float

    @classmethod
    def of(cls, dataset: Dataset, predictions: Table) -> "Subject | None":
        """None for a table, whose columns are tested one by one, or for too few rows."""
        if dataset.coordinates is None or not dataset.is_content:
            return None
        nodes, n_targets = dataset.sample_of_nodes(_SAMPLE_SIZE), predictions.shape[1]
        if n_targets > MANY_CLASSES or len(nodes) < _MIN_ROWS_PER_TARGET * n_targets + 50:
            return None
        design, points = _with_intercept(predictions[nodes]), dataset.coordinates.table[nodes]
        gram = design.T @ design + 0.01 * np.eye(design.shape[1])
        slopes = np.linalg.solve(gram, design.T @ points)
        return cls(slopes, float(((points - design @ slopes) ** 2).sum(axis=1).mean()))

    def has_changed(self, points: Matrix, predictions: Matrix, design_effect: float) -> bool:
        shift = (points - _with_intercept(predictions) @ self.slopes).mean(axis=0)
        limit = _MAX_SHIFT + _CHANCE_FACTOR * design_effect / len(points)
        return bool(shift @ shift > limit * self.variance)


def _with_intercept(predictions: Matrix) -> Matrix:
    return np.column_stack([predictions, np.ones(len(predictions))])
