"""The classifier that takes any frame, and needs no tuning."""

from typing import Any

from suffuse.estimators._base import (
    Classifier,
    neighbors_from,
    seed_from,
)
from suffuse.labelling import BlendedLabelling, label
from suffuse.propagate import Labelling


class GraphClassifier(Classifier):
    """`label` as a scikit-learn classifier, which also predicts new rows.

    It does not abstain: a row that is unlike every labelled one gets the likeliest class.

    Parameters
    ----------
    n_neighbors : int, optional
        The number of neighbours of each row; 10 by default.
    metric : {"euclidean", "cosine"}
        The distance, as in `nearest_neighbors`.
    scale, embed, candidates, class_prior, unlabeled, n_jobs
        As in `label`.
    random_state : int, RandomState or None
        Fixes any random choice.

    Attributes
    ----------
    X_, classes_, label_distributions_, transduction_, n_iter_, n_features_in_, result_
        As in `LabelPropagation`.

    Examples
    --------
    >>> import suffuse as sf
    >>> model = sf.GraphClassifier().fit([[0.0], [0.1], [1.0], [1.1]], ["cat", -1, "dog", -1])
    >>> model.predict([[0.2], [0.9]]).tolist()
    ['cat', 'dog']
    """

    result_: BlendedLabelling

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        metric: str = "euclidean",
        scale: str = "auto",
        embed: Any = None,
        candidates: Any = None,
        class_prior: Any = None,
        unlabeled: Any = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.scale = scale
        self.embed = embed
        self.candidates = candidates
        self.class_prior = class_prior
        self.unlabeled = unlabeled
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _label(self, X: Any, y: Any) -> Labelling:
        encoded, y = self._encode(
            X, y, self.n_jobs, scale=self.scale, metric=self.metric, embed=self.embed
        )
        self._read_labels(y, encoded.rows.nodes)
        return label(
            encoded,
            y,
            self.class_prior,
            abstain=False,
            candidates=self.candidates,
            metric=self.metric,
            k=neighbors_from(self.n_neighbors),
            unlabeled=self.unlabeled,
            seed=seed_from(self.random_state),
            n_jobs=self.n_jobs,
        )

    def _predict(self, X: Any) -> list[Labelling]:
        return [self.result_.model.predict(self._new_rows(X), n_jobs=self.n_jobs)]
