"""How much the ensemble's answers depend on each input column."""

from typing import Any

import numpy as np
from scipy import sparse

from suffuse._base.runtime import Runtime, one_blas_thread
from suffuse.encoding import Representation
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.data.dataset import Dataset
from suffuse.labelling.data.views import NewRows
from suffuse.labelling.model.predictor import Predictor

# With more columns than this, shuffling each would take longer than the fit did.
_MAX_SHUFFLED = 200
_TOTAL_ROWS, _MIN_ROWS, _MAX_ROWS = 3000, 30, 300


@one_blas_thread
def column_importances(
    predictor: Predictor, dataset: Dataset, runtime: Runtime
) -> dict[Any, float]:
    """Shares that sum to 1, the largest first. A column that was left out has 0."""
    encoder, columns = predictor.encoder, predictor.encoder.features_by_column
    if len(columns) == 1:
        effects = np.ones(1)
    elif len(columns) > _MAX_SHUFFLED or sparse.issparse(_rows(dataset, [], runtime).values):
        effects = _associations(predictor, dataset, runtime)
    else:
        effects = _total_effects(predictor, dataset, runtime)
    unused = {name: 0.0 for name, use in encoder.columns.items() if use.reason != "target"}
    shares = unused | dict(zip(columns, (effects / (effects.sum() or 1)).tolist(), strict=True))
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def _total_effects(predictor: Predictor, dataset: Dataset, runtime: Runtime) -> Matrix:
    """The squared change of the predictions between two shuffles of a column (Jansen 1999)."""
    columns, rng = predictor.encoder.features_by_column, np.random.default_rng(0)
    size = int(np.clip(_TOTAL_ROWS // len(columns), _MIN_ROWS, _MAX_ROWS))
    nodes = dataset.sample_of_nodes(2 * _MAX_ROWS)
    if size < min(len(nodes), _MAX_ROWS / 2) and predictor.ensemble.is_classifier:
        # Among many columns, no single one moves a confident answer.
        confidence = predictor.predict(_rows(dataset, nodes, runtime)).max(axis=1)
        nodes = nodes[confidence.argsort()[: 3 * size]]
    nodes = rng.permutation(nodes)[:size]
    own = np.tile(nodes, (len(columns), 2))
    donors = rng.choice(dataset.sample_of_nodes(_TOTAL_ROWS), own.shape)
    values, given = (_rows(dataset, each.ravel(), runtime).values for each in (own, donors))
    for block, features in enumerate(columns.values()):
        rows = slice(block * own.shape[1], (block + 1) * own.shape[1])
        values[rows, features] = given[rows, features]
    others = {}
    for view in dataset.others:
        is_shuffled = np.array([view.name.endswith(f" of {name}") for name in columns])[:, None]
        chosen = np.where(is_shuffled, donors, own).ravel()
        others[view.name] = Representation(view.table[chosen], view.options.metric)
    values = predictor.metric.read_queries(values[:, : predictor.metric.n_columns], "data").values
    predictions = predictor.predict(NewRows(values, runtime, others))
    first, second = predictions.reshape(len(columns), 2, -1).transpose(1, 0, 2)
    return ((first - second) ** 2).sum(axis=1)


def _associations(predictor: Predictor, dataset: Dataset, runtime: Runtime) -> Matrix:
    """How much of the predictions' variance each column explains on its own."""
    new = _rows(dataset, dataset.sample_of_nodes(_TOTAL_ROWS), runtime)
    predictions, values = predictor.predict(new), new.values.astype(float)
    covariances = values.T @ (predictions - predictions.mean(axis=0))
    variances = (values * values).mean(axis=0) - values.mean(axis=0) ** 2
    explained = (covariances**2).sum(axis=1) / np.where(variances > 1e-12, variances, np.inf)
    return np.array(
        [explained[each].sum() for each in predictor.encoder.features_by_column.values()]
    )


def _rows(dataset: Dataset, nodes: Any, runtime: Runtime) -> NewRows:
    assert dataset.features is not None
    nodes = np.asarray(nodes, np.intp)
    others = {v.name: Representation(v.table[nodes], v.options.metric) for v in dataset.others}
    return NewRows(dataset.features.table[nodes], runtime, others)
