"""A number for each row."""

import argparse
from math import floor, log10
from typing import Self

import numpy as np
import pyarrow as pa

from suffuse.cli.labelled_inputs import Labelled
from suffuse.cli.summary import Summary, describe_blend
from suffuse.cli.tasks.base import Task
from suffuse.labelling import LabelledValues, ValuesModel, label_values

# Predictions are written to this many digits of the known values' range.
_DIGITS = 5


class Values(Task):
    """Writes `predicted`, and the bounds `low` and `high` of its interval."""

    name = "values"
    refuses = ("precision", "min_confidence", "proba", "class_prior", "plot", "tag_separator")
    model: ValuesModel

    @classmethod
    def learn(cls, given: Labelled, args: argparse.Namespace) -> tuple[Self, LabelledValues]:
        y = given.labels.decode(given.y).to_numpy(zero_copy_only=False)
        result = label_values(given.data, y, **given.keywords)
        return cls(result.model, args), result

    def columns(self, result: LabelledValues, given: np.ndarray) -> dict[str, pa.Array]:
        self.tally.add(result.reached, given)
        numbers = np.column_stack([result.values, result.interval])
        low, high = self.model.span
        if high > low:
            decimals = _DIGITS - floor(log10(high / 2 - low / 2))
            numbers[~given] = numbers[~given].round(decimals)
        return {
            name: pa.array(column, mask=~np.isfinite(column))
            for name, column in zip(("predicted", "low", "high"), numbers.T, strict=True)
        }

    def describe_targets(self, path: str, summary: Summary) -> None:
        low, high = self.model.span
        summary.add("Model", f"{path}, of values from {low:g} to {high:g}")

    def describe_model(self, summary: Summary) -> None:
        describe_blend(self.model, summary)
        r2 = self.model.expected_r2
        text = "R2 unknown: too few values" if r2 is None else f"R2 {r2:.2f}, by cross-validation"
        summary.add("Expected", text, expected_r2=r2)
        if np.isfinite(self.model.widths).all():
            summary.add("Interval", "low to high should hold the true value in 90% of the rows")
        else:
            summary.add("Interval", "too few values to tell, so low and high are left empty")
