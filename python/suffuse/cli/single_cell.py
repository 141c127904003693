"""What the commands do with an .h5ad file, as input and as output."""

import argparse
import re
from typing import Any

import numpy as np
import pyarrow as pa

from suffuse._base.annotations import annotate
from suffuse._base.files import check_replaceable
from suffuse._base.wording import count
from suffuse.cli.labelled_options import is_h5ad
from suffuse.cli.summary import Summary
from suffuse.io import H5adFile, Table, check_writable, obs_table, write_table


def check_output_of_rows(args: argparse.Namespace) -> None:
    """`check_writable`, for a command that can add its result to a copy of an .h5ad file."""
    if is_h5ad(getattr(args, "data", None)) and is_h5ad(args.output):
        check_replaceable(args.output)
    else:
        check_writable(args.output)


def load_cells(args: argparse.Namespace, summary: Summary) -> tuple[H5adFile, Table]:
    """The file in DATA, and its `obs` after a column of the cells' names."""
    file = H5adFile(args.data)
    if is_h5ad(args.output):
        file.check_extensible()
    table, (n_cells, n_columns) = obs_table(file, args.data), file.obs.shape
    text = f"{count(n_cells, 'cell')} and {count(n_columns, 'column')} in obs of {args.data}"
    summary.add("Read", text, n_rows=n_cells, n_columns=n_columns)
    return file, table


def write_rows(
    table: pa.Table, file: H5adFile | None, result: Any, params: dict[str, Any], path: str | None
) -> list[str] | None:
    """Write `table`. To an .h5ad file, add only its new columns, and give their names there."""
    if file is None or path is None or not is_h5ad(path):
        write_table(table, path)
        return None
    added = table.select(range(1 + file.obs.shape[1], table.num_columns))
    columns = {
        re.sub(r"_\d+$", "", name): _as_array(column, hasattr(result, "classes"), name)
        for name, column in zip(added.column_names, added.columns, strict=True)
        if not name.startswith("proba_")  # The probabilities go into obsm.
    }
    names = annotate(file, np.arange(len(table)), columns, result, params)
    file.save(path)
    return names


def _as_array(column: pa.ChunkedArray, has_classes: bool, name: str) -> np.ndarray:
    if has_classes and name.startswith("predicted"):
        return np.fromiter(column.to_pylist(), object)
    return np.asarray(column.fill_null(-1) if name.startswith("cluster") else column)
