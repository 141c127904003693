"""The user's own scikit-learn estimators, fitted on the encoded rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from scipy import sparse

from suffuse._base.errors import InputError, InputTypeError
from suffuse.labelling.candidates._base import Candidate, Fitted, Scorer
from suffuse.labelling.candidates._priors import Prior
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.data.backend import Matrix
from suffuse.targets import TaskName

# Whoever adds an estimator expects it to be useful, but cross-validation still decides.
_PRIOR = Prior(0.5)
_SMOOTHING = 1e-3
_REQUIREMENTS = {
    "classes": "classifier with predict_proba, which CalibratedClassifierCV gives to any",
    "values": "regressor",
    "tags": "regressor, or a classifier with predict_proba",
}


@dataclass(frozen=True, eq=False)
class _EstimatorScorer(Scorer):
    """One estimator for all classes, or one for each value or tag; None where `y` was constant."""

    name: str
    estimators: list[Any]
    # The number of labels of each class, or the mean of each other target.
    totals: Matrix
    is_multiclass: bool
    # Many estimators accept only the kind of matrix that they were fitted on.
    takes_sparse: bool

    def __call__(self, rows: Any) -> Matrix:
        if sparse.issparse(rows) != self.takes_sparse:
            rows = sparse.csr_array(rows) if self.takes_sparse else rows.toarray()
        return self._log_ratios(rows) if self.is_multiclass else self._means(rows)

    def _log_ratios(self, rows: Any) -> Matrix:
        """Log probabilities minus the log class prior, which the ensemble adds itself."""
        proba, [estimator] = np.zeros((rows.shape[0], len(self.totals))), self.estimators
        if estimator is not None and len(proba):
            seen = estimator.classes_
            proba[:, seen] = estimator.predict_proba(rows) / self.totals[seen]
            proba /= proba.sum(axis=1, keepdims=True)
        return np.log(proba + _SMOOTHING)

    def _means(self, rows: Any) -> Matrix:
        means = np.tile(self.totals, (rows.shape[0], 1))
        for column, estimator in zip(means.T, self.estimators, strict=True):
            if estimator is not None and len(means):
                is_classifier = hasattr(estimator, "predict_proba")
                column[:] = (
                    estimator.predict_proba(rows)[:, 1]
                    if is_classifier
                    else np.ravel(estimator.predict(rows))
                )
        return means

    def state(self) -> dict[str, Any]:
        raise InputTypeError(
            f"the model holds your own {self.name}, and its file holds only numbers",
            "store it with pickle, or label without candidates=",
            code="cannot_save",
        )


@dataclass(frozen=True, eq=False)
class UserEstimator(Candidate):
    estimator: Any
    # It may start threads of its own, or draw from a global random generator.
    allows_threads = False

    def fit(self, problem: Problem) -> Fitted:
        features, seeds = problem.dataset.features, problem.seeds
        assert features is not None
        rows, is_multiclass = features.table[seeds.nodes], problem.task == "classes"
        if is_multiclass:
            targets = seeds.classes[:, None]
            totals = np.bincount(seeds.classes, minlength=seeds.n_classes).astype(float)
        else:
            targets, totals = seeds.targets.toarray(), seeds.counts / len(seeds.nodes)
            if hasattr(self.estimator, "predict_proba"):
                targets = (targets >= 0.5).astype(int)
        estimators = [self._fit_clone(rows, y, problem.random_seed) for y in targets.T]
        name = type(self.estimator).__name__
        scorer = _EstimatorScorer(name, estimators, totals, is_multiclass, sparse.issparse(rows))
        return Fitted(features, scorer)

    def _fit_clone(self, rows: Any, y: Any, random_seed: int) -> Any:
        from sklearn.base import clone

        if np.ptp(y) == 0:
            return None
        estimator = clone(self.estimator)
        for name, value in estimator.get_params().items():
            if name.endswith("random_state") and value is None:
                estimator.set_params(**{name: random_seed})
        try:
            estimator.fit(rows, y)
        except Exception as error:
            error.add_note(f"while fitting {self.name} on {len(y)} labelled rows")
            raise
        return estimator


def wrap_estimators(
    estimators: Iterable[Any], problem: Problem, taken: set[str]
) -> list[UserEstimator]:
    """Each is named after its class, with a number if that name is `taken`."""
    found = []
    for estimator in estimators:
        if problem.dataset.features is None:
            raise InputError(
                "candidates need features, and data is a graph without any",
                code="candidates_need_features",
            )
        stem = type(estimator).__name__
        names = (stem if number == 1 else f"{stem} {number}" for number in count(1))
        found.append(UserEstimator(next(n for n in names if n not in taken), _PRIOR, estimator))
        taken.add(found[-1].name)
    return found


def check_estimators(candidates: Any, task: TaskName) -> list[Any]:
    """The argument `candidates`, as a list of estimators that suit the task."""
    if candidates is None:
        return []
    if not isinstance(candidates, list | tuple):
        kinds = "classifiers" if task == "classes" else "estimators"
        raise InputTypeError(
            f"candidates must be a list of {kinds}, not {candidates!r:.60}", code="bad_type"
        )
    for position, estimator in enumerate(candidates):
        if not _suits(estimator, task):
            raise InputTypeError(
                f"candidates[{position}] is {estimator!r:.60}",
                f"it must be a scikit-learn {_REQUIREMENTS[task]}",
                code="bad_type",
            )
    return list(candidates)


def _suits(estimator: Any, task: TaskName) -> bool:
    from sklearn.base import is_regressor

    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        return False
    if hasattr(estimator, "predict_proba"):
        return task != "values"
    return task != "classes" and hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)
