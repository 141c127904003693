"""Noisy labels and class names, and how they join the trusted labels in one set of classes."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputError, InputTypeError, warn
from suffuse._base.wording import count, fold, listing
from suffuse.graph import is_missing, read_node_values
from suffuse.targets._classes import class_labels, sorted_classes
from suffuse.targets._labels import Labels, NoLabelsError, Votes
from suffuse.targets._markers import factorize_labels, plain_values, read_markers
from suffuse.targets._spelling import normalize

# The usual names of the columns of votes in long form.
ITEM = re.compile(r"(item|task|question|node|file|image)([ _]?(id|name))?")
SOURCE = re.compile(r"(source|worker|annotator|rater|labell?er|voter|coder)([ _]?(id|name))?")
LABEL = re.compile(r"label|vote|answer|class|category")
# A source may have this many votes that all differ, and that no other source gives.
_MAX_UNIQUE = 20


@dataclass(frozen=True)
class Ballots:
    """The votes of one source as they were given: row `rows[i]` has `values[codes[i]]`."""

    source: Any
    rows: NDArray[np.intp]
    codes: NDArray[np.intp]
    values: list[Any]

    @classmethod
    def read(
        cls, source: Any, given: Any, nodes: NDArray[Any], unlabeled: Any = "auto"
    ) -> "Ballots":
        cells = read_node_values(given, nodes, f"votes[{source!r}]")
        if cells.cells.ndim != 1:
            raise InputError(f"the source {source!r} has several votes for a row", code="bad_shape")
        distinct, codes, is_marker = factorize_labels(cells, read_markers(unlabeled))
        kept, numbers = ~is_marker[codes], np.cumsum(~is_marker) - 1
        return cls(
            source, cells.rows[kept], numbers[codes[kept]], plain_values(distinct[~is_marker])
        )


def vote_columns(votes: Any) -> dict[Any, Any]:
    """Each source's votes, from a frame, a mapping, a matrix or a single sequence."""
    if isinstance(votes, Mapping):
        is_by_source = all(
            np.ndim(each) > 0 or isinstance(each, Mapping) for each in votes.values()
        )
        return dict(votes) if is_by_source else {"votes": votes}
    if hasattr(votes, "iloc") and votes.ndim == 2 and not votes.columns.is_unique:
        problem = f"votes has two columns named {votes.columns[votes.columns.duplicated()][0]!r}"
        raise InputError(problem, "rename one", code="duplicate_names", argument="votes")
    frame = nw.from_native(votes, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return {name: frame.get_column(name).to_native() for name in frame.columns}
    cells = np.array(votes, object) if isinstance(votes, list) else votes
    if np.ndim(cells) == 0:
        problem = f"votes must be a data frame, a mapping or an array, not {votes!r:.60}"
        raise InputTypeError(problem, code="bad_type", argument="votes")
    if np.ndim(cells) == 2:
        return dict(enumerate(np.asarray(cells).T))
    return {getattr(votes, "name", None) or "votes": votes}


def long_columns(columns: dict[Any, Any]) -> list[Any] | None:
    """The columns of items, sources and labels, if their names show a row for each vote."""
    by_name = {fold(str(name)): column for name, column in columns.items()}
    keys, voters, answers = (list(filter(p.fullmatch, by_name)) for p in (ITEM, SOURCE, LABEL))
    found = keys or [name for name in by_name if name in ("id", "row")], voters, answers
    return [by_name[names[0]] for names in found] if all(found) else None


def long_form(columns: dict[Any, Any]) -> tuple[NDArray[Any], dict[Any, Any]] | None:
    """If there is a row for each vote: the items, and each source's votes by item."""
    if (found := long_columns(columns)) is None:
        return None
    items, sources, labels = map(_as_list, found)
    votes: dict[Any, dict[Any, Any]] = {}
    for row, (item, source, label) in enumerate(zip(items, sources, labels, strict=True)):
        if is_missing(item) or is_missing(source):
            raise InputError(f"vote {row + 1:,} has no item or source", code="bad_vote", row=row)
        if not is_missing(label) and votes.setdefault(source, {}).setdefault(item, label) != label:
            raise InputError(
                f"the source {source!r} gives the item {item!r} two labels",
                "keep one, or give them different sources",
                code="conflicting_votes",
                row=row,
            )
    distinct = list(dict.fromkeys(items))
    is_uniform = len(set(map(type, distinct))) == 1
    return np.array(distinct, None if is_uniform else object), votes


def read_ballots(votes: Any, nodes: NDArray[Any], unlabeled: Any = "auto") -> list[Ballots]:
    """The votes of each source on the rows `nodes`, from a table in wide or long form."""
    columns = vote_columns(votes)
    return _read_all((long_form(columns) or (nodes, columns))[1], nodes, unlabeled)


def read_votes_alone(votes: Any, classes: Any, unlabeled: Any) -> tuple[Labels, NDArray[Any]]:
    """Labels that consist of votes, and the names of the items."""
    if isinstance(votes, Labels) and votes.votes is not None:
        named = None if classes is None else read_classes(classes)
        return with_weak_labels(votes, [], votes.votes.n_rows, named), np.arange(votes.votes.n_rows)
    columns = vote_columns(votes)
    if (found := long_form(columns)) is not None:
        items, columns = found
    elif all(isinstance(each, Mapping) for each in columns.values()):
        items = np.array(list(dict.fromkeys(chain.from_iterable(columns.values()))), object)
    else:
        first = next(each for each in columns.values() if not isinstance(each, Mapping))
        items = np.array(first.index) if hasattr(first, "iloc") else np.arange(len(first))
    ballots = _read_all(columns, items, unlabeled)
    if classes is None:
        check_look_like_votes(ballots)
    named = None if classes is None else read_classes(classes)
    labels = with_weak_labels(Labels.empty(), ballots, len(items), named)
    if labels.votes is None or len(labels.votes.rows) == 0:
        raise NoLabelsError("votes holds no vote", "give at least one", code="no_labels")
    return labels, items


def _read_all(columns: dict[Any, Any], nodes: NDArray[Any], unlabeled: Any) -> list[Ballots]:
    if not all(isinstance(each, Mapping) for each in columns.values()):
        return [Ballots.read(source, given, nodes, unlabeled) for source, given in columns.items()]
    # A crowd has hundreds of sources, so the items are looked up once for all of them.
    items = list(dict.fromkeys(chain.from_iterable(columns.values())))
    found = read_node_values(dict(zip(items, range(len(items)), strict=True)), nodes, "votes")
    row_of = dict(zip((items[number] for number in found.cells), found.rows.tolist(), strict=True))
    ballots = []
    for source, given in columns.items():
        own = Ballots.read(source, list(given.values()), np.arange(len(given)), unlabeled)
        ballots.append(
            replace(own, rows=np.array([row_of[item] for item in given], np.intp)[own.rows])
        )
    return ballots


def read_classes(classes: Any) -> dict[Any, str]:
    """The description of each class, which by default is empty."""
    if isinstance(classes, str) or not (isinstance(classes, Mapping) or np.ndim(classes) == 1):
        raise InputTypeError(
            f"classes must be a list of names, or map names to descriptions, not {classes!r:.60}",
            code="bad_type",
            argument="classes",
        )
    names = list(classes) if isinstance(classes, Mapping) else _as_list(classes)
    keys = [_key(name) for name in names if not is_missing(name) and _key(name)]
    if len(set(keys)) < max(len(names), 2):
        raise InputError(
            f"classes must have two or more different names, but has {listing(map(repr, names))}",
            code="bad_argument",
            argument="classes",
        )
    texts = classes.values() if isinstance(classes, Mapping) else [""] * len(names)
    return {n: "" if is_missing(text) else str(text) for n, text in zip(names, texts, strict=True)}


def with_weak_labels(
    labels: Labels,
    ballots: Sequence[Ballots],
    n_rows: int,
    named: dict[Any, str] | None = None,
    warns: bool = True,
) -> Labels:
    """Add votes and named classes. Spellings that differ only in case or type are one class.

    Once classes are named, no others are allowed. A vote for another counts as an abstention.
    """
    named = labels.descriptions if named is None else named
    old = labels.classes.tolist()
    spellings: dict[str, Any] = {}
    for name in list(named) if named else [*old, *(v for each in ballots for v in each.values)]:
        spellings.setdefault(_key(name), name)
    # Trusted labels that differ only in case were told apart on purpose.
    names = list(dict.fromkeys([*spellings.values(), *([] if named else old)]))
    classes = labels.classes if old and set(names) == set(old) else sorted_classes(names)
    exact = {name: code for code, name in enumerate(classes.tolist())}

    def codes_of(values: list[Any]) -> NDArray[np.intp]:
        found = (exact.get(each, exact.get(spellings.get(_key(each)), -1)) for each in values)
        return np.fromiter(found, np.intp, len(values))

    for name in np.array(old, object)[codes_of(old) < 0][:1]:
        raise InputError(
            f"a label is {name!r}, which is not among the classes {listing(map(repr, exact))}",
            "add it to them",
            code="unknown_class",
            name=name,
        )
    earlier = labels.votes or Votes.none(n_rows)
    parts = [(earlier.rows, earlier.source_ids, codes_of(old)[earlier.codes])]
    for number, each in enumerate(ballots, len(earlier.sources)):
        codes = codes_of(each.values)
        if warns and len(unknown := np.flatnonzero(codes < 0)):
            _warn_of_unknown(each, unknown)
        kept = codes[each.codes] >= 0
        parts.append((each.rows[kept], np.full(kept.sum(), number), codes[each.codes[kept]]))
    rows, source_ids, vote_codes = map(np.concatenate, zip(*parts, strict=True))
    sources = (*earlier.sources, *(each.source for each in ballots))
    votes = Votes(sources, rows, source_ids, vote_codes, n_rows)
    values = np.zeros((len(labels), len(classes)))
    np.add.at(values.T, codes_of(old), labels.values.T)
    is_same = classes.tolist() == old
    return replace(
        labels,
        classes=classes,
        values=values,
        votes=votes if votes.sources else None,
        descriptions=named,
        marker=labels.marker
        if old
        else class_labels(labels.rows, labels.rows, classes, n_rows).marker,
        arrow_classes=labels.arrow_classes if is_same else None,
    )


def class_position(classes: NDArray[Any], name: Any) -> int | None:
    """The position of the class `name`, which may be spelt in another case or type."""
    names = classes.tolist()
    keys = list(map(_key, names))
    return (
        names.index(name)
        if name in names
        else keys.index(_key(name))
        if _key(name) in keys
        else None
    )


def check_look_like_votes(ballots: Sequence[Ballots], max_own: int = _MAX_UNIQUE) -> None:
    """Refuse a column of ids, texts or names of sources, whose cells would all become classes."""
    ballots = [each for each in ballots if each.values]
    n_sources = Counter(_key(value) for each in ballots for value in each.values)
    for each in sorted(ballots, key=lambda each: -len(each.values)):
        most = max_own if len(ballots) > 1 else max(_MAX_UNIQUE, 0.9 * len(each.rows))
        n_own = sum(n_sources[_key(value)] == 1 for value in each.values)
        if n_own > max(most, 0.9 * len(each.values)):
            raise InputError(
                f"the source {each.source!r} does not seem to hold votes: it has "
                f"{listing((f'{value!r:.30}' for value in each.values), 3)}, which no other has",
                "leave it out, or name the classes; for one vote a line, name the columns item, "
                "source and label",
                code="not_votes",
                column=each.source,
            )


def _warn_of_unknown(ballots: Ballots, unknown: NDArray[np.intp]) -> None:
    is_unknown = np.isin(ballots.codes, unknown)
    warn(
        f"the source {ballots.source!r} gave {count(int(is_unknown.sum()), 'label')} outside the "
        f"classes, such as {ballots.values[unknown[0]]!r:.60}",
        "it is taken to abstain there",
        code="unknown_votes",
        column=ballots.source,
        row=int(ballots.rows[is_unknown][0]),
    )


def _key(value: Any) -> str:
    """A column of integers with gaps holds floats, and a file holds texts."""
    is_whole = isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer()
    return normalize(str(int(float(value)) if is_whole else value))


def _as_list(column: Any) -> list[Any]:
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(column, method):
            return list(getattr(column, method)())
    return list(column)
