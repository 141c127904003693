"""Reads graphs from adjacency matrices in the Matrix Market, SciPy .npz and METIS formats."""

import io
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy
from scipy import sparse

from suffuse._base.errors import InputError
from suffuse._base.wording import count
from suffuse.graph import Graph, SignedGraph
from suffuse.io.arrays import read_sparse
from suffuse.io.graphs.source import GraphFile, GraphSource, content_errors

_MEMORY_PER_BYTE = 12
_REAL = rb"[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?"
_VALUES = {"pattern": [], "integer": [rb"[+-]?\d++(?:\.0*+)?"], "real": [_REAL], "double": [_REAL]}
_FORTRAN_EXPONENT = bytes.maketrans(b"dD", b"ee")
# The banner, comments, and the line that gives the size.
_MTX_HEADER = re.compile(rb"(?:\s|%.*+)*+.*+\n?")
_METIS_HEADER = re.compile(r"(\d+)\s+(\d+)(?:\s+([01]{1,3})(?:\s+(\d{1,4}))?)?")


def read_matrix_market(request: GraphSource) -> GraphFile:
    """The graph of a Matrix Market file, with its nodes numbered from 1 as they are there."""
    content = request.utf8(_MEMORY_PER_BYTE)
    with content_errors(request.name):
        n_rows, n_columns, n_entries, storage, field, symmetry = scipy.io.mminfo(
            io.BytesIO(content)
        )
    request.check_nodes(max(n_rows, n_columns))
    if (n_rows * n_columns if storage == "array" else n_entries) > 2 * len(content):
        raise InputError(
            f"{request.name} is too short for the entries that its header claims",
            code="malformed_file",
        )
    content = _checked_entries(request.name, content, storage, field)
    with content_errors(request.name):
        matrix = sparse.coo_array(scipy.io.mmread(io.BytesIO(content)))
    if symmetry != "general" and field != "pattern" and matrix.tocsr().nnz < matrix.nnz:
        raise InputError(
            f"{request.name} is declared {symmetry}, but lists an edge twice",
            "if it holds both triangles, declare it general",
            code="malformed_file",
        )
    return _build(request, matrix, 1, weighted=field != "pattern")


def _checked_entries(file: str, content: bytes, storage: str, field: str) -> bytes:
    """Check each entry, because SciPy silently reads 0,5 as 0 and 1D+02 as 1."""
    if (values := _VALUES.get(field.removeprefix("unsigned-"))) is None:
        raise InputError(f"{file} holds {field} numbers", "weights must be real", code="bad_weight")
    entries = _MTX_HEADER.sub(b"", content, count=1)
    header, entries = content[: len(content) - len(entries)], entries.translate(_FORTRAN_EXPONENT)
    entry = rb"[ \t]++".join([rb"\d++"] * (2 if storage == "coordinate" else 0) + values)
    if wrong := re.search(rb"(?m)^(?![ \t]*+(?:%b)?[ \t]*+$).+" % entry, entries):
        line = header.count(b"\n") + entries.count(b"\n", 0, wrong.start()) + 1
        found = content[len(header) + wrong.start() : len(header) + wrong.end()].decode()
        advice = (
            "write decimal points for commas" if "," in found else "correct it or the first line"
        )
        raise InputError(
            f"line {line} of {file}, {found[:80]!r}, is no entry of the {field} matrix that the "
            "file declares",
            advice,
            code="malformed_file",
        )
    return header + entries


def read_npz(request: GraphSource) -> GraphFile:
    """The graph of a matrix that `scipy.sparse.save_npz` wrote."""
    advice = "if it is an archive, unpack it"
    matrix = read_sparse(request.name, request.content(2), advice)
    request.check_nodes(max(matrix.shape))
    return _build(request, matrix, 0)


def read_metis(request: GraphSource) -> GraphFile:
    """The graph of a METIS file: a header, then a line of neighbours for each node from 1."""
    text = pa.array([request.utf8(_MEMORY_PER_BYTE)], pa.large_string())
    lines = pc.ascii_trim_whitespace(pc.split_pattern(text, "\n").flatten())
    is_content = ~np.asarray(pc.match_substring_regex(lines, "^[%#]"))
    filled = np.flatnonzero(is_content & np.asarray(pc.not_equal(lines, "")))
    header = _METIS_HEADER.fullmatch(lines[filled[0]].as_py()) if len(filled) else None
    hint = 'if it is an edge list, give format="edges" (--format edges)'
    if header is None:
        raise InputError(
            f"{request.name} does not start with METIS's counts", hint, code="malformed_file"
        )
    n_nodes, n_edges = int(header[1]), int(header[2])
    request.check_nodes(n_nodes)
    line_indices = np.flatnonzero(is_content)
    line_indices = line_indices[line_indices > filled[0]]
    if not (n_lines := int((line_indices <= filled[-1]).sum())) <= n_nodes <= len(line_indices):
        raise InputError(
            f"{request.name} claims {count(n_nodes, 'node')}, but has lines for {n_lines:,}",
            hint,
            code="malformed_file",
        )
    line_indices = line_indices[:n_nodes]
    has_sizes, has_node_weights, has_weights = (
        digit == "1" for digit in (header[3] or "").zfill(3)
    )
    n_leading = has_sizes + has_node_weights * int(header[4] or 1)
    matrix = _metis_matrix(
        request.name, lines.take(line_indices), line_indices + 1, n_leading, has_weights
    )

    n_listed = matrix.nnz + int((matrix.row == matrix.col).sum())
    one_way = sparse.coo_array(matrix.tocsr() > matrix.T.tocsr())
    if one_way.nnz:
        row, column = one_way.row[0], one_way.col[0]
        raise InputError(
            f"line {line_indices[row] + 1} of {request.name} lists node {column + 1}, whose "
            f"own line does not list node {row + 1} with the same weight",
            hint,
            code="malformed_file",
        )
    if 2 * n_edges not in (n_listed, matrix.nnz):
        raise InputError(
            f"{request.name} claims {n_edges:,} edges, but has {n_listed // 2:,}",
            code="malformed_file",
        )
    return _build(request, matrix, 1, weighted=has_weights)


def _metis_matrix(
    file: str, lines: pa.Array, numbers: np.ndarray, n_leading: int, has_weights: bool
) -> Any:
    n_nodes, step = len(lines), 1 + has_weights
    words = pc.ascii_split_whitespace(pc.if_else(pc.equal(lines, ""), None, lines))
    rows = np.asarray(pc.list_parent_indices(words))
    lengths = np.bincount(rows, minlength=n_nodes)
    words = words.flatten()

    def refuse(wrong: np.ndarray, row_of: np.ndarray, problem: str) -> None:
        if wrong.any():
            row = row_of[wrong.argmax()]
            raise InputError(
                f"line {numbers[row]} of {file} {problem}: {lines[row].as_py()[:80]!r}",
                code="malformed_file",
            )

    is_whole = pc.and_(pc.ascii_is_decimal(words), pc.less(pc.binary_length(words), 19))
    refuse(~np.asarray(is_whole), rows, "holds something other than whole numbers")
    is_short = (lengths < n_leading) | ((lengths - n_leading) % step != 0)
    refuse(is_short, np.arange(n_nodes), "lacks a weight")
    listed = np.arange(len(rows)) - (np.cumsum(lengths) - lengths)[rows] >= n_leading
    values, rows = np.asarray(words.cast(pa.int64()))[listed], rows[listed][::step]
    columns = values[::step] - 1
    refuse((columns < 0) | (columns >= n_nodes), rows, f"names a node outside 1 to {n_nodes}")
    weights = values[1::2] if has_weights else np.ones(len(rows))
    return sparse.coo_array((weights, (rows, columns)), shape=(n_nodes, n_nodes))


def _build(request: GraphSource, matrix: Any, first_node: int, weighted: bool = True) -> GraphFile:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"{request.name} has shape {matrix.shape}",
            "a graph's matrix is square",
            code="bad_shape",
        )
    with content_errors(request.name):
        if request.columns.weight is None or not weighted:
            matrix = matrix.astype(bool).tocsr()
        nodes = np.arange(matrix.shape[0]) + first_node
        if request.columns.signed:
            graph = SignedGraph.from_matrix(matrix, request.directed, nodes, request.n_threads)
            return GraphFile(graph)
        return GraphFile(
            SignedGraph(Graph(matrix, request.directed, nodes=nodes, n_jobs=request.n_threads))
        )
