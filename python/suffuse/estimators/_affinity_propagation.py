"""Affinity propagation as a scikit-learn clusterer."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from suffuse._base.checks import check_memory
from suffuse._base.runtime import Runtime
from suffuse.cluster import Euclidean, Options, find_exemplars, make_space, read_constraints
from suffuse.estimators._base import FeatureEstimator, seed_from


class AffinityPropagation(ClusterMixin, FeatureEstimator):
    """Cluster rows around exemplars, with optional hints about pairs.

    Parameters
    ----------
    n_clusters : int, optional
        Search for the preference that gives this many clusters, in place of a given one.
    affinity : {"euclidean", "manifold", "precomputed"}
        Minus the squared distance, minus the manifold distance, or `X` itself.
    n_neighbors : int, optional
        Pass messages only between this many neighbours, in memory linear in the rows.
    preference : float or array of shape (n,), optional
        How fit each row is to be an exemplar; higher gives more clusters. The default is the
        median similarity, lowered if that suits must-links and cannot-links better.
    preference_quantile : float, optional
        Take this quantile of the similarities as the preference.
    damping : float from 0.5 to below 1, optional
        The share of its old value that a message keeps. It is raised if the exemplars oscillate.
    max_iter, convergence_iter : int
        A run ends after `max_iter` rounds, or once the exemplars have held for `convergence_iter`.
    epsilon, beta : float, optional
        The manifold distance's longest step, in the units of `X`, and its steepness.
    unlabeled : optional
        What marks an unlabelled row in `y`.
    copy : bool
        Accepted for scikit-learn's sake; `X` is never changed.
    verbose : bool
        Print how the fit ended.
    random_state : int, RandomState or None
        Seeds the noise that breaks ties.
    n_jobs : int, optional
        Threads for the neighbour searches; up to four of them also pass messages.

    Attributes
    ----------
    labels_, cluster_centers_indices_, cluster_centers_ : ndarray
        Each row's cluster, and each cluster's exemplar as a row number and as features.
    converged_, n_iter_, preference_, damping_
        How the fit went. `n_iter_` counts the rounds of all runs.
    broken_constraints_ : ndarray of shape (m, 2)
        The pairs that the labels do not honour.

    Examples
    --------
    >>> import suffuse as sf
    >>> X = [[0], [1], [2], [7], [8], [9]]
    >>> sf.AffinityPropagation(2).fit(X).cluster_centers_indices_.tolist()
    [1, 4]
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        affinity: str = "euclidean",
        *,
        n_neighbors: int | None = None,
        preference: Any = None,
        preference_quantile: float | None = None,
        damping: float | None = None,
        max_iter: int = 1000,
        convergence_iter: int = 15,
        epsilon: float | None = None,
        beta: float | None = None,
        unlabeled: Any = "auto",
        copy: bool = True,
        verbose: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.preference = preference
        self.preference_quantile = preference_quantile
        self.damping = damping
        self.max_iter = max_iter
        self.convergence_iter = convergence_iter
        self.epsilon = epsilon
        self.beta = beta
        self.unlabeled = unlabeled
        self.copy = copy
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, must_link: Any = None, cannot_link: Any = None) -> Self:
        """Cluster `X`. The links are pairs of row numbers, and partial labels `y` imply more.

        A `y` that labels every row is ignored, as in scikit-learn.
        """
        options = Options(
            n_clusters=self.n_clusters,
            preference=self.preference,
            preference_quantile=self.preference_quantile,
            n_neighbors=self.n_neighbors,
            damping=self.damping,
            max_iter=self.max_iter,
            convergence_iter=self.convergence_iter,
            seed=seed_from(self.random_state),
            n_threads=Runtime(self.n_jobs).n_threads,
        )
        if self.affinity == "precomputed":
            data = validate_data(self, X, ensure_all_finite=False)
        else:
            data = self._read_features(X, reset=True)
        constraints = read_constraints(data.shape[0], must_link, cannot_link, y, self.unlabeled)
        space = make_space(
            data,
            self.affinity,
            epsilon=self.epsilon,
            beta=self.beta,
            n_neighbors=self.n_neighbors,
            seed=options.seed,
            n_jobs=self.n_jobs,
        )
        found = find_exemplars(space, constraints, options)
        self._space, self._found = space, found
        self.labels_, self.cluster_centers_indices_ = found.labels, found.rows
        self.converged_, self.n_iter_ = found.converged, found.n_iter
        self.preference_, self.damping_ = found.preference, found.damping
        self.broken_constraints_ = found.broken
        if self.affinity != "precomputed":
            self.cluster_centers_ = data[found.rows]
        if self.verbose:
            ending = "Converged" if found.converged else "Did not converge"
            print(f"{ending} after {found.n_iter} iterations.")
        return self

    def fit_predict(self, X: Any, y: Any = None, **links: Any) -> NDArray[np.intp]:
        """`fit`, and return `labels_`."""
        return self.fit(X, y, **links).labels_

    def predict(self, X: Any) -> NDArray[np.intp]:
        """The cluster of each new row's nearest exemplar.

        After constraints or the manifold distance, it is that of the nearest fitted row.
        """
        check_is_fitted(self, "labels_")
        if not isinstance(self._space, Euclidean):
            raise ValueError("predict is not supported when affinity='precomputed'")
        return self._found.extend(self._space, self._read_features(X, reset=False))

    @property
    def affinity_matrix_(self) -> NDArray[Any]:
        """The similarities before constraints. They are computed on each access, not kept."""
        check_is_fitted(self, "labels_")
        check_memory("affinity_matrix_", 16 * self._space.n**2, "use knn_graph instead")
        return self._space.matrix()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.affinity == "precomputed"
        tags.input_tags.sparse = self.affinity != "precomputed"
        return tags
