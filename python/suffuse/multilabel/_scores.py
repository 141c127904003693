"""How much each label helps each other one, on several random splits of the rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_memory
from suffuse._base.runtime import Runtime
from suffuse.multilabel._mahr import fit_mahr

_MIN_SPLITS, _MAX_SPLITS = 2, 30
# The values that the boosting of all splits may visit, if the number of splits is ours to choose.
_BUDGET = 2e10


@dataclass(frozen=True)
class Splits:
    """How the rows are drawn. Without `count`, fewer splits are taken on larger data."""

    count: int | None
    n_rows: int
    seed: int


def reuse_scores(
    X: Any, Y: NDArray[np.bool_], splits: Splits, n_rounds: int | None, runtime: Runtime
) -> NDArray[np.float64]:
    """MAHR's scores, as splits x (positive, negative) x labels x labels."""
    n_rounds = n_rounds or 2 * X.shape[1]
    work = n_rounds * Y.shape[1] * (X.size + Y.size) * splits.n_rows / len(Y)
    count = splits.count or int(np.clip(_BUDGET // work, _MIN_SPLITS, _MAX_SPLITS))

    def score(rows: NDArray[np.intp], seed: int) -> Any:
        model = fit_mahr(X[rows], Y[rows], n_rounds=n_rounds, seed=seed, runtime=runtime)
        return model.positive, model.negative

    return _over_splits(score, Y, splits, count, runtime)


def cooccurrence_scores(
    Y: NDArray[np.bool_], splits: Splits, runtime: Runtime
) -> NDArray[np.float64]:
    """The share of rows that have both labels, and by how much it falls short of chance."""

    def score(rows: NDArray[np.intp], _: int) -> Any:
        present = Y[rows].astype(float)
        shares, both = present.mean(axis=0), present.T @ present / len(rows)
        scores = np.array([both, np.maximum(np.outer(shares, shares) - both, 0)])
        varies = (shares > 0) & (shares < 1)
        return scores * (np.outer(varies, varies) & ~np.eye(len(shares), dtype=bool))

    return _over_splits(score, Y, splits, splits.count or 10, runtime)


def _over_splits(
    score: Any, Y: NDArray[np.bool_], splits: Splits, count: int, runtime: Runtime
) -> NDArray[np.float64]:
    from tqdm.auto import tqdm

    n_rows, n_labels = Y.shape
    # The signed relation and the work on it take about as much as eight more splits.
    n_bytes = 16 * (count + 8) * n_labels**2
    check_memory(f"relating {n_labels:,} labels", n_bytes, "keep the frequent labels")
    scores, rng = np.empty((count, 2, n_labels, n_labels)), np.random.default_rng(splits.seed)
    for split in tqdm(range(count), "splits", leave=False) if runtime.bar else range(count):
        rows = np.sort(rng.choice(n_rows, splits.n_rows, replace=False))
        scores[split] = score(rows, int(rng.integers(2**63)))
    return scores
