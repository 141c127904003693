"""Joins a label file to the rows, images or nodes that it names. The labels are not parsed yet."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base import cells
from suffuse._base.errors import InputError
from suffuse._base.keys import ROW_NUMBER, find_nodes, find_rows, row_numbers, texts
from suffuse._base.wording import fold, listing

_NODE_NAMES = ("node", "id", "node id", "node_id", "vertex", "name")
_LABEL_NAMES = ("label", "class", "target", "category", "group", "community")
# A first line with none of these words, and no node, may be a label for a mistyped node.
_HEADER_WORD = re.compile(
    r"(.*[ _.])?(id|name|node|vertex|key|who|user|person|member|account|item|label|class|target"
    r"|category|group|community|cluster|type|kind|side|team|club|party|topic|colou?r)s?|"
)
# `suggest` and `audit` write row_2 or purpose_2 if the table has such a column of its own.
ROW = re.compile(r"row(_\d+)?")
PURPOSE = re.compile(r"purpose(_\d+)?")
_PURPOSES = ("learn", "check")
FILE_NAME = re.compile(r"(?i).+\.(png|jpe?g?|jfif|webp|gif|bmp|tiff?|heic|avif|svg)")


class Table(Protocol):
    """What this package needs of `suffuse.io.Table`. A label file is read with no header."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def name(self) -> str: ...
    @property
    def data(self) -> pa.Table: ...
    @property
    def check_row_numbers(self) -> Callable[[], None]: ...
    def position(self, column: str) -> int: ...


class ImageIndex(Protocol):
    """Looks up the images of a folder by path or name."""

    def matches(self, name: str) -> list[int]: ...
    def rows(self, names: Sequence[str]) -> np.ndarray: ...


class Mismatch(NamedTuple):
    """The parts of the error for a key that matches no row."""

    what: str = ""
    remedy: str | None = None
    code: str = "unknown_row"


@dataclass(frozen=True, kw_only=True)
class LabelColumn:
    """The label cells of one source. Line i is for the row `rows[i]`, or -1 if none matches."""

    source: str
    rows: np.ndarray
    cells: pa.ChunkedArray
    purposes: np.ndarray
    header: str | None = None
    # How a message refers to the row of a line.
    describe_row: Callable[[int], str]
    mismatch: Mismatch = field(default_factory=Mismatch)
    # Only for a review file: the rows whose labels in other sources it replaces or withdraws.
    overridden: np.ndarray | None = None
    # Only for a review file: the number of each line's bulk action, as in `Labels.with_bulk`.
    actions: np.ndarray | None = None
    # Only for the export of an annotation tool: each annotator's name, lines and cells.
    answers: Sequence[tuple[str, np.ndarray, pa.Array]] = ()


def some_lines(column: LabelColumn, source: str, lines: np.ndarray, cells: Any) -> LabelColumn:
    """The source that gives `cells` to the rows of these `lines` of `column`."""
    return replace(
        column,
        source=source,
        rows=column.rows[lines],
        cells=cells,
        describe_row=lambda line: column.describe_row(lines[line]),
    )


def own_column(data: pa.Table, name: str) -> LabelColumn:
    """The labels in a column of the data itself."""
    return LabelColumn(
        source=f"column {name!r}",
        rows=np.arange(len(data)),
        cells=data.column(name),
        purposes=np.full(len(data), ""),
        header=name,
        describe_row=lambda row: f"data row {row + 1}",
    )


def join_rows(
    file: Table, table: Table, n_rows: int, target: str | None, is_id: Callable[[str], bool]
) -> LabelColumn:
    """Join `file` to the rows of `table`, on a shared column or by row number.

    `is_id` tells from a column's name whether it identifies rows.
    """

    def is_header(top: list[str]) -> bool:
        # The output of `suggest` starts with the table's column names, which may be numbers.
        is_excerpt = len(top) > 2 and any(ROW.fullmatch(fold(text)) for text in top)
        return is_excerpt or not ROW_NUMBER.match(top[0])

    own = {fold(name): table.data.column(i) for i, name in enumerate(table.data.column_names)}
    lines, header, purposes = _split(file, is_header, target, own)
    shared = [i for i, name in enumerate(header) if name in own and name != fold(target or "\0")]
    ids = [i for i in shared if is_id(lines.column_names[i])]
    numbers = [i for i, name in enumerate(header) if ROW.fullmatch(name) and name not in own]
    keys = ids or [i for i in shared if i == 0 or header[i] not in _LABEL_NAMES]
    starts_with_number = ROW_NUMBER.match("".join(texts(lines.column(0)[:1])))
    if not ids and shared == [1] and len(header) == 2 and starts_with_number:
        keys = []  # The file has row numbers, and labels under the name of the table's own column.
    key = (numbers[::-1] or keys or [0])[0]
    given = texts(lines.column(key))
    if keys and not numbers:
        title = lines.column_names[key]
        rows = find_rows(given, own[header[key]], title)
        mismatch = Mismatch(f"not in the column {title!r}")
        names = [f"{title} {text!r}" for text in given]
    else:
        table.check_row_numbers()
        rows = row_numbers(given, n_rows)
        mismatch = Mismatch(
            f"no row number from 0 to {n_rows - 1}",
            "to join on a column of the table, put its name in the header",
        )
        names = [f"row {row if row >= 0 else repr(t)}" for row, t in zip(rows, given, strict=True)]
        if numbers:
            id_columns = [(lines.column(i), header[i]) for i in ids]
        else:  # The header may call the table's ids by another name.
            is_vague = bool(header) and header[key] not in ("", "index", "unnamed: 0")
            id_columns = [(lines.column(key), name) for name in own if is_vague and is_id(name)]
        for column, name in id_columns:
            _check_ids_agree(rows, texts(column), own[name], name, file.name)

    others = [i for i in range(lines.num_columns) if i != key]
    new = [i for i in others if i not in shared]
    filled_in = [i for i in shared if _is_filled_in(lines.column(i), own[header[i]], rows)]
    usual = _named(header, others, _LABEL_NAMES)[:1]
    named = _named(header, others, [fold(target)] if target else [])
    choices = [named, others, [i for i in usual if i in new], filled_in, new, usual]
    label = _choose_label_column(file, lines, choices)
    return LabelColumn(
        source=file.name,
        rows=rows,
        cells=lines.column(label),
        purposes=purposes,
        header=lines.column_names[label] if header else None,
        describe_row=names.__getitem__,
        mismatch=mismatch,
    )


def join_images(
    file: Table,
    folder: str,
    images: ImageIndex,
    target: str | None,
    is_image_name: Callable[[str], bool],
) -> LabelColumn:
    """Join `file` to the `images` of `folder` by path or name."""

    def is_header(top: list[str]) -> bool:
        if any(map(FILE_NAME.fullmatch, top)):
            return False
        return not images.matches(top[0]) or fold(top[-1]) in _LABEL_NAMES

    lines, header, purposes = _split(file, is_header, target, {})
    key = int(np.argmax([sum(map(is_image_name, texts(column))) for column in lines.columns]))
    if header and ROW.fullmatch(header[key]):
        raise InputError(
            f"{file.name} numbers rows, but a folder has none",
            "give the files' names",
            code="bad_label_file",
        )
    others = [i for i in range(lines.num_columns) if i != key]
    named = [] if target is None else [replace(file, data=lines).position(target)]
    choices = [named, others, _named(header, others, _LABEL_NAMES)[:1]]
    label, given = _choose_label_column(file, lines, choices), texts(lines.column(key))
    return LabelColumn(
        source=file.name,
        rows=images.rows(given),
        cells=lines.column(label),
        purposes=purposes,
        describe_row=lambda line: repr(given[line]),
        mismatch=Mismatch(f"no image in {folder}"),
    )


def join_nodes(
    file: Table, nodes: np.ndarray, target: str | None = None, key_name: str | None = None
) -> LabelColumn:
    """Join `file` to `nodes` by name. The names are in its column `key_name`, if it has one."""
    key_names = _NODE_NAMES if key_name is None else (fold(key_name), *_NODE_NAMES)

    def is_header(top: list[str]) -> bool:
        words = [fold(text).lstrip("#% ") for text in top]
        if target is not None or (words[0] in key_names and set(words) & set(_LABEL_NAMES)):
            return True
        if ROW_NUMBER.fullmatch(top[0]) or find_nodes(top[:1], nodes)[0] >= 0:
            return False
        is_usual = words[0] in key_names or any(map(_HEADER_WORD.fullmatch, words))
        return nodes.dtype.kind in "iuf" or is_usual

    is_comment = pc.match_substring_regex(pa.array(texts(file.data.column(0))), r"^[#%]+(\s|$)")
    file = replace(file, data=file.data.filter(pc.invert(is_comment)))
    lines, header, purposes = _split(file, is_header, target, {})
    every = range(lines.num_columns)
    named = [] if target is None else [replace(file, data=lines).position(target)]
    key = (_named(header, [i for i in every if i not in named], key_names) or [0])[0]
    others = [i for i in every if i != key]
    usual = _named(header, others, _LABEL_NAMES)
    # In Gephi's node table, Label is the display name of each node.
    if header[:2] == ["id", "label"] and len(lines.column(1).unique()) == len(lines):
        usual = [i for i in usual if i != 1]
    label = _choose_label_column(file, lines, [named, others, usual[:1]])
    given = texts(lines.column(key))
    rows = find_nodes(given, nodes)
    mismatch = Mismatch("no node of the graph", code="unknown_node")
    if not header and rows[:1].min(initial=0) < 0:
        remedy = "if the first line is a header, name its column of labels with target="
        mismatch = Mismatch(mismatch.what, remedy, "unknown_node_or_header")
    return LabelColumn(
        source=file.name,
        rows=rows,
        cells=lines.column(label),
        purposes=purposes,
        header=lines.column_names[label] if header else None,
        describe_row=lambda line: repr(given[line]),
        mismatch=mismatch,
    )


def _split(
    file: Table,
    is_header: Callable[[list[str]], bool],
    target: str | None,
    own: Mapping[str, pa.ChunkedArray],
) -> tuple[pa.Table, list[str], np.ndarray]:
    """The file's lines without empty columns, its folded header (if any), and their purposes."""
    lines, has_header = file.data, True
    # Parquet declares its column names; those of a text file are 1, 2, 3 and so on.
    if lines.column_names == [str(i + 1) for i in range(lines.num_columns)]:
        lines = lines.select([i for i, column in enumerate(lines.columns) if any(texts(column))])
        if lines.num_columns == 0:
            raise InputError(f"{file.name} has no rows", code="no_rows")
        top = [texts(column[:1])[0] for column in lines.columns]
        if has_header := is_header(top):
            lines = lines[1:].rename_columns(top)
    lines, purposes = _split_purposes(lines, file.name, target, own)
    return lines, list(map(fold, lines.column_names)) if has_header else [], purposes


def _split_purposes(
    lines: pa.Table, source: str, target: str | None, own: Mapping[str, pa.ChunkedArray]
) -> tuple[pa.Table, np.ndarray]:
    """Remove the column `purpose` that `suggest` writes, and give each line's purpose or "".

    A column of that name is left alone if it is the target, or a copy of the table's `own`.
    """
    for number, name in reversed(list(enumerate(map(fold, lines.column_names)))):
        if not PURPOSE.fullmatch(name) or name == fold(target or ""):
            continue
        words = _folded(lines.column(number))
        is_purpose = np.isin(words, _PURPOSES)
        if 2 * is_purpose.sum() <= np.count_nonzero(words):
            continue
        if name in own and np.isin(_folded(own[name]), _PURPOSES).any():
            continue
        for word in words[~is_purpose & (words != "")][:1]:
            raise InputError(
                f"{source} has {word!r} in its column {lines.column_names[number]!r}",
                "a purpose is learn, check or empty",
                code="bad_purpose",
                column=lines.column_names[number],
            )
        if lines.num_columns < 3:
            raise InputError(
                f"{source} has no labels yet",
                "add a column named label, and fill it in",
                code="no_labels",
            )
        return lines.remove_column(number), words
    return lines, np.full(len(lines), "")


def _folded(column: pa.ChunkedArray) -> np.ndarray:
    return np.array([fold(text) for text in texts(column)], object)


def _named(header: list[str], among: list[int], names: Sequence[str]) -> list[int]:
    """The columns `among` these that have one of `names`, in the order of the names."""
    return [i for name in names for i in among if header[i : i + 1] == [name]]


def _choose_label_column(file: Table, lines: pa.Table, choices: list[list[int]]) -> int:
    """The first of `choices` that is a single column. Columns that have cells are preferred."""
    filled = [[i for i in choice if any(texts(lines.column(i)))] for choice in choices]
    for choice in [*filled[:1], *choices[1:2], *filled[2:], *choices]:
        if len(choice) == 1:
            return choice[0]
    raise InputError(
        f"{file.name} has the columns {listing(map(repr, lines.column_names))}",
        "it must have two, the row or node and the label, or a header and target= to name the "
        "column of labels",
        code="ambiguous_label_column",
    )


def _is_filled_in(column: pa.ChunkedArray, own: pa.ChunkedArray, rows: np.ndarray) -> bool:
    """Whether the file has cells where the table's column of the same name has none."""
    before = cells.trimmed(pa.array(texts(own.take(rows[rows >= 0])), pa.string()))
    after = cells.trimmed(pa.array(texts(column), pa.string()).filter(rows >= 0))
    return bool(pc.any(pc.and_(before.is_null(), after.is_valid())).as_py())


def _check_ids_agree(
    rows: np.ndarray, keys: list[str], ids: pa.ChunkedArray, name: str, source: str
) -> None:
    """Refuse a line whose row number means one row, and whose id means another."""
    if len(cells.decoded(ids).unique()) < len(ids):
        return
    by_id = find_rows(keys, ids, name)
    for line in np.flatnonzero((by_id >= 0) & (by_id != rows) & (rows >= 0))[:1]:
        raise InputError(
            f"{source} has a line for row {rows[line]}, but the {name} {keys[line]!r} is in row "
            f"{by_id[line]}",
            f"keep one column of keys, and name it either 'row' or {name!r}",
            code="conflicting_keys",
            column=name,
            row=int(rows[line]),
        )
