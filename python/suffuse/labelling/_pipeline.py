"""The one pipeline for classes, values and tags, on any back end."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse._base.runtime import Runtime, one_blas_thread
from suffuse.graph import Graph
from suffuse.labelling.candidates import (
    Fitted,
    NodeLabels,
    PartialVotes,
    Problem,
    Scorer,
    WeakEvidence,
    candidates_for,
    make_folds,
    sum_by_node,
)
from suffuse.labelling.data.backend import Matrix, Positions, Table
from suffuse.labelling.data.dataset import Dataset
from suffuse.labelling.ensemble.cross_validation import CVReport, Stacker, cross_validate
from suffuse.labelling.ensemble.ensemble import Ensemble
from suffuse.labelling.model.model import Model
from suffuse.labelling.model.predictor import Answers, Predictor
from suffuse.labelling.trust.drift import Profile
from suffuse.labelling.trust.novelty import (
    NodeNovelty,
    fit_novelty,
    shrink_to_uniform,
    update_novelty,
)
from suffuse.labelling.trust.shift import find_shifted_nodes
from suffuse.labelling.trust.validation import Validation, validate, warn_if_unrepresentative
from suffuse.propagate import Solver
from suffuse.targets import Labels

# A warm start ends once the labels have grown by this factor since they were cross-validated.
_MAX_GROWTH = 1.25


class Task(ABC):
    """What differs between classes, values and tags: the stacker, the metric and the decoder."""

    @property
    @abstractmethod
    def stacker(self) -> Stacker:
        """What minimises the task's loss."""

    def encode(self, labels: Labels) -> Labels:
        """The labels as the targets that candidates learn, which lie from 0 to 1."""
        return labels

    def fit_spread(self, problem: Problem, validation: Validation) -> Scorer | None:
        """A model of how large the error is for each row, if the task has intervals."""
        return None

    def warn_of_poor_fit(self, fit: "Fit", report: CVReport) -> None:
        """Warn if the held-out labels of the stacker's `report` show that nothing was learned."""
        return

    @abstractmethod
    def model(self, fit: "Fit") -> Model[Any]:
        """The model, which holds the task's metric and decodes predictions."""

    def decode(
        self, model: Any, answers: Answers, nodes: NDArray[Any], rows: Positions, given: Matrix
    ) -> Any:
        """The result for some fitted rows, of which `rows` keep their `given` labels."""
        answers.predictions[rows] = given
        return replace(model.decode(answers, nodes), labelled=rows)

    @abstractmethod
    def result(self, fit: "Fit", graph: Graph) -> Any:
        """What the user gets for the rows of `graph`."""

    @abstractmethod
    def uncertainty(self, fit: "Fit") -> Matrix:
        """For each node, from 0 to 1, how much its label would teach the ensemble."""


class Settings(NamedTuple):
    """The options of the pipeline."""

    solver: Solver
    seed: int
    # The user's own candidates.
    estimators: Sequence[Any] = ()
    # Whether rows that no label describes are left without an answer.
    abstain: bool = True
    # Whether poor labels get a warning.
    warn: bool = True
    # Whether the predictions may be `LazyPredictions`.
    lazily: bool = False

    @classmethod
    def quiet(cls, seed: int, runtime: Runtime) -> "Settings":
        """The defaults of `label`, for a fit that the user does not see."""
        return cls(Solver("spreading", runtime, tol=1e-3), seed, warn=False)


@dataclass(frozen=True, eq=False)
class Fit:
    """The outcome of the pipeline, for the nodes of the dataset."""

    task: Task
    settings: Settings
    labels: Labels
    by_node: NodeLabels
    problem: Problem
    ensemble: Ensemble
    fitted: list[Fitted]
    predictions: Table
    novelty: NodeNovelty
    validation: Validation
    spread: Scorer | None
    # With weak labels: the fit on the noisy ones, and the fit whose model serves new rows.
    noisy: "Fit | None" = None
    for_new_rows: "Fit | None" = None

    @property
    def reached(self) -> NDArray[np.bool_]:
        """Whether each node gets an answer."""
        return self.problem.seeds.reached() & ~(self.novelty.is_outlier & self.settings.abstain)

    @property
    def n_iter(self) -> int:
        return max(each.n_iter for each in self.fitted)

    @property
    def converged(self) -> bool:
        return all(each.converged for each in self.fitted)

    def predictor(self) -> Predictor | None:
        """The predictor for new rows. A bare graph has none."""
        dataset = self.problem.dataset
        if dataset.encoder is None or dataset.metric is None:
            return None
        predictor = Predictor(
            dataset.encoder,
            dataset.metric,
            self.ensemble,
            tuple(each.view.transform for each in self.fitted),
            dataset.lookup,
            self.problem.seeds.regions(),
            self.by_node,
            self.novelty.model,
            self.spread,
            None
            if dataset.lookup is None
            else Profile.of(self.problem, self.validation, self.predictions),
        )
        return predictor.with_short_search()

    def answers(self, rows: Positions | None = None) -> Answers:
        """The answers for some rows or, by default, for all, which uses up `predictions`.

        A labelled row counts as reached, but its prediction is not yet replaced by its label.
        """
        nodes = self.problem.dataset.node_of_row
        if rows is None and len(nodes) == self.problem.dataset.backend.n_nodes:
            return self.answer_function(slice(None), vote=False)(self.predictions)
        chosen = slice(None) if rows is None else rows
        return self.answer_function(chosen)(self.predictions[np.maximum(nodes[chosen], 0)])

    def answer_function(
        self, rows: Positions | slice, vote: bool = True
    ) -> Callable[[Matrix], Answers]:
        """Turns the predictions for the nodes of `rows` into their answers, in any process.

        With `vote`, the labels of a row's duplicates are mixed into its prediction.
        """
        nodes = self.problem.dataset.node_of_row[rows]
        reached, novelty = self.row_novelty(rows)
        unseen = self.novelty.model.unseen_probability(self.novelty.values[nodes])
        return partial(
            _answers,
            unseen=unseen if self.ensemble.is_classifier else None,
            labels=self.by_node,
            nodes=nodes if vote else nodes[:0],
            reached=reached,
            novelty=novelty,
            spread=None if self._spread_of_nodes is None else self._spread_of_nodes[nodes],
        )

    def row_novelty(self, rows: Positions | slice) -> tuple[NDArray[np.bool_], Matrix]:
        """Whether each of `rows` gets an answer, and its novelty."""
        nodes = self.problem.dataset.node_of_row
        is_labelled = np.isin(np.arange(len(nodes)), self.labels.rows, kind="table")[rows]
        nodes = nodes[rows]
        novelty, reached = self.novelty.values[nodes], self.reached[nodes] & (nodes >= 0)
        return reached | is_labelled, np.where(is_labelled, 0, np.where(reached, novelty, 1))

    @cached_property
    def _spread_of_nodes(self) -> Matrix | None:
        backend, features = self.problem.dataset.backend, self.problem.dataset.features
        if self.spread is None or features is None:
            return None
        return backend.map(self.spread, features.table)[np.arange(backend.n_nodes)]

    def compact(self) -> "Fit":
        """Without the large tables, for a result that only explains and warm-starts from it."""
        return replace(
            self, problem=replace(self.problem), fitted=[], predictions=None, for_new_rows=None
        )


@one_blas_thread
def run_pipeline(
    task: Task,
    dataset: Dataset,
    labels: Labels,
    settings: Settings,
    previous: Fit | None = None,
    *,
    weak: WeakEvidence | PartialVotes | None = None,
    hold_all: bool = False,
) -> Fit:
    """Cross-validate the candidates, stack them, predict all nodes, and validate the result.

    If the labels are those of a `previous` fit with a few more, its weights are reused. With
    `hold_all`, every label gets an out-of-fold prediction, as checks always do.
    """
    rng = np.random.default_rng(settings.seed)
    targets = task.encode(labels)
    by_node = sum_by_node(dataset.node_of_row, targets.rows, targets.values)
    problem = Problem.create(dataset, labels, by_node, settings.solver, rng, weak)
    if previous is not None and _allows_warm_start(previous, task, labels, by_node, settings):
        return _warm_start(previous, task, settings, labels, by_node, problem)
    hold_all |= labels.has_checks or weak is not None
    fit_problem = partial(_fit, task, settings, labels, by_node, rng=rng, hold_all=hold_all)
    fit, report = fit_problem(problem)
    if weak is None and (shifted := find_shifted_nodes(problem, fit.novelty)) is not None:
        fit, report = fit_problem(problem.with_shifted(shifted))
    if settings.warn:
        task.warn_of_poor_fit(fit, report)
        warn_if_unrepresentative(fit.problem, labels, fit.novelty, fit.validation)
    return fit


def _fit(
    task: Task,
    settings: Settings,
    labels: Labels,
    by_node: NodeLabels,
    problem: Problem,
    rng: np.random.Generator,
    hold_all: bool,
) -> tuple[Fit, CVReport]:
    stacker = task.stacker
    folds = make_folds(problem, rng, hold_all)
    candidates = candidates_for(problem, settings.estimators)
    report = stacker.fit(problem, cross_validate(problem, candidates, folds, stacker))
    fitted = [candidate.fit(problem) for candidate in report.chosen]
    ensemble = stacker.assemble(problem, report, fitted)
    predictions = ensemble.predict_nodes(problem, fitted, settings.lazily)

    adjusted = stacker.adjust(problem, report, ensemble)
    novelty = fit_novelty(problem, folds, adjusted, predictions, settings.abstain)
    if problem.weak is not None:  # The noisy labels cover the rows that the trusted ones do not.
        novelty = novelty._replace(is_outlier=np.zeros_like(novelty.is_outlier), uncovered=0.0)
    validation = validate(problem, task.encode(labels), by_node, adjusted, novelty, predictions)
    spread = task.fit_spread(problem, validation)
    outcome = ensemble, fitted, predictions, novelty, validation, spread
    return Fit(task, settings, labels, by_node, problem, *outcome), report


def _answers(
    predictions: Matrix,
    unseen: Matrix | None,
    labels: NodeLabels,
    nodes: NDArray[np.int32],
    reached: NDArray[np.bool_],
    novelty: Matrix,
    spread: Matrix | None,
) -> Answers:
    if unseen is not None:
        shrink_to_uniform(predictions, unseen)
    labels.vote(predictions, nodes)
    return Answers(predictions, reached, novelty, spread)


def _allows_warm_start(
    previous: Fit, task: Task, labels: Labels, by_node: NodeLabels, settings: Settings
) -> bool:
    """Whether the labels are the cross-validated ones, but for a few more of the same classes."""
    old, validated = previous.labels, previous.validation.labels
    has_options = settings.estimators or previous.settings.estimators
    has_remote_rows = previous.novelty.is_outlier.any() or previous.problem.shifted is not None
    if has_options or has_remote_rows or old.is_weak or task != previous.task:
        return False
    kept = np.flatnonzero(np.isin(by_node.nodes, validated.nodes))
    return bool(
        by_node.counts.sum() <= _MAX_GROWTH * validated.counts.sum()
        and np.array_equal(labels.classes, old.classes)
        and np.array_equal(labels.rows_with("check"), old.rows_with("check"))
        and np.array_equal(labels.groups[np.isin(labels.rows, old.rows)], old.groups)
        and len(kept) == len(validated.nodes)
        and (by_node.sums[kept] != validated.sums).nnz == 0
    )


def _warm_start(
    previous: Fit,
    task: Task,
    settings: Settings,
    labels: Labels,
    by_node: NodeLabels,
    problem: Problem,
) -> Fit:
    """Fit the same candidates on the new labels, and keep their weights and the validation."""
    validation = previous.validation
    fitted = [candidate.fit(problem) for candidate in validation.report.chosen]
    ensemble = previous.ensemble.refitted(problem, fitted)
    predictions = ensemble.predict_nodes(problem, fitted, settings.lazily)
    novelty = update_novelty(problem, previous.novelty.model, predictions, settings.abstain)
    if len(labels.validation_rows) == 0:
        validation = validation.withheld()
    spread = task.fit_spread(problem, validation)
    outcome = ensemble, fitted, predictions, novelty, validation, spread
    return Fit(task, settings, labels, by_node, problem, *outcome)
