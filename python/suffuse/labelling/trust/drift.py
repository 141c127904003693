"""Compares a batch of new rows with a sample of the fitted ones.

A column has drifted if its distribution differs, and mapping it back to the fitted distribution
would change the answers. Dates are expected to move, so they are brought into range instead.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.errors import warn
from suffuse._base.statistics import log_p_of_equal_shares
from suffuse._base.stored import Stored
from suffuse._base.wording import listing
from suffuse.affinity import nearest_neighbors
from suffuse.encoding import Encoder
from suffuse.labelling.candidates import Problem
from suffuse.labelling.data.backend import Matrix, Positions, Table
from suffuse.labelling.data.screening import column_keys
from suffuse.labelling.data.views import NewRows
from suffuse.labelling.trust.remoteness import RemotenessTransform
from suffuse.labelling.trust.subject import Subject
from suffuse.labelling.trust.validation import Validation

SAMPLE_SIZE, MIN_BATCH = 500, 3
_MAX_FEATURES = 4096
_QUANTILES = np.linspace(0, 1, 9)
_FALSE_ALARM_RATE = 0.01
# The share of the rows below some threshold must differ by this much.
_MIN_GAP = 0.15
# A drift matters if this share of the answers moves by half of the answers' standard deviation.
_MIN_CHANGED = 0.03
_MAX_NAMED = 10
# The batch is remote if this share of it lies beyond nine in ten of the validation labels.
_MAX_REMOTE_SHARE = 0.4
_DATE_MARGIN, _N_DATE_NEIGHBORS = 0.05, 5
_MIN_TREND = 3


class Drift(NamedTuple):
    """How a batch differs. Without `columns`, its rows are unlike the labelled ones as a whole."""

    columns: list[Any]

    def warn(self) -> None:
        """Tell the user that no estimate or promise holds for the batch."""
        problem = "the new rows are less like the labelled ones than those are like one another"
        remedy = "label some of them, and if rows come in groups, fit again with groups="
        if self.columns:
            names = f"column{'s' * (len(self.columns) > 1)} {listing(map(repr, self.columns))}"
            problem = f"the new rows differ from the fitted ones in {names}, which the model uses"
            remedy = "check how they were exported, or label some of them and fit again"
        warn(
            f"{problem}, so no estimate or promise holds for them",
            remedy,
            code="drift",
            column=next(iter(self.columns), None),
            columns=self.columns,
        )


@dataclass(frozen=True, eq=False)
class Profile(
    Stored, kind="profile", keys="rows dates date_ranges trends distances design_effect subject"
):
    """A sample of the fitted rows, and the log distance of each validation label to the others."""

    # It has no rows if the features are words or an embedding.
    rows: NDArray[Any]
    # The features that are dates, with a row of their least and one of their greatest values.
    dates: Positions
    date_ranges: NDArray[Any]
    # Whether the labels change with each of those dates.
    trends: NDArray[np.bool_]
    distances: Matrix
    # How many rows count as one, because they come in groups.
    design_effect: float
    subject: Subject | None

    @classmethod
    def of(cls, problem: Problem, validation: Validation, predictions: Table) -> "Profile":
        dataset, seeds = problem.dataset, problem.seeds
        rest = validation.distances, problem.design_effect, Subject.of(dataset, predictions)
        assert dataset.features is not None
        assert dataset.encoder is not None
        assert dataset.metric is not None
        table, encoder = dataset.features.table, dataset.encoder
        if sparse.issparse(table) or table.shape[1] > _MAX_FEATURES or not len(encoder.sources):
            return cls(
                np.zeros((0, 0)), np.zeros(0, np.intp), np.zeros((2, 0)), np.zeros(0, bool), *rest
            )
        nodes = problem.complete(dataset.sample_of_nodes(SAMPLE_SIZE))
        dates = encoder.timeline[: 0 if dataset.metric.unit_rows else None]
        ranges = np.array([table[:, dates].min(axis=0), table[:, dates].max(axis=0)])
        own = table[np.ix_(seeds.nodes, dates)].astype(float)
        own = (own - own.mean(axis=0)) / (own.std(axis=0) + 1e-30)
        means = seeds.counts / len(own)
        variances = (seeds.targets**2).sum(axis=0) / len(own) - means**2
        z_scores = np.abs(seeds.targets.T @ own) / np.sqrt(len(own) * variances + 1e-12)[:, None]
        return cls(table[nodes], dates, ranges, z_scores.max(axis=0) > _MIN_TREND, *rest)

    def with_dates_in_range(self, values: Any) -> Any:
        """Replace the dates outside the fitted period, which would make every later row remote.

        Such a date becomes the nearest fitted one if the labels change over time, and else the
        median. But if the other columns predict it, as in a file that is sorted by class, it
        becomes the date of the most similar rows.
        """
        if len(self.dates) == 0:
            return values
        dates, (low, high) = values[:, self.dates], self.date_ranges
        margin = _DATE_MARGIN * (high - low)
        is_outside = (dates < low - margin) | (dates > high + margin)
        if not is_outside.any():
            return values
        values, median = values.copy(), np.median(self.rows[:, self.dates], axis=0)
        nearest = np.where(self.trends, dates.clip(low, high), median)
        if self._are_dates_predictable.any():
            rows = np.flatnonzero(is_outside.any(axis=1))
            similar = self._dates_of_neighbors(np.delete(values[rows], self.dates, axis=1))
            nearest[rows] = np.where(self._are_dates_predictable, similar, nearest[rows])
        values[:, self.dates] = np.where(is_outside, nearest, dates)
        return values

    def find_drift(
        self,
        batch: NewRows,
        encoder: Encoder,
        predict: Callable[[NewRows], Matrix],
        remoteness: RemotenessTransform,
        reached: NDArray[np.bool_],
    ) -> Drift | None:
        """Test a sample of a batch, of which the rows in `reached` have an answer."""
        if len(self.rows) and sparse.issparse(batch.values):
            batch = replace(batch, values=batch.values.toarray())
        if shifted := self._shifted_columns(batch.values, encoder):
            columns, before = encoder.features_by_column, predict(batch)

            def matters(names: list[Any]) -> bool:
                after = predict(self._repaired(batch, [columns[name] for name in names]))
                variance = max(before.var(axis=0).sum(), after.var(axis=0).sum())
                changes = ((after - before) ** 2).sum(axis=1)
                return bool(np.mean(changes > variance / 4 + 1e-6) >= _MIN_CHANGED)

            if matters(shifted):
                named = shifted[:_MAX_NAMED]
                alone = [each for each in named if named == [each] or matters([each])]
                return Drift(alone or named)
            batch = self._repaired(batch, [columns[name] for name in shifted])
        if self.subject is not None and reached.any():
            points = remoteness.coordinates.apply(batch)
            if self.subject.has_changed(points, predict(batch), self.design_effect):
                return Drift([])
        if len(self.distances) and self._is_remote(remoteness.distances(batch)[reached, 0]):
            return Drift([])
        return None

    def _shifted_columns(self, values: Any, encoder: Encoder) -> list[Any]:
        """The columns whose distribution differs, the largest difference first."""
        if len(self.rows) == 0:
            return []
        dates = {name for name, use in encoder.columns.items() if use.kind == "dates"}
        columns = {n: f for n, f in encoder.features_by_column.items() if n not in dates}
        (own, owners), (fitted, _) = (_statistics(x, columns, encoder) for x in (values, self.rows))
        thresholds = np.sort(fitted, axis=0)[(_QUANTILES * (len(fitted) - 1)).astype(int)]
        n, m = len(own), len(fitted)
        found, expected = _count_below(own, thresholds), _count_below(fitted, thresholds)
        gaps, log_p = np.abs(found / n - expected / m), log_p_of_equal_shares(found, n, expected, m)
        gaps *= log_p / self.design_effect < np.log(_FALSE_ALARM_RATE / (4 * max(len(owners), 1)))
        by_column = np.zeros(len(columns))
        np.maximum.at(by_column, owners, gaps.max(axis=0))
        names, order = list(columns), np.argsort(-by_column, kind="stable")
        return [names[number] for number in order if by_column[number] >= _MIN_GAP]

    def _repaired(self, batch: NewRows, columns: list[Positions]) -> NewRows:
        """Give each of `columns` the fitted distribution, but keep the order of its values."""
        values, rng = batch.values.copy(), np.random.default_rng(0)
        places = ((np.arange(len(values)) + 0.5) * len(self.rows) / len(values)).astype(int)
        for features in columns:
            order = np.lexsort((rng.random(len(values)), column_keys(values, features)))
            donors = np.argsort(column_keys(self.rows, features), kind="stable")[places]
            values[np.ix_(order, features)] = self.rows[np.ix_(donors, features)]
        return replace(batch, values=values)

    def _is_remote(self, distances: Matrix) -> bool:
        n, m = len(distances), len(self.distances)
        n_remote = np.count_nonzero(distances > np.quantile(self.distances, 0.9) + 0.01)
        if n_remote < max(_MAX_REMOTE_SHARE * n, 1):
            return False
        log_p = log_p_of_equal_shares(n_remote, n, m / 10, m) / self.design_effect
        return bool(log_p < np.log(_FALSE_ALARM_RATE / 10))

    @cached_property
    def _are_dates_predictable(self) -> NDArray[np.bool_]:
        if self.rows.shape[1] == len(self.dates) or len(self.rows) <= _N_DATE_NEIGHBORS:
            return np.zeros(len(self.dates), bool)
        dates = self.rows[:, self.dates]
        errors = ((self._dates_of_neighbors(None) - dates) ** 2).mean(axis=0)
        return np.asarray(errors < dates.var(axis=0) / 2)

    def _dates_of_neighbors(self, queries: Any) -> Any:
        """The median date of the sample's rows that are most similar in the other features."""
        others = np.delete(self.rows, self.dates, axis=1)
        found = nearest_neighbors(others, _N_DATE_NEIGHBORS, queries=queries, method="exact")
        return np.median(self.rows[:, self.dates][found.indices], axis=1)


def _statistics(
    rows: Any, columns: dict[Any, Positions], encoder: Encoder
) -> tuple[Any, Positions]:
    """The numbers whose distributions are compared, and the position of each one's column.

    A column of several features also shows whether it is empty or unknown. That is all that counts
    of texts and images, whose summaries were fitted to the sample and so always differ a little.
    """
    plain = [(f, n) for n, (c, f) in enumerate(columns.items()) if not encoder.has_content({c})]
    features = np.concatenate([np.zeros(0, np.intp), *(f for f, _ in plain)])
    wide = {number: f for number, f in enumerate(columns.values()) if len(f) > 1}
    values = np.column_stack([rows[:, features], *(rows[:, f].any(axis=1) for f in wide.values())])
    owners = np.repeat([number for _, number in plain], [len(f) for f, _ in plain])
    return values, np.append(owners, list(wide)).astype(np.intp)


def _count_below(values: Any, thresholds: Any) -> NDArray[np.int64]:
    """How many values of each column are below, and how many at most, each of its thresholds."""
    tests = (np.less, np.less_equal)
    return np.array([test(values, each).sum(axis=0) for test in tests for each in thresholds])
