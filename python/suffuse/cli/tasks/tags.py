"""Any number of tags for each row."""

import argparse
from dataclasses import replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base.wording import count, listing
from suffuse.cli.labelled_inputs import Labelled
from suffuse.cli.summary import Summary, describe_blend
from suffuse.cli.tasks.base import Task
from suffuse.labelling import LabelledTags, TagsModel, label_tags


class Tags(Task):
    """Writes `predicted` in the form that the labels had, and `confidence`."""

    name = "tags"
    refuses = ("precision", "class_prior", "plot")
    model: TagsModel

    @classmethod
    def learn(cls, given: Labelled, args: argparse.Namespace) -> tuple[Self, LabelledTags]:
        result = label_tags(given.data, given.labels.decode(given.y), **given.keywords)
        return cls(replace(result.model, separator=given.labels.separator), args), result

    def columns(self, result: LabelledTags, given: np.ndarray) -> dict[str, pa.Array]:
        # A row is as sure as the least sure of its decisions for or against a tag.
        confidence = np.where(result.has_tag, result.proba, 1 - result.proba).min(axis=1).round(4)
        shown = self.tally.add(result.reached, given, confidence)
        return {
            "predicted": self._written(result.has_tag, shown),
            "confidence": pa.array(confidence, mask=~result.reached),
            **self._proba_columns(self.model.classes, result),
        }

    def describe_targets(self, path: str, summary: Summary) -> None:
        names = [str(tag) for tag in self.model.classes]
        summary.add("Model", f"{path}, with {count(len(names), 'tag')}: {listing(names)}")
        summary.record(tags=names)

    def describe_model(self, summary: Summary) -> None:
        describe_blend(self.model, summary)
        f1 = self.model.expected_f1
        text = "F1 unknown: too few labels" if f1 is None else f"F1 {f1:.2f}, by cross-validation"
        summary.add("Expected", text, expected_f1=f1)

    def _written(self, has_tag: np.ndarray, shown: np.ndarray) -> pa.Array:
        tags, separator = self.model.classes.tolist(), self.model.separator
        # Python allows tags of mixed types.
        as_they_are = separator is None and len(set(map(type, tags))) == 1
        names = pa.array(tags if as_they_are else map(str, tags))
        has_tag = has_tag & shown[:, None]
        offsets = pa.array(np.append(0, has_tag.sum(axis=1).cumsum()), pa.int32())
        chosen = names.take(has_tag.nonzero()[1])
        lists = pa.ListArray.from_arrays(offsets, chosen, mask=pa.array(~shown))
        return lists if separator is None else pc.binary_join(lists, separator)
