"""Turns the results of `label` and `predict` into output columns and lines of the summary."""

import argparse
from abc import ABC, abstractmethod
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np
import pyarrow as pa

from suffuse._base.errors import InputError, SuffuseWarning
from suffuse._base.wording import count, listing, percent
from suffuse.cli.answer_columns import confidence_columns, rounded_values, tag_column
from suffuse.cli.cutoff import Cutoff
from suffuse.cli.inputs import as_arrow
from suffuse.cli.labelled_options import check_task_options
from suffuse.cli.summary import Summary, describe_blend, describe_method, no_estimate
from suffuse.io import with_columns
from suffuse.labelling import (
    ClassesModel,
    LabelledTags,
    LabelledValues,
    Model,
    Prediction,
    TagsModel,
    ValuesModel,
)
from suffuse.targets import Labels, class_codes

NO_TRUSTED_LABELS = "accuracy unknown, as only trusted labels can show it"
# With more classes than this, the summary lists only the worst by precision or recall.
_MAX_CLASS_LINES, _N_WORST = 12, 5


class Reporter(ABC):
    """Formats the results of one model, batch by batch, and counts the rows for the summary."""

    task: str
    # The keys of the model's estimates in the JSON.
    estimates: tuple[str, ...]

    def __init__(self, model: Any, args: argparse.Namespace, labels: Labels) -> None:
        self.model, self._with_proba = model, args.proba
        self.cutoff = Cutoff(args.min_confidence)
        self.basis = basis_of(labels)
        self.n_rows = self.first_unreached = 0
        self._n_predicted = self._n_doubtful = self._n_unreached = 0
        self._total_confidence = 0.0

    def with_answers(self, rows: pa.Table, result: Any) -> pa.Table:
        """The next `rows`, with the columns for their `result`."""
        is_given = np.zeros(len(result.reached), bool)
        is_given[result.labelled] = True
        rows = with_columns(rows, self._columns(result, is_given))
        # It is added separately, so that a table's own `novelty` does not rename `predicted`.
        return with_columns(rows, {"novelty": pa.array(result.novelty.round(4))})

    @abstractmethod
    def describe_targets(self, path: str, summary: Summary) -> None:
        """Say what the model from `path` predicts."""

    @property
    def output_depends_on_drift(self) -> bool:
        """Whether a drift changes the columns that are written, and not only the summary."""
        return self.cutoff.precision is not None and self.cutoff.threshold < inf

    def withhold_estimates(self) -> None:
        """Report no estimate or promise, because the rows have drifted."""
        self.cutoff = replace(self.cutoff, has_drift=True)

    def describe_model(self, summary: Summary) -> None:
        """Report the ensemble, and how well it is expected to do."""
        if self.cutoff.has_drift:
            self._describe_unknown("unknown, as these rows differ from the fitted ones", summary)
        else:
            self._describe_fit(summary)

    def _describe_unknown(self, text: str, summary: Summary) -> None:
        describe_blend(self.model, summary)
        summary.record(sampling=self.model.sampling, **dict.fromkeys(self.estimates))
        summary.add("Expected", text)

    @abstractmethod
    def _describe_fit(self, summary: Summary) -> None:
        """`describe_model` for rows that are like the fitted ones."""

    def describe_answers(self, summary: Summary, unit: str, adjective: str) -> None:
        """Say how many rows or nodes got an answer, and how many were too doubtful."""
        n, total = self._n_predicted, self._total_confidence
        summary.record(n_predicted=n, n_doubtful=self._n_doubtful, n_unreached=self._n_unreached)
        confidence = f", mean confidence {total / n:.2f}" if total else ""
        summary.add("Labelled", count(n, f"{adjective} {unit}") + confidence)
        self.cutoff.describe(n, self._n_doubtful, unit, summary)

    def warn_of_unreached(self, summary: Summary, unit: str, first: str, remedy: str) -> None:
        """Warn if no label reached some rows or nodes. `first` names the first of them."""
        if n := self._n_unreached:
            problem = f"no label reached {count(n, unit)} (the first is {first}), left empty"
            row = self.first_unreached
            summary.warn(SuffuseWarning(problem, remedy, code="unreached_rows", row=row, count=n))

    @abstractmethod
    def _columns(self, result: Any, is_given: np.ndarray) -> dict[str, pa.Array]:
        """The task's own columns. Each implementation calls `_count` once."""

    def _count(self, result: Any, is_given: np.ndarray, passes: np.ndarray) -> np.ndarray:
        """Count the next rows, and return the mask of those whose answer is written."""
        reached = result.reached
        predicted = reached & ~is_given & passes
        if hasattr(result, "confidence"):
            self._total_confidence += result.confidence[predicted].sum()
        if not (reached.all() or self._n_unreached):
            self.first_unreached = self.n_rows + int(reached.argmin())
        self.n_rows += len(reached)
        self._n_predicted += int(predicted.sum())
        self._n_doubtful += int((reached & ~is_given & ~passes).sum())
        self._n_unreached += int((~reached).sum())
        return np.logical_or(predicted, reached & is_given)

    def _describe_metric(self, name: str, value: float | None, summary: Summary) -> None:
        describe_blend(self.model, summary)
        text = no_estimate(name, self.model.sampling)
        if value is not None:
            text = f"{name} {value:.2f}, by cross-validation{self.basis}"
        facts = {f"expected_{name.lower()}": value, "sampling": self.model.sampling}
        summary.add("Expected", text, **facts)


class ClassesReporter(Reporter):
    """Writes `predicted` and `confidence`."""

    task = "classes"
    estimates = ("expected_accuracy", "accuracy_interval")
    model: ClassesModel

    def __init__(self, model: ClassesModel, args: argparse.Namespace, labels: Labels) -> None:
        super().__init__(model, args, labels)
        n_checks, calibration = len(labels.rows_with("check")), model.assessment.calibration
        self.cutoff = Cutoff(
            args.min_confidence,
            args.precision,
            calibration,
            n_checks,
            has_only_weak_labels=labels.is_weak and not len(labels),
        )
        self._classes = labels.arrow_classes if len(labels) else as_arrow(model.classes)
        self._names = [str(name) for name in self._classes.to_pylist()]
        self._n_labels = np.zeros(len(self._names), int)
        self._n_by_class = np.zeros(len(self._names), int)

    def describe_targets(self, path: str, summary: Summary) -> None:
        classes = count(len(self._names), "class", "classes")
        summary.add("Model", f"{path}, with {classes}: {listing(self._names)}", classes=self._names)

    def _describe_fit(self, summary: Summary) -> None:
        if self.cutoff.has_only_weak_labels:
            self._describe_unknown(NO_TRUSTED_LABELS, summary)
        else:
            describe_method(self.model, summary, self.basis)

    def describe_answers(self, summary: Summary, unit: str, adjective: str) -> None:
        super().describe_answers(summary, unit, adjective)
        per_class = self._per_class()
        summary.record(per_class=per_class)
        if (n := len(per_class)) > _MAX_CLASS_LINES:
            scores = np.array([[each["precision"], each["recall"]] for each in per_class], float)
            worst = np.fmin(*scores.T)
            codes = np.lexsort((-self._n_by_class, worst))[:_N_WORST]
            which = "are largest" if np.isnan(worst).all() else "do worst"
            summary.add("Classes", f"the {_N_WORST} of {n:,} that {which}; --json has all")
            per_class = [per_class[code] for code in codes]
        for facts in per_class:
            summary.add("Class", _class_line(facts))

    def _per_class(self) -> list[dict[str, Any]]:
        # `predict` is given no labels, and the model's shares are not those of its rows.
        withheld = [] if self._n_labels.any() else ["n_labels", "share", "share_interval"]
        if self.cutoff.has_drift:
            withheld += ["expected_recall", "precision", "recall"]
        recalls = self.model.expected_recall
        return [
            {
                "class": self._names[code],
                "n_labels": int(self._n_labels[code]),
                "n_predicted": int(self._n_by_class[code]),
                "expected_recall": None if np.isnan(recalls[code]) else float(recalls[code]),
                **figures,
                **dict.fromkeys(withheld),
            }
            for code, figures in enumerate(self.model.per_class.to_dicts())
        ]

    def _columns(self, result: Prediction, is_given: np.ndarray) -> dict[str, pa.Array]:
        cutoff = self.cutoff
        # If nothing is accepted, `accepted` would warn for each batch; `Cutoff` does so once.
        if cutoff.precision is not None and cutoff.threshold < inf:
            passes = result.accepted(cutoff.precision)
        else:
            passes = cutoff.passes(result.confidence)
        shown = self._count(result, is_given, passes)
        codes = class_codes(result.labels, result.classes)
        self._n_labels += np.bincount(codes[shown & is_given], minlength=len(self._names))
        self._n_by_class += np.bincount(codes[shown & ~is_given], minlength=len(self._names))
        predicted = self._classes.take(pa.array(codes, mask=~shown))
        return {"predicted": predicted, **confidence_columns(self._names, result, self._with_proba)}


class ValuesReporter(Reporter):
    """Writes `predicted`, and the bounds `low` and `high` of its interval."""

    task = "values"
    estimates = ("expected_r2",)
    model: ValuesModel

    @property
    def output_depends_on_drift(self) -> bool:
        return True

    def describe_targets(self, path: str, summary: Summary) -> None:
        low, high = self.model.span
        summary.add("Model", f"{path}, of values from {low:g} to {high:g}")

    def _describe_fit(self, summary: Summary) -> None:
        self._describe_metric("R2", self.model.expected_r2, summary)
        if np.isfinite(self.model.widths).all():
            summary.add("Interval", "low to high should hold the true value in 90% of the rows")
        else:
            summary.add("Interval", "too few values to tell, so low and high are left empty")

    def _columns(self, result: LabelledValues, is_given: np.ndarray) -> dict[str, pa.Array]:
        self._count(result, is_given, result.reached)
        numbers = np.column_stack([result.values, result.interval])
        numbers[~is_given] = rounded_values(numbers[~is_given], *self.model.span)
        return {
            name: pa.array(column, mask=~np.isfinite(column))
            for name, column in zip(("predicted", "low", "high"), numbers.T, strict=True)
        }


class TagsReporter(Reporter):
    """Writes `predicted` in the form that the labels had, and `confidence`."""

    task = "tags"
    estimates = ("expected_f1",)
    model: TagsModel

    def describe_targets(self, path: str, summary: Summary) -> None:
        names = [str(tag) for tag in self.model.classes]
        tags = count(len(names), "tag")
        summary.add("Model", f"{path}, with {tags}: {listing(names)}", tags=names)

    def _describe_fit(self, summary: Summary) -> None:
        self._describe_metric("F1", self.model.expected_f1, summary)

    def _columns(self, result: LabelledTags, is_given: np.ndarray) -> dict[str, pa.Array]:
        shown = self._count(result, is_given, self.cutoff.passes(result.confidence))
        predicted = tag_column(result.has_tag, shown, result.classes, self.model.separator)
        return {
            "predicted": predicted,
            **confidence_columns(result.classes, result, self._with_proba),
        }


_REPORTERS: dict[type, type[Reporter]] = {
    ClassesModel: ClassesReporter,
    ValuesModel: ValuesReporter,
    TagsModel: TagsReporter,
}


def reporter_for(
    model: Model[Any], args: argparse.Namespace, labels: Labels | None = None
) -> Reporter:
    """The reporter for a model that was fitted on `labels` just now, or else loaded from a file."""
    reporter_type = _REPORTERS[type(model)]
    check_task_options(reporter_type.task, args)
    reporter = reporter_type(model, args, Labels.empty() if labels is None else labels)
    if labels is None and isinstance(model, ClassesModel) and model.needs_edges:
        if args.precision is not None:
            raise InputError(
                f"--precision cannot be kept: the labels of {args.model} were judged with their "
                "edges, which new nodes lack",
                "add them to the graph and label it again",
                code="no_promise_for_new_nodes",
            )
        reporter.basis = " on nodes with edges, which new ones lack"
    return reporter


def basis_of(labels: Labels) -> str:
    """Words for the labels that an estimate rests on, unless those are all of them."""
    return f" on {count(len(labels.validation_rows), 'check')}" if labels.has_checks else ""


def _class_line(facts: dict[str, Any]) -> str:
    """A class's counts and estimates. Only rows that were fitted have labels and a share."""
    counts, names = [f"{facts['n_predicted']:,} predicted"], ["precision", "recall"]
    if facts["n_labels"] is not None:
        counts, names = [count(facts["n_labels"], "label"), *counts], ["share", *names]
    figures = {name: percent(facts[name]) for name in names}
    if facts["share_interval"] is not None:
        figures["share"] += " ({} to {})".format(*map(percent, facts["share_interval"]))
    estimates = ", ".join(f"{name} {text}" for name, text in figures.items())
    return f"{facts['class']}: {', '.join(counts)}; {estimates}"
