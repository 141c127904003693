"""Adapts the columns to the labels, before the graph is built.

A column is left out if only labelled rows have it. Cross-validation cannot find such a column,
because it sees only labelled rows, among which the column may predict well. A column whose kind is
in doubt gets the encoding that the labels favour.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.errors import warn
from suffuse._base.statistics import log_p_of_equal_shares
from suffuse._base.wording import listing
from suffuse.encoding import TIMELINE, Encoder
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.data.dataset import Encoded
from suffuse.targets import NO_GROUP, Labels

ONLY_IN_LABELLED = "filled only in labelled rows"
OTHER_PERIOD = "other dates in the unlabelled rows"
# These two also show that the labelled rows are no random sample of the rows.
GIVES_LABEL_AWAY = "reveals the label, but is constant in the unlabelled rows"
OTHER_VALUES = "other values in the unlabelled rows"

_SAMPLE_SIZE, _LARGE_SAMPLE_CELLS = 1000, 2**24
_FALSE_ALARM_RATE = 1e-3
# Up to this share of the cells may be exceptions.
_ODD_SHARE = 0.05
_MIN_ROWS = 20


def screen_columns(encoded: Encoded, labels: Labels) -> Encoded:
    """Encode the data again if some columns cannot help, or help more in another encoding."""
    encoder, rows, rng = encoded.encoder, encoded.rows, np.random.default_rng(0)
    is_dense = not sparse.issparse(rows.values[np.zeros(0, np.intp)])
    chosen = np.sort(rng.permutation(len(labels))[:_SAMPLE_SIZE])
    if encoded.encode_again is None or not is_dense or len(chosen) == 0:
        return encoded
    is_unlabelled = ~rows.blank
    is_unlabelled[labels.rows] = False
    unlabelled = np.flatnonzero(is_unlabelled)

    def sample(size: int) -> Any:
        size = min(size, len(unlabelled))
        return rows.values[np.sort(rng.choice(unlabelled, size, replace=False))]

    own, targets = rows.values[labels.rows[chosen]], labels.values[chosen]
    others, reasons = sample(_SAMPLE_SIZE) if len(unlabelled) else own, {}
    if len(unlabelled) and len(encoder.features_by_column) > 1 and not encoder.settings.columns:
        odds = len(labels) / len(unlabelled)
        reasons = _find_reasons(encoder, own, others, targets, sample, odds)
    # The rows of a group share their values and their label, which says nothing of a column.
    groups = labels.groups[chosen]
    is_first = groups == NO_GROUP
    is_first[np.unique(groups, return_index=True)[1]] = True
    variants = encoder.choose_variants(own[is_first], others, targets[is_first])
    for column in [name for name in variants if reasons.get(name) == OTHER_PERIOD]:
        variants[column] = tuple(part for part in variants[column] if part != TIMELINE)
        del reasons[column]
    if not (reasons or variants):
        return encoded
    for reason in dict.fromkeys(reasons.values()):
        names = [column for column, own in reasons.items() if own == reason]
        warn(
            f"{listing(map(repr, names))} cannot help the unlabelled rows: {reason}",
            "it is left out" if len(names) == 1 else "they are left out",
            code="column_left_out",
            column=names[0],
            columns=names,
        )
    encoder = encoder.without(reasons).with_variants(variants)
    return encoded.encode_again(encoder)._replace(encode_again=None)


def column_keys(values: Any, features: NDArray[np.intp]) -> Matrix:
    """One number for each row, which is equal for rows that are equal in these features."""
    if len(features) == 1:
        return np.asarray(values[:, features[0]], float)
    # A matrix product could round equal rows differently.
    return (values[:, features] * np.random.default_rng(0).uniform(1, 2, len(features))).sum(axis=1)


def _find_reasons(
    encoder: Encoder,
    own: Any,
    others: Any,
    targets: Matrix,
    sample: Callable[[int], Any],
    odds: float,
) -> dict[Any, str]:
    """The columns to leave out. There are `odds` labelled rows for each unlabelled one."""
    columns, reasons = encoder.features_by_column, {}
    # This shortcut spares a loop over thousands of pixels.
    is_steady = (others == np.median(others[:9], axis=0)).mean(axis=0) >= 1 - _ODD_SHARE
    is_steady &= (own != np.median(others[:9], axis=0)).sum(axis=0) > 1
    for column, features in columns.items():
        reason = None
        if is_steady[features].any():
            reason = _test_constant(encoder, column, own, others, targets)
        if reason is not None:
            # A rare class may have a column of its own, which a small sample would miss.
            keys = column_keys(sample(_LARGE_SAMPLE_CELLS // own.shape[1]), features)
            odd_share = np.mean(keys != (usual := np.median(keys)))
            own_share = np.mean(column_keys(own, features) != usual)
            reason = reason if odd_share <= 4 * _ODD_SHARE * own_share * odds else None
        if reason := reason or _test_overlap(encoder, column, own, others):
            reasons[column] = reason
    # If a minority of the rows lacks most columns, those rows are merely incomplete.
    is_most = 2 * len(reasons) > len(columns) and not encoder.has_content(set(columns) - {*reasons})
    return {} if len(reasons) == len(columns) or (is_most and odds > 1) else reasons


def _test_constant(
    encoder: Encoder, column: Any, own: Any, others: Any, targets: Matrix
) -> str | None:
    """The reason to leave out a column that varies only among the labelled rows."""
    features, use = encoder.features_by_column[column], encoder.columns.get(column)
    keys = column_keys(others, features)
    usual = np.median(keys)
    differs, n_odd = column_keys(own, features) != usual, np.count_nonzero(keys != usual)
    log_p = log_p_of_equal_shares(differs.sum(), len(own), n_odd, len(keys))
    is_rare = n_odd / len(keys) <= _ODD_SHARE * differs.mean()
    if not is_rare or log_p > np.log(_FALSE_ALARM_RATE / len(encoder.features_by_column)):
        return None
    empty = encoder.empty_row()
    if empty is not None and usual == column_keys(empty.astype(own.dtype), features)[0]:
        return ONLY_IN_LABELLED
    if use is not None and use.kind == "numbers" and differs.mean() >= 1 - _ODD_SHARE:
        # Exports often write 0 or -1 for "not yet", as in the seconds that labelling took.
        number = np.median(encoder.unscaled(others, features[0]))
        spread = encoder.unscaled(own, features[0]).std()
        if min(abs(number), abs(number + 1)) < 1e-4 * spread:
            return ONLY_IN_LABELLED
    # Any other constant may be a real property of those rows, on which the labels depend.
    centred, flags = targets - targets.mean(axis=0), differs - differs.mean()
    explained = (flags @ centred) ** 2 / ((flags @ flags) * (centred**2).sum(axis=0) + 1e-300)
    return GIVES_LABEL_AWAY if explained.max() > 0.5 else None


def _test_overlap(encoder: Encoder, column: Any, own: Any, others: Any) -> str | None:
    """The reason to leave out dates or categories that the labelled rows do not share."""
    if (use := encoder.columns.get(column)) is None or min(len(own), len(others)) < _MIN_ROWS:
        return None
    features = encoder.features_by_column[column]
    if features[0] in encoder.timeline:
        dates, other_dates = own[:, features[0]], others[:, features[0]]
        low, high = np.quantile(dates, [_ODD_SHARE / 2, 1 - _ODD_SHARE / 2])
        is_apart = max(np.mean(other_dates > high), np.mean(other_dates < low)) >= 1 - _ODD_SHARE
        return OTHER_PERIOD if is_apart else None
    if use.kind != "categories":
        return None
    keys, other_keys = (
        each[each != 0] for each in (column_keys(x, features) for x in (own, others))
    )
    values, counts = np.unique(keys, return_counts=True)
    # The values that occur once estimate the share of new ones in a random sample (Good 1953).
    repeats = counts[counts > 1].sum() > len(own) / 2
    is_new = len(other_keys) >= _MIN_ROWS and np.isin(other_keys, values).mean() <= _ODD_SHARE
    return OTHER_VALUES if repeats and is_new else None
