"""`Labels`: the given labels, each with its source, purpose and group."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputError
from suffuse._base.statistics import design_effect

TaskName = Literal["classes", "values", "tags"]
# "check" rows were drawn at random, "learn" rows were suggested or labelled in bulk.
Purpose = Literal["check", "learn", ""]
NO_GROUP = -1


class NoLabelsError(InputError):
    """Every entry of `y` is unlabelled."""


class Source(NamedTuple):
    """Who or what gave labels. Only those of a trusted source are taken to be true."""

    name: str
    trusted: bool = True


@dataclass(frozen=True, eq=False)
class Votes:
    """Noisy labels: the source `source_ids[i]` gave row `rows[i]` the class `codes[i]`."""

    sources: tuple[Any, ...]
    rows: NDArray[np.intp]
    source_ids: NDArray[np.intp]
    codes: NDArray[np.intp]
    n_rows: int

    @classmethod
    def none(cls, n_rows: int) -> Self:
        empty = np.empty(0, np.intp)
        return cls((), empty, empty, empty, n_rows)

    def only(self, kept: NDArray[np.bool_]) -> Self:
        """The votes of a mask."""
        return replace(
            self, rows=self.rows[kept], source_ids=self.source_ids[kept], codes=self.codes[kept]
        )

    def by_source(self, nodes: NDArray[Any], classes: NDArray[Any]) -> dict[Any, dict[Any, Any]]:
        """For each source, a mapping from the names of rows to those of classes."""
        found: dict[Any, dict[Any, Any]] = {source: {} for source in self.sources}
        triples = self.source_ids.tolist(), nodes[self.rows].tolist(), classes[self.codes].tolist()
        for number, node, name in zip(*triples, strict=True):
            found[self.sources[number]][node] = name
        return found


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Labels:
    """The labelled rows. Each label has a value, a source, a purpose and a group.

    `read_labels` returns one, and every function that takes labels accepts it as `y`.

    Attributes
    ----------
    task : {"classes", "values", "tags"}
        What kind of target the labels are.
    rows : ndarray of shape (n,)
        The positions of the labelled rows, in ascending order.
    values : ndarray of shape (n, n_targets)
        Class probabilities, one number, or a 0 or 1 for each tag.
    classes : ndarray
        The names of the classes or tags; empty for values.
    sources, source_ids
        The sources, and the position of each label's source among them.
    purposes : ndarray of shape (n,)
        "check" for a row drawn at random, "learn" for one that was suggested or labelled in bulk,
        and "" where that is not known.
    groups : ndarray of shape (n,)
        Labels with the same number stay in one fold. A label on its own has -1.
    marker : object
        The value that stands for "no label" in a result.
    separator : str or None
        What stood between the tags, if they came as texts.
    column : str or None
        The column of the data that held labels. It is not used as a feature.
    skipped_checks : ndarray
        The rows that were drawn as checks, but have no label.
    markers_found : tuple of str
        The cells of a file that were read as "no label".
    grouped_share : float or None
        If the rows come in groups: the share of the unlabelled ones whose group has a label.
    votes : Votes or None
        The labels of noisy sources, of which a row may have several. They never judge accuracy.
    descriptions : dict
        If the classes were named, the description of each, which may be empty.
    arrow_classes : pyarrow.Array or None
        The classes in the type that they had in a file.
    """

    task: TaskName
    rows: NDArray[np.intp]
    values: NDArray[np.float64]
    classes: NDArray[Any]
    sources: tuple[Source, ...]
    source_ids: NDArray[np.intp]
    purposes: NDArray[np.str_]
    groups: NDArray[np.intp]
    marker: Any = None
    separator: str | None = None
    column: str | None = None
    skipped_checks: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))
    markers_found: tuple[str, ...] = ()
    grouped_share: float | None = None
    votes: Votes | None = None
    descriptions: dict[Any, str] = field(default_factory=dict)
    arrow_classes: Any = None

    @classmethod
    def of(
        cls,
        task: TaskName,
        rows: NDArray[np.intp],
        values: NDArray[np.float64],
        classes: NDArray[Any],
        **fields: Any,
    ) -> Self:
        """Labels that by default come from the user's `y`, with no known purpose or group."""
        defaults: dict[str, Any] = {
            "sources": (Source("y"),),
            "source_ids": np.zeros(len(rows), np.intp),
            "purposes": np.full(len(rows), "", "U5"),
            "groups": np.full(len(rows), NO_GROUP, np.intp),
        }
        return cls(task=task, rows=rows, values=values, classes=classes, **(defaults | fields))

    @classmethod
    def empty(cls) -> Self:
        return cls.of("classes", np.empty(0, np.intp), np.empty((0, 0)), np.empty(0))

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        sources = [source.name for source in self.sources]
        return f"Labels(task={self.task!r}, n_labels={len(self)}, sources={sources})"

    @property
    def codes(self) -> NDArray[np.intp]:
        """The position in `classes` of each label's most probable class."""
        return self.values.argmax(axis=1) if len(self) else np.empty(0, np.intp)

    @property
    def class_names(self) -> list[str]:
        """The classes or tags as text."""
        if self.arrow_classes is None:
            return list(map(str, self.classes))
        return [name.strip() for name in self.arrow_classes.cast("string").to_pylist()]

    def texts(self) -> dict[int, str]:
        """The name of the class of each labelled row."""
        names = self.class_names
        return {int(row): names[code] for row, code in zip(self.rows, self.codes, strict=True)}

    @property
    def latest_rows(self) -> NDArray[np.intp] | None:
        """The rows that only the last source labels, or None if no earlier source labels any."""
        *earlier, last = self.sources
        # The bulk labels of a file are a source of their own, under its name.
        is_part = [source == (last.name, False) for source in earlier]
        is_latest = np.array([*is_part, True])[self.source_ids]
        return None if is_latest.all() else self.rows[is_latest]

    @property
    def class_shares(self) -> NDArray[np.float64]:
        """The share of each class or tag among the labels."""
        return self.values.sum(axis=0) / max(len(self), 1)

    def rows_with(self, purpose: Purpose) -> NDArray[np.intp]:
        return self.rows[self.purposes == purpose]

    def with_purpose(self, rows: NDArray[np.intp], purpose: Purpose) -> Self:
        purposes = np.where(np.isin(self.rows, rows), purpose, self.purposes)
        return replace(self, purposes=purposes)

    def with_groups(self, groups: NDArray[np.intp]) -> Self:
        """The same labels, given the number of the group of every row, labelled or not."""
        own, others = groups[self.rows], np.delete(groups, self.rows)
        share = float(np.isin(others, own[own != NO_GROUP]).mean()) if len(others) else 0.0
        merged = np.where(own == NO_GROUP, self.groups, own + self.groups.max(initial=-1) + 1)
        return replace(self, groups=merged, grouped_share=share)

    def with_bulk(self, source: str, rows: NDArray[np.intp], actions: NDArray[np.intp]) -> Self:
        """The same labels, given that `source` labelled `rows[i]` in the bulk action `actions[i]`.

        They become an untrusted source, and each action a group. Other rows have `NO_GROUP`.
        """
        is_bulk = (actions != NO_GROUP) & np.isin(rows, self.rows)
        if not is_bulk.any():
            return self
        places = np.searchsorted(self.rows, rows[is_bulk])
        source_ids, groups = self.source_ids + 1, self.groups.copy()
        source_ids[places], groups[places] = 0, actions[is_bulk] + groups.max() + 1
        sources = (Source(source, trusted=False), *self.sources)
        return replace(self, sources=sources, source_ids=source_ids, groups=groups)

    def without(self, rows: NDArray[np.intp]) -> Self:
        """All but the labels of `rows`, and the classes or tags that then have none."""
        kept = ~np.isin(self.rows, rows)
        values, classes = self.values[kept], self.classes
        if self.task != "values" and not self.is_weak:
            present = values.any(axis=0)
            values, classes = values[:, present], classes[present]
        return replace(
            self,
            rows=self.rows[kept],
            values=values,
            classes=classes,
            source_ids=self.source_ids[kept],
            purposes=self.purposes[kept],
            groups=self.groups[kept],
            arrow_classes=self.arrow_classes if len(classes) == len(self.classes) else None,
        )

    @property
    def is_weak(self) -> bool:
        """Whether there are votes or named classes besides the trusted labels."""
        return self.votes is not None or bool(self.descriptions)

    @property
    def has_checks(self) -> bool:
        """Whether some trusted labels are known to have been drawn at random."""
        return bool((self._is_trusted & (self.purposes == "check")).any())

    @property
    def validation_rows(self) -> NDArray[np.intp]:
        """The rows that estimates and promises may rest on. This is the only rule for that.

        They are the trusted checks, if there are any. Otherwise they are all trusted labels,
        which must then pass a test for sampling bias. There are none if some of those labels were
        suggested, because the suggestions avoided the others, so neither kind is a random sample.
        """
        trusted = self._is_trusted
        if self.has_checks:
            return self.rows[trusted & (self.purposes == "check")]
        return self.rows[trusted & ~(self.purposes == "learn").any()]

    @property
    def design_effect(self) -> float:
        """How many of the validation rows count as one, because they come in groups."""
        return design_effect(self.groups[np.isin(self.rows, self.validation_rows)])

    @property
    def action_sizes(self) -> NDArray[np.intp]:
        """For each label, how many were given in the same bulk action; 1 for any other."""
        is_bulk, sizes = ~self._is_trusted & (self.groups != NO_GROUP), np.ones(len(self), np.intp)
        sizes[is_bulk] = np.bincount(self.groups[is_bulk])[self.groups[is_bulk]]
        return sizes

    @property
    def _is_trusted(self) -> NDArray[np.bool_]:
        return np.array([source.trusted for source in self.sources], bool)[self.source_ids]
