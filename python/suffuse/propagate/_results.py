"""The results of propagation, `Labelling` and `Values`, and their extension to new rows."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.errors import InputError, InputTypeError
from suffuse._base.features import blocks_of_rows
from suffuse._base.results import Result
from suffuse.propagate._probabilities import fit_class_offsets, level_ties, shift_odds
from suffuse.propagate._solver import Solution
from suffuse.targets import Labels, decode_labels


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Labelling(Result):
    """The predicted class and class probabilities of every node.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        The most probable class, in the type of `y`; `marker` where no label reaches.
    proba : ndarray of shape (n, n_classes)
        The class probabilities, in the order of `classes`; `prior` where no label reaches.
    confidence : ndarray of shape (n,)
        The largest entry of each row of `proba`.
    classes : ndarray of shape (n_classes,)
        The distinct labels, sorted.
    reached : ndarray of shape (n,)
        Whether any label reaches the node.
    prior : ndarray of shape (n_classes,)
        `class_prior` if it was given, otherwise the share of each class among the given labels.
    marker : object
        The value that stands for "no label" in `labels`.
    method : str
        The function that implements the method; for `label`, the candidates that it blends.
    n_iter : int
        The number of solver iterations.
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
        base_fields = {field.name: getattr(self, field.name) for field in fields(Labelling)}
        return replace(Labelling(**base_fields), nodes=np.arange(len(proba)), **decided)

    def _columns(self) -> dict[str, NDArray[Any]]:
        column = self.labels
        if column.dtype == object:  # A marker of another type would give the column mixed types.
            column = np.where(self.reached, column, np.array(None))
        return {"label": column, "confidence": self.confidence, "reached": self.reached}

    def _summary(self) -> dict[str, object]:
        return super()._summary() | {
            "n_classes": len(self.classes),
            "n_unreached": int((~self.reached).sum()),
            "method": self.method,
            "converged": self.converged,
        }


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Values(Result):
    """The predicted value of every node that a known value reaches.

    Attributes
    ----------
    values : ndarray of shape (n,) or (n, n_columns)
        NaN where no known value of that column reaches.
    reached : ndarray of shape (n,)
        Whether the node has a value in every column.
    method : {"clamp", "spreading"}
        The method that was used.
    n_iter : int
        The number of solver iterations.
    converged : bool
        Whether the solver met its tolerance.
    nodes : ndarray of shape (n,)
        The names of the nodes.
    """

    values: NDArray[np.float64]
    reached: NDArray[np.bool_]
    method: str
    n_iter: int
    converged: bool

    def extend(self, weights: Any) -> "Values":
        """Predict new rows from their weights to these nodes, without solving again.

        Parameters
        ----------
        weights : array or sparse matrix of shape (n_new, n)
            A row with no weight on any reached node is unreached.

        Examples
        --------
        >>> import suffuse as sf
        >>> sf.propagate_values([[0, 1], [1, 0]], [0, 8]).extend([[1, 1]]).values.tolist()
        [4.0]
        """
        columns = as_columns(self.values)
        means = weighted_means(weights, columns, ~np.isnan(columns))
        return replace(
            self,
            nodes=np.arange(len(means)),
            values=means.reshape(len(means), *self.values.shape[1:]),
            reached=~np.isnan(means.max(axis=1)),
        )

    def _columns(self) -> dict[str, NDArray[Any]]:
        if self.values.ndim == 1:
            return {"value": self.values, "reached": self.reached}
        columns = {f"value_{i}": column for i, column in enumerate(self.values.T)}
        return {**columns, "reached": self.reached}

    def _summary(self) -> dict[str, object]:
        return super()._summary() | {
            "n_unreached": int((~self.reached).sum()),
            "method": self.method,
            "converged": self.converged,
        }


def make_labelling(
    solution: Solution,
    labels: Labels,
    nodes: NDArray[Any],
    method: str,
    class_prior: NDArray[np.float64] | None,
    *,
    held: NDArray[np.bool_] | bool,
    shares: NDArray[np.float64] | None = None,
) -> tuple[Labelling, NDArray[np.float64] | None]:
    """Build a `Labelling` from a solution whose rows sum to 1.

    `held` marks the given labels that are clamped, so that the solution cannot overrule them. The
    second result is the log-odds offsets that impose `class_prior`, or None without one.
    `shares` replaces the labels' own class shares for the nodes that none reaches.
    """
    prior = next(each for each in (class_prior, shares, labels.class_shares) if each is not None)
    log_odds = None
    proba, reached = solution.scores, solution.reached
    held = np.broadcast_to(held, len(labels.rows))
    for block in blocks_of_rows(labels.values):
        proba[labels.rows[block][held[block]]] = labels.values[block][held[block]]
    if class_prior is not None:
        free = reached.copy()
        free[labels.rows[held]] = False
        quota = prior * reached.sum() - labels.values.sum(axis=0, where=held[:, None])
        log_odds = fit_class_offsets(proba, free, np.maximum(quota, 0))
        shift_odds(proba, free, log_odds)
    labelling = Labelling(
        nodes=nodes,
        classes=labels.classes,
        prior=prior,
        marker=labels.marker,
        method=method,
        n_iter=solution.n_iter,
        converged=solution.converged,
        **decide(proba, reached, prior, labels.classes, labels.marker),
    )
    return labelling, log_odds


def decide(
    proba: NDArray[np.float64],
    reached: NDArray[np.bool_],
    prior: NDArray[np.float64],
    classes: NDArray[Any],
    marker: Any,
) -> dict[str, Any]:
    """Compute the fields of a `Labelling` that follow from `proba`, which is changed in place."""
    proba[~reached] = prior
    level_ties(proba)
    codes = proba.argmax(axis=1) if proba.size else np.zeros(len(proba), dtype=np.intp)
    return {
        "labels": decode_labels(codes, reached, classes, marker),
        "proba": proba,
        "confidence": proba[np.arange(len(proba)), codes] if proba.size else np.zeros(len(proba)),
        "reached": reached,
    }


def weighted_means(
    weights: Any, values: NDArray[np.float64], is_known: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """Average the known `values` with each row of `weights`; NaN if it has no known value.

    `is_known` has one column, or as many as `values`.
    """
    weights = _read_weights(weights, len(values))
    totals = weights @ is_known.astype(np.float64)
    sums = weights @ np.where(is_known, values, 0)
    return np.divide(sums, totals, out=np.full_like(sums, np.nan), where=totals > 0)


def as_columns(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a two-dimensional view of `values`."""
    return values[:, None] if values.ndim == 1 else values


def _read_weights(weights: Any, n_nodes: int) -> Any:
    """Validate and copy the weights, scaling each row's maximum to 1 so that no sum overflows."""
    weights = sparse.csr_array(weights) if sparse.issparse(weights) else np.asarray(weights)
    if weights.dtype.kind not in "biuf":
        raise InputTypeError(
            f"weights must hold real numbers, not {weights.dtype}", code="not_numeric"
        )
    if weights.ndim != 2 or weights.shape[1] != n_nodes:
        raise InputError(
            f"weights has shape {weights.shape}",
            "it must have one row for each new row, "
            f"and one column for each of the {n_nodes} nodes",
            code="bad_shape",
        )
    weights = weights.astype(np.float64)
    stored = weights.data if sparse.issparse(weights) else weights
    if not (stored.min(initial=0) >= 0 and stored.max(initial=0) < np.inf):
        entries = sparse.coo_array(weights)
        bad = np.argmin(np.isfinite(entries.data) & (entries.data >= 0))
        row, column = int(entries.row[bad]), int(entries.col[bad])
        raise InputError(
            f"weights[{row}, {column}] is {entries.data[bad]}",
            "weights must be finite and not negative",
            code="bad_weight",
            column=column,
            row=row,
        )
    if sparse.issparse(weights):
        lengths = np.diff(weights.indptr)
        starts = weights.indptr[:-1][lengths > 0]
        largest = np.repeat(np.maximum.reduceat(stored, starts), lengths[lengths > 0])
    else:
        largest = stored.max(axis=1, keepdims=True, initial=0)
    np.divide(stored, largest, out=stored, where=largest > 0)
    return weights
