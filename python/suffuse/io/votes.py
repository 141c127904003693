"""Reads the votes in files and in the data's own columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from suffuse import encoding
from suffuse._base.errors import InputError
from suffuse._base.keys import texts
from suffuse._base.wording import count
from suffuse.io.export_joins import (
    join_export,
    join_export_to_images,
    join_export_to_nodes,
    label_column,
)
from suffuse.io.folders import ImageFinder
from suffuse.io.graphs.node_tables import NodeTable
from suffuse.io.graphs.sides import with_full_names
from suffuse.io.tables import Table
from suffuse.targets import (
    Ballots,
    Join,
    LabelColumn,
    LabelOptions,
    Mismatch,
    NumberParser,
    VoteFile,
    annotators_votes,
    join_images,
    join_nodes,
    join_rows,
    merge_votes,
    own_column,
)


@dataclass(frozen=True)
class VotedRows:
    """What votes refer to. `table` has the columns of the rows, if they have any."""

    table: Table
    n_rows: int
    join: Join
    # Whether a file may list the rows in order, without naming them.
    is_ordered: bool = False

    @classmethod
    def of_table(cls, table: Table, n_rows: int) -> Self:
        def join(file: Any, target: str) -> LabelColumn:
            if file.annotations is not None:
                return join_export(file, table, n_rows, target)
            return join_rows(file, table, n_rows, target, encoding.is_id_name)

        return cls(table, n_rows, join, is_ordered=True)

    @classmethod
    def of_images(cls, folder: str, images: list[str]) -> Self:
        def join(file: Any, target: str) -> LabelColumn:
            finder = ImageFinder(folder, images, file.name)
            if file.annotations is not None:
                return join_export_to_images(file, folder, finder.matches, target)
            return join_images(file, folder, finder, target, encoding.is_image_name)

        return cls(Table(folder, pa.table({})), len(images), join)

    @classmethod
    def of_nodes(cls, name: str, nodes: np.ndarray, table: NodeTable | None = None) -> Self:
        own = Table(name, pa.table({}) if table is None else table.columns())
        key = next(iter(own.data.column_names), None)

        def join(file: Any, target: str) -> LabelColumn:
            if file.annotations is None:
                return join_nodes(with_full_names(file, nodes), nodes, target, key)
            if table is None:
                return join_export_to_nodes(file, nodes, target)
            return join_export(file, own, len(nodes), target)

        return cls(own, len(nodes), join)

    @classmethod
    def of_votes(cls, files: Sequence[Table]) -> Self:
        """The items that `files` name, as a table of one column, in the order of first mention."""
        if files[0].annotations is not None:
            rows = files[0].data.drop_columns(label_column(files[0], None, set()))
            return cls.of_table(Table(files[0].name, rows), len(rows))
        split = [VoteFile.of(file, (), None, encoding.is_id_name) for file in files]
        if not (keys := [each.keys for each in split if each.keys.num_columns]):
            n_rows = max(each.n_lines for each in split)
            return cls.of_table(Table(files[0].name, pa.table({"row": np.arange(n_rows)})), n_rows)
        names = [name for each in keys for name in texts(each.column(0)) if name]
        items = np.array(list(dict.fromkeys(names)), object)
        title = keys[0].column_names[0].strip() or "item"
        table = Table(files[0].name, pa.table({title: pa.array(items, pa.string())}))

        def join(file: Any, target: str) -> LabelColumn:
            found = join_nodes(file, items, target, file.data.column_names[0])
            return replace(found, mismatch=Mismatch("no name of an item", code="bad_vote"))

        return cls(table, len(items), join)

    def ballots(
        self, columns: Sequence[str], files: Sequence[Table], options: LabelOptions, guard: bool
    ) -> list[Ballots]:
        """The votes in these `columns` of the table and in `files`, which were read with a header.

        With `guard`, a source whose votes do not look like classes is refused.
        """
        table = self.table
        for name in columns:
            table.position(name)  # It refuses a name that two columns have.
        found = [(name, own_column(table.data, name)) for name in columns]
        for file in files:
            if file.annotations is not None:
                found += annotators_votes(self.join(file, options.target or ""))
                continue
            split = VoteFile.of(file, table.data.column_names, options.target, encoding.is_id_name)
            if split.keys.num_columns == 0:
                self._check_order(file, split.n_lines)
            found += split.joined(self.join)
        numbers = NumberParser(encoding.try_parse_amounts, encoding.parse_amounts)
        return merge_votes(found, self.n_rows, options, numbers, guard)

    def _check_order(self, file: Table, n_lines: int) -> None:
        # The reader drops the empty rows at the end of a file, and notes how many.
        is_full = n_lines == self.n_rows or count(self.n_rows - n_lines, "empty row") in file.notes
        if not (self.is_ordered and is_full):
            sizes = f", and has {count(n_lines, 'line')} for {count(self.n_rows, 'row')}"
            raise InputError(
                f"{file.name} has no column that says what is voted on{sizes * self.is_ordered}",
                "add a column row, id, file or node; for one vote a line, name the columns item, "
                "source and label",
                code="bad_vote_file",
            )
