"""What `label` returns: the result for the fitted rows, the model, and its predictions."""

from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputError, warn
from suffuse.graph import Graph
from suffuse.labelling.data.backend import Matrix, Positions
from suffuse.labelling.model.model import Model
from suffuse.labelling.model.predictor import Answers
from suffuse.labelling.tasks.result import FittedResult
from suffuse.labelling.trust.accuracy import Assessment
from suffuse.labelling.trust.per_class import PerClass
from suffuse.labelling.trust.precision import accepted
from suffuse.labelling.trust.sampling import Sampling
from suffuse.labelling.weak.reliability import SourceSummary, summarize_sources
from suffuse.propagate import Labelling, decide, shift_odds


class _WithEstimates:
    """The estimates that a model and its result both show."""

    if TYPE_CHECKING:

        @property
        def assessment(self) -> Assessment: ...

        @property
        def classes(self) -> NDArray[Any]: ...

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
class BlendedLabelling(Prediction, _WithEstimates, FittedResult):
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


@dataclass(frozen=True, eq=False, repr=False)
class ClassesModel(
    Model[Prediction],
    _WithEstimates,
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
