"""What a candidate is fitted on, and how that is split into folds."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.errors import InputError
from suffuse._base.runtime import Runtime
from suffuse._base.statistics import design_effect
from suffuse.graph import Graph
from suffuse.labelling.candidates._seeds import NodeLabels, Seeds
from suffuse.labelling.data.backend import Matrix, Positions
from suffuse.labelling.data.dataset import Dataset
from suffuse.labelling.data.views import View
from suffuse.propagate import Solver
from suffuse.targets import NO_GROUP, Labels, TaskName

T = TypeVar("T")

N_FOLDS = 5
# Above this, work that grows with the classes is approximated.
MANY_CLASSES = 256
_SAMPLE_PER_CLASS, _MIN_SAMPLE, _MAX_SAMPLE = 10, 3000, 20_000
# This many rows are enough to fit a few weights. With very many classes, fewer are used.
_ENOUGH_ROWS, _ENOUGH_CELLS = 2000, 2**19
_MAX_EXTRA_EMPTY = 0.25
_WEAK_LABELS_PER_CLASS = 8


class WeakEvidence(NamedTuple):
    """What was learned from the noisy sources alone, with a row for each node."""

    # The out-of-fold class probabilities, and those combined with each node's own votes.
    model: View
    posterior: Matrix
    shares: Matrix
    reached: NDArray[np.bool_]
    # A column for each pair of a source and a class.
    ballots: sparse.csr_array | None
    # Self-training from the class names, given the nodes' known class probabilities or zeros.
    self_train: Callable[[Matrix], Matrix] | None
    # Whether only `model` may be used, which is all that new rows have.
    for_new_rows: bool = False


class PartialVotes(NamedTuple):
    """Votes that cover too little for a model of their own, and only add to the trusted labels."""

    # Voted nodes without a trusted label.
    seeds: Seeds
    # Each node's class probabilities by its votes, which are the `shares` if it has none.
    posterior: Matrix
    shares: Matrix
    # The share of all nodes that were voted into each class, which is about the least that it has.
    voted_shares: Matrix
    # As in `WeakEvidence`. It is None in the stack for new rows.
    ballots: sparse.csr_array | None
    # The candidates' fits and out-of-fold scores by name, which both stacks use.
    fits: dict[str, Any]
    scores: dict[str, Any]

    @property
    def reached(self) -> NDArray[np.bool_]:
        return self.seeds.reached()


@dataclass(frozen=True, eq=False)
class Problem:
    """A dataset with its seeds, and a shuffled sample of the unlabelled nodes that they reach."""

    dataset: Dataset
    seeds: Seeds
    unlabelled: Positions
    solver: Solver
    random_seed: int
    task: TaskName
    # How many labels count as one, because they come in groups: of those that validate, and of all.
    design_effect: float = 1.0
    design_effect_of_all: float = 1.0
    # The nodes that a shift of the features has cut off from the seeds in the graph.
    shifted: NDArray[np.bool_] | None = None
    weak: WeakEvidence | PartialVotes | None = None
    # For a fold: the whole problem, and how many folds may be fitted at once.
    parent: "Problem | None" = None
    n_folds: int = 1
    _cache: dict[Any, Any] = field(default_factory=dict, init=False)

    @classmethod
    def create(
        cls,
        dataset: Dataset,
        labels: Labels,
        by_node: NodeLabels,
        solver: Solver,
        rng: np.random.Generator,
        weak: WeakEvidence | PartialVotes | None = None,
    ) -> "Problem":
        if len(by_node.nodes) == 0:
            raise InputError(
                "y labels only rows whose cells are all empty",
                "label some others",
                code="only_empty_rows_labelled",
            )
        dataset = dataset.for_labels(len(by_node.nodes))
        groups = _fold_groups(dataset, labels, by_node.nodes)
        seeds = Seeds.on_graph(
            dataset.backend, by_node.nodes, by_node.means, groups, dataset.has_features
        )
        if (sizes := labels.action_sizes).max(initial=1) > 1:
            of_nodes = np.ones(dataset.backend.n_nodes + 1, np.intp)  # The last is for empty rows.
            of_nodes[dataset.node_of_row[labels.rows]] = sizes
            seeds = replace(seeds, action_sizes=of_nodes)
        if weak is not None:
            voted = weak.seeds.counts > 0 if isinstance(weak, PartialVotes) else True
            seeds = replace(seeds, has_features=weak.reached | seeds.reached(), other_classes=voted)
        free = seeds.reached()
        free[seeds.nodes] = False
        size = np.clip(_SAMPLE_PER_CLASS * seeds.n_classes, _MIN_SAMPLE, _MAX_SAMPLE)
        sample = rng.choice(np.flatnonzero(free), min(free.sum(), size), False)
        random_seed = int(rng.spawn(1)[0].integers(2**31))
        return cls(
            dataset,
            seeds,
            sample,
            solver,
            random_seed,
            labels.task,
            labels.design_effect,
            design_effect(labels.groups),
            weak=weak,
        )

    def with_shifted(self, shifted: NDArray[np.bool_]) -> "Problem":
        """The problem in which these nodes are reached by their features, but teach nothing."""
        return replace(
            self,
            seeds=replace(self.seeds, has_features=shifted),
            unlabelled=self.unlabelled[~shifted[self.unlabelled]],
            shifted=shifted,
        )

    def complete(self, nodes: Positions) -> Positions:
        """Those of `nodes` that have about as few empty cells as the seeds have."""
        usual = np.quantile(self.dataset.empty_shares(self.seeds.nodes[:_ENOUGH_ROWS]), 0.95)
        return nodes[self.dataset.empty_shares(nodes) <= usual + _MAX_EXTRA_EMPTY]

    def cached(self, compute: Callable[["Problem"], T]) -> T:
        """`compute(self)`, which is called once for all the candidates that need it."""
        if compute not in self._cache:
            self._cache[compute] = compute(self)
        return self._cache[compute]

    def cached_across_folds(self, compute: Callable[["Problem"], T]) -> T:
        """As `cached`, for a function that reads no targets and can therefore serve all folds."""
        return (self.parent or self).cached(compute)

    @property
    def class_counts(self) -> Matrix:
        """The labels of each class. The shares that noisy sources suggest count as a few more."""
        seeds = self.seeds
        if self.weak is None:
            return seeds.decisions
        if isinstance(self.weak, PartialVotes):
            return np.maximum(seeds.counts, len(seeds.nodes) * self.weak.voted_shares)
        return seeds.counts + _WEAK_LABELS_PER_CLASS * seeds.n_classes * self.weak.shares

    @property
    def enough_rows(self) -> int:
        """The most rows that an estimate, or a fit of a few weights, needs."""
        return min(_ENOUGH_ROWS, max(_ENOUGH_CELLS // self.seeds.n_classes, 300))

    @property
    def fold_runtime(self) -> Runtime:
        """This fold's share of the threads, without a progress bar."""
        return Runtime(max(self.solver.runtime.n_threads // self.n_folds, 1))

    def hold_out(self, held: Positions, n_folds: int = 1) -> "Fold":
        """The fold that hides the seeds at these positions."""
        training = replace(self, seeds=self.seeds.without(held), parent=self, n_folds=n_folds)
        sample = self.unlabelled[: self.enough_rows // 4 if self.task == "classes" else 0]
        return Fold(training, held, self.seeds.nodes[held], sample)


class Fold(NamedTuple):
    """A problem without the seeds `held`. Their nodes are scored, and so is a `sample`."""

    training: Problem
    held: Positions
    held_nodes: Positions
    sample: Positions

    @property
    def scored_nodes(self) -> Positions:
        return np.concatenate([self.held_nodes, self.sample])


def make_folds(problem: Problem, rng: np.random.Generator, hold_all: bool = False) -> list[Fold]:
    """Grouped folds, stratified by class.

    Unless `hold_all`, only enough seeds are held out, and none that is the only one of its class.
    """
    seeds = problem.seeds
    _, leaders, group = np.unique(seeds.groups, return_index=True, return_inverse=True)
    # Each class is numbered by its first seed, so that the folds do not depend on its name.
    _, firsts, codes = np.unique(seeds.classes[leaders], return_index=True, return_inverse=True)
    classes, order = firsts[codes], rng.permutation(len(leaders))
    if problem.task != "classes":
        classes = np.zeros_like(classes)
    elif not hold_all:
        order = order[(np.bincount(classes)[classes[order]] > 1) & (seeds.n_classes > 1)]
    order = order[np.argsort(classes[order], kind="stable")]
    n_folds = min(N_FOLDS, len(order)) if len(leaders) > 1 else 0
    parts = [order[fold::N_FOLDS] for fold in range(n_folds)]
    if parts and not hold_all:
        enough = problem.enough_rows
        parts = [rng.permutation(part)[:enough] for part in parts[: -(-enough // len(parts[0]))]]
    return [problem.hold_out(np.flatnonzero(np.isin(group, part)), len(parts)) for part in parts]


def _fold_groups(dataset: Dataset, labels: Labels, nodes: Positions) -> NDArray[Any]:
    """A number for each of `nodes`, shared by near duplicates and by labels of one group.

    In different folds, such rows would give one another's labels away.
    """
    duplicates, of_labels = dataset.groups(nodes), dataset.node_of_row[labels.rows]
    grouped = (labels.groups != NO_GROUP) & (of_labels >= 0)
    if not grouped.any():
        return duplicates
    codes = np.unique(duplicates, return_inverse=True)[1]
    sources = codes[np.searchsorted(nodes, of_labels[grouped])]
    targets = len(nodes) + np.unique(labels.groups[grouped], return_inverse=True)[1]
    links = Graph.from_edges(sources, targets, nodes=range(targets.max() + 1))
    return links.components()[codes]
