"""What the candidates that read single columns share: a robust scaler and the training set."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.stored import Stored
from suffuse.labelling.candidates._base import Candidate, Fitted, Scorer, Screening
from suffuse.labelling.candidates._problem import Problem
from suffuse.labelling.data.backend import Matrix
from suffuse.propagate import softmax

Floats = NDArray[np.float32]

# Wider rows are words or pixels, in which no single column says much.
_MAX_WIDTH = 4096
# The cost of a tree's split grows with the number of classes.
_MAX_CLASSES = 128
_MIN_SEEDS, _MAX_SEEDS = 8, 20_000
# The least relevant columns are dropped beyond these limits, and sooner if there are many labels.
_MIN_COLUMNS, _MAX_COLUMNS, _MAX_SELECTED_CELLS = 64, 320, 2**18
_MAX_TARGET_CELLS, _MAX_TABLE_CELLS = 2**21, 2**23
_N_ROWS_FOR_SCALER, _CELLS_FOR_SCALER = (400, 1000), 320_000
_MAX_SCALED = 1e30
# Additive smoothing of probabilities, in total over all classes.
_SMOOTHING = 0.04


@dataclass(frozen=True, eq=False)
class ColumnScaler(Stored, kind="column_scaler", keys="columns centres spreads weights"):
    """Selects and centres columns, compresses their tails with arcsinh, and weights them."""

    columns: NDArray[np.intp]
    centres: NDArray[Any]
    spreads: NDArray[Any]
    weights: Floats

    def __call__(self, rows: Any) -> Floats:
        is_sparse = sparse.issparse(rows)
        rows = rows[:, self.columns].toarray() if is_sparse else rows.take(self.columns, axis=1)
        with np.errstate(over="ignore"):
            scaled = (rows - self.centres) / self.spreads
        scaled = scaled.clip(-_MAX_SCALED, _MAX_SCALED).astype(np.float32, order="C", copy=False)
        return np.multiply(np.arcsinh(scaled, out=scaled), self.weights, out=scaled)

    def select(self, kept: NDArray[np.intp], factors: Matrix | float = 1.0) -> "ColumnScaler":
        """The scaler of the columns at the positions `kept`, each multiplied by a factor."""
        weights = (self.weights[kept] * factors).astype(np.float32)
        return ColumnScaler(self.columns[kept], self.centres[kept], self.spreads[kept], weights)


@dataclass(frozen=True, eq=False)
class Scaled(Scorer, kind="scaled", keys="scaler scorer"):
    """A scorer of scaled columns."""

    scaler: ColumnScaler
    scorer: Scorer

    def __call__(self, rows: Any) -> Matrix:
        return self.scorer(self.scaler(rows))


@dataclass(frozen=True, eq=False)
class Softmax(Scorer, kind="softmax", keys="logits"):
    """Turns a scorer's logits into probabilities."""

    logits: Scorer

    def __call__(self, rows: Any) -> Matrix:
        return softmax(self.logits(rows))


@dataclass(frozen=True, eq=False)
class LogRatios(Scorer, kind="log_ratios", keys="proba counts"):
    """Log probabilities minus the log class prior, which the ensemble adds itself."""

    proba: Scorer
    counts: Matrix

    def __call__(self, rows: Any) -> Matrix:
        proba = np.maximum(self.proba(rows), 0) + _SMOOTHING / len(self.counts)
        return np.log(proba / (self.counts + 0.5))


class ColumnCandidate(Candidate):
    """A model of the targets' conditional means, which for classes are their probabilities."""

    # The scores are log odds already, so a small margin counts for little.
    score_scale = 2.0
    is_slow = True

    @abstractmethod
    def fit_regression(self, problem: Problem) -> Scorer:
        """A scorer from encoded rows to the mean of each target."""

    def fit(self, problem: Problem) -> Fitted:
        scorer = self.fit_regression(problem)
        if problem.task == "classes":
            scorer = LogRatios(scorer, problem.seeds.counts)
        return Fitted(problem.dataset.columns, scorer)

    def screening(self, problem: Problem) -> Screening | None:
        return forest_screening(problem)


class TrainingSet(NamedTuple):
    """The seeds' scaled rows with their targets."""

    scaler: ColumnScaler
    rows: Floats
    targets: Floats
    # For each feature: the input column that it came from, and its share of that column.
    sources: NDArray[np.intp]
    shares: Matrix


def suits_column_models(problem: Problem) -> bool:
    dataset, seeds = problem.dataset, problem.seeds
    if dataset.features is None or dataset.is_embedding:
        return False
    is_narrow = dataset.features.table.shape[1] <= _MAX_WIDTH
    return is_narrow and seeds.n_classes <= _MAX_CLASSES and len(seeds.nodes) >= _MIN_SEEDS


def forest_screening(problem: Problem) -> Screening | None:
    """The forest is tried first on large data, and on many columns of one unit, such as pixels."""
    dataset = problem.dataset
    return Screening("forest") if dataset.is_large or dataset.has_pixels else None


def training_set(problem: Problem) -> TrainingSet:
    """A bounded sample of the seeds, in their most relevant columns."""
    table, seeds = problem.dataset.columns.table, problem.seeds
    n_rows = min(
        _MAX_SEEDS, _MAX_TARGET_CELLS // seeds.n_classes, _MAX_TABLE_CELLS // table.shape[1]
    )
    rng = np.random.default_rng(problem.random_seed)
    kept = np.sort(rng.permutation(len(seeds.nodes))[:n_rows])
    scaler, sources, shares = problem.cached_across_folds(_fit_scaler)
    rows = scaler(table[seeds.nodes[kept]])
    targets = seeds.targets[kept].toarray().astype(np.float32)
    n_columns = np.clip(_MAX_SELECTED_CELLS // len(rows), _MIN_COLUMNS, _MAX_COLUMNS)
    used = np.sort(np.argsort(-_relevance(rows, targets), kind="stable")[:n_columns])
    rows = rows.take(used, axis=1)
    return TrainingSet(scaler.select(used), rows, targets, sources[used], shares[used])


def _relevance(rows: Floats, targets: Floats) -> Floats:
    """How much of the targets' variance each column explains on its own."""
    covariances = rows.T @ (targets - targets.mean(axis=0))
    return (covariances**2).sum(axis=1) / (rows.var(axis=0) + 1e-6)


def _fit_scaler(problem: Problem) -> tuple[ColumnScaler, NDArray[np.intp], Matrix]:
    dataset, width = problem.dataset, problem.dataset.columns.table.shape[1]
    size = np.clip(_CELLS_FOR_SCALER // width, *_N_ROWS_FOR_SCALER)
    sample = dataset.columns.table[np.append(problem.unlabelled[:size], problem.seeds.nodes[:size])]
    # With the input's own precision, rounding would decide the ties between a tree's splits.
    sample = (sample.toarray() if sparse.issparse(sample) else sample).astype(float, copy=False)
    cells = np.sort(np.ascontiguousarray(sample.T))  # This is quicker than a quantile.
    centres = cells[:, (len(sample) - 1) // 2].copy()
    cells /= 2
    deviations = np.abs(np.subtract(cells, centres[:, None] / 2, out=cells), out=cells)
    deviations.sort()
    # The spread is the mean absolute deviation, winsorised at the 99th percentile.
    place, last = 0.99 * (len(sample) - 1), len(sample) - 1
    below, above = deviations[:, int(place)], deviations[:, min(int(place) + 1, last)]
    cap = (below + place % 1 * (above - below))[:, None]
    spreads = np.minimum(deviations, np.where(cap > 0, cap, np.inf), out=cells).mean(axis=1) * 2
    columns = np.flatnonzero(spreads > 0) if spreads.any() else np.zeros(1, np.intp)
    spreads = np.where(spreads > 0, spreads, 1)[columns]
    scaler = ColumnScaler(columns, centres[columns], spreads, np.ones(len(columns), np.float32))
    scaled, sources = scaler(sample), np.unique(dataset.sources[columns], return_inverse=True)[1]
    # Standardising would inflate a rare category, or a column that is nearly constant.
    density = np.minimum((scaled != 0).mean(axis=0), 0.5) + 1e-3
    factors = np.sqrt(np.minimum(density * 4, 1)) / np.maximum(scaled.std(axis=0), 1e-6)
    scaler = scaler.select(np.arange(len(columns)), factors)
    return scaler, sources, density / np.bincount(sources, density)[sources]
