"""Joins the export of an annotation tool to the rows, nodes or images that were annotated.

The tools number their items themselves, so an item is found by its content and not by its `id`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from suffuse import encoding
from suffuse._base import cells
from suffuse._base.errors import InputError
from suffuse._base.keys import row_numbers, texts
from suffuse._base.wording import fold, listing
from suffuse.io.tables import Table
from suffuse.targets import LabelColumn, Mismatch

# Label Studio puts this before the name of a file that is uploaded.
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
# The tools give the text one of these names, whatever it had before.
_TEXT_NAMES = ("text", "data")


def join_export(file: Table, table: Table, n_rows: int, target: str | None) -> LabelColumn:
    """Join `file` to the rows of `table`, by the column `row` of `suggest` or by their cells."""
    own = {fold(name): position for position, name in enumerate(table.data.column_names)}
    fields = {
        _short(name, own): file.data.column(i) for i, name in enumerate(file.data.column_names)
    }
    label = label_column(file, target, {*own, "row", "purpose"})
    fields.pop(_short(label, own))
    if "row" in fields and "row" not in own:
        table.check_row_numbers()
        keys = texts(fields["row"])
        rows = row_numbers(keys, n_rows)
    else:
        pairs = [(name, own[name]) for name in fields if name in own]
        worded = [i for i, kind in enumerate(table.data.schema.types) if cells.is_text(kind)]
        pairs += [(name, i) for name in _TEXT_NAMES if name in fields.keys() - own for i in worded]
        compared = [(n, _keys(fields[n]), _keys(table.data.column(i))) for n, i in pairs]
        keys, rows = _match(file, table.name, compared)
    purposes = np.array(texts(fields.get("purpose", pa.nulls(len(rows)))), object)
    purposes[~np.isin(purposes, ("learn", "check")) | ("purpose" in own)] = ""
    return _column(file, label, rows, keys, f"not in {table.name}", purposes)


def join_export_to_nodes(file: Table, nodes: np.ndarray, target: str | None) -> LabelColumn:
    """Join `file` to `nodes` by its column `node`, or by its texts."""
    names = pa.table({"node": pa.array(map(str, nodes.tolist()), pa.string())})
    return join_export(file, Table("the graph", names), len(nodes), target)


def join_export_to_images(
    file: Table, folder: str, matches: Callable[[str], list[int]], target: str | None
) -> LabelColumn:
    """Join `file` to the images of `folder`, by the longest end of each address that names one."""

    def find(address: str) -> int:
        parts = re.split(r"[/\\]|\?d=", unquote(address))
        ends = [
            *("/".join(parts[i:]) for i in range(len(parts))),
            _UPLOAD_PREFIX.sub("", parts[-1]),
        ]
        found = next(filter(None, map(matches, filter(None, ends))), [])
        return found[0] if len(found) == 1 else -1

    columns = dict(zip(file.data.column_names, map(texts, file.data.columns), strict=True))
    key = max(columns, key=lambda name: sum(map(encoding.is_image_name, columns[name])))
    rows = np.fromiter(map(find, columns[key]), np.intp)
    label = label_column(file, target, {fold(key)})
    return _column(
        file, label, rows, columns[key], f"not one image in {folder}", np.full(len(rows), "")
    )


def _column(
    file: Table, label: str, rows: np.ndarray, keys: list[str], what: str, purposes: np.ndarray
) -> LabelColumn:
    return LabelColumn(
        source=file.name,
        rows=rows,
        cells=file.data.column(label),
        purposes=purposes,
        header=label,
        describe_row=lambda line: f"{keys[line]!r:.60}",
        mismatch=Mismatch(what),
        answers=file.answers(label),
    )


def label_column(file: Table, target: str | None, own: set[str]) -> str:
    """The column `target`, or the only one that annotators may have filled in."""
    assert file.annotations is not None
    names = list(file.annotations.answers)
    named = [name for name in names if target and fold(name) == fold(target)]
    new = [name for name in names if fold(name) not in own]
    repetitive = [n for n in new if 2 * len(set(texts(file.data.column(n)))) <= len(file.data)]
    for choice in (named, names, new, repetitive):
        if len(choice) == 1:
            return choice[0]
    if not names:
        raise InputError(f"{file.name} has no classes that a person chose", code="no_labels")
    raise InputError(
        f"{file.name} may have its labels in {listing(map(repr, new or names))}",
        "name the column with target= (-t)",
        code="ambiguous_export_column",
    )


def _short(name: str, own: dict[str, int]) -> str:
    """Prodigy keeps the other columns of a table under `meta`."""
    return fold(name) if fold(name) in own else fold(name).removeprefix("meta.")


def _keys(column: pa.ChunkedArray) -> list[str]:
    """The tools may change line ends and trailing zeros."""
    words = (" ".join(text.split()) for text in texts(column))
    return [
        text.rstrip("0").rstrip(".") if re.fullmatch(r"-?\d+\.\d+", text) else text
        for text in words
    ]


def _match(
    file: Table, name: str, compared: list[tuple[str, list[str], list[str]]]
) -> tuple[list[str], np.ndarray]:
    """The key and the row of each item. `compared` pairs the file's columns with the table's.

    The key is the column that tells the most items apart, and the others settle its ties.
    """
    assert file.annotations is not None
    usable = [each for each in compared if each[0] != "id" or file.annotations.has_own_ids]
    scores = [len(set(keys) & set(known) - {""}) for _, keys, known in usable]
    best = usable[int(np.argmax(scores))] if any(scores) else None
    # A few repeated texts still name their rows, but a category does not.
    if best is None or (best[0] not in _TEXT_NAMES and 2 * len(set(best[1])) <= len(file.data)):
        raise InputError(
            f"no column of {file.name} tells which rows of {name} were annotated",
            "import the text, a column row, or an id under a name such as item_id, because the "
            "tool writes its own numbers under id",
            code="bad_label_file",
        )
    _, keys, known = best
    places, uses = defaultdict(list), Counter[int]()
    for row, key in enumerate(known):
        places[key].append(row)
    rows = np.full(len(keys), -1)
    for line, key in enumerate(keys):
        if key and key in places:
            ranks = ((-sum(a[line] == b[r] for _, a, b in usable), uses[r], r) for r in places[key])
            rows[line] = row = min(ranks)[-1]
            uses[row] += 1
    return keys, rows
