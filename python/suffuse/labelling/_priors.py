"""What is expected of each candidate before any label is held out."""

from typing import NamedTuple

from suffuse.labelling._problem import Problem


class Prior(NamedTuple):
    """A gamma prior on a weight: `shape` / `rate` without evidence, and firmer at a high rate."""

    shape: float
    rate: float = 0.8


# `python benches/priors.py` fits these. The shapes are for features of one unit, such as pixels,
# and for tables of unlike columns.
ON_FEATURES = {
    "near spreading": (0.067, 0.2),
    "spreading": (0.6, 0.2),
    "far spreading": (5.4, 0.2),
    "k-means": (0.6, 0.2),
    "ridge": (0.067, 0.2),
    "wide ridge": (0.2, 0.2),
    "forest": (0.2, 0.2),
    "extra trees": (0.067, 0.6),
    "boosting": (0.2, 0.2),
    "logistic": (0.2, 0.2),
    "kernel ridge": (0.067, 0.067),
    "weighted spreading": (0.022, 0.6),
}
# For a given graph.
ON_GRAPHS = {
    "near spreading": 0.02,
    "spreading": 0.26,
    "far spreading": 1.74,
    "two-hop spreading": 0.02,
    "k-means": 0.13,
    "ridge": 0.13,
    "smoothed k-means": 1.0,
    "smoothed ridge": 1.0,
}
# Features of one unit may be a table too. With this many labels per class, both count alike.
_LABELS_TO_TELL = 10
_UNKNOWN = 0.02


def prior_of(name: str, problem: Problem) -> Prior:
    """The prior of a built-in candidate. One that is not listed must earn its weight."""
    dataset, seeds = problem.dataset, problem.seeds
    if dataset.has_given_edges:
        return Prior(ON_GRAPHS.get(name, _UNKNOWN))
    of_one_unit, of_tables = ON_FEATURES.get(name, (_UNKNOWN, _UNKNOWN))
    spare = max(len(seeds.nodes) / seeds.n_classes - 1, 0)
    share = 1 if dataset.has_unlike_columns else spare / (spare + _LABELS_TO_TELL)
    return Prior(of_one_unit ** (1 - share) * of_tables**share)
