"""The prior on each candidate's stacking weight, which decides while labels are few."""

from typing import NamedTuple

from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.data.dataset import Dataset


class Prior(NamedTuple):
    """A gamma prior. Without evidence the weight is `shape` / `rate`, and a high rate is firm."""

    shape: float
    rate: float = 0.8


# The shapes for each kind of data. `python benches/priors.py` fits all but those for a given graph.
SHAPES = {
    "homogeneous": {
        "near spreading": 0.2,
        "spreading": 0.6,
        "far spreading": 5.4,
        "k-means": 0.6,
        "ridge": 0.067,
        "wide ridge": 0.067,
        "forest": 0.2,
        "extra trees": 0.2,
        "boosting": 0.2,
        "logistic": 0.2,
        "kernel ridge": 0.2,
        "weighted spreading": 0.6,
    },
    "table": {
        "near spreading": 0.2,
        "spreading": 0.2,
        "far spreading": 0.067,
        "k-means": 0.2,
        "ridge": 0.2,
        "wide ridge": 0.2,
        "forest": 0.2,
        "extra trees": 0.6,
        "boosting": 0.2,
        "logistic": 0.2,
        "kernel ridge": 0.2,
        "weighted spreading": 0.6,
    },
    "text": {
        "near spreading": 0.2,
        "spreading": 0.067,
        "far spreading": 0.2,
        "k-means": 0.067,
        "ridge": 0.2,
        "wide ridge": 0.6,
        "self-training": 0.2,
    },
    "extra view": {"wide ridge": 0.3, "spreading": 0.3, "k-means": 0.2, "ridge": 0.2},
    "graph": {
        "near spreading": 0.02,
        "spreading": 0.26,
        "far spreading": 1.74,
        "two-hop spreading": 0.02,
        "k-means": 0.13,
        "ridge": 0.13,
        "smoothed k-means": 1.0,
        "smoothed ridge": 1.0,
    },
}
# The shape for a candidate that is not listed, which gets weight only on good evidence.
_UNLISTED = 0.02
# Homogeneous features may also be a table. With this many labels per class, both priors count
# equally.
_LABELS_FOR_EQUAL_MIX = 10


def kind_of_data(dataset: Dataset) -> str:
    """The dataset's key in `SHAPES`."""
    if dataset.has_given_edges:
        return "graph"
    if dataset.has_mixed_columns:
        return "table"
    return "text" if dataset.is_embedding else "homogeneous"


def prior_for(name: str, kind: str) -> Prior:
    """The prior of a built-in candidate on a kind of data."""
    return Prior(SHAPES[kind].get(name, _UNLISTED))


def prior_of(name: str, problem: Problem) -> Prior:
    """The prior of a built-in candidate on the problem's features or graph."""
    kind, seeds = kind_of_data(problem.dataset), problem.seeds
    own = prior_for(name, kind)
    if kind != "homogeneous":
        return own
    spare = max(len(seeds.nodes) / seeds.n_classes - 1, 0)
    share = spare / (spare + _LABELS_FOR_EQUAL_MIX)
    return Prior(own.shape ** (1 - share) * prior_for(name, "table").shape ** share)
