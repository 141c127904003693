"""Detects labelled rows that come in groups which the user has not declared.

The rows of a group give one another's labels away, so held-out accuracy would be too high.
"""

from typing import Any

import numpy as np
from scipy import sparse

from suffuse._base.statistics import log_p_of_equal_shares
from suffuse.encoding import is_id_name
from suffuse.labelling.candidates import Problem
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.data.screening import column_keys

_LOG_FALSE_ALARM_RATE = np.log(1e-4)
# In a random sample, a tenth of the labels is as near to another as the nearest tenth of the rows.
_NEAR_SHARE, _MAX_NEAR_SHARE = 0.1, 0.35
# Fewer unlabelled rows do not show what new rows are like.
_MIN_UNLABELLED = 50
# The range of twenty random groups holds nine tenths of the others.
_MIN_INSIDE = 0.75
_MIN_GROUPS, _MAX_SEEDS, _MAX_COLUMNS = 20, 2000, 200
# The intraclass correlations of the labels, and of the features, at which a column marks groups.
_SAME_LABELS, _SAME_FEATURES = 0.3, 0.5


def are_clustered(problem: Problem, held_distances: Matrix, distances: Matrix) -> bool:
    """Whether held-out labels are much nearer to other labels than the unlabelled rows are."""
    sample = problem.unlabelled
    if len(sample) == 0 or len(held_distances) == 0:
        return False
    of_rows = np.repeat(distances[sample], problem.dataset.n_rows[sample].clip(max=100))
    n_near, n_held = np.sum(held_distances < np.quantile(of_rows, _NEAR_SHARE)), len(held_distances)
    log_p = log_p_of_equal_shares(n_near, n_held, _NEAR_SHARE * len(sample), len(sample))
    return bool(n_near >= _MAX_NEAR_SHARE * n_held and log_p < _LOG_FALSE_ALARM_RATE)


def span_the_rows(problem: Problem) -> bool:
    """Whether, along every coordinate, most unlabelled rows lie between labelled ones."""
    if (view := problem.dataset.coordinates) is None:
        return False
    own, others = view.table[problem.seeds.nodes], view.table[problem.unlabelled]
    is_inside = (others >= own.min(axis=0)) & (others <= own.max(axis=0))
    return bool(is_inside.mean(axis=0).min() >= _MIN_INSIDE)


def find_group_column(problem: Problem) -> Any | None:
    """A column that identifies groups, if too few rows are unlabelled to show whether it matters.

    Its many values each repeat, and go with one label. Either its name is that of an id, or the
    other columns also stay the same within its values.
    """
    dataset, nodes = problem.dataset, problem.seeds.nodes[:_MAX_SEEDS]
    if len(problem.unlabelled) >= _MIN_UNLABELLED or dataset.encoder is None:
        return None
    assert dataset.features is not None
    assert dataset.coordinates is not None
    columns, values = dataset.encoder.features_by_column, dataset.features.table[nodes]
    if sparse.issparse(values) or not 1 < len(columns) <= _MAX_COLUMNS:
        return None
    targets = problem.seeds.targets[: len(nodes)].toarray()
    coordinates = dataset.coordinates.table[nodes]
    for column in sorted(columns, key=lambda name: not is_id_name(str(name))):
        codes = np.unique(column_keys(values, columns[column]), return_inverse=True)[1]
        sizes = np.bincount(codes)
        is_small_group = (sizes > 1) & (sizes <= len(codes) / 10)
        if is_small_group.sum() < _MIN_GROUPS or sizes[is_small_group].sum() < len(codes) / 2:
            continue
        if _intraclass_correlation(codes, targets) >= _SAME_LABELS and (
            is_id_name(str(column)) or _intraclass_correlation(codes, coordinates) >= _SAME_FEATURES
        ):
            return column
    return None


def _intraclass_correlation(codes: Any, values: Matrix) -> float:
    """How much more alike rows are within a group than across two groups with adjacent codes.

    It is near 0 for a measurement, whose adjacent values are as alike as its equal ones.
    """
    order = np.random.default_rng(0).permutation(len(codes))
    order = order[np.argsort(codes[order], kind="stable")]
    squares = (np.diff(values[order], axis=0) ** 2).sum(axis=1)
    is_within = np.diff(codes[order]) == 0
    across = squares[~is_within].mean()
    # A few changes of class along a sorted column are no evidence.
    is_varied = across > values.var(axis=0).sum()
    return float(1 - squares[is_within].mean() / across) if is_varied else 0.0
