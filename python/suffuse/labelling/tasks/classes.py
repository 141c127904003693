"""The task of giving each row one class."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.arrays import top_two
from suffuse._base.errors import InputError
from suffuse.graph import Graph
from suffuse.labelling._pipeline import Fit, Task
from suffuse.labelling.data.backend import Matrix, Positions, map_blocks
from suffuse.labelling.data.dataset import Dataset
from suffuse.labelling.ensemble.cross_validation import CVReport
from suffuse.labelling.ensemble.lazy import LazyPredictions
from suffuse.labelling.ensemble.logistic import LogisticStacker
from suffuse.labelling.model.predictor import Answers
from suffuse.labelling.tasks.class_results import BlendedLabelling, ClassesModel, Prediction
from suffuse.labelling.tasks.result import fitted_fields
from suffuse.labelling.trust.accuracy import Assessment, assess, warn_if_at_chance
from suffuse.labelling.trust.per_class import ClassEstimates
from suffuse.labelling.trust.validation import MAX_DIFFICULTY
from suffuse.propagate import Solution, make_labelling
from suffuse.targets import Labels, decode_labels

_ROWS_PER_BLOCK = 1000


class _LazyLabelling(BlendedLabelling):
    """A result with so many classes that `proba` is computed only if it is read."""

    @cached_property
    def proba(self) -> Matrix:
        assert self._fit is not None
        fit = replace(self._fit, predictions=self._fit.predictions[:])
        return fit.task.result(fit, self.graph).proba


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
        solution = Solution(proba, reached, fit.n_iter, fit.converged)
        method = " + ".join(fit.ensemble.blend)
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
            second, best = top_two(proba)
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
        if len(fit.labels):
            return assessment
        # Agreement with noisy labels is no recall.
        return replace(assessment, recall=np.nan * assessment.recall)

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
