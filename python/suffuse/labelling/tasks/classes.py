"""The task of giving each row one class."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputError, warn
from suffuse.graph import Graph
from suffuse.labelling._pipeline import Fit, Task
from suffuse.labelling.data.backend import Matrix, Positions, map_blocks
from suffuse.labelling.data.dataset import Dataset
from suffuse.labelling.ensemble.cross_validation import CVReport
from suffuse.labelling.ensemble.lazy import LazyPredictions
from suffuse.labelling.ensemble.logistic import LogisticStacker
from suffuse.labelling.model.model import Model
from suffuse.labelling.model.predictor import Answers
from suffuse.labelling.tasks.result import FittedResult, fitted_fields
from suffuse.labelling.trust.accuracy import Assessment, assess, warn_if_at_chance
from suffuse.labelling.trust.per_class import ClassEstimates, PerClass
from suffuse.labelling.trust.precision import accepted
from suffuse.labelling.trust.sampling import Sampling
from suffuse.labelling.trust.validation import MAX_DIFFICULTY
from suffuse.labelling.weak.reliability import SourceSummary, summarize_sources
from suffuse.propagate import Labelling, Solution, decide, make_labelling, shift_odds
from suffuse.targets import Labels, decode_labels

_ROWS_PER_BLOCK = 1000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Prediction(Labelling):
    """A `Labelling` by a model, which knows how far each answer can be trusted.

    Attributes
    ----------
    novelty : ndarray of shape (n,)
        From 0 to 1: how unlike every labelled class the row is. It is 1 for a row without a label.
    model : ClassesModel
        What was learned, for new rows.
    labelled : ndarray
        The positions of the rows whose labels were given.
    """

    novelty: Matrix
    model: "ClassesModel"
    labelled: NDArray[np.intp]
    _of_new_rows: bool = False
    _has_drift: bool = False
    # Rows with votes are labelled better than the model can label new ones.
    _assessment: Assessment | None = None

    @property
    def assessment(self) -> Assessment:
        """The estimates that hold for these rows."""
        return self._assessment or self.model.assessment

    def accepted(self, precision: float = 0.95) -> NDArray[np.bool_]:
        """A mask of the unlabelled rows whose answers can be used without checking them.

        It takes as many rows as it can, such that with 90% confidence at least the share
        `precision` of them is right. That rests on labels drawn at random. If those are too few,
        no row is accepted, and a warning says how many more are needed.

        Examples
        --------
        >>> import numpy as np, suffuse as sf
        >>> side = np.arange(400) % 2
        >>> X = np.random.default_rng(0).normal(size=(400, 2)) + 10 * side[:, None]
        >>> int(sf.label(X, dict(enumerate(side[:100]))).accepted(0.95).sum())
        300
        """
        if not isinstance(precision, Real) or not 0 < precision < 1:
            raise InputError(
                f"precision is {precision!r}",
                "it must lie between 0 and 1, as 0.95 does",
                code="bad_argument",
                argument="precision",
            )
        eligible = self.novelty < 1
        eligible[self.labelled] = False
        if self._has_drift or not eligible.any():  # `predict` has warned of the drift.
            return np.zeros_like(eligible)
        if self._of_new_rows and self.model.needs_edges:
            warn(
                "no row is accepted: the labels were judged with their edges, which new nodes lack",
                "add them to the graph and label it again",
                code="no_promise_for_new_nodes",
            )
            return np.zeros_like(eligible)
        return accepted(self.assessment.calibration, self.confidence, eligible, precision)

    def _columns(self) -> dict[str, NDArray[Any]]:
        return super()._columns() | {"novelty": self.novelty}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BlendedLabelling(Prediction, FittedResult):
    """A `Prediction` for the fitted rows, with an account of how it was made.

    Attributes
    ----------
    columns : dict
        What each column of a frame became.
    graph : Graph
        One node per row. `label(result, y)` labels again without another search.
    blend : dict
        The candidates that were chosen, the largest weight first, with weights that sum to 1.
    expected_accuracy : float or None
        The share of the unlabelled rows that should be right, according to held-out labels. Rows
        that no path links to a label are left out, and others without a label count as wrong. It
        is None if no class has two labels, or if `sampling` is "biased".
    accuracy_interval : (float, float) or None
        Its 95% interval.
    expected_recall : ndarray of shape (n_classes,)
        The share of each class's held-out labels that were predicted; NaN if it has none.
    per_class : PerClass
        Each class's share of all rows with a 95% interval, and its precision and recall.
    sources : dict
        For each source of `votes`, and for `ask`: its `coverage` and its estimated `accuracy`.
    votes : dict
        For each of those sources, its label for each row. It can be passed as `votes` again.
    importances : dict
        How much the answers depend on each input column. The values sum to 1, the largest first.
    sampling : {"random", "by class", "biased"}
        Whether the labelled rows look like all rows, like those of their classes, or like neither.
    """

    graph: Graph

    @property
    def expected_accuracy(self) -> float | None:
        return self.assessment.accuracy

    @property
    def accuracy_interval(self) -> tuple[float, float] | None:
        return self.assessment.interval

    @property
    def expected_recall(self) -> Matrix:
        return self.assessment.recall

    @property
    def per_class(self) -> PerClass:
        return PerClass(nodes=self.classes, **vars(self.assessment.classes))

    @property
    def sampling(self) -> Sampling:
        return self.assessment.sampling

    @property
    def sources(self) -> dict[Any, SourceSummary]:
        votes = None if self._fit is None else self._fit.labels.votes
        return {} if votes is None else summarize_sources(votes, self.proba)

    @property
    def votes(self) -> dict[Any, dict[Any, Any]]:
        votes = None if self._fit is None else self._fit.labels.votes
        return {} if votes is None else votes.by_source(self.nodes, self.classes)

    def _details_html(self) -> str:
        return self.per_class._repr_html_() + super()._details_html()

    def _answer_and_agreement(self, row: int, labelled: Positions) -> tuple[Any, Matrix]:
        return self.labels.item(row), self.proba[labelled, self.proba[row].argmax()]

    def _summary(self) -> dict[str, object]:
        expected = self.expected_accuracy
        return super()._summary() | {"expected_accuracy": expected and round(expected, 3)}


class _LazyLabelling(BlendedLabelling):
    """A result with so many classes that `proba` is computed only if it is read."""

    @cached_property
    def proba(self) -> Matrix:
        assert self._fit is not None
        fit = replace(self._fit, predictions=self._fit.predictions[:])
        return fit.task.result(fit, self.graph).proba


@dataclass(frozen=True, eq=False, repr=False)
class ClassesModel(
    Model[Prediction],
    kind="classes_model",
    keys="predictor blend classes prior marker assessment log_odds",
):
    """What `label` has learned.

    Attributes
    ----------
    classes, prior, marker, expected_accuracy, accuracy_interval, expected_recall, sampling
        As in the result of `label`.
    per_class : PerClass
        The estimates for the fitted rows.
    needs_edges : bool
        Whether it was fitted on a given graph. Its estimates then do not hold for new nodes.
    """

    classes: NDArray[Any]
    prior: Matrix
    marker: Any
    assessment: Assessment
    # The shift of the odds that gave the fitted rows the shares of `class_prior`.
    log_odds: Matrix | None = None

    @property
    def expected_accuracy(self) -> float | None:
        return self.assessment.accuracy

    @property
    def accuracy_interval(self) -> tuple[float, float] | None:
        return self.assessment.interval

    @property
    def expected_recall(self) -> Matrix:
        return self.assessment.recall

    @property
    def sampling(self) -> Sampling:
        return self.assessment.sampling

    @property
    def per_class(self) -> PerClass:
        return PerClass(nodes=self.classes, **vars(self.assessment.classes))

    @property
    def needs_edges(self) -> bool:
        return self.predictor is None or self.predictor.lookup is None

    def decode(self, answers: Answers, nodes: NDArray[Any]) -> Prediction:
        proba, reached, novelty, _, drift = answers
        if self.log_odds is not None:
            shift_odds(proba, reached, self.log_odds)
        return Prediction(
            nodes=nodes,
            classes=self.classes,
            prior=self.prior,
            marker=self.marker,
            method=" + ".join(self.blend),
            n_iter=0,
            converged=True,
            novelty=novelty,
            model=self,
            labelled=np.zeros(0, np.intp),
            _of_new_rows=True,
            _has_drift=drift is not None,
            **decide(proba, reached, self.prior, self.classes, self.marker),
        )


@dataclass(frozen=True)
class ClassesTask(Task):
    """Log loss and a logistic stacker, with accuracy as the metric."""

    class_prior: tuple[float, ...] | None = None

    @property
    def stacker(self) -> LogisticStacker:
        return LogisticStacker(self._prior)

    def warn_of_poor_fit(self, fit: Fit, report: CVReport) -> None:
        if fit.labels.has_checks and fit.validation.sample is not None:
            warn_if_at_chance(fit.validation.sample.predictions, fit.validation.sample.truth)
        # Labels that were chosen near the decision boundaries are bound to be hard to predict.
        elif report.bias_test.difficulty <= MAX_DIFFICULTY:
            warn_if_at_chance(report.predictions, report.truth)

    def model(self, fit: Fit, log_odds: Matrix | None = None) -> ClassesModel:
        labels = fit.labels
        return ClassesModel(
            fit.predictor(),
            fit.ensemble.blend,
            labels.classes,
            self._class_shares(fit),
            labels.marker,
            self._assess(fit, log_odds),
            log_odds,
        )

    def decode(
        self, model: Any, answers: Answers, nodes: NDArray[Any], rows: Positions, given: Matrix
    ) -> Prediction:
        return replace(super().decode(model, answers, nodes, rows, given), _of_new_rows=False)

    def result(self, fit: Fit, graph: Graph) -> BlendedLabelling:
        if isinstance(fit.predictions, LazyPredictions):
            return self._lazy_result(fit, graph)
        proba, reached, novelty, *_ = fit.answers()
        solution, method = (
            Solution(proba, reached, fit.n_iter, fit.converged),
            " + ".join(fit.ensemble.blend),
        )
        labelling, log_odds = make_labelling(
            solution,
            fit.labels,
            graph.nodes,
            method,
            self._prior,
            held=True,
            shares=self._class_shares(fit),
        )
        model = self.model(fit.for_new_rows or fit, log_odds)
        own = None if fit.for_new_rows is None else self._assess(fit, log_odds)
        return BlendedLabelling(
            **vars(labelling),
            novelty=novelty,
            model=model,
            _assessment=own,
            **fitted_fields(fit, graph),
        )

    def uncertainty(self, fit: Fit) -> Matrix:
        """One minus the margin between the two most probable classes. Rare classes count more."""
        factors = (fit.predictions.sum(axis=0) + 1) ** -0.5

        def of_block(proba: Matrix) -> Matrix:
            proba = proba * factors
            second, best = np.partition(proba, -2, axis=1)[:, -2:].T
            return 1 - (best - second) / np.maximum(proba.sum(axis=1), 1e-300)

        return map_blocks(of_block, fit.predictions)

    def _lazy_result(self, fit: Fit, graph: Graph) -> BlendedLabelling:
        model = self.model(fit)
        codes, confidence, reached, novelty = _best_classes(fit, model.prior)
        result = _LazyLabelling(
            nodes=graph.nodes,
            labels=decode_labels(codes, reached, model.classes, model.marker),
            proba=np.zeros((0, 0)),
            confidence=confidence,
            classes=model.classes,
            reached=reached,
            prior=model.prior,
            marker=model.marker,
            method=" + ".join(model.blend),
            n_iter=fit.n_iter,
            converged=fit.converged,
            novelty=novelty,
            model=model,
            labelled=fit.labels.rows,
            graph=graph,
            _fit=replace(fit.compact(), fitted=fit.fitted, predictions=fit.predictions),
        )
        del vars(result)["proba"]
        return result

    def _assess(self, fit: Fit, log_odds: Matrix | None) -> Assessment:
        validation = fit.validation if log_odds is None else fit.validation.shifted(log_odds)
        assessment = assess(validation, fit.problem.dataset.n_rows)
        # Agreement with noisy labels is no recall.
        return (
            assessment
            if len(fit.labels)
            else replace(assessment, recall=np.nan * assessment.recall)
        )

    def _class_shares(self, fit: Fit) -> Matrix:
        return (fit.noisy or fit).labels.class_shares if self._prior is None else self._prior

    @property
    def _prior(self) -> Matrix | None:
        return None if self.class_prior is None else np.array(self.class_prior)


def _best_classes(fit: Fit, prior: Matrix) -> tuple[Positions, Matrix, NDArray[np.bool_], Matrix]:
    """From lazy predictions: each row's class, confidence, whether it is reached, and novelty."""
    nodes, labels = fit.problem.dataset.node_of_row, fit.labels
    codes, best, n_possible = fit.predictions.best[nodes].T
    reached, novelty = fit.row_novelty(slice(None))
    unseen = fit.novelty.model.unseen_probability(novelty)
    confidence = best + unseen * (1 / np.maximum(n_possible, 1) - best)
    duplicates = np.setdiff1d(np.flatnonzero(np.isin(nodes, fit.by_node.nodes)), labels.rows)
    for rows in np.array_split(duplicates, len(duplicates) // _ROWS_PER_BLOCK + 1):
        proba = fit.answers(rows).predictions
        codes[rows], confidence[rows] = proba.argmax(axis=1), proba.max(axis=1)
    codes[labels.rows], confidence[labels.rows] = labels.codes, labels.values.max(axis=1)
    return codes.astype(np.intp), np.where(reached, confidence, prior.max()), reached, novelty


def check_two_classes(labels: Labels, dataset: Dataset) -> None:
    """Refuse labels of one class. A single one on a bare graph only marks its component."""
    is_marker = len(labels) == 1 and dataset.features is None
    if labels.task == "classes" and len(labels.classes) == 1 and not is_marker:
        name = labels.classes.tolist()[0]
        raise InputError(
            f"all labels are of one class, {name!r:.60}, so every row would get it",
            "label rows of a second class too, or use suggest with find= to look for more of it",
            code="one_class",
            name=name,
        )


def empty_result(graph: Graph, labels: Labels) -> BlendedLabelling:
    """The result for data without rows."""
    nothing = Solution(labels.values, np.zeros(0, dtype=bool), 0, True)
    labelling, _ = make_labelling(nothing, labels, graph.nodes, "", None, held=True)
    assessment = Assessment("random", None, None, np.zeros(0), None, ClassEstimates.unknown(0))
    model = ClassesModel(None, {}, labels.classes, labelling.prior, labels.marker, assessment)
    return BlendedLabelling(
        **vars(labelling), novelty=np.zeros(0), model=model, graph=graph, labelled=labels.rows
    )
