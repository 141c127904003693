"""MAHR: multi-label boosting in which each label may reuse the other labels' hypotheses."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._base.checks import check_integer, check_memory, check_seed
from suffuse._base.errors import InputError, InputTypeError
from suffuse._base.features import as_dense, as_features
from suffuse._base.runtime import Runtime

# The layout in which the kernel returns what one round adds to one label's model.
_STEP = np.dtype(
    [
        ("feature", float),
        ("threshold", float),
        ("alpha", float),
        ("stump_weight", float),
        ("weights", float, _core.multilabel.REUSED),
        ("sources", float, _core.multilabel.REUSED),
    ]
)
_BATCH_VALUES = 2**22


@dataclass(frozen=True, eq=False, repr=False)
class MahrModel:
    """One boosted model per label.

    Attributes
    ----------
    positive, negative
        Entry (i, j) is how much the hypothesis of label j, or its negation, helps to predict label
        i. The diagonal is 0, as are the row and the column of a constant label.
    constant
        For each label: -1 if it never occurs, +1 if it always does, otherwise 0.
    steps
        The stump, reuse weights and alpha of each round, for each label that is not constant.
    """

    positive: NDArray[np.float64]
    negative: NDArray[np.float64]
    constant: NDArray[np.int8]
    steps: NDArray[np.void]
    n_rows: int
    n_features: int

    @property
    def net(self) -> NDArray[np.float64]:
        """`positive - negative`."""
        return self.positive - self.negative

    @property
    def n_rounds(self) -> int:
        return len(self.steps)

    def decision_function(self, X: Any, runtime: Runtime | None = None) -> NDArray[np.float64]:
        """Half the log odds of each label on each row. A label is predicted above 0."""
        values = as_features(X).values
        n_rows, n_features = values.shape
        if n_features != self.n_features:
            raise InputError(
                f"X has {n_features} columns, but the model has {self.n_features}", code="bad_shape"
            )
        # Laplace's rule of succession gives a constant label the odds n + 1.
        scores = np.tile(self.constant * np.log1p(self.n_rows) / 2, (n_rows, 1))
        if not self.steps.size:
            return scores
        steps = self.steps.flatten()
        used, steps["feature"] = np.unique(steps["feature"].astype(int), return_inverse=True)
        table = steps.view(float).reshape(len(steps), -1)
        batch_size = max(256, _BATCH_VALUES // len(used))
        for start in range(0, n_rows, batch_size):
            rows = slice(start, start + batch_size)
            batch = np.ascontiguousarray(as_dense(values[rows][:, used]), dtype=float)
            scores[rows, self.constant == 0] = _core.multilabel.predict(
                table, self.steps.shape[1], batch, runtime or Runtime()
            )
        return scores

    def __repr__(self) -> str:
        return f"MahrModel({len(self.constant)} labels, {self.n_rounds} rounds)"


def fit_mahr(
    X: Any,
    Y: Any,
    *,
    n_rounds: int | None = None,
    reuse: bool = True,
    seed: int = 0,
    runtime: Runtime | None = None,
) -> MahrModel:
    """Boost one model per label, each of which may reuse the hypotheses of the others.

    Parameters
    ----------
    X
        Rows of features, dense or sparse.
    Y
        The indicator matrix, as `as_label_matrix` takes it. Labels that never or always occur are
        not boosted, and their reuse scores are 0.
    n_rounds
        By default twice the number of features.
    reuse
        If False, this is one AdaBoost of stumps per label, and all reuse scores are 0.
    seed
        Breaks ties between equally good stumps on different features.
    runtime
        The threads and the progress bar.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 5))
    >>> above = X.sum(axis=1) > 0
    >>> model = fit_mahr(X, np.column_stack([above, above, ~above]))
    >>> np.sign(model.net[0])
    array([ 0.,  1., -1.])
    """
    values = as_features(X).values
    n_rows, n_features = values.shape
    present = as_label_matrix(Y, n_rows)
    n_rounds = 2 * n_features if n_rounds is None else check_integer("n_rounds", n_rounds, 1)
    if not isinstance(reuse, bool | np.bool_):
        raise InputTypeError(
            f"reuse must be True or False, not {reuse!r}", code="bad_type", argument="reuse"
        )
    order = np.random.default_rng(check_seed(seed)).permutation(n_features).astype(np.int32)
    _check_memory(values, present.shape[1], n_rounds)

    constant = np.select([present.all(axis=0), present.any(axis=0)], [1, 0], -1).astype(np.int8)
    boosted = np.flatnonzero(constant == 0)
    steps = np.empty((n_rounds, 0), _STEP)
    if len(boosted):
        targets = np.ascontiguousarray(present.T[boosted])
        table = _core.multilabel.mahr(
            _for_kernel(values), order, targets, n_rounds, bool(reuse), runtime or Runtime()
        )
        steps = table.view(_STEP).reshape(n_rounds, len(boosted))
    positive, negative = _reuse_scores(steps, boosted, len(constant))
    return MahrModel(positive, negative, constant, steps, n_rows, n_features)


def as_label_matrix(Y: Any, n_rows: int | None) -> NDArray[np.bool_]:
    """Validate a dense or sparse indicator matrix, or a frame, of booleans, 0/1 or -1/+1."""
    if len(shape := np.shape(Y)) != 2:
        raise InputError(
            f"Y has shape {shape}",
            "it needs one column of 0 and 1 for each label",
            code="bad_shape",
        )
    if n_rows is not None and shape[0] != n_rows:
        raise InputError(f"Y has {shape[0]} rows, but X has {n_rows}", code="length_mismatch")
    if 0 in shape:
        raise InputError(
            f"Y has shape {shape}", "it needs at least one row and one label", code="bad_shape"
        )
    values = as_dense(Y, "Y") if sparse.issparse(Y) else np.asarray(Y)
    if values.dtype.kind == "O":
        values = as_features(values, "Y").values
    if values.dtype.kind not in "biuf":
        raise InputTypeError(
            f"Y has the type {values.dtype}", "labels must be 0 and 1, or booleans", code="bad_type"
        )
    present: NDArray[np.bool_] = values == 1
    absent = values == (0 if (values == 0).any() else -1)
    for row, column in np.argwhere(~(present | absent))[:1]:
        raise InputError(
            f"Y has {values[row, column]} at row {row}, column {column}",
            "labels must be binary: 0 and 1, or -1 and +1",
            code="bad_tag_matrix",
            column=int(column),
            row=int(row),
        )
    return present


def _check_memory(values: Any, n_labels: int, n_rounds: int) -> None:
    per_entry = 28 if sparse.issparse(values) else 12
    per_label = 28 * values.shape[0] + 24 * n_labels + 3 * _STEP.itemsize * n_rounds
    check_memory(
        f"boosting {n_labels:,} labels for {n_rounds:,} rounds",
        per_entry * values.size + per_label * n_labels,
        "lower n_rounds, or use fewer rows or labels",
    )


def _for_kernel(values: Any) -> Any:
    if not sparse.issparse(values):
        return values
    columns = values.tocsc()
    offsets, rows = (np.asarray(part, np.int32) for part in (columns.indptr, columns.indices))
    return offsets, rows, np.asarray(columns.data, float)


def _reuse_scores(
    steps: NDArray[np.void], boosted: NDArray[np.intp], n_labels: int
) -> NDArray[np.float64]:
    """The matrices of positive and of negative reuse scores, stacked."""
    scores = np.zeros((2, n_labels, n_labels))
    for label, label_steps in zip(boosted, steps.T, strict=True):
        gains = label_steps["alpha"][:, None] * label_steps["weights"]
        sources = boosted[label_steps["sources"].astype(int)]
        np.add.at(scores[:, label], ((gains < 0).astype(int), sources), np.abs(gains))
    return scores
