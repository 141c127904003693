"""Detects the format of a graph file and calls the reader for it."""

import codecs
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow as pa

from suffuse._base.checks import check_choice, check_integer
from suffuse._base.errors import InputError, InputTypeError
from suffuse._base.runtime import Runtime
from suffuse.graph import Graph
from suffuse.io.graphs import edge_lists, gml, graphml, matrices, pajek
from suffuse.io.graphs.edge_columns import EdgeColumns
from suffuse.io.graphs.source import GraphFile, GraphSource
from suffuse.io.sources import opener, reading_errors, source_name
from suffuse.io.tables import (
    PARQUET_SIGNATURE,
    WORKBOOK_SIGNATURE,
    TextFormat,
)

_READERS = {
    "edges": edge_lists.read_text,
    "json": edge_lists.read_json,
    "parquet": edge_lists.read_parquet,
    "xlsx": edge_lists.read_workbook,
    "npz": matrices.read_npz,
    "mtx": matrices.read_matrix_market,
    "metis": matrices.read_metis,
    "gml": gml.read_gml,
    "graphml": graphml.read_graphml,
    "pajek": pajek.read_pajek,
}
_COMMENTS = rb"(?:\s|[#%][^\n]*\n)*+"
_SIGNATURES = {
    "parquet": PARQUET_SIGNATURE,
    "xlsx": WORKBOOK_SIGNATURE,
    "npz": rb"PK\x03\x04",
    "mtx": rb"(?i)%%MatrixMarket",
    "graphml": rb"(?s)\s*<.*<graphml|\s*<graphml",
    "gml": _COMMENTS + rb"(?:(?:Creator|Version)[^\n]*\s+)*graph\s*\[",
    "pajek": rb"(?i)" + _COMMENTS + rb"\*(?:vertices|network|partition|vector|permutation)\b",
}
_SUFFIXES = {".graph": "metis", ".paj": "pajek", ".jsonl": "json", ".ndjson": "json"}
_SUFFIXES |= {f".{name}": name for name in _READERS}
_COMPRESSED = (".gz", ".bz2", ".zst", ".lz4")
_UNSUPPORTED = {
    *(".xlsb", ".zip", ".npy", ".feather"),
    *(".xz", ".tar", ".tgz", ".gexf", ".dot", ".mat", ".h5ad"),
}


def read_graph(
    path: str | os.PathLike[str],
    directed: bool | None = None,
    *,
    bipartite: bool | None = None,
    format: str | None = None,
    source: str | None = None,
    target: str | None = None,
    weight: str | None = "auto",
    header: bool | None = None,
    comments: bool | None = None,
    quotes: bool | None = None,
    separator: str | None = None,
    skip_rows: int | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    n_jobs: int | None = None,
) -> Graph:
    """Read a graph from an edge list, a matrix or a graph file.

    Node names are sorted, as numbers if all are plain integers. Repeated edges are treated as in
    `Graph.from_edges`. A malformed line raises an error that gives its number.

    Parameters
    ----------
    path : str or path
        The file, which may be compressed (.gz, .bz2, .zst), or a Parquet folder. "-" is
        standard input.
    directed : bool, optional
        By default, the direction that the file declares. A plain edge list is undirected.
    bipartite : bool, optional
        Whether an edge list's sources and targets are two kinds of node, with ids of their own. A
        node is then named by its column and its id, as in "user_id:1". It must be given if the
        headers name two kinds, and the ids overlap.
    format : {"edges", "json", "parquet", "xlsx", "npz", "mtx", "metis", "gml", "graphml", "pajek"}
        By default, it is detected from the file's first bytes and name. "xlsx" needs that extra.
    source, target : str, optional
        The columns of an edge list that hold the endpoints. By default, they are the columns with
        such names, or the first two. Without a header, the columns are named "1", "2" and so on.
    weight : str or None, default "auto"
        The column or the edge attribute that holds the weights. None ignores weights.
    header : bool, optional
        Whether an edge list's first row names its columns. By default, this is detected.
    comments : bool, optional
        Whether all lines of an edge list that start with # or % are comments, or none are. By
        default, such a line is an edge if it looks like one, as ``#rust,#python`` does.
    quotes : bool, optional
        Whether quotes enclose cells, or are plain text. By default they do, but may not join lines
        that look like edges.
    separator : str, optional
        The character between cells; a space stands for any run of spaces and tabs.
    skip_rows : int, optional
        The number of lines above the header, or above the first edge.
    decimal : {".", ","}, optional
        The decimal mark of the weights.
    encoding : str, default "utf-8"
        The encoding of a text file.
    sheet : str, optional
        The sheet of an .xlsx workbook; by default the first that is visible and has cells.
    n_jobs : int, optional
        The number of threads; by default every core that the process may use.

    Returns
    -------
    Graph

    Examples
    --------
    >>> import suffuse as sf
    >>> with open("friends.csv", "w") as file:
    ...     print("from,to,weight", "ann,bob,2", "bob,cy,0.5", sep="\\n", file=file)
    >>> sf.read_graph("friends.csv")
    Graph(3 nodes, 2 edges, undirected)
    """
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(
            f"path must be a file's path, not {type(path).__name__}", code="bad_type"
        )
    flags = {"directed": directed, "header": header, "comments": comments, "quotes": quotes}
    for name, flag in (flags | {"bipartite": bipartite}).items():
        if flag not in (None, True, False):
            raise InputTypeError(
                f"{name} must be True, False or None, not {flag!r}", code="bad_type"
            )
    for name, column in (("source", source), ("target", target), ("weight", weight)):
        if not isinstance(column, str | None):
            raise InputTypeError(
                f"{name} must be a column's name or None, not {column!r}", code="bad_type"
            )
    text = _check_text_format(
        TextFormat(separator, skip_rows, decimal, encoding, sheet, header, quotes)
    )
    columns = EdgeColumns(source, target, weight, bipartite=bipartite)
    return read_graph_file(
        os.fspath(path), directed, format, columns, comments, text, n_jobs
    ).graph.positive


def read_graph_file(
    path: str,
    directed: bool | None,
    file_format: str | None,
    columns: EdgeColumns,
    comments: bool | None,
    text: TextFormat,
    n_jobs: int | None,
    assume_directed: bool = False,
) -> GraphFile:
    """Read the graph in `path`, with notes on how it was read."""
    name, n_threads = source_name(path), Runtime(n_jobs).n_threads
    suffixes = [s for s in Path(path.lower()).suffixes if s not in _COMPRESSED] or [""]
    if file_format is not None:
        check_choice("format", file_format, _READERS)
    elif suffixes[-1] in _UNSUPPORTED:
        raise InputError(
            f"cannot read {suffixes[-1]} files",
            f"unpack {name}, or save it as CSV",
            code="unknown_format",
        )
    open_source: Callable[[], pa.NativeFile]
    if Path(path).is_dir():
        file_format, open_source = "parquet", partial(pa.input_stream, path)
    else:
        open_source = opener(path)
    with reading_errors(name, text.encoding):
        file_format = file_format or _find_format(open_source().read(2**16), suffixes[-1])
        request = GraphSource(
            name, open_source, directed, assume_directed, columns, comments, text, n_threads
        )
        _check_options_apply(request, file_format)
        return _READERS[file_format](request)


def _check_text_format(text: TextFormat) -> TextFormat:
    if not isinstance(text.sheet, str | None):
        raise InputTypeError(
            f"sheet must be a sheet's name or None, not {text.sheet!r}", code="bad_type"
        )
    if text.skip_rows is not None:
        check_integer("skip_rows", text.skip_rows)
    if text.decimal is not None:
        check_choice("decimal", text.decimal, (".", ","))
    if text.separator is not None and not re.fullmatch(r'[^"\r\n\x80-\U0010ffff]', text.separator):
        raise InputError(
            f"separator is {text.separator!r}",
            "it must be one ASCII character",
            code="bad_argument",
        )
    try:
        codecs.lookup(text.encoding)
    except LookupError:
        raise InputError(
            f"encoding is {text.encoding!r}, which is not known", code="bad_argument"
        ) from None
    return text


def _find_format(start: bytes, suffix: str) -> str:
    start = start.removeprefix(codecs.BOM_UTF8)
    found = (
        file_format for file_format, signature in _SIGNATURES.items() if re.match(signature, start)
    )
    return next(found, _SUFFIXES.get(suffix, "edges"))


def _check_options_apply(request: GraphSource, file_format: str) -> None:
    options: dict[str, object] = {
        "--quote-char": request.text.quote_char,
        "--header-rows": request.text.header_rows,
    }
    if file_format != "xlsx":
        options["sheet"] = request.text.sheet
    if file_format != "edges":
        options["separator"] = request.text.separator
    if file_format not in ("edges", "xlsx"):
        options |= {"header": request.text.header, "skip_rows": request.text.skip_rows}
        options["comments"] = request.comments
    if file_format not in ("edges", "xlsx", "parquet", "json"):
        options |= {"source": request.columns.source, "target": request.columns.target}
        options["bipartite"] = request.columns.bipartite or None
    if file_format in ("npz", "mtx", "metis") and request.columns.weight != "auto":
        options["weight"] = request.columns.weight
    for option, value in options.items():
        if value is not None:
            raise InputError(
                f"{option} does not apply to {request.name}, which is read as {file_format}",
                'if it is an edge list in text, give format="edges" (--format edges)',
                code="bad_argument",
            )
