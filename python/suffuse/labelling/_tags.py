"""The main job where a row may have several labels, or none."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.results import Result
from suffuse._base.runtime import Runtime
from suffuse.labelling._means import LearnedMeans, learn_means
from suffuse.labelling._model import Model
from suffuse.labelling._predictor import Answers
from suffuse.labelling.data.backend import Matrix, Positions
from suffuse.labelling.data.inputs import GraphOptions, read_data
from suffuse.targets import as_labels

_SAMPLE = 5000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabelledTags(Result):
    """The tags of every row that a labelled one reaches.

    Attributes
    ----------
    tags : ndarray of shape (n,)
        For each row a list, in the order of `classes`; None where no labelled row reaches.
    proba : ndarray of shape (n, n_tags)
        The probability of each tag, on its own. An unreached row has the rates among the labels.
    has_tag : ndarray of shape (n, n_tags)
        `tags` as a mask.
    classes : ndarray of shape (n_tags,)
        The distinct tags, sorted.
    reached : ndarray of shape (n,)
        Whether the row has an answer.
    model : TagsModel
        What was learned, for new rows, with its `blend` and `expected_f1`.
    nodes : ndarray of shape (n,)
        The names of the rows.
    """

    tags: NDArray[np.object_]
    proba: Matrix
    has_tag: NDArray[np.bool_]
    classes: NDArray[Any]
    reached: NDArray[np.bool_]
    model: "TagsModel"

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {"tags": self.tags, "reached": self.reached}

    def _summary(self) -> dict[str, object]:
        f1 = self.model.expected_f1
        return super()._summary() | {
            "n_tags": len(self.classes),
            "expected_f1": f1 and round(f1, 3),
        }


@dataclass(frozen=True, eq=False, repr=False)
class TagsModel(
    Model[LabelledTags],
    kind="model of tags",
    keys="predictor blend classes rates threshold always_tagged expected_f1 separator",
):
    """What `label_tags` has learned.

    Attributes
    ----------
    classes : ndarray
        The distinct tags.
    threshold : float
        A row gets the tags that are likelier than this.
    always_tagged : bool
        Whether every labelled row has a tag. Each row then gets its likeliest in any case.
    expected_f1 : float or None
        The micro-averaged F1 on the held-out rows.
    separator : str or None
        What stood between the given tags, if they were texts. `suffuse predict` writes it too.
    """

    classes: NDArray[Any]
    rates: Matrix
    threshold: float
    always_tagged: bool
    expected_f1: float | None
    separator: str | None

    def _result(self, answers: Answers, nodes: NDArray[Any]) -> LabelledTags:
        reached = answers.reached
        proba = np.where(reached[:, None], answers.scores.clip(0, 1), self.rates)
        has_tag = _chosen(proba, self.threshold, self.always_tagged) & reached[:, None]
        tags = np.fromiter((self.classes[own].tolist() for own in has_tag), object)
        tags[~reached] = None
        return LabelledTags(
            nodes=nodes,
            tags=tags,
            proba=proba,
            has_tag=has_tag,
            classes=self.classes,
            reached=reached,
            model=self,
        )


def label_tags(
    data: Any,
    y: Any,
    *,
    features: Any = None,
    scale: str = "auto",
    embed: Any = None,
    metric: str = "euclidean",
    k: int | None = None,
    neighbors: str = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> LabelledTags:
    """Give every row its tags, from a few rows whose tags are known.

    Parameters
    ----------
    data : array, data frame, sparse matrix or graph
        As in `label`.
    y : str, sequence, mapping, or matrix of shape (n, n_tags)
        A column's name, or for each row a list of tags, a text such as "beach;sunset", or None if
        it is unlabelled. An empty list says that the row has no tag. In an array or frame of 0 and
        1, a row of NaN is unlabelled.
    features, scale, embed, metric, k, neighbors, seed, n_jobs, progress
        As in `label`.

    Returns
    -------
    LabelledTags

    Examples
    --------
    >>> import suffuse as sf
    >>> y = [["sea", "sun"], None, ["town"], None]
    >>> sf.label_tags([[0.0], [0.1], [1.0], [1.1]], y).tags.tolist()
    [['sea', 'sun'], ['sea', 'sun'], ['town'], ['town']]
    """
    runtime = Runtime(n_jobs, progress)
    data, y = read_data(
        data, y, features, GraphOptions(scale, metric, k, neighbors, seed, runtime, embed)
    )
    known = as_labels(y, data.nodes, "tags")
    rows, marks, classes, separator = known.rows, known.values, known.classes, known.separator
    learned = learn_means("tags", data, rows, marks)
    always_tagged = bool(marks.any(axis=1).all())
    threshold = _threshold(learned, rows, marks.mean())
    model = TagsModel(
        learned.predictor,
        learned.blend,
        classes,
        rates=marks.mean(axis=0),
        threshold=threshold,
        always_tagged=always_tagged,
        expected_f1=_f1(_chosen(learned.held_out, threshold, always_tagged), learned.truth),
        separator=separator,
    )
    return model._result(learned.answers, data.nodes)


def _threshold(learned: LearnedMeans, labelled: Positions, rate: float) -> float:
    """The cut at which the other rows get as many tags as the `labelled` ones have."""
    others = np.setdiff1d(np.flatnonzero(learned.answers.reached), labelled)
    sample = others[:: len(others) // _SAMPLE + 1]
    guesses = np.concatenate([learned.answers.scores[sample], learned.held_out])
    return float(np.clip(np.quantile(guesses, 1 - rate), 0.05, 0.5)) if len(guesses) else 0.5


def _f1(found: NDArray[np.bool_], truth: Matrix) -> float | None:
    n_tags = found.sum() + truth.sum()
    return float(2 * (found * truth).sum() / n_tags) if n_tags else None


def _chosen(proba: Matrix, threshold: float, always_tagged: bool) -> NDArray[np.bool_]:
    has_tag = proba > threshold
    has_tag[np.arange(len(proba)), proba.argmax(axis=1)] |= always_tagged
    return has_tag
