"""Any scikit-learn classifier of the user's, on the encoded rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any, Self

import numpy as np
from scipy import sparse

from suffuse._base.errors import InputError, InputTypeError
from suffuse.labelling.candidates._base import Candidate, Fitted, Prior, Scorer
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.data.backend import Matrix

# Whoever adds a classifier expects something of it, but held-out labels still decide.
_PRIOR = Prior(0.5)
# A probability of 0 is taken for this one.
_TRACE = 1e-3


@dataclass(frozen=True, eq=False)
class FittedClassifier(Scorer):
    """Log probabilities, less the log shares of the classes, which the ensemble adds by itself."""

    estimator: Any
    counts: Matrix
    # Many classifiers take only the kind of rows that they were fitted on.
    takes_sparse: bool

    def __call__(self, rows: Any) -> Matrix:
        proba = np.zeros((rows.shape[0], len(self.counts)))
        if self.estimator is not None and len(proba):
            if sparse.issparse(rows) != self.takes_sparse:
                rows = sparse.csr_array(rows) if self.takes_sparse else rows.toarray()
            seen = self.estimator.classes_
            proba[:, seen] = self.estimator.predict_proba(rows) / self.counts[seen]
            proba /= proba.sum(axis=1, keepdims=True)
        return np.log(proba + _TRACE)

    def state(self) -> dict[str, Any]:
        raise InputTypeError(
            f"the model holds your own {type(self.estimator).__name__}, and its file holds only "
            "numbers",
            "store it with pickle, or label without candidates=",
            code="cannot_save",
        )


@dataclass(frozen=True, eq=False)
class Classifier(Candidate):
    estimator: Any
    # It may start threads of its own, or draw from a global generator.
    allows_threads = False

    @classmethod
    def wrap(cls, estimators: Iterable[Any], problem: Problem, taken: set[str]) -> list[Self]:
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
            found.append(cls(next(n for n in names if n not in taken), _PRIOR, estimator))
            taken.add(found[-1].name)
        return found

    def fit(self, problem: Problem) -> Fitted:
        from sklearn.base import clone

        features, seeds, estimator = problem.dataset.features, problem.seeds, None
        assert features is not None
        rows = features.table[seeds.nodes]
        counts = np.bincount(seeds.classes, minlength=seeds.n_classes).astype(float)
        if np.count_nonzero(counts) > 1:
            estimator = clone(self.estimator)
            for name, value in estimator.get_params().items():
                if name.endswith("random_state") and value is None:
                    estimator.set_params(**{name: problem.seed})
            try:
                estimator.fit(rows, seeds.classes)
            except Exception as error:
                error.add_note(f"while fitting {self.name} on {len(seeds.nodes)} labelled rows")
                raise
        return Fitted(features, FittedClassifier(estimator, counts, sparse.issparse(rows)))


def check_classifiers(candidates: Any) -> list[Any]:
    """The list of the user's classifiers, each of which can give probabilities."""
    if candidates is None:
        return []
    if not isinstance(candidates, list | tuple):
        raise InputTypeError(
            f"candidates must be a list of classifiers, not {candidates!r:.60}", code="bad_type"
        )
    for place, each in enumerate(candidates):
        if isinstance(each, type) or not all(hasattr(each, m) for m in ("fit", "predict_proba")):
            raise InputTypeError(
                f"candidates[{place}] is {each!r:.60}",
                "it must be a scikit-learn classifier with "
                "predict_proba, which CalibratedClassifierCV gives to any",
                code="bad_type",
            )
    return list(candidates)
