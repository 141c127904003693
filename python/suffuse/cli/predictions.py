"""Turns the results of `label` and `predict` into output columns and lines of the summary."""

import argparse
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import floor, inf, log10
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base.errors import InputError, SuffuseWarning
from suffuse._base.wording import count, listing, percent
from suffuse.cli.inputs import as_arrow
from suffuse.cli.options import flag
from suffuse.cli.remedies import DRAW_CHECKS
from suffuse.cli.summary import Summary, describe_blend, describe_method, no_estimate
from suffuse.io import with_columns
from suffuse.labelling import (
    CalibrationSet,
    ClassesModel,
    LabelledTags,
    LabelledValues,
    Model,
    Prediction,
    TagsModel,
    ValuesModel,
    find_shortfall,
)
from suffuse.targets import Labels, class_codes

NO_TRUSTED_LABELS = "accuracy unknown, as only trusted labels can show it"
_FOR_CLASSES = ("precision", "class_prior", "plot", "plot_classes")
# The options that have no meaning for each task.
_REFUSED_OPTIONS = {
    "classes": ("tag_separator",),
    "values": ("min_confidence", "proba", "tag_separator", *_FOR_CLASSES),
    "tags": _FOR_CLASSES,
}
# With more classes than this, the summary lists only the worst by precision or recall.
_MAX_CLASS_LINES, _N_WORST = 12, 5
# Values are written to this many digits of the known values' range.
_DIGITS = 5


def check_task_options(task: str, args: argparse.Namespace) -> None:
    """Stop at an option that is for another task."""
    for name in _REFUSED_OPTIONS[task]:
        if getattr(args, name, None) is not None:
            args.usage_error(f"{flag(name)} does not apply to {task}; leave it out")


@dataclass(frozen=True)
class Cutoff:
    """Which answers are written, according to --min-confidence or --precision."""

    min_confidence: float | None = None
    precision: float | None = None
    calibration: CalibrationSet | None = None
    # It is 0 if that is not known.
    n_checks: int = 0
    has_drift: bool = False
    has_only_weak_labels: bool = False

    @property
    def threshold(self) -> float:
        """The lowest confidence that is written."""
        if self.precision is None:
            return self.min_confidence or 0
        return inf if self.calibration is None else self.calibration.threshold(self.precision)

    def passes(self, confidence: Any) -> Any:
        """A mask of the array or series `confidence`."""
        # --min-confidence must agree with the rounded numbers that are written.
        return (confidence if self.precision else confidence.round(4)) >= self.threshold

    def describe(self, n_passed: int, n_left: int, unit: str, summary: Summary) -> None:
        """Say how many answers were left out."""
        if self.min_confidence is not None:
            below = f"below {self.min_confidence:g}"
            summary.add("Doubtful", f"{count(n_left, unit)} {below}, left empty")
        if self.precision is None:
            return
        summary.record(precision=self.precision, n_accepted=n_passed)
        share, rows = f"{100 * self.precision:g}%", count(n_passed + n_left, unit)
        if self.has_drift:
            summary.add("Accepted", f"none of {rows}, as they differ from the fitted ones")
        elif self.threshold == inf:
            summary.add("Accepted", f"none of {rows}, so all are left empty")
            reason, remedy = self._shortfall(self.precision, unit, summary)
            problem = f"no {unit} is accepted at {share}: {reason}"
            summary.warn(SuffuseWarning(problem, remedy, code="nothing_accepted"))
        elif n_passed == 0:
            needed = f"a confidence of {self.threshold:.4g}"
            summary.add("Accepted", f"none of {rows}, as {share} takes {needed}")
        else:
            promise = f"with 90% confidence, at least {share} of them are right"
            rest = "; the others are left empty" if n_left else ""
            summary.add("Accepted", f"{n_passed:,} of {rows}: {promise}{rest}")

    def _shortfall(self, precision: float, unit: str, summary: Summary) -> tuple[str, str]:
        """Why `precision` cannot be shown, and the remedy."""
        reason, n_random, n_more = find_shortfall(self.calibration, precision)
        if reason == "precision_too_high":
            return "it would take too many labels to show", "lower --precision"
        if reason == "too_many_errors":
            remedy = "lower --precision, or label the rows of `suffuse suggest`"
            return "even the most confident answers are wrong too often", remedy
        # Once there are checks, the other labels no longer count.
        needed = n_more if self.n_checks else n_random + n_more
        summary.record(n_checks_needed=needed)
        if self.has_only_weak_labels:
            return "no label is trusted", f"label about {needed:,} {unit}s of {DRAW_CHECKS}"
        if reason == "not_random":
            remedy = f"label about {needed:,} {unit}s of {DRAW_CHECKS}"
            return "the labels are no random sample", remedy
        if self.n_checks:
            remedy = f"label about {needed:,} more of {DRAW_CHECKS}"
            return f"{count(self.n_checks, 'check')} cannot show it", remedy
        return f"{count(n_random, 'random label')} cannot show it", (
            f"that takes about {n_more:,} more, or {needed:,} checks in all, which are the "
            f"labelled rows of {DRAW_CHECKS}"
        )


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
        numbers[~is_given] = _rounded(numbers[~is_given], *self.model.span)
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
        predicted = _tag_column(result.has_tag, shown, result.classes, self.model.separator)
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


def label_column(answers: np.ndarray, labels: Labels) -> pa.Array:
    """Classes, values or lists of tags as a column, in the form that `labels` had in the input."""
    if labels.task == "values":
        given = labels.values[:, 0]
        rounded = _rounded(answers, given.min(), given.max())
        return pa.array(np.where(np.isin(answers, given), answers, rounded))
    if labels.task == "tags":
        has_tag = np.zeros((len(answers), len(labels.classes)), bool)
        columns = {tag: column for column, tag in enumerate(labels.classes.tolist())}
        for row, tags in zip(has_tag, answers, strict=True):
            row[[columns[tag] for tag in tags]] = True
        return _tag_column(has_tag, np.ones(len(answers), bool), labels.classes, labels.separator)
    codes = class_codes(answers, labels.classes)
    return labels.arrow_classes.take(pa.array(codes, mask=codes < 0))


def written_columns(names: Sequence[str]) -> str:
    """The added columns, in words."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) <= 5 else listing(names, 4)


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


def _rounded(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return values.round(_DIGITS - floor(log10(high / 2 - low / 2))) if high > low else values


def confidence_columns(names: Iterable[Any], result: Any, with_proba: bool) -> dict[str, pa.Array]:
    """`confidence` and, `with_proba`, the probability of each class or tag."""
    columns = {"confidence": result.confidence}
    if with_proba:
        columns |= {f"proba_{n}": p for n, p in zip(names, result.proba.T, strict=True)}
    return {name: pa.array(p.round(4), mask=~result.reached) for name, p in columns.items()}


def _tag_column(
    has_tag: np.ndarray, shown: np.ndarray, classes: np.ndarray, separator: str | None
) -> pa.Array:
    """Each row's tags as a list, or joined by `separator`. Rows that are not `shown` are null."""
    tags = classes.tolist()
    # Python allows tags of mixed types.
    keeps_type = separator is None and len(set(map(type, tags))) == 1
    names = pa.array(tags if keeps_type else map(str, tags))
    has_tag = has_tag & shown[:, None]
    offsets = pa.array(np.append(0, has_tag.sum(axis=1).cumsum()), pa.int32())
    chosen = names.take(has_tag.nonzero()[1])
    lists = pa.ListArray.from_arrays(offsets, chosen, mask=pa.array(~shown))
    return lists if separator is None else pc.binary_join(lists, separator)
