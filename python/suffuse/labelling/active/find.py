"""Ranks the rows by how likely they are to be of one rare class, starting from a single example."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from suffuse._base.errors import InputError
from suffuse._base.wording import listing
from suffuse.labelling._pipeline import Settings, run_pipeline
from suffuse.labelling.candidates import sum_by_node
from suffuse.labelling.data.backend import Matrix, Positions
from suffuse.labelling.data.dataset import Dataset
from suffuse.labelling.tasks import task_for
from suffuse.labelling.weak.evidence import names_for, voted_shares
from suffuse.targets import Labels, class_position

# Nearly all rows are of other classes, so their labels together weigh this share of the examples.
_OTHERS_WEIGHT = 0.1
_PENALTY = 0.5
# The weight of a low-rank view beside the words that it came from.
_TOPICS_WEIGHT = 0.15
_MAX_OTHERS = 3000
# With this many labels of the class, and of others, the ensemble can choose a model for a table.
_MIN_FOR_ENSEMBLE = 5


def class_to_find(labels: Labels, name: Any) -> int:
    """The position of the class `name`, which must have an example, a vote or a description."""
    position = class_position(labels.classes, name) if labels.task != "values" else None
    if position is None:
        known = listing(map(repr, labels.classes.tolist())) or "none"
        raise InputError(
            f"find is {name!r:.60}, which no row has as its label; the classes are {known}",
            "label at least one row of it",
            code="unknown_class",
            argument="find",
            name=name,
        )
    return position


def scores_for_class(dataset: Dataset, labels: Labels, position: int, settings: Settings) -> Matrix:
    """A score for each node, which is higher where the class at `position` is likelier."""
    by_node = sum_by_node(dataset.node_of_row, labels.rows, labels.values[:, [position]])
    nodes, is_example = by_node.nodes, by_node.means.toarray()[:, 0] >= 0.5
    if not is_example.any():
        return _scores_without_example(dataset, labels, position, settings)
    encoder = dataset.encoder
    if dataset.is_embedding or dataset.others or (encoder is not None and encoder.has_only_content):
        return _ridge_scores(_views(dataset), nodes, is_example)
    if min(is_example.sum(), (~is_example).sum()) >= _MIN_FOR_ENSEMBLE:
        own = labels.values[:, position] >= 0.5
        binary = Labels.of("classes", labels.rows, np.eye(2)[1 * own], np.arange(2))
        binary = replace(binary.with_purpose(labels.rows, "learn"), groups=labels.groups)
        fit = run_pipeline(task_for(binary), dataset, binary, settings)
        return np.where(fit.problem.seeds.reached(), fit.predictions[:, 1], -1)
    masses = np.where(
        is_example, 1 / is_example.sum(), -_OTHERS_WEIGHT / max((~is_example).sum(), 1)
    )
    given = sparse.coo_array((masses, (nodes, 0 * nodes)), (dataset.backend.n_nodes, 1))
    walks = dataset.backend.probe(given, 1, np.arange(dataset.backend.n_nodes), [0.95])[:, 0, 0]
    if dataset.coordinates is None:
        return walks
    linear = _ridge_scores([(dataset.coordinates.table[:], 1.0)], nodes, is_example)
    return np.sum([each.argsort(kind="stable").argsort() for each in (walks, linear)], 0, float)


def _scores_without_example(
    dataset: Dataset, labels: Labels, position: int, settings: Settings
) -> Matrix:
    names = names_for(dataset, labels, settings.solver.runtime)
    scores = 10 * voted_shares(dataset, labels)[:, position]
    if names is not None:
        scores += names.standardized(np.full(len(scores), 1 / len(scores), np.float32))[:, position]
    if not scores.any():
        raise InputError(
            f"no row with features has the label {labels.classes.tolist()[position]!r}",
            "label at least one row of it",
            code="unknown_class",
            argument="find",
        )
    return scores


def _views(dataset: Dataset) -> list[tuple[Any, float]]:
    """Each representation of the nodes, with the weight of its kernel."""
    assert dataset.features is not None
    assert dataset.coordinates is not None
    features, others = dataset.features.table, [(view.table, 1.0) for view in dataset.others]
    if sparse.issparse(features):
        return [(features, 1.0), (dataset.coordinates.table, _TOPICS_WEIGHT), *others]
    if not dataset.is_embedding:
        return [(dataset.coordinates.table[:], 0.5), *others]
    is_pretrained = dataset.known is None
    return [(features, 1.0 if is_pretrained else _TOPICS_WEIGHT), *others]


def _ridge_scores(views: list[tuple[Any, float]], nodes: Positions, is_example: Any) -> Matrix:
    """Weighted ridge regression in its dual form. Centring makes one example enough."""
    from scipy.sparse.linalg import LinearOperator, cg

    order = np.random.default_rng(0).permutation(len(nodes))
    order = order[np.argsort(~is_example[order], kind="stable")][: is_example.sum() + _MAX_OTHERS]
    nodes, is_example = nodes[order], is_example[order]
    share = min(1, _OTHERS_WEIGHT * is_example.sum() / max((~is_example).sum(), 1))
    penalties = _PENALTY / np.where(is_example, 1, share)
    parts = [(t, t[nodes], np.ones(t.shape[0], t.dtype) @ t / t.shape[0], w) for t, w in views]

    def predict(dual: Matrix, of_all: bool) -> Matrix:
        total = 0.1 * dual.sum()
        for table, own, mean, weight in parts:
            slopes = (dual.astype(own.dtype) @ own - mean * dual.sum()).astype(own.dtype)
            total = total + weight * ((table if of_all else own) @ slopes - mean @ slopes)
        return np.asarray(total, float)

    shape = len(nodes), len(nodes)

    system = LinearOperator(
        shape, lambda dual: predict(dual, False) + penalties * dual, dtype=float
    )
    targets, scaling = np.where(is_example, 1.0, -1.0), sparse.diags_array(1 / (1 + penalties))
    return predict(cg(system, targets, rtol=1e-3, maxiter=50, M=scaling)[0], True)
