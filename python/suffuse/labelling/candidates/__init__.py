"""The base models of the ensemble. Each module has a function `propose` that returns some."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from suffuse.labelling.candidates import partial_votes, weak_labels
from suffuse.labelling.candidates._base import Candidate, Fitted, Scorer
from suffuse.labelling.candidates._priors import Prior
from suffuse.labelling.candidates._problem import (
    MANY_CLASSES,
    N_FOLDS,
    Fold,
    PartialVotes,
    Problem,
    WeakEvidence,
    make_folds,
)
from suffuse.labelling.candidates._seeds import (
    ENSEMBLE_VOTE,
    EVERYWHERE,
    NOWHERE,
    NodeLabels,
    Seeds,
    sum_by_node,
)
from suffuse.labelling.candidates.user import check_estimators, wrap_estimators

__all__ = [
    "ENSEMBLE_VOTE",
    "EVERYWHERE",
    "MANY_CLASSES",
    "NOWHERE",
    "N_FOLDS",
    "Candidate",
    "Fitted",
    "Fold",
    "NodeLabels",
    "PartialVotes",
    "Prior",
    "Problem",
    "Scorer",
    "Seeds",
    "WeakEvidence",
    "candidates_for",
    "check_estimators",
    "make_folds",
    "sum_by_node",
]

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
    "inductive_spreading",
    "extra_views",
    "degrees",
)

_MODULES = [import_module(f"{__name__}.{name}") for name in BUILT_IN]


def candidates_for(problem: Problem, estimators: Iterable[Any] = ()) -> list[Candidate]:
    """The built-in candidates that suit the data, followed by the user's own estimators."""
    if isinstance(problem.weak, PartialVotes):
        found = partial_votes.propose(problem, _built_in)
    elif problem.weak is not None:
        found = weak_labels.propose(problem)
        found += weak_labels.with_lower_priors(_built_in(problem), problem)
    else:
        found = _built_in(problem)
    return found + wrap_estimators(estimators, problem, taken={each.name for each in found})


def _built_in(problem: Problem) -> list[Candidate]:
    found = [candidate for module in _MODULES for candidate in module.propose(problem)]
    return [each for each in found if problem.shifted is None or not each.needs_paths]
