"""Affinity propagation as a scikit-learn clusterer."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from suffuse._base.checks import check_memory
from suffuse._base.errors import InputError
from suffuse._base.runtime import Runtime
from suffuse.cluster import Euclidean, Options, find_exemplars, make_space, read_constraints
from suffuse.estimators._base import FeatureEstimator, seed_from


class AffinityPropagation(ClusterMixin, FeatureEstimator):
    """Cluster rows around exemplars, with optional must-link and cannot-link constraints.

    Parameters
    ----------
    n_clusters : int, optional
        Search for the preference that gives this many clusters, in place of a given one.
    affinity : {"euclidean", "manifold", "precomputed"}
        The similarity is the negative squared distance, the negative manifold distance, or `X`.
    n_neighbors : int, optional
        Pass messages only between this many neighbours, in memory linear in the rows.
    preference : float or array of shape (n,), optional
        How suitable each row is as an exemplar; higher gives more clusters. The default is the
        median similarity, lowered if that suits must-links and cannot-links better.
    preference_quantile : float, optional
        Take this quantile of the similarities as the preference.
    damping : float from 0.5 to below 1, optional
        The fraction of its old value that a message keeps. It rises if the exemplars oscillate.
    max_iter, convergence_iter : int
        A run ends after `max_iter` iterations, or when the exemplars have not changed for
        `convergence_iter` iterations.
    epsilon, beta : float, optional
        The manifold distance's longest step, in the units of `X`, and its steepness.
    unlabeled : optional
        The values that mark an unlabelled row in `y`.
    copy : bool
        Accepted for compatibility with scikit-learn. `X` is never modified.
    verbose : bool
        Print whether the fit converged.
    random_state : int, RandomState or None
        Seeds the noise that breaks ties.
    n_jobs : int, optional
        The number of threads for neighbour searches. Message passing uses up to four of them.

    Attributes
    ----------
    labels_, cluster_centers_indices_, cluster_centers_ : ndarray
        Each row's cluster, and each cluster's exemplar as a row number and as features.
    converged_, n_iter_, preference_, damping_
        Whether the fit converged, the iterations of all runs together, and the final preference and
        damping.
    broken_constraints_ : ndarray of shape (m, 2)
        The constraints that the clustering violates.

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
        """Cluster `X`. The constraints are pairs of row positions, and partial labels add more.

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
        """Call `fit` and return `labels_`."""
        return self.fit(X, y, **links).labels_

    def predict(self, X: Any) -> NDArray[np.intp]:
        """Assign each new row to the cluster of its nearest exemplar.

        With constraints or the manifold distance, it gets the cluster of the nearest training row.
        """
        check_is_fitted(self, "labels_")
        if not isinstance(self._space, Euclidean):
            raise InputError(
                "predict is not supported when affinity='precomputed'",
                code="bad_argument",
                argument="affinity",
            )
        return self._found.extend(self._space, self._read_features(X, reset=False))

    @property
    def affinity_matrix_(self) -> NDArray[Any]:
        """The similarities before constraints. They are recomputed on each access."""
        check_is_fitted(self, "labels_")
        check_memory("affinity_matrix_", 16 * self._space.n**2, "use knn_graph instead")
        return self._space.matrix()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.affinity == "precomputed"
        tags.input_tags.sparse = self.affinity != "precomputed"
        return tags
