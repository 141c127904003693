"""The model that `label` keeps, and its answers."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputError, warn
from suffuse.labelling._assessment import Assessment
from suffuse.labelling._model import Model
from suffuse.labelling._precision import accepted
from suffuse.labelling._predictor import Answers
from suffuse.labelling._sampling import Sampling
from suffuse.labelling.data.backend import Matrix
from suffuse.propagate import Labelling, decide, shift_odds


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Prediction(Labelling):
    """A `Labelling` by a model, which knows how far each answer can be trusted.

    Attributes
    ----------
    novelty : ndarray of shape (n,)
        From 0 to 1: how unlike every labelled class the row is. 1 for a row without a label.
    model : ClassesModel
        What was learned, for new rows.
    labelled : ndarray
        The positions of the rows whose labels were given.
    """

    novelty: Matrix
    model: "ClassesModel"
    labelled: NDArray[np.intp]

    def accepted(self, precision: float = 0.95) -> NDArray[np.bool_]:
        """A mask of the unlabelled rows whose answers can be taken unchecked.

        They are as many as can be, such that with 90% confidence at least the share `precision`
        of them is right. That rests on labels drawn at random. If those are too few, no row is
        accepted, and a warning says how many more are needed.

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
        free = self.novelty < 1
        free[self.labelled] = False
        if not free.any():
            return free
        if len(self.labelled) == 0 and self.model.needs_edges:
            warn(
                "no row is accepted: the labels were judged with their edges, which new nodes lack",
                "add them to the graph and label it again",
                code="no_promise_for_new_nodes",
            )
            return np.zeros_like(free)
        return accepted(self.model.assessment.record, self.confidence, free, precision)

    def _columns(self) -> dict[str, NDArray[Any]]:
        return super()._columns() | {"novelty": self.novelty}


@dataclass(frozen=True, eq=False, repr=False)
class ClassesModel(
    Model[Prediction],
    kind="model of classes",
    keys="predictor blend classes prior marker assessment log_odds",
):
    """What `label` has learned.

    Attributes
    ----------
    classes, prior, marker, expected_accuracy, accuracy_interval, expected_recall, sampling
        As in the result of `label`.
    needs_edges : bool
        Whether it was fitted on a given graph. Its estimates then do not hold for new nodes.
    """

    classes: NDArray[Any]
    prior: Matrix
    marker: Any
    assessment: Assessment
    # What gave the fitted rows the shares of `class_prior`.
    log_odds: Matrix | None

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
    def needs_edges(self) -> bool:
        return self.predictor is None or self.predictor.lookup is None

    def _result(self, answers: Answers, nodes: NDArray[Any]) -> Prediction:
        proba, reached, novelty = answers
        assert novelty is not None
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
            novelty=np.where(reached, novelty, 1),
            model=self,
            labelled=np.zeros(0, np.intp),
            **decide(proba, reached, self.prior, self.classes, self.marker),
        )
