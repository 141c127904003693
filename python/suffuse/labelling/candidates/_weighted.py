"""The columns, weighted by what a forest made of them. It sees no label that is held out."""

from typing import NamedTuple

import numpy as np

from suffuse.labelling.candidates._columns import Floats, Scale, examples_of
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.candidates._trees import chances_of, grow_forest
from suffuse.labelling.candidates.forest import plain_forest
from suffuse.labelling.data.backend import Matrix

_TREES = 32
_POWER = 0.75
_MOST_COLUMNS = 256


class Weighted(NamedTuple):
    """The examples with a total variance of 1, the weightiest column first."""

    scale: Scale
    rows: Floats
    targets: Floats
    others: Floats
    importances: Matrix


def weighted_examples(problem: Problem) -> Weighted:
    examples = problem.shared(examples_of)
    chances = chances_of(examples)
    # The best splits favour columns of many values, and random ones do not.
    _, by_random = grow_forest(
        problem, examples.rows, chances, _TREES, 2 * chances.sum() ** 0.5, True
    )
    own = (problem.shared(plain_forest)[1] + by_random) / 2
    pooled = np.bincount(examples.sources, own)[examples.sources] * examples.parts
    # Two categories mirror each other. With unequal weights, a third would pass for one of them.
    importances = np.where(examples.parts == 0.5, pooled, (own + pooled) / 2)
    kept = np.argsort(-importances, kind="stable")[:_MOST_COLUMNS]
    rows, others, factors = (
        examples.rows[:, kept],
        examples.others[:, kept],
        importances[kept] ** _POWER,
    )
    factors /= (np.concatenate([rows, others]).var(axis=0) @ factors**2) ** 0.5 or 1
    rows, others = (
        np.multiply(part, factors, dtype=np.float32, order="C") for part in (rows, others)
    )
    return Weighted(
        examples.scale.reweighted(kept, factors), rows, examples.targets, others, importances[kept]
    )
