"""What a candidate is fitted on, and the folds into which that is cut."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from suffuse._base.errors import InputError
from suffuse._base.runtime import Runtime
from suffuse.labelling.candidates._seeds import NodeLabels, Seeds
from suffuse.labelling.data.backend import Positions
from suffuse.labelling.data.dataset import Dataset
from suffuse.propagate import Solver
from suffuse.targets import TaskName

T = TypeVar("T")

N_FOLDS = 5
_SAMPLE_PER_CLASS, _SMALLEST_SAMPLE, _LARGEST_SAMPLE = 10, 3000, 20_000
# Enough rows to fit a few weights on, and fewer if each has very many classes.
_ENOUGH_ROWS = 2000
_ENOUGH_CELLS = 2**19


@dataclass(frozen=True, eq=False)
class Problem:
    """The data, its seeds, and a sample of the other nodes that they reach, in random order."""

    dataset: Dataset
    seeds: Seeds
    unlabelled: Positions
    solver: Solver
    seed: int
    task: TaskName
    # The problem of which this one is a fold, and how many folds may be fitted at once.
    whole: "Problem | None" = None
    n_folds: int = 1
    _kept: dict[Any, Any] = field(default_factory=dict, init=False)

    def shared(self, compute: Callable[["Problem"], T]) -> T:
        """`compute(self)`, worked out once for all the candidates that need it."""
        if compute not in self._kept:
            self._kept[compute] = compute(self)
        return self._kept[compute]

    def label_free(self, compute: Callable[["Problem"], T]) -> T:
        """As `shared`, for what reads no label and so serves all folds."""
        return (self.whole or self).shared(compute)

    @classmethod
    def pose(
        cls,
        dataset: Dataset,
        labels: NodeLabels,
        solver: Solver,
        rng: np.random.Generator,
        task: TaskName = "classes",
    ) -> "Problem":
        if len(labels.nodes) == 0:
            raise InputError(
                "y labels only rows whose cells are all empty",
                "label some others",
                code="only_empty_rows_labelled",
            )
        dataset = dataset.for_labels(len(labels.nodes))
        seeds = Seeds.place(dataset.backend, labels.nodes, labels.means, dataset.has_features)
        free = seeds.reached()
        free[seeds.nodes] = False
        size = np.clip(_SAMPLE_PER_CLASS * seeds.n_classes, _SMALLEST_SAMPLE, _LARGEST_SAMPLE)
        sample = rng.choice(np.flatnonzero(free), min(free.sum(), size), False)
        return cls(dataset, seeds, sample, solver, int(rng.spawn(1)[0].integers(2**31)), task)

    @property
    def enough_rows(self) -> int:
        """How many rows a fit of a few weights, or an estimate, needs at most."""
        return min(_ENOUGH_ROWS, max(_ENOUGH_CELLS // self.seeds.n_classes, 300))

    @property
    def own_runtime(self) -> Runtime:
        """This fold's share of the threads, without a progress bar."""
        return Runtime(max(self.solver.runtime.n_threads // self.n_folds, 1))

    def holding_out(self, held: Positions, n_folds: int = 1) -> "Fold":
        """The fold that hides the seeds at these positions."""
        sample = self.unlabelled[: self.enough_rows // 4 if self.task == "classes" else 0]
        return Fold(
            replace(self, seeds=self.seeds.without(held), whole=self, n_folds=n_folds),
            held,
            self.seeds.nodes[held],
            sample,
        )


class Fold(NamedTuple):
    """A problem without the seeds `held`. Their nodes are scored, and an unlabelled sample."""

    training: Problem
    held: Positions
    held_nodes: Positions
    sample: Positions

    @property
    def probes(self) -> Positions:
        return np.concatenate([self.held_nodes, self.sample])


def draw_folds(problem: Problem, rng: np.random.Generator, every: bool = False) -> list[Fold]:
    """Stratified folds: of `every` seed, or of enough that are not their class's only one.

    Near copies share a fold, or each would give the others away.
    """
    seeds = problem.seeds
    _, leaders, group = np.unique(problem.dataset.groups(seeds.nodes), True, True)
    # Each class is called after its first seed, so that the folds do not depend on its name.
    _, firsts, codes = np.unique(seeds.classes[leaders], True, True)
    classes, order = firsts[codes], rng.permutation(len(leaders))
    if problem.task != "classes":
        classes = np.zeros_like(classes)
    elif not every:
        order = order[(np.bincount(classes)[classes[order]] > 1) & (seeds.n_classes > 1)]
    order = order[np.argsort(classes[order], kind="stable")]
    parts = [order[fold::N_FOLDS] for fold in range(min(N_FOLDS, len(order)) * (len(leaders) > 1))]
    if parts and not every:
        enough = problem.enough_rows
        parts = [rng.permutation(part)[:enough] for part in parts[: -(-enough // len(parts[0]))]]
    return [problem.holding_out(np.flatnonzero(np.isin(group, part)), len(parts)) for part in parts]
