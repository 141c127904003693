"""The task of giving each row any number of tags."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse.graph import Graph
from suffuse.labelling._pipeline import Fit, Task
from suffuse.labelling.data.backend import Matrix, Positions, map_blocks
from suffuse.labelling.ensemble.least_squares import LeastSquaresStacker
from suffuse.labelling.model.model import Model
from suffuse.labelling.model.predictor import Answers
from suffuse.labelling.tasks.result import FittedResult, fitted_fields
from suffuse.labelling.trust.sampling import Sampling

_SAMPLE_SIZE = 5000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabelledTags(FittedResult):
    """The tags of every row that a labelled one reaches.

    Attributes
    ----------
    tags : ndarray of shape (n,)
        For each row a list, in the order of `classes`; None where the row has no answer.
    proba : ndarray of shape (n, n_tags)
        The probability of each tag on its own. An unreached row has the rates among the labels.
    has_tag : ndarray of shape (n, n_tags)
        `tags` as a mask.
    confidence : ndarray of shape (n,)
        The probability of the least certain of a row's decisions for or against a tag.
    classes : ndarray of shape (n_tags,)
        The distinct tags, sorted.
    reached : ndarray of shape (n,)
        Whether the row has an answer.
    novelty : ndarray of shape (n,)
        From 0 to 1: how unlike the labelled rows the row is. It is 1 for a row without an answer.
    model : TagsModel
        What was learned, for new rows, with its `expected_f1`.
    blend, columns, graph, importances, labelled, sampling
        As in the result of `label`.
    nodes : ndarray of shape (n,)
        The names of the rows.
    """

    tags: NDArray[np.object_]
    proba: Matrix
    has_tag: NDArray[np.bool_]
    classes: NDArray[Any]
    model: "TagsModel"

    @property
    def confidence(self) -> Matrix:
        return np.where(self.has_tag, self.proba, 1 - self.proba).min(axis=1)

    def _answer_and_agreement(self, row: int, labelled: Positions) -> tuple[Any, Matrix]:
        given, own = self.has_tag[labelled], self.has_tag[row]
        agreement = given[:, own].mean(axis=1) if own.any() else ~given.any(axis=1)
        return self.tags[row], np.asarray(agreement, float)

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {"tags": self.tags, "reached": self.reached, "novelty": self.novelty}

    def _summary(self) -> dict[str, object]:
        f1 = self.model.expected_f1
        return super()._summary() | {
            "n_tags": len(self.classes),
            "expected_f1": f1 and round(f1, 3),
        }


@dataclass(frozen=True, eq=False, repr=False)
class TagsModel(
    Model[LabelledTags],
    kind="tags_model",
    keys="predictor blend sampling classes rates threshold always_tagged expected_f1 separator",
):
    """What `label_tags` has learned.

    Attributes
    ----------
    sampling : {"random", "biased"}
        Whether the labelled rows look like all rows.
    classes : ndarray
        The distinct tags.
    threshold : float
        A row gets the tags that are more probable than this.
    always_tagged : bool
        Whether every labelled row has a tag. Each row then gets at least its most probable one.
    expected_f1 : float or None
        The micro-averaged F1 on the held-out rows. It is None if `sampling` is "biased".
    separator : str or None
        What stood between the given tags, if they were texts. `suffuse predict` writes it too.
    """

    sampling: Sampling
    classes: NDArray[Any]
    rates: Matrix
    threshold: float
    always_tagged: bool
    expected_f1: float | None
    separator: str | None

    def decode(self, answers: Answers, nodes: NDArray[Any]) -> LabelledTags:
        reached = answers.reached
        proba = np.where(reached[:, None], answers.predictions.clip(0, 1), self.rates)
        has_tag = _select(proba, self.threshold, self.always_tagged) & reached[:, None]
        tags = tag_lists(has_tag, self.classes)
        tags[~reached] = None
        return LabelledTags(
            nodes=nodes,
            tags=tags,
            proba=proba,
            has_tag=has_tag,
            classes=self.classes,
            reached=reached,
            novelty=answers.novelty,
            model=self,
            labelled=np.zeros(0, np.intp),
        )


@dataclass(frozen=True)
class TagsTask(Task):
    """Squared error on each tag's indicator, with micro-averaged F1 as the metric."""

    stacker = LeastSquaresStacker()

    def model(self, fit: Fit) -> TagsModel:
        labels, sample = fit.labels, fit.validation.sample
        threshold, always_tagged = _threshold(fit), bool(labels.values.any(axis=1).all())
        f1 = sample and _f1(_select(sample.predictions, threshold, always_tagged), sample.truth)
        return TagsModel(
            fit.predictor(),
            fit.ensemble.blend,
            fit.validation.sampling,
            labels.classes,
            rates=labels.class_shares,
            threshold=threshold,
            always_tagged=always_tagged,
            expected_f1=f1,
            separator=labels.separator,
        )

    def result(self, fit: Fit, graph: Graph) -> LabelledTags:
        model, labels = self.model(fit), fit.labels
        result = self.decode(model, fit.answers(), graph.nodes, labels.rows, labels.values)
        return replace(result, **fitted_fields(fit, graph))

    def uncertainty(self, fit: Fit) -> Matrix:
        """The variance of the tags' indicators, relative to the largest of any node."""
        variances = map_blocks(lambda p: (p * (1 - p)).clip(min=0).sum(axis=1), fit.predictions)
        return variances / (variances.max() or 1)


def tag_lists(has_tag: NDArray[np.bool_], classes: NDArray[Any]) -> NDArray[np.object_]:
    return np.fromiter((classes[own].tolist() for own in has_tag), object)


def _threshold(fit: Fit) -> float:
    """The threshold at which the other rows get as many tags as the labelled ones have."""
    nodes = fit.problem.dataset.node_of_row
    others = np.setdiff1d(np.flatnonzero(fit.reached[nodes] & (nodes >= 0)), fit.labels.rows)
    on_others = fit.answers(others[:: len(others) // _SAMPLE_SIZE + 1]).predictions
    proba = np.concatenate(
        [on_others, (fit.validation.sample or fit.validation.report).predictions]
    )
    if len(proba) == 0:
        return 0.5
    return float(np.clip(np.quantile(proba, 1 - fit.labels.values.mean()), 0.05, 0.5))


def _f1(found: NDArray[np.bool_], truth: Matrix) -> float | None:
    n_tags = found.sum() + truth.sum()
    return float(2 * (found * truth).sum() / n_tags) if n_tags else None


def _select(proba: Matrix, threshold: float, always_tagged: bool) -> NDArray[np.bool_]:
    has_tag = proba > threshold
    has_tag[np.arange(len(proba)), proba.argmax(axis=1)] |= always_tagged
    return has_tag
