"""MAHR as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted, column_or_1d

from suffuse._base.runtime import Runtime
from suffuse.estimators._base import FeatureEstimator, seed_from
from suffuse.multilabel import fit_mahr


class MAHR(ClassifierMixin, FeatureEstimator):
    """Multi-label boosting of stumps, in which each label may reuse the others' hypotheses.

    Parameters
    ----------
    n_rounds : int, optional
        The number of boosting rounds; by default twice the number of features.
    reuse : bool
        If False, this is one AdaBoost of stumps per label.
    random_state : int, RandomState or None
        Breaks ties between equally good stumps on different features.
    n_jobs, progress
        The number of threads (by default one per core), and whether to show a progress bar.

    Attributes
    ----------
    positive_reuse_, negative_reuse_, net_reuse_
        Entry (i, j) is how much the hypothesis of label j helps to predict label i, how much its
        negation does, and the difference between the two.
    classes_
        The positions of the labels, or the classes of a `y` of one column.
    n_rounds_
        The number of rounds that were run.

    Examples
    --------
    >>> import suffuse as sf
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> sf.MAHR(n_rounds=20).fit(X, (X > 0).astype(int)).predict([[2, -2], [1, 1]])
    array([[1, 0],
           [1, 1]])
    """

    def __init__(
        self,
        n_rounds: int | None = None,
        *,
        reuse: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: bool = False,
    ) -> None:
        self.n_rounds = n_rounds
        self.reuse = reuse
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any) -> Self:
        """Fit an indicator matrix of labels, or one column of classes as one-vs-rest."""
        self._require_target(y)
        features = self._read_features(X, reset=True)
        y = y if hasattr(y, "shape") else np.asarray(y)
        self.multilabel_ = len(y.shape) > 1 and y.shape[1] != 1
        self.model_ = model = fit_mahr(
            features,
            self._read_labels(y) if self.multilabel_ else self._read_classes(y),
            n_rounds=self.n_rounds,
            reuse=self.reuse,
            seed=seed_from(self.random_state),
            runtime=Runtime(self.n_jobs, self.progress),
        )
        self.positive_reuse_, self.negative_reuse_ = model.positive, model.negative
        self.net_reuse_ = model.net
        self.n_rounds_ = model.n_rounds
        return self

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Score each label; it is predicted above 0. Two classes share one score."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's labels, encoded as in `y`, or its class."""
        scores = self._scores(X)
        if self.multilabel_:
            return self._absent_and_present[(scores > 0).astype(int)]
        return self.classes_[self._per_class(scores).argmax(axis=1)]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """1 / (1 + exp(-2 score)) for each label. For classes, each row is scaled to sum to 1."""
        log_odds = 2 * self._scores(X)
        if self.multilabel_:
            return np.asarray(expit(log_odds))
        return np.asarray(softmax(log_expit(self._per_class(log_odds)), axis=1))

    def _read_labels(self, y: Any) -> Any:
        self.classes_: NDArray[Any] = np.arange(y.shape[1])
        y = np.asarray(y) if hasattr(y, "columns") else y
        numeric = y.dtype.kind in "biuf"
        absent = -1 if numeric and (y < 0).sum() else 0
        self._absent_and_present: NDArray[Any] = np.array([absent, 1], y.dtype if numeric else int)
        return y

    def _read_classes(self, y: Any) -> NDArray[np.bool_]:
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        boosted = [1] if len(self.classes_) == 2 else np.arange(len(self.classes_))
        return np.equal.outer(codes, boosted)

    def _scores(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self, "model_")
        features = self._read_features(X, reset=False)
        return self.model_.decision_function(features, Runtime(self.n_jobs))

    def _per_class(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.hstack([-scores, scores]) if len(self.classes_) == 2 else scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
