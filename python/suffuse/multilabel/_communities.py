"""`label_communities`: which labels belong together, and which exclude each other."""

from collections import Counter
from numbers import Integral
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_choice, check_integer, check_memory, check_number, check_seed
from suffuse._base.errors import InputError, InputTypeError, warn
from suffuse._base.features import as_features
from suffuse._base.runtime import Runtime
from suffuse._base.wording import listing
from suffuse.multilabel._mahr import as_label_matrix, fit_mahr
from suffuse.multilabel._result import (
    GroupingOptions,
    LabelCommunities,
    find_communities,
    ranks_to_try,
)

_MIN_SPLITS, _MAX_SPLITS = 2, 30
# The default number of splits lets boosting visit about this many values in all.
_BOOSTING_BUDGET = 2e10
_COOCCURRENCE_SPLITS = 10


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
    """Group the labels of multi-label data by how much they help to predict each other.

    Parameters
    ----------
    X : array, data frame or sparse matrix
        The features. May be None for `method="cooccurrence"`.
    Y : array, data frame or sparse matrix of shape (rows, labels)
        Booleans, 0 and 1, or -1 and +1. Labels that never or always occur join no community.
    k : int or "auto"
        The number of communities. "auto" chooses the most stable number from 2 up to half the
        number of labels, and at most 10.
    label_names : sequence, optional
        By default the columns of a data frame, or 0, 1, 2...
    method : {"mahr", "cooccurrence"}
        How pairs of labels are scored: by MAHR's reuse scores, or by the share of rows that have
        both labels, which is fast but symmetric.
    relation : {"positive", "signed"}
        Factorise the positive scores, or the 2n x 2n matrix of both signs, for which k should be
        even.
    n_splits : int, optional
        The number of random splits to average. By default 30, falling to 2 on large data.
    train_size : int or float
        The number or the fraction of rows in each split.
    n_rounds : int, optional
        The number of boosting rounds. By default twice the number of features.
    n_init : int
        The number of random initialisations of the factorisation.
    seed, n_jobs, progress
        The random seed, the number of threads, and whether to show a progress bar.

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
    from tqdm.auto import tqdm

    runtime = Runtime(n_jobs, progress)
    uses_mahr = check_choice("method", method, ("mahr", "cooccurrence")) == "mahr"
    options = GroupingOptions(relation, check_integer("n_init", n_init, 1), check_seed(seed))
    n_splits = None if n_splits is None else check_integer("n_splits", n_splits, 1)
    n_rounds = None if n_rounds is None else check_integer("n_rounds", n_rounds, 1)
    features: Any = as_features(X).values if uses_mahr or X is not None else None
    present = as_label_matrix(Y, None if features is None else features.shape[0])
    n_rows, n_labels = present.shape
    nodes = _read_names(label_names, Y, n_labels)
    never, always = nodes[~present.any(axis=0)].tolist(), nodes[present.all(axis=0)].tolist()
    ranks_to_try(k, relation, n_labels, len(never) + len(always), n_splits)  # Fail early.
    split_size = _rows_per_split(train_size, n_rows)
    for names, when in ((never, "never"), (always, "always")):
        if names:
            warn(
                f"labels that {when} occur are kept out of the communities: "
                + listing(map(repr, names)),
                code="constant_labels",
            )
    if uses_mahr:
        n_rounds = n_rounds or 2 * features.shape[1]
        n_splits = n_splits or _default_n_splits(features, present, split_size, n_rounds)
    else:
        n_splits = n_splits or _COOCCURRENCE_SPLITS

    # Factorising the signed relation takes about as much memory as eight more splits.
    n_bytes = 16 * (n_splits + 8) * n_labels**2
    check_memory(f"relating {n_labels:,} labels", n_bytes, "keep only the frequent labels")
    scores, rng = np.empty((n_splits, 2, n_labels, n_labels)), np.random.default_rng(options.seed)
    for split in tqdm(range(n_splits), "splits", leave=False) if runtime.bar else range(n_splits):
        rows = np.sort(rng.choice(n_rows, split_size, replace=False))
        split_seed = int(rng.integers(2**63))
        if uses_mahr:
            model = fit_mahr(
                features[rows], present[rows], n_rounds=n_rounds, seed=split_seed, runtime=runtime
            )
            scores[split] = model.positive, model.negative
        else:
            scores[split] = _cooccurrence_scores(present[rows])
    return find_communities(scores, nodes, never, always, k, options)


def _read_names(given: Any, Y: Any, n_labels: int) -> NDArray[Any]:
    if given is None and hasattr(Y, "columns"):
        given = nw.from_native(Y, eager_only=True).columns
    if given is None:
        return np.arange(n_labels)
    if isinstance(given, str) or not np.iterable(given):
        raise InputTypeError(
            f"label_names must be a sequence of names, not {given!r}",
            code="bad_type",
            argument="label_names",
        )
    names = given.tolist() if isinstance(given, np.ndarray) else list(given)
    if len(names) != n_labels:
        raise InputError(
            f"label_names has {len(names)} names, but Y has {n_labels} labels",
            code="length_mismatch",
        )
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise InputError(
            f"{times} labels are named {name!r}",
            "label_names must be distinct",
            code="duplicate_names",
        )
    return np.fromiter(names, object)


def _rows_per_split(train_size: int | float, n_rows: int) -> int:
    if isinstance(train_size, Integral):
        return check_integer("train_size", train_size, 2, n_rows)
    return max(2, round(check_number("train_size", train_size, 0, 1, "(]") * n_rows))


def _default_n_splits(X: Any, Y: NDArray[np.bool_], split_size: int, n_rounds: int) -> int:
    """Choose fewer splits on larger data, to bound the time of boosting."""
    work = n_rounds * Y.shape[1] * (X.size + Y.size) * split_size / len(Y)
    return int(np.clip(_BOOSTING_BUDGET // work, _MIN_SPLITS, _MAX_SPLITS))


def _cooccurrence_scores(Y: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The share of rows that have both labels, and how far it falls short of independence."""
    present = Y.astype(float)
    shares, both = present.mean(axis=0), present.T @ present / len(Y)
    scores = np.array([both, np.maximum(np.outer(shares, shares) - both, 0)])
    varies = (shares > 0) & (shares < 1)
    return scores * (np.outer(varies, varies) & ~np.eye(len(shares), dtype=bool))
