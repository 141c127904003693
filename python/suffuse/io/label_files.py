"""Which row or node each line of a file of labels means. Its label stays as it was written."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base import cells
from suffuse._base.keys import ROW_NUMBER, find_nodes, find_rows, row_numbers, texts
from suffuse._base.wording import fold, listing
from suffuse.encoding import is_id_name, is_image_name
from suffuse.io.folders import ImageFinder
from suffuse.io.purposes import split_purposes
from suffuse.io.reviews import Identities, read_review, reviewed_column
from suffuse.io.tables import Table

_NODE_NAMES = ("node", "id", "node id", "node_id", "vertex", "name")
_LABEL_NAMES = ("label", "class", "target", "category", "group", "community")
# A first line with none of these words, and no node, may be a label for a mistyped node.
_HEADER_WORD = re.compile(
    r"(.*[ _.])?(id|name|node|vertex|key|who|user|person|member|account|item|label|class|target"
    r"|category|group|community|cluster|type|kind|side|team|club|party|topic|colou?r)s?|"
)
# `suggest` and `audit` write row_2 beside a table that has a column named row.
_ROW = re.compile(r"row(_\d+)?")
_FILE_NAME = re.compile(r"(?i).+\.(png|jpe?g?|jfif|webp|gif|bmp|tiff?|heic|avif|svg)")


@dataclass(frozen=True)
class Entries:
    """Cell i of `cells` concerns the row `rows[i]`, or -1 if its key is `stray`."""

    place: str
    rows: np.ndarray
    cells: pa.ChunkedArray
    name: Callable[[int], str]  # how a message refers to entry i
    stray: str = ""
    column: str | None = None  # the header over `cells`
    purposes: np.ndarray | None = None
    # In a file of `review`: the rows whose labels in other sources it replaces or withdraws.
    overruled: np.ndarray | None = None

    def has_purpose(self, purpose: str) -> np.ndarray:
        """Which entries `suggest` chose for this purpose."""
        return np.zeros(len(self.rows), bool) if self.purposes is None else self.purposes == purpose


def column_entries(data: pa.Table, name: str) -> Entries:
    """The labels in a column of the table itself."""
    place, rows = f"column {name!r}", np.arange(len(data))
    return Entries(place, rows, data.column(name), lambda row: f"data row {row + 1}", column=name)


def row_entries(file: Table, table: Table, n_rows: int, target: str | None = None) -> Entries:
    """Join `file`, read with no header, to the rows of `table`, by a shared column or number."""
    if (reviewed := reviewed_column(file)) is not None:
        return _review_entries(file, reviewed, Identities.of_table(table, n_rows, reviewed))

    def is_header(top: list[str]) -> bool:
        # The output of `suggest` starts with the table's names, which may be numbers.
        is_excerpt = len(top) > 2 and any(_ROW.fullmatch(fold(text)) for text in top)
        return is_excerpt or not ROW_NUMBER.match(top[0])

    own = {fold(name): table.data.column(i) for i, name in enumerate(table.data.column_names)}
    lines, has_header = _split_header(file, is_header)
    lines, purposes = split_purposes(lines, file.name, target, own)
    header = list(map(fold, lines.column_names)) if has_header else []
    shared = [i for i, name in enumerate(header) if name in own and name != fold(target or "\0")]
    ids = [i for i in shared if is_id_name(lines.column_names[i])]
    numbers = [i for i, name in enumerate(header) if _ROW.fullmatch(name) and name not in own]
    keys = ids or [i for i in shared if i == 0 or header[i] not in _LABEL_NAMES]
    if not ids and shared == [1] and len(header) == 2 and ROW_NUMBER.match(_first(lines)):
        keys = []  # Row numbers, and labels under the name of the table's own column.
    key = (numbers[::-1] or keys or [0])[0]
    given = texts(lines.column(key))
    if keys and not numbers:
        title = lines.column_names[key]
        rows, stray = find_rows(given, own[header[key]], title), f"not in the column {title!r}"
        names = [f"{title} {text!r}" for text in given]
    else:
        table.check_row_numbers()
        rows = row_numbers(given, n_rows)
        stray = (
            f"no row number from 0 to {n_rows - 1}; "
            "to join on a column of the table, put its name in the header"
        )
        names = [f"row {row if row >= 0 else repr(t)}" for row, t in zip(rows, given, strict=True)]
        if numbers:
            checks = [(lines.column(i), header[i]) for i in ids]
        else:  # The header may call the table's ids by another name.
            is_vague = has_header and header[key] not in ("", "index", "unnamed: 0")
            checks = [(lines.column(key), name) for name in own if is_vague and is_id_name(name)]
        for column, name in checks:
            _check_agreement(rows, texts(column), own[name], name, file.name)

    others = [i for i in range(lines.num_columns) if i != key]
    new = [i for i in others if i not in shared]
    filled_in = [i for i in shared if _is_filled_in(lines.column(i), own[header[i]], rows)]
    usual = _named(header, others, _LABEL_NAMES)[:1]
    named = _named(header, others, [fold(target)] if target else [])
    label = _choose(
        file, lines, [named, others, [i for i in usual if i in new], filled_in, new, usual]
    )
    column = lines.column_names[label] if has_header else None
    return Entries(file.name, rows, lines.column(label), names.__getitem__, stray, column, purposes)


def image_entries(file: Table, folder: str, images: list[str], target: str | None) -> Entries:
    """Join `file`, read with no header, to the `images` of `folder` by path or name."""
    if (reviewed := reviewed_column(file)) is not None:
        return _review_entries(file, reviewed, Identities.of_images(folder, images))
    finder = ImageFinder(folder, images, file.name)

    def is_header(top: list[str]) -> bool:
        if any(map(_FILE_NAME.fullmatch, top)):
            return False
        return not finder.matches(top[0]) or fold(top[-1]) in _LABEL_NAMES

    lines, has_header = _split_header(file, is_header)
    lines, purposes = split_purposes(lines, file.name, target, {})
    header = list(map(fold, lines.column_names)) if has_header else []
    key = int(np.argmax([sum(map(is_image_name, texts(column))) for column in lines.columns]))
    if has_header and _ROW.fullmatch(header[key]):
        raise ValueError(f"{file.name} numbers rows, but a folder has none; give the files' names")
    others = [i for i in range(lines.num_columns) if i != key]
    named = [] if target is None else [Table(file.name, lines).position(target)]
    label = _choose(file, lines, [named, others, _named(header, others, _LABEL_NAMES)[:1]])
    given = texts(lines.column(key))
    rows, stray = finder.rows(given), f"no image in {folder}"
    return Entries(file.name, rows, lines.column(label), _quoted(given), stray, None, purposes)


def node_entries(
    file: Table, nodes: np.ndarray, target: str | None = None, key_name: str | None = None
) -> Entries:
    """Join `file`, read with no header, to `nodes` by name: in its column `key_name`, if any."""
    key_names = _NODE_NAMES if key_name is None else (fold(key_name), *_NODE_NAMES)

    def is_header(top: list[str]) -> bool:
        words = [fold(text).lstrip("#% ") for text in top]
        if target is not None or (words[0] in key_names and set(words) & set(_LABEL_NAMES)):
            return True
        if ROW_NUMBER.fullmatch(top[0]) or find_nodes(top[:1], nodes)[0] >= 0:
            return False
        is_usual = words[0] in key_names or any(map(_HEADER_WORD.fullmatch, words))
        return nodes.dtype.kind in "iuf" or is_usual

    remarks = pc.match_substring_regex(pa.array(texts(file.data.column(0))), r"^[#%]+(\s|$)")
    file = Table(file.name, file.data.filter(pc.invert(remarks)))
    lines, has_header = _split_header(file, is_header)
    lines, purposes = split_purposes(lines, file.name, target, {})
    header = list(map(fold, lines.column_names)) if has_header else []
    every = range(lines.num_columns)
    named = [] if target is None else [Table(file.name, lines).position(target)]
    key = (_named(header, [i for i in every if i not in named], key_names) or [0])[0]
    others = [i for i in every if i != key]
    usual = _named(header, others, _LABEL_NAMES)
    # In Gephi's table of nodes, Label holds what each is called.
    if header[:2] == ["id", "label"] and len(lines.column(1).unique()) == len(lines):
        usual = [i for i in usual if i != 1]
    label = _choose(file, lines, [named, others, usual[:1]])
    given = texts(lines.column(key))
    stray = "no node of the graph"
    if not has_header and find_nodes(given[:1], nodes).min(initial=0) < 0:
        stray += "; if the first line is a header, name its column of labels with -t"
    rows, column = find_nodes(given, nodes), lines.column_names[label] if has_header else None
    return Entries(file.name, rows, lines.column(label), _quoted(given), stray, column, purposes)


def _review_entries(file: Table, column: str, identities: Identities) -> Entries:
    lines = read_review(file, identities)
    rows = np.array(list(lines), np.intp)
    return Entries(
        file.name,
        rows,
        pa.chunked_array([[line.label for line in lines.values()]], pa.string()),
        lambda line: f"{identities.key} {identities.names[rows[line]]}",
        column=column,
        purposes=np.array([line.purpose for line in lines.values()], object),
        overruled=rows[np.array([line.decides for line in lines.values()], bool)],
    )


def _quoted(keys: list[str]) -> Callable[[int], str]:
    return lambda line: repr(keys[line])


def _split_header(file: Table, is_header: Callable[[list[str]], bool]) -> tuple[pa.Table, bool]:
    """The lines under the header, if there is one, less the columns that hold nothing at all."""
    data = file.data
    if data.column_names != [str(i + 1) for i in range(data.num_columns)]:
        return data, True  # Parquet declares its names.
    data = data.select([i for i, column in enumerate(data.columns) if any(texts(column))])
    if data.num_columns == 0:
        raise ValueError(f"{file.name} has no rows")
    top = [texts(column[:1])[0] for column in data.columns]
    return (data[1:].rename_columns(top), True) if is_header(top) else (data, False)


def _first(lines: pa.Table) -> str:
    return "".join(texts(lines.column(0)[:1]))


def _named(header: list[str], among: list[int], names: Sequence[str]) -> list[int]:
    return [i for name in names for i in among if header[i : i + 1] == [name]]


def _choose(file: Table, lines: pa.Table, choices: list[list[int]]) -> int:
    """The column of labels: the first choice that leaves one, if possible one with some cells."""
    filled = [[i for i in choice if any(texts(lines.column(i)))] for choice in choices]
    for choice in [*filled[:1], *choices[1:2], *filled[2:], *choices]:
        if len(choice) == 1:
            return choice[0]
    raise ValueError(
        f"{file.name} has the columns {listing(map(repr, lines.column_names))}; it must have two, "
        "the row or node and the label, or a header and -t to name the column of labels; "
        "if it is the output of suggest, fill in its labels first"
    )


def _is_filled_in(column: pa.ChunkedArray, own: pa.ChunkedArray, rows: np.ndarray) -> bool:
    """Whether the file has cells where the table's column of the same name has none."""
    before = cells.trimmed(pa.array(texts(own.take(rows[rows >= 0])), pa.string()))
    after = cells.trimmed(pa.array(texts(column), pa.string()).filter(rows >= 0))
    return bool(pc.any(pc.and_(before.is_null(), after.is_valid())).as_py())


def _check_agreement(
    rows: np.ndarray, keys: list[str], ids: pa.ChunkedArray, name: str, place: str
) -> None:
    """Refuse lines whose row number means one row, and whose id another."""
    if len(cells.decoded(ids).unique()) < len(ids):
        return
    by_id = find_rows(keys, ids, name)
    for line in np.flatnonzero((by_id >= 0) & (by_id != rows) & (rows >= 0))[:1]:
        raise ValueError(
            f"{place} has a line for row {rows[line]}, but the {name} {keys[line]!r} is in row "
            f"{by_id[line]}; keep one column of keys, and name it either 'row' or {name!r}"
        )
