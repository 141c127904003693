"""Prediction intervals for values: normalised conformal ones, widened where a row extrapolates.

All numbers are in the unit of the targets, in which the known values lie from 0 to 1.
"""

from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np

from suffuse._base.features import as_dense
from suffuse.labelling.candidates import Problem, Scorer
from suffuse.labelling.candidates.least_squares import fit_ridge, fit_ridge_with_held_out
from suffuse.labelling.data.backend import Matrix
from suffuse.labelling.trust.validation import HeldOutRows, Validation

_COVERAGE = 0.9
# Fewer held-out errors than this give no finite interval at that coverage.
_MIN_ERRORS = 9
# With this many labels, the widths follow half of the errors' linear trend.
_HALF_WEIGHT = 50
_MIN_WIDTH_SHARE = 0.3
_MAX_FEATURES, _MAX_SEEDS = 256, 2000
# The features must explain this share of the variance of the errors' sizes to set the widths.
_MIN_EXPLAINED = 0.02

Widths = tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Spread(Scorer, kind="spread", keys="centres units low high slopes sizes factor"):
    """Gives a row two numbers: a factor for its interval's width, and how far it extrapolates.

    The second is how much the target would change over the part of the features that lies outside
    the labelled range, at the slopes that it has at the ends of that range.
    """

    centres: Matrix
    units: Matrix
    low: Matrix
    high: Matrix
    # A row for the lower end of each feature, and one for its upper end.
    slopes: Matrix
    # Predicts the square root of an error's size, relative to the usual one.
    sizes: Scorer | None = None
    factor: float = 1.0

    def __call__(self, rows: Any) -> Matrix:
        rows = as_dense(rows)
        inside = rows.clip(self.low, self.high)
        excess = rows - inside
        beyond = (np.maximum(-excess, 0) * self.slopes[0] + excess.clip(0) * self.slopes[1]).sum(1)
        sizes = np.ones(len(rows)) if self.sizes is None else self.sizes(self.expand(inside))[:, 0]
        return np.column_stack([self.factor * _relative_size(sizes), beyond])

    def expand(self, rows: Any) -> Matrix:
        """Each feature and its distance from its median, so that a linear model can bend there."""
        scaled = (rows - self.centres) / self.units
        return np.hstack([scaled, np.abs(scaled)])


def half_widths(widths: Widths, predictions: Matrix) -> Matrix:
    first, last, least = widths
    return np.maximum(first + (last - first) * predictions.clip(0, 1), least)


def fit_widths(validation: Validation) -> Widths:
    """The half width at 0, at 1, and at the least. The expected error is linear in between."""
    held_out = _held_out(validation)
    predictions, errors = held_out.predictions[:, 0].clip(0, 1), _errors(held_out)
    if (n := held_out.n_effective) < _MIN_ERRORS:
        return 0.0, 0.0, np.inf
    centred, mean = predictions - predictions.mean(), errors.mean() + 1e-300
    slope = n / (n + _HALF_WEIGHT) * (centred @ errors) / (centred @ centred + 1e-12)
    first = mean - slope * predictions.mean()
    expected = (first, first + slope, _MIN_WIDTH_SHARE * mean)
    factor = _conformal_quantile(errors / half_widths(expected, predictions), n)
    return float(factor * expected[0]), float(factor * expected[1]), float(factor * expected[2])


def fit_spread(problem: Problem, validation: Validation) -> Spread | None:
    """The local model of the errors. Only a table of a few features gets one."""
    features, seeds, held_out = problem.dataset.features, problem.seeds, _held_out(validation)
    if features is None or features.table.shape[1] > _MAX_FEATURES:
        return None
    if problem.dataset.is_embedding or held_out.n_effective < _MIN_ERRORS:
        return None
    rows = as_dense(features.table[seeds.nodes]).astype(float)
    step = len(seeds.nodes) // _MAX_SEEDS + 1
    deviations = rows.std(axis=0) * np.sqrt(rows.shape[1])
    units = np.where(deviations > 0, deviations, np.inf)
    spread = Spread(np.median(rows, axis=0), units, rows.min(axis=0), rows.max(axis=0), units)
    trend = fit_ridge(spread.expand(rows[::step]), seeds.targets[::step].toarray())
    linear, bend = trend.slopes.reshape(2, -1)
    spread = replace(spread, slopes=np.abs([linear - bend, linear + bend]) / units)
    if held_out.design_effect > 1:  # A row that is left out would be predicted by its group.
        return spread
    ratios = _errors(held_out) / half_widths(fit_widths(validation), held_out.predictions[:, 0])
    roots = np.sqrt(ratios)[:, None] / (np.sqrt(ratios).mean() or 1)
    expanded = spread.expand(as_dense(features.table[held_out.nodes]))
    sizes, predicted = fit_ridge_with_held_out(expanded, roots)
    if not ((predicted - roots) ** 2).mean() < (1 - _MIN_EXPLAINED) * roots.var():
        return spread
    factor = _conformal_quantile(ratios / _relative_size(predicted[:, 0]), held_out.n_effective)
    return replace(spread, sizes=sizes, factor=factor)


def _held_out(validation: Validation) -> HeldOutRows:
    """Without enough random labels, the errors on all labels are the best guide."""
    sample, report = validation.sample, validation.report
    if sample is not None and sample.n_effective >= _MIN_ERRORS:
        return sample
    nodes = validation.labels.nodes[report.held]
    truth = report.truth
    if validation.has_groups:
        # Each label was predicted by its own group. For a new group, no skill is assumed.
        truth = np.random.default_rng(0).permutation(truth)
    return HeldOutRows(report.predictions, truth, nodes, np.full(len(nodes), -1))


def _errors(held_out: HeldOutRows) -> Matrix:
    return np.abs(held_out.predictions - held_out.truth)[:, 0]


def _relative_size(roots: Matrix) -> Matrix:
    return roots.clip(0.45, 2.5) ** 2


def _conformal_quantile(scores: Matrix, n_effective: float) -> float:
    rank = ceil(_COVERAGE * (n_effective + 1) * (len(scores) / n_effective) - 1e-9)
    return float(np.sort(scores)[min(rank, len(scores)) - 1])
