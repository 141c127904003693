"""The classifiers that are tried on held-out labels. Each module has a function `propose`."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from suffuse.labelling.candidates._base import Candidate, Fitted, Prior, Scorer
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.candidates.classifier import Classifier, check_classifiers

__all__ = ["Candidate", "Fitted", "Prior", "Scorer", "candidates_for", "check_classifiers"]

BUILT_IN = (
    "spreading",
    "kmeans",
    "ridge",
    "wide_ridge",
    "self_training",
    "least_squares",
    "forest",
    "extra_trees",
    "boosting",
    "logistic",
    "kernel_ridge",
    "weighted_spreading",
    "other_views",
)

_MODULES = [import_module(f"{__name__}.{name}") for name in BUILT_IN]


def candidates_for(problem: Problem, classifiers: Iterable[Any] = ()) -> list[Candidate]:
    """The built-in candidates that suit the data, and then the user's own classifiers."""
    found = [candidate for module in _MODULES for candidate in module.propose(problem)]
    return found + Classifier.wrap(classifiers, problem, taken={each.name for each in found})
