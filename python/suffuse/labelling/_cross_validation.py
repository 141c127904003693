"""Cross-validation: what each candidate says of labels that it has not seen."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._runtime import Runtime
from suffuse.labelling._candidates import (
    OnFeatures,
    as_evidence,
    log_shares,
    typical_gap,
)
from suffuse.labelling._linear import Linear, Matrix
from suffuse.labelling._seeds import Seeds

Positions = NDArray[np.intp]
# Spreading read off at a few nodes: `_core.propagate.sample`, given its graph.
Sampler = Callable[..., Matrix]

N_FOLDS = 5
# Enough rows to fit a few weights on, and fewer if each has very many classes.
_ENOUGH_ROWS = 2000
_ENOUGH_CELLS = 2**19
_KMEANS_SAMPLE = 3000
_COLUMNS_PER_CALL = 80
_TOLERANCE = 0.15


class Evidence(NamedTuple):
    """Evidence by candidate, node and class, and the classes that reach each node."""

    evidence: NDArray[np.float32]
    allowed: NDArray[np.bool_]

    def of(self, rows: Positions | slice) -> "Evidence":
        return Evidence(self.evidence[:, rows], self.allowed[rows])


class OutOfFold(NamedTuple):
    """The folds' opinions on the seeds `held` out, and on a sample of the unlabelled nodes."""

    held: Positions
    on_held: Evidence
    on_unlabelled: Evidence
    gaps: Matrix


def enough_rows(n_classes: int) -> int:
    """How many rows a fit or an estimate needs at most."""
    return min(_ENOUGH_ROWS, max(_ENOUGH_CELLS // n_classes, 300))


def sample_unlabelled(seeds: Seeds, rng: np.random.Generator) -> Positions:
    """Nodes that labels reach, in random order."""
    free = seeds.reach(slice(None))
    free[seeds.nodes] = False
    return rng.choice(np.flatnonzero(free), min(free.sum(), _KMEANS_SAMPLE), replace=False)


def draw_folds(seeds: Seeds, rng: np.random.Generator, every: bool) -> list[Positions]:
    """Stratified folds: of `every` seed, or of enough that are not their class's only one."""
    classes = seeds.shares.argmax(axis=1)
    order = rng.permutation(len(classes))
    if not every:
        order = order[np.bincount(classes)[classes[order]] > 1]
    order = order[np.argsort(classes[order], kind="stable")]
    folds = [order[fold::N_FOLDS] for fold in range(min(N_FOLDS, len(order)))]
    if every or not folds:
        return folds
    enough = enough_rows(seeds.n_classes)
    return [rng.permutation(fold)[:enough] for fold in folds[: -(-enough // len(folds[0]))]]


def fit_on_features(candidate: OnFeatures, seeds: Seeds, unlabelled: Positions) -> Linear:
    """The candidate's model for these labels."""
    labelled, others = (candidate.coordinates[n].astype(float) for n in (seeds.nodes, unlabelled))
    return candidate.fit(labelled, seeds.shares, others)


def out_of_fold(
    seeds: Seeds,
    folds: list[Positions],
    unlabelled: Positions,
    runtime: Runtime,
    sampler: Sampler | None = None,
) -> OutOfFold:
    """Try every candidate on each fold. A `sampler` stands in for the dataset's graph."""
    sampler = sampler or partial(_core.propagate.sample, seeds.dataset.graph.csr)
    sample = unlabelled[: enough_rows(seeds.n_classes) // 4]
    on_held, on_unlabelled, gaps = [], [], []
    for rest, probes, spread in _spread_folds(seeds, folds, sample, sampler, runtime):
        scores = list(log_shares(spread))
        for candidate in seeds.dataset.on_features:
            model = fit_on_features(candidate, rest, unlabelled)
            scores.append(model.scores_of(candidate.coordinates, probes))
        allowed = rest.allowed(probes)
        gaps.append([typical_gap(part, allowed) for part in scores])
        evidence = np.array(list(map(as_evidence, scores, gaps[-1])), np.float32)
        opinions, n_held = Evidence(evidence, allowed), len(probes) - len(sample)
        on_held.append(opinions.of(slice(n_held)))
        on_unlabelled.append(opinions.of(slice(n_held, None)))
    held = np.concatenate(folds)
    return OutOfFold(held, _joined(on_held), _joined(on_unlabelled), np.median(gaps, axis=0))


def _spread_folds(
    seeds: Seeds, folds: list[Positions], sample: Positions, sampler: Sampler, runtime: Runtime
) -> Iterator[tuple[Seeds, Positions, Matrix]]:
    """For each fold: the other labels, the nodes read, and the scores by alpha, node and class."""
    n_classes, alphas = seeds.n_classes, [candidate.alpha for candidate in seeds.on_graph]
    # Folds share a pass over the graph, unless reading each at all the others' nodes costs more.
    few = len(folds[0]) < _ENOUGH_ROWS
    step = max(1, _COLUMNS_PER_CALL // n_classes) if few else 1
    for group in (folds[start : start + step] for start in range(0, len(folds), step)):
        rests = [seeds.without(fold) for fold in group]
        parts = [rest.balanced() for rest in rests]
        entries = sparse.block_diag(parts, format="coo")
        probes = np.concatenate([*(seeds.nodes[fold] for fold in group), sample])
        readings = sampler(
            np.concatenate([rest.nodes for rest in rests])[entries.row].astype(np.int32),
            entries.col.astype(np.int32),
            np.ascontiguousarray(entries.data),
            (len(group), n_classes),
            probes.astype(np.int32),
            alphas,
            _TOLERANCE,
            runtime,
        ).reshape(len(probes), len(alphas), len(group), n_classes)
        ends = np.cumsum([0, *map(len, group)])
        for number, rest in enumerate(rests):
            own = np.r_[ends[number] : ends[number + 1], ends[-1] : len(probes)]
            yield rest, probes[own], readings[own, :, number].swapaxes(0, 1)


def _joined(parts: list[Evidence]) -> Evidence:
    evidence, allowed = zip(*parts, strict=True)
    return Evidence(np.concatenate(evidence, axis=1), np.concatenate(allowed))
