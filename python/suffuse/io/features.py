"""Turns a table or a .npy file into the matrix in which near rows are alike."""

from collections.abc import Collection, Sequence
from pathlib import Path
from tokenize import TokenError

import numpy as np
from scipy import sparse

from suffuse._wording import count
from suffuse.encoding import Column, Features, LeftOut, Numbers, assemble, interpret
from suffuse.io.sparse_files import read_sparse
from suffuse.io.tables import Table


def table_features(
    table: Table,
    *,
    target: int | None = None,
    columns: Sequence[str] = (),
    exclude: Sequence[str] = (),
    scale: str = "auto",
) -> Features:
    """The features of `columns` (by default all that are of use), less `target` and `exclude`."""
    wanted = {table.position(name) for name in columns}
    excluded = {table.position(name) for name in exclude}
    if target in wanted:
        raise ValueError("--columns names the target, which cannot also be a feature")
    found: list[Column] = []
    for position, name in enumerate(table.data.column_names):
        if position == target:
            continue
        if position in excluded or (wanted and position not in wanted):
            found.append(LeftOut(name, "as asked"))
        elif target is not None and is_earlier_result(name, table.data.column_names) and not wanted:
            found.append(LeftOut(name, "earlier result"))
        else:
            found += interpret(name, table.data.column(position), table.decimal, bool(wanted))
    return assemble(table.name, found, table.data.num_rows, scale)


def array_features(path: str, scale: str = "auto") -> Features:
    """The memory-mapped array in `path`, left as it is unless `scale` is "standard"."""
    try:
        array: np.ndarray = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, TypeError, EOFError, OverflowError, SyntaxError, TokenError) as error:
        raise ValueError(f"cannot read {path} as a .npy array of numbers: {error}") from None
    if array.dtype.kind not in "biuf" or array.ndim == 0 or array.size == 0:
        raise ValueError(
            f"{path} holds {array.dtype} in shape {array.shape}; it must hold rows of numbers"
        )
    if array.ndim == 1:
        array = array[:, np.newaxis]
    if scale != "standard":
        return Features(array, np.zeros(len(array), bool))
    flat = array.reshape(len(array), -1)

    def column(index: int) -> Numbers:
        return Numbers(str(index), "numbers", lambda: flat[:, index].astype(np.float64))

    return assemble(path, [column(i) for i in range(flat.shape[1])], len(flat), scale)


def node_features(path: str, n_nodes: int, scale: str = "auto") -> np.ndarray | sparse.csr_array:
    """One row for each node, from a .npy file or from SciPy's .npz."""
    matrix: np.ndarray | sparse.csr_array
    if path.lower().endswith(".npz"):
        matrix = read_sparse(path, Path(path).read_bytes(), "save a dense array as .npy")
    else:
        matrix = array_features(path, scale).matrix
    if matrix.shape[0] != n_nodes:
        raise ValueError(
            f"{path} has {count(matrix.shape[0], 'row')}, but the graph has "
            f"{count(n_nodes, 'node')}; give a row for each, in the order of their sorted names"
        )
    return sparse.csr_array(matrix) if sparse.issparse(matrix) else matrix


def is_earlier_result(name: str, names: Collection[str]) -> bool:
    """Whether `name` is one of a pair that `suffuse label` added, which would echo its guesses."""
    stem, _, suffix = name.partition("_")
    pair = {f"{word}_{suffix}".rstrip("_") for word in ("predicted", "confidence")}
    return stem in ("predicted", "confidence") and pair <= set(names)
