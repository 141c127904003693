"""Base classes and helpers that read X, y and parameters as scikit-learn does."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from numbers import Integral
from typing import Any, Self

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from suffuse._base.checks import check_integer
from suffuse._base.errors import InputError
from suffuse._base.features import Features, as_features
from suffuse.encoding import split_target
from suffuse.graph import without_index
from suffuse.propagate import Labelling
from suffuse.targets import Labels, as_labels


class FeatureEstimator(BaseEstimator):
    """An estimator whose X is a dense or sparse matrix, or a stack of images."""

    def _read_features(self, X: Any, *, reset: bool) -> Any:
        if getattr(X, "ndim", 2) > 2:
            X = as_features(X).values
        # `as_features` checks that the values are finite, because its error names the cell.
        X = validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)
        return as_features(X).values

    def _read_rows(self, X: Any, *, reset: bool) -> Features:
        values = self._read_features(X, reset=reset)
        return Features(values, row_names(X, values.shape[0]))

    def _require_target(self, y: Any) -> None:
        if y is None:
            name = type(self).__name__
            raise InputError(
                f"{name} requires y to be passed, but the target y is None", code="no_labels"
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class Classifier(ClassifierMixin, FeatureEstimator, ABC):
    """A transductive classifier that can also predict new rows."""

    unlabeled: Any

    def fit(self, X: Any, y: Any) -> Self:
        """Label all rows of `X`. In `y`, -1, None, NaN and "" mark the unlabelled ones."""
        return self._fit(X, y, self._label)

    def _fit(self, X: Any, y: Any, label: Callable[[Any, Any], Labelling]) -> Self:
        self._require_target(y)
        y = without_index(y)  # scikit-learn matches y to X by position, never by index.
        if getattr(y, "shape", ())[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected; it is flattened"
            warnings.warn(message, DataConversionWarning, stacklevel=2)
        self.result_ = result = label(X, y)._named_as(X)
        self.classes_ = result.classes
        self.label_distributions_ = result.proba
        self.transduction_ = result.labels
        self.n_iter_ = max(result.n_iter, 1)  # scikit-learn requires at least 1.
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each new row's class, or the unlabelled marker where no label reaches."""
        return np.concatenate([batch.labels for batch in self._checked_predict(X)])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Predict each new row's class probabilities, or the prior where no label reaches."""
        return np.concatenate([batch.proba for batch in self._checked_predict(X)])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the rows that `y` labels. A row that no label reaches counts as wrong."""
        predicted, y = self.predict(X), split_target(X, y) if isinstance(y, str) else y
        labels = as_labels(without_index(y), row_names(X, len(predicted)), unlabeled=self.unlabeled)
        correct = (
            predicted[labels.rows].astype(object) == labels.classes[labels.values.argmax(axis=1)]
        )
        weights = None if sample_weight is None else np.asarray(sample_weight)[labels.rows]
        return float(np.average(correct, weights=weights))

    def _checked_predict(self, X: Any) -> list[Labelling]:
        check_is_fitted(self, "result_")
        return self._predict(X)

    def _read_labels(self, y: Any, nodes: NDArray[Any]) -> Labels:
        labels = as_labels(y, nodes, unlabeled=self.unlabeled)
        _check_discrete(labels.classes)
        return labels

    @abstractmethod
    def _label(self, X: Any, y: Any) -> Labelling:
        """Label the training rows, and keep what `_predict` needs."""

    @abstractmethod
    def _predict(self, X: Any) -> list[Labelling]:
        """Predict new rows, in one or more batches."""


def row_names(X: Any, n_rows: int) -> NDArray[Any]:
    """The index of a pandas frame, or otherwise the row positions."""
    return np.array(X.index) if nw.dependencies.is_pandas_dataframe(X) else np.arange(n_rows)


def neighbors_from(n_neighbors: Any) -> int | None:
    """Validate scikit-learn's `n_neighbors`, which the library calls `k`."""
    return None if n_neighbors is None else check_integer("n_neighbors", n_neighbors, 1)


def seed_from(random_state: Any) -> int:
    """Turn scikit-learn's `random_state` (an integer, a RandomState or None) into a seed."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def _check_discrete(classes: NDArray[Any]) -> None:
    if classes.dtype.kind == "f":
        for value in classes[np.isinf(classes) | (classes != np.round(classes))][:1]:
            raise InputError(
                f"Unknown label type: y holds {value}, so it is continuous",
                "use GraphRegressor",
                code="wrong_task",
            )
