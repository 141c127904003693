"""One class for each row. The commands work with class numbers, and a file holds the classes."""

import argparse
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

import suffuse
from suffuse._base.wording import count, listing
from suffuse.cli import trust
from suffuse.cli.cutoff import Promise, cutoff_of
from suffuse.cli.labelled_inputs import Labelled
from suffuse.cli.predictions import Tally
from suffuse.cli.summary import Summary, describe_method
from suffuse.cli.tasks.base import Task
from suffuse.io import Origins, class_shares, with_columns
from suffuse.labelling import BlendedLabelling, ClassesModel, Prediction
from suffuse.targets import default_marker

_MOST_LINES = 12
_WORST = 5


class Classes(Task):
    """Writes `predicted`, `confidence` and `novelty`. The model's classes index `classes`."""

    name = "classes"
    refuses = ("tag_separator",)
    model: ClassesModel

    def __init__(
        self, model: ClassesModel, args: argparse.Namespace, classes: pa.Array, origins: Origins
    ) -> None:
        super().__init__(model, args)
        self.tally = Tally(cutoff_of(args, model.assessment.calibration, len(origins.checks)))
        self._basis = trust.basis_of(origins)
        self._classes = classes
        self._names = [str(name) for name in classes.take(model.classes).to_pylist()]
        self._n_labels = np.zeros(len(classes), int)
        self._n_predicted = np.zeros(len(classes), int)

    @classmethod
    def learn(cls, given: Labelled, args: argparse.Namespace) -> tuple[Self, BlendedLabelling]:
        prior = None
        if args.class_prior is not None:
            shares = class_shares(args.class_prior, given.labels)
            prior = {code: shares[code] for code in np.unique(given.y[given.y >= 0]).tolist()}
        origins = given.labels.origins
        result = suffuse.label(
            given.data, given.y, prior, checks=origins.checks, unlabeled=-1, **given.keywords
        )
        assessment = trust.given_origins(result.model.assessment, origins)
        model = replace(result.model, assessment=assessment)
        return cls(model, args, given.labels.classes, origins), result

    @classmethod
    def of_saved(cls, model: ClassesModel, args: argparse.Namespace) -> Self:
        if model.needs_edges and args.precision is not None:
            raise ValueError(
                f"--precision cannot be kept: the labels of {args.model} were judged with their "
                "edges, which new nodes lack; add them to the graph and label it again"
            )
        try:
            classes = pa.array(model.classes)
        except (pa.ArrowException, OverflowError):  # Python allows classes of mixed types.
            classes = pa.array(map(str, model.classes))
        model = replace(model, classes=np.arange(len(classes)), marker=-1)
        task = cls(model, args, classes, Origins())
        task._basis = " on nodes with edges, which new ones lack" if model.needs_edges else ""
        return task

    def save(self, path: str) -> None:
        classes = self._classes.take(self.model.classes)
        if pa.types.is_decimal(classes.type) or pa.types.is_time(classes.type):
            classes = classes.cast(pa.string())  # NumPy has no type for these.
        values = classes.to_numpy(zero_copy_only=False)
        replace(self.model, classes=values, marker=default_marker(values)).save(path)

    def columns(self, result: Prediction, given: np.ndarray) -> dict[str, pa.Array]:
        sureness = result.confidence
        if isinstance(self.tally.cutoff, Promise):
            # The model of an estimator answers even for rows that no label describes.
            sureness = np.where(result.novelty < 1, sureness, -1)
        codes, shown = result.labels, self.tally.add(result.reached, given, sureness)
        self._n_labels += np.bincount(codes[shown & given], minlength=len(self._classes))
        self._n_predicted += np.bincount(codes[shown & ~given], minlength=len(self._classes))
        return {
            "predicted": self._classes.take(pa.array(codes, mask=~shown)),
            "confidence": pa.array(result.confidence.round(4), mask=~result.reached),
            **self._proba_columns(self._names, result),
        }

    def answered(self, rows: pa.Table, result: Prediction, given: np.ndarray) -> pa.Table:
        # Numbered apart, so that a table's own `novelty` does not rename `predicted`.
        novelty = {"novelty": pa.array(result.novelty.round(4))}
        return with_columns(super().answered(rows, result, given), novelty)

    def describe_targets(self, path: str, summary: Summary) -> None:
        kinds = count(len(self._names), "class", "classes")
        summary.add("Model", f"{path}, with {kinds}: {listing(self._names)}", classes=self._names)

    def describe_model(self, summary: Summary) -> None:
        describe_method(self.model, summary, self._basis)

    def describe_answers(self, summary: Summary, unit: str, adjective: str) -> None:
        super().describe_answers(summary, unit, adjective)
        facts = [self._facts(place) for place in range(len(self._names))]
        summary.record(per_class=facts)
        if len(facts) > _MOST_LINES:
            summary.add("Classes", f"the {_WORST} of {len(facts):,} that do worst; --json has all")
            worst = np.argsort(self.model.expected_recall, kind="stable")[:_WORST]
            facts = [facts[place] for place in worst]
        for own in facts:
            summary.add("Class", _in_words(own))

    def advise(
        self, result: BlendedLabelling, given: Labelled, args: argparse.Namespace, summary: Summary
    ) -> None:
        trust.describe_checks(given.labels.origins, given.unit, args, summary)
        trust.describe_groups(result, given, summary)
        trust.describe_gain(result, given.labels.origins, args, summary)

    def _facts(self, place: int) -> dict[str, Any]:
        code, recall = self.model.classes[place], float(self.model.expected_recall[place])
        return {
            "class": self._names[place],
            # `predict` is given no labels.
            "n_labels": int(self._n_labels[code]) if self._n_labels.any() else None,
            "n_predicted": int(self._n_predicted[code]),
            "expected_recall": None if np.isnan(recall) else recall,
        }


def _in_words(facts: dict[str, Any]) -> str:
    n_labels, recall = facts["n_labels"], facts["expected_recall"]
    labels = "" if n_labels is None else f"{count(n_labels, 'label')}, "
    found = "unknown" if recall is None else f"{recall:.0%}"
    return f"{facts['class']}: {labels}{facts['n_predicted']:,} predicted, held-out recall {found}"
