"""Find the given labels that the other labels speak against."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_memory
from suffuse._base.results import Result
from suffuse._base.runtime import Runtime
from suffuse.labelling._class_shares import log_label_shares
from suffuse.labelling._coverage import is_covered
from suffuse.labelling._cross_validation import cross_validate
from suffuse.labelling._estimate import warn_if_useless
from suffuse.labelling._stacking import fit_stack
from suffuse.labelling.candidates import candidates_for, check_classifiers
from suffuse.labelling.candidates._problem import Problem, draw_folds
from suffuse.labelling.candidates._seeds import NodeLabels, sum_by_node
from suffuse.labelling.data.dataset import Dataset, dataset_of
from suffuse.labelling.data.inputs import GraphOptions, read_data
from suffuse.propagate import Solver
from suffuse.targets import as_labels

_LEAST_ODDS = 2
_BYTES_PER_SCORE = 110
# Small sets are split several times, since one split hides a fifth of each row's neighbours.
_MOST_SPLITS = 3
_WORK_FOR_SPLITS, _LABELS_FOR_SPLITS = 2**23, 1000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabelErrors(Result):
    """Every labelled row, the most suspect first.

    Attributes
    ----------
    rows, nodes : ndarray
        The rows' positions and names.
    given : ndarray
        Their labels.
    suggested : ndarray
        What the other labels make most probable; the given label, where no other reaches.
    score : ndarray
        From 0 to 1: (1 + the best other class's probability - the given one's) / 2. It is above
        0.5 where `suggested` differs from `given`, and 0.5 where the others say nothing of it.
    """

    rows: NDArray[np.intp]
    given: NDArray[Any]
    suggested: NDArray[Any]
    score: NDArray[np.float64]

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {"given": self.given, "suggested": self.suggested, "score": self.score}

    def _summary(self) -> dict[str, object]:
        return {"n_labelled": len(self.rows), "n_suspect": int((self.score > 0.5).sum())}


def find_label_errors(
    data: Any,
    y: Any,
    *,
    features: Any = None,
    scale: str = "auto",
    embed: Any = None,
    candidates: Any = None,
    metric: str = "euclidean",
    k: int | None = None,
    neighbors: str = "auto",
    unlabeled: Any = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> LabelErrors:
    """Rank the labelled rows by how strongly the other labels speak against them.

    Each label is held out in turn, and predicted as `label` would. The parameters are those of
    `label`; `y` may label a few rows or all.

    Returns
    -------
    LabelErrors

    Examples
    --------
    >>> import suffuse as sf
    >>> X = [0, 1, 2, 3, 4, 5, 20, 21, 22, 23, 24, 25]
    >>> errors = sf.find_label_errors(X, list("aabaaabbbbbb"), k=4)
    >>> errors.rows[:1].tolist(), errors.suggested[:1].tolist()
    ([2], ['a'])
    """
    runtime, classifiers = Runtime(n_jobs, progress), check_classifiers(candidates)
    data, y = read_data(
        data, y, features, GraphOptions(scale, metric, k, neighbors, seed, runtime, embed)
    )
    known = as_labels(y, data.nodes, unlabeled=unlabeled)
    check_memory("checking the labels", known.values.size * _BYTES_PER_SCORE, "check fewer")
    proba = np.zeros_like(known.values)
    if len(known.rows):
        dataset = dataset_of(data.graph(), runtime)
        labels = sum_by_node(dataset.node_of_row, known.rows, known.values)
        by_node = _held_out_proba(dataset, labels, classifiers, seed, runtime)
        # Each identical row has a vote, and the rest of the graph has one.
        nodes = dataset.node_of_row[known.rows]
        votes = (by_node + labels.sums)[np.searchsorted(labels.nodes, nodes[nodes >= 0])]
        proba[nodes >= 0] = votes - known.values[nodes >= 0]
        proba /= np.maximum(proba.sum(axis=1, keepdims=True), 1)
    given, suggested, score = _compare(known.values, proba)
    order = np.lexsort((known.rows, -score))
    return LabelErrors(
        rows=known.rows[order],
        nodes=data.nodes[known.rows[order]],
        given=known.classes[given[order]],
        suggested=known.classes[suggested[order]],
        score=score[order],
    )


def _held_out_proba(
    dataset: Dataset, labels: NodeLabels, classifiers: list[Any], seed: int, runtime: Runtime
) -> NDArray[np.float64]:
    proba, rng = np.zeros(labels.sums.shape), np.random.default_rng(seed)
    if len(labels.nodes) < 2:
        return proba
    problem = Problem.pose(dataset, labels, Solver("spreading", runtime, tol=1e-3), rng)
    candidates, base = candidates_for(problem, classifiers), log_label_shares(problem.seeds.counts)
    work = dataset.graph.csr.n_entries * problem.seeds.n_classes
    n_splits = 1 + min(
        _WORK_FOR_SPLITS // max(work, 1), _LABELS_FOR_SPLITS // len(labels.nodes), _MOST_SPLITS - 1
    )
    for _ in range(n_splits):
        if not (folds := draw_folds(problem, rng, every=True)):
            return proba
        held_out = cross_validate(problem, candidates, folds)
        stacked, held = fit_stack(problem, held_out), held_out.held
        found = stacked.stack.proba(held_out.on_held, base)
        # That another class is more common, or that none of its own is near, is no evidence.
        even, given = (
            stacked.stack.proba(held_out.on_held, -stacked.stack.biases),
            problem.seeds.classes[held],
        )
        is_opposed = even.max(axis=1) >= _LEAST_ODDS * even[np.arange(len(held)), given]
        has_say = (found.argmax(axis=1) == given) | (is_opposed & is_covered(problem, folds))
        proba[held[has_say]] += found[has_say]
    warn_if_useless(stacked.proba, stacked.truth)
    return proba / n_splits


def _compare(
    shares: NDArray[np.float64], proba: NDArray[np.float64]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]:
    """The given classes, the suggested ones, and the scores. Overwrites `proba`."""
    rows = np.arange(len(shares))
    if len(rows) == 0:
        return rows, rows, np.zeros(0)
    given = shares.argmax(axis=1)
    own = proba[rows, given]
    proba[rows, given] = 0
    rival = proba.argmax(axis=1)
    score = (1 + proba[rows, rival] - own) / 2
    return given, np.where(score > 0.5, rival, given), score
