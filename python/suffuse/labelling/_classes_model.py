"""The model that `label` keeps."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from suffuse.labelling._backend import Matrix
from suffuse.labelling._model import Model
from suffuse.labelling._predictor import Answers
from suffuse.propagate import Labelling, decide, shift_odds


@dataclass(frozen=True, eq=False, repr=False)
class ClassesModel(Model[Labelling], kind="model of classes"):
    """What `label` has learned.

    Attributes
    ----------
    classes, prior, marker, expected_accuracy, accuracy_interval, expected_recall
        As in the result of `label`.
    """

    classes: NDArray[Any]
    prior: Matrix
    marker: Any
    expected_accuracy: float | None
    accuracy_interval: tuple[float, float] | None
    expected_recall: Matrix
    # What gave the fitted rows the shares of `class_prior`.
    log_odds: Matrix | None

    def _result(self, answers: Answers, nodes: NDArray[Any]) -> Labelling:
        proba, reached = answers
        if self.log_odds is not None:
            shift_odds(proba, reached, self.log_odds)
        return Labelling(
            nodes=nodes,
            classes=self.classes,
            prior=self.prior,
            marker=self.marker,
            method=" + ".join(self.blend),
            n_iter=0,
            converged=True,
            **decide(proba, reached, self.prior, self.classes, self.marker),
        )
