"""The result of every method that assigns classes."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.features import blocks_of_rows
from suffuse._base.results import Result
from suffuse.propagate._extend import weighted_means
from suffuse.propagate._probabilities import level_ties, odds_for_shares, shift_odds
from suffuse.propagate._solver import Solution
from suffuse.targets import Labels, decode_labels


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Labelling(Result):
    """A class for every node that a label reaches, and how sure it is.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        The most probable class, in the type of `y`; `marker` where no label reaches.
    proba : ndarray of shape (n, n_classes)
        Rows that sum to 1, in the order of `classes`; `prior` where no label reaches.
    confidence : ndarray of shape (n,)
        The largest entry of each row of `proba`.
    classes : ndarray of shape (n_classes,)
        The distinct labels, sorted.
    reached : ndarray of shape (n,)
        Whether any label reaches the node.
    prior : ndarray of shape (n_classes,)
        `class_prior`, else the share of each class among the given labels.
    marker : object
        The value that stands for "no label" in `labels`.
    method : str
        The function that implements the method; for `label`, the candidates that it blends.
    n_iter : int
        The solver's iterations.
    converged : bool
        Whether the solver met its tolerance.
    nodes : ndarray of shape (n,)
        The names of the nodes or rows.
    """

    labels: NDArray[Any]
    proba: NDArray[np.float64]
    confidence: NDArray[np.float64]
    classes: NDArray[Any]
    reached: NDArray[np.bool_]
    prior: NDArray[np.float64]
    marker: Any
    method: str
    n_iter: int
    converged: bool

    def extend(self, weights: Any) -> "Labelling":
        """Label new rows from their weights to these nodes, without solving again.

        Parameters
        ----------
        weights : array or sparse matrix of shape (n_new, n)
            A row with no weight on any reached node is unreached.

        Examples
        --------
        >>> import suffuse as sf
        >>> result = sf.label_propagation([[0, 1], [1, 0]], ["a", "b"])
        >>> result.extend([[1, 3], [0, 0]]).labels.tolist()
        ['b', None]
        """
        proba = weighted_means(weights, self.proba, self.reached[:, None])
        reached = ~np.isnan(proba.sum(axis=1))
        decided = decide(proba, reached, self.prior, self.classes, self.marker)
        kept = {field.name: getattr(self, field.name) for field in fields(Labelling)}
        return replace(Labelling(**kept), nodes=np.arange(len(proba)), **decided)

    def _columns(self) -> dict[str, NDArray[Any]]:
        labels = self.labels
        if labels.dtype == object:  # A marker of another type would spoil the column's.
            labels = np.where(self.reached, labels, np.array(None))
        return {"label": labels, "confidence": self.confidence, "reached": self.reached}

    def _summary(self) -> dict[str, object]:
        return super()._summary() | {
            "n_classes": len(self.classes),
            "n_unreached": int((~self.reached).sum()),
            "method": self.method,
            "converged": self.converged,
        }


def make_labelling(
    solution: Solution,
    known: Labels,
    nodes: NDArray[Any],
    method: str,
    class_prior: NDArray[np.float64] | None,
    *,
    held: NDArray[np.bool_] | bool,
) -> tuple[Labelling, NDArray[np.float64] | None]:
    """Name a solution whose rows sum to 1. `held` says which given labels cannot be overruled.

    With a `class_prior`, the log odds that gave the classes those shares come too.
    """
    prior, log_odds = known.class_shares if class_prior is None else class_prior, None
    proba, reached = solution.scores, solution.reached
    held = np.broadcast_to(held, len(known.rows))
    for block in blocks_of_rows(known.values):
        proba[known.rows[block][held[block]]] = known.values[block][held[block]]
    if class_prior is not None:
        free = reached.copy()
        free[known.rows[held]] = False
        quota = prior * reached.sum() - known.values.sum(axis=0, where=held[:, None])
        log_odds = odds_for_shares(proba, free, np.maximum(quota, 0))
        shift_odds(proba, free, log_odds)
    labelling = Labelling(
        nodes=nodes,
        classes=known.classes,
        prior=prior,
        marker=known.marker,
        method=method,
        n_iter=solution.n_iter,
        converged=solution.converged,
        **decide(proba, reached, prior, known.classes, known.marker),
    )
    return labelling, log_odds


def decide(
    proba: NDArray[np.float64],
    reached: NDArray[np.bool_],
    prior: NDArray[np.float64],
    classes: NDArray[Any],
    marker: Any,
) -> dict[str, Any]:
    """The fields of a `Labelling` that follow from `proba`, which is changed in place."""
    proba[~reached] = prior
    level_ties(proba)
    codes = proba.argmax(axis=1) if proba.size else np.zeros(len(proba), dtype=np.intp)
    return {
        "labels": decode_labels(codes, reached, classes, marker),
        "proba": proba,
        "confidence": proba[np.arange(len(proba)), codes] if proba.size else np.zeros(len(proba)),
        "reached": reached,
    }
