"""`label_communities`: which labels belong together, and which exclude each other."""

from collections import Counter
from numbers import Integral
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_choice, check_integer, check_number, check_seed
from suffuse._base.errors import warn
from suffuse._base.features import as_features
from suffuse._base.runtime import Runtime
from suffuse.multilabel._mahr import as_label_matrix
from suffuse.multilabel._result import LabelCommunities, Method, candidates, summarize
from suffuse.multilabel._scores import Splits, cooccurrence_scores, reuse_scores


def label_communities(
    X: Any,
    Y: Any,
    k: int | str,
    label_names: Any = None,
    *,
    method: str = "mahr",
    relation: str = "positive",
    n_splits: int | None = None,
    train_size: int | float = 0.75,
    n_rounds: int | None = None,
    n_init: int = 20,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> LabelCommunities:
    """Group the labels of multi-label data by the help that they give in predicting each other.

    Parameters
    ----------
    X : array, data frame or sparse matrix
        The features. May be None for `method="cooccurrence"`.
    Y : array, data frame or sparse matrix of shape (rows, labels)
        Booleans, 0 and 1, or -1 and +1. Labels that never or always occur join no community.
    k : int or "auto"
        The number of communities. "auto" takes the most stable from 2 to half the labels, at
        most 10.
    label_names : sequence, optional
        By default the columns of a data frame, or 0, 1, 2...
    method : {"mahr", "cooccurrence"}
        MAHR's reuse scores, or the share of rows that have both labels: quick, but symmetric.
    relation : {"positive", "signed"}
        Factorise the positive scores, or the 2n x 2n matrix of both signs, which wants an even k.
    n_splits : int, optional
        The random splits to average. By default 30, and down to 2 on large data.
    train_size : int or float
        The rows of each split, or their share.
    n_rounds : int, optional
        Rounds of boosting. By default twice the number of features.
    n_init : int
        Starts of the factorisation.
    seed, n_jobs, progress
        The random seed, the threads, and whether to show progress.

    Examples
    --------
    >>> import numpy as np
    >>> import suffuse as sf
    >>> X = np.random.default_rng(0).normal(size=(300, 8))
    >>> warm, wet = X[:, :4].sum(axis=1), X[:, 4:].sum(axis=1)
    >>> Y = np.column_stack([warm > 0, warm > 1, wet > 0, wet > 1])
    >>> result = sf.label_communities(X, Y, 2, ["warm", "hot", "damp", "wet"])
    >>> [sorted(members) for members in result.communities]
    [['hot', 'warm'], ['damp', 'wet']]
    """
    runtime = Runtime(n_jobs, progress)
    boosts = check_choice("method", method, ("mahr", "cooccurrence")) == "mahr"
    grouping = Method(relation, check_integer("n_init", n_init, 1), check_seed(seed))
    n_splits = None if n_splits is None else check_integer("n_splits", n_splits, 1)
    n_rounds = None if n_rounds is None else check_integer("n_rounds", n_rounds, 1)
    values: Any = as_features(X).values if boosts or X is not None else None
    present = as_label_matrix(Y, (*np.shape(Y if values is None else values), 0)[0])
    nodes = _names(_header(Y) if label_names is None else label_names, present)
    never, always = nodes[~present.any(axis=0)].tolist(), nodes[present.all(axis=0)].tolist()
    candidates(k, relation, len(nodes), len(never) + len(always), n_splits)
    splits = Splits(n_splits, _rows_per_split(train_size, len(present)), grouping.seed)
    for names, when in ((never, "never"), (always, "always")):
        if names:
            shown = ", ".join(map(repr, names[:12])) + ", ..." * (len(names) > 12)
            warn(
                f"labels that {when} occur are kept out of the communities: {shown}",
                code="constant_labels",
            )
    if boosts:
        scores = reuse_scores(values, present, splits, n_rounds, runtime)
    else:
        scores = cooccurrence_scores(present, splits, runtime)
    return summarize(scores, nodes, never, always, k, grouping)


def _header(Y: Any) -> Any:
    return nw.from_native(Y, eager_only=True).columns if hasattr(Y, "columns") else None


def _names(given: Any, present: NDArray[np.bool_]) -> NDArray[Any]:
    if given is None:
        return np.arange(present.shape[1])
    if isinstance(given, str) or not np.iterable(given):
        raise TypeError(f"label_names must be a sequence of names, not {given!r}")
    names = given.tolist() if isinstance(given, np.ndarray) else list(given)
    if len(names) != present.shape[1]:
        raise ValueError(f"label_names has {len(names)} names, but Y has {present.shape[1]} labels")
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise ValueError(f"{times} labels are named {name!r}; label_names must be distinct")
    return np.fromiter(names, object)


def _rows_per_split(train_size: int | float, n_rows: int) -> int:
    if isinstance(train_size, Integral):
        return check_integer("train_size", train_size, 2, n_rows)
    return max(2, round(check_number("train_size", train_size, 0, 1, "(]") * n_rows))
