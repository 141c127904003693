"""Turns the classification exports of Label Studio, doccano and Prodigy into one row an item.

A column has the value that all of an item's annotators agree on. Their own answers are kept apart,
so that they can become votes. The tools' bookkeeping and the predictions of models are dropped.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa

from suffuse._base.errors import InputError
from suffuse._base.wording import count
from suffuse.io.sources import open_zip
from suffuse.io.tables.formats import unknown_format_error
from suffuse.io.tables.json_records import Record, records_to_table, values_to_array
from suffuse.targets import split_tags

_STUDIO_MARKS = {"annotation_id", "annotator", "lead_time", "id"}
_STUDIO_BOOKKEEPING = {*_STUDIO_MARKS, "created_at", "updated_at", "agreement", "history"} - {"id"}
_STUDIO_VALUES = ("choices", "taxonomy", "rating", "number")
_PRODIGY_BOOKKEEPING = {
    *("accept", "answer", "label", "options", "config", "score", "priority"),
    *("spans", "tokens", "versions", "sessions", "default", "flagged"),
}
_DOCCANO_MEMBER = re.compile(r"[^/]+\.(jsonl?|csv)")
_NO_ANSWER, _NOT_A_CLASS = "cancelled, ignored or rejected answer", "marked region or free text"
_REPLACED = "imported label"


class _Answer(NamedTuple):
    """What one annotator saw and chose. Each of the `labels` is a number or a sorted list."""

    item: Any
    annotator: Any
    fields: Record
    labels: Record


@dataclass(frozen=True)
class Annotations:
    """For each column that may hold labels, each annotator's rows and cells.

    Unless `has_own_ids`, the column `id` is the tool's, and does not match the user's other files.
    """

    answers: dict[str, list[tuple[str, np.ndarray, pa.Array]]]
    has_own_ids: bool


Tool = Callable[[list[Record], Counter[str]], Iterator[_Answer]]


def find_tool(record: Record) -> Tool | None:
    """The reader for the export that starts with `record`, if it is one."""
    keys = record.keys()
    if isinstance(record.get("data"), dict) and isinstance(_studio_annotations(record), list):
        return _label_studio
    if keys >= _STUDIO_MARKS:
        return _label_studio_flat
    if keys >= {"_input_hash", "answer"}:
        return _prodigy
    has_labels = "id" in keys and keys & {"label", "cats"} and keys & {"text", "data", "filename"}
    has_comments = isinstance(record.get("Comments"), list) or [*keys][-1:] == ["Comments"]
    # Older releases write no comments.
    is_older = len(keys) == 3 and isinstance(record.get("label"), list)
    return _doccano if has_labels and (has_comments or is_older) else None


def doccano_members(
    name: str, start: bytes, open_source: Callable[[], pa.NativeFile]
) -> dict[str, bytes]:
    """The files in a zip file that may be doccano's export. Any other file has none."""
    if re.match(rb"(?s)PK\x03\x04.{26}[^/\[]+?\.(json|csv)", start[:300]):
        with suppress(BadZipFile, RuntimeError):
            archive = open_zip(name, open_source().read())
            if all(map(_DOCCANO_MEMBER.fullmatch, archive.namelist())):
                members = {member: archive.read(member) for member in archive.namelist()}
                return {member: content for member, content in members.items() if content.strip()}
    return {}


def read_export(
    name: str, files: dict[str, list[Record]], notes: list[str]
) -> tuple[pa.Table, Annotations]:
    """Read the records of one file, whose key is "", or of the file of each annotator."""
    skipped, items = Counter[str](), defaultdict[Any, dict[str, _Answer]](dict)
    for annotator, records in files.items():
        if records and (tool := find_tool(records[0])) is None:
            raise unknown_format_error(name, "an archive")
        try:
            for answer in tool(records, skipped) if records and tool else ():
                who = answer.annotator if answer.annotator not in (None, "") else annotator
                items[answer.item][str(who)] = answer  # A later answer corrects an earlier one.
        except (AttributeError, LookupError, TypeError) as error:
            raise InputError(
                f"{name} starts like the export of an annotation tool, but a record differs "
                f"({error!r})",
                "export it again",
                code="malformed_file",
            ) from None
    if not items:
        raise InputError(f"{name} has no rows", code="no_rows")
    notes += [count(n, what) for what, n in skipped.items() if n]
    first = next(records[0] for records in files.values() if records)
    has_own_ids = isinstance(first.get("data"), dict) and "id" in first["data"]
    return _by_item(name, list(items.values()), has_own_ids or "_input_hash" in first)


def _by_item(
    name: str, items: list[dict[str, _Answer]], has_own_ids: bool
) -> tuple[pa.Table, Annotations]:
    rows = [dict(next(iter(answers.values())).fields) for answers in items]
    given = defaultdict[str, list[tuple[int, str, Any]]](list)
    for row, answers in enumerate(items):
        for annotator, answer in answers.items():
            for key, value in answer.labels.items():
                cells = given[key]  # The column exists even if no answer fills it.
                if value is not None:
                    cells.append((row, annotator, value))
    columns = {}
    for key, cells in given.items():
        if all(type(value) is list and len(value) == 1 for _, _, value in cells):
            cells = [(row, annotator, value[0]) for row, annotator, value in cells]
        agreed: dict[int, Any] = {}
        lines = defaultdict(list)
        for line, (row, annotator, value) in enumerate(cells):
            agreed[row] = value if agreed.get(row, value) == value else None
            lines[annotator].append(line)
        for row, record in enumerate(rows):
            record[key] = agreed.get(row)
        values = values_to_array(name, [value for _, _, value in cells])
        numbers = np.array([row for row, _, _ in cells], np.intp)
        columns[key] = [(who, numbers[own], values.take(own)) for who, own in lines.items()]
    return records_to_table(name, rows), Annotations(columns, has_own_ids)


def _studio_annotations(task: Record) -> Any:
    return task.get("annotations", task.get("completions"))


def _label_studio(tasks: list[Record], skipped: Counter[str]) -> Iterator[_Answer]:
    names = set[str]()
    for row, task in enumerate(tasks):
        fields = {"id": task.get("id"), **task["data"]}
        given = _studio_annotations(task) or []
        done = [each for each in given if not (each.get("was_cancelled") or each.get("skipped"))]
        skipped[_NO_ANSWER] += len(given) - len(done)
        if not done:
            yield _Answer(row, None, fields, {})
        for each in sorted(done, key=_creation):
            labels = {}
            for result in each["result"]:
                if (value := _studio_value(result.get("value"))) is None:
                    skipped[_NOT_A_CLASS] += 1
                else:
                    labels[result["from_name"]] = value
            who = each.get("completed_by")
            who = who.get("email") or who.get("id") if isinstance(who, dict) else who
            names.update(labels)
            yield _Answer(row, who, fields, labels)
    imported = (task["data"].get(name) for name in names for task in tasks)
    skipped[_REPLACED] += sum(cell not in (None, "") for cell in imported)


def _label_studio_flat(lines: list[Record], skipped: Counter[str]) -> Iterator[_Answer]:
    """JSON-MIN and CSV have a line for each annotation, and do not say which columns are labels.

    Those that tasks without an annotation fill are not. Any other may be.
    """
    bare = [line for line in lines if line.get("annotation_id") in (None, "")]
    known = {"id", *(key for line in bare for key, cell in line.items() if cell not in (None, ""))}
    keys = [k for k in dict.fromkeys(chain.from_iterable(lines)) if k not in _STUDIO_BOOKKEEPING]
    known |= {
        k for line in lines for k, v in line.items() if type(v) is dict and not _studio_value(v)
    }
    fields = {line["id"]: {key: line.get(key) for key in keys} for line in lines}
    yield from (_Answer(item, None, each, {}) for item, each in fields.items())
    for line in sorted(lines, key=_creation):
        if line.get("annotation_id") not in (None, ""):
            labels = {key: _studio_cell(line.get(key)) for key in keys if key not in known}
            yield _Answer(line["id"], line["annotator"], fields[line["id"]], labels)


def _creation(annotation: Record) -> str:
    return str(annotation.get("created_at") or "")


def _studio_cell(cell: Any) -> Any:
    """One choice is written as text, and anything else as its value in the full export."""
    if isinstance(cell, str) and re.match(rf'\[?\{{"({"|".join(_STUDIO_VALUES)})":', cell):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    if isinstance(cell, str):
        return [cell] if cell else None
    value = _studio_value(cell[0] if isinstance(cell, list) and len(cell) == 1 else cell)
    return cell if value is None and not isinstance(cell, dict) else value


def _studio_value(value: Any) -> Any:
    """The classes or the number in a result, unless it is about a region of the item."""
    if not isinstance(value, dict) or "start" in value or "x" in value or "points" in value:
        return None
    found = value.get("choices") or next((value[k] for k in _STUDIO_VALUES if k in value), None)
    if type(found) is list and len(found) == 1 and type(found[0]) is str:
        return found
    if isinstance(found, list):
        return _sorted([" > ".join(each) if isinstance(each, list) else each for each in found])
    return found


def _prodigy(tasks: list[Record], skipped: Counter[str]) -> Iterator[_Answer]:
    """The binary interface asks about each label in a task of its own."""
    verdicts = defaultdict[Any, dict[Any, bool]](dict)
    for task in tasks:
        item, who = task["_input_hash"], task.get("_annotator_id") or task.get("_session_id")
        is_accepted, is_choice = task["answer"] == "accept", "accept" in task or "options" in task
        skipped[_NO_ANSWER] += not is_accepted
        skipped[_NOT_A_CLASS] += is_accepted and not is_choice and "label" not in task
        if is_choice and is_accepted:
            verdicts[item, who] = dict.fromkeys(task.get("accept") or [], True)
        elif not is_choice and "label" in task and task["answer"] != "ignore":
            verdicts[item, who][task["label"]] = is_accepted
        chosen = _sorted([label for label, is_true in verdicts[item, who].items() if is_true])
        if is_accepted and (task.get("config") or {}).get("choice_style") == "multiple":
            chosen = chosen or []
        fields = {k: v for k, v in task.items() if k not in _PRODIGY_BOOKKEEPING and k[:1] != "_"}
        if isinstance(meta := fields.get("meta"), dict):
            fields["meta"] = {k: v for k, v in meta.items() if k not in ("score", "pattern")}
        yield _Answer(item, who, fields, {"label": chosen})


def _doccano(examples: list[Record], skipped: Counter[str]) -> Iterator[_Answer]:
    """An example that nobody has labelled has an empty list. CSV joins its labels with #."""
    key = "cats" if "cats" in examples[0] else "label"
    # doccano never writes null, so a file that has one means "no tags" by an empty list.
    no_label: list[str] | None = [] if any(each.get(key) is None for each in examples) else None
    seen = Counter[Any]()
    for example in examples:
        given = example.get(key)
        given = split_tags(given, "#") if isinstance(given, str) else given
        labels = [label for label in given or [] if not isinstance(label, list | dict)]
        skipped[_NOT_A_CLASS] += len(given or []) - len(labels)
        seen[example["id"]] += 1  # Imported ids replace doccano's, and may repeat.
        chosen = None if given is None else _sorted(labels) or no_label
        yield _Answer((example["id"], seen[example["id"]]), None, example, {key: chosen})


def _sorted(labels: list[Any]) -> list[Any] | None:
    return sorted(set(labels), key=str) or None
