"""Reads a graph from a file of any usual format."""

import codecs
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow as pa

from suffuse._base.checks import check_choice, check_integer
from suffuse._base.runtime import Runtime
from suffuse.graph import Graph
from suffuse.io import adjacency, edge_lists, gml, graphml, pajek, workbooks
from suffuse.io.edge_columns import Wanted
from suffuse.io.graph_files import GraphFile, Request
from suffuse.io.sources import opener
from suffuse.io.tables import OTHER_FORMATS, TextFormat

_READERS = {
    "edges": edge_lists.read_text,
    "parquet": edge_lists.read_parquet,
    "xlsx": edge_lists.read_workbook,
    "npz": adjacency.read_npz,
    "mtx": adjacency.read_matrix_market,
    "metis": adjacency.read_metis,
    "gml": gml.read_gml,
    "graphml": graphml.read_graphml,
    "pajek": pajek.read_pajek,
}
_COMMENTS = rb"(?:\s|[#%][^\n]*\n)*+"
_OPENINGS = {
    "parquet": rb"PAR1[\x00-\x08\x0e-\x1f]",
    "xlsx": workbooks.OPENING,
    "npz": rb"PK\x03\x04",
    "mtx": rb"(?i)%%MatrixMarket",
    "graphml": rb"(?s)\s*<.*<graphml|\s*<graphml",
    "gml": _COMMENTS + rb"(?:(?:Creator|Version)[^\n]*\s+)*graph\s*\[",
    "pajek": rb"(?i)" + _COMMENTS + rb"\*(?:vertices|network|partition|vector|permutation)\b",
}
_SUFFIXES = {".graph": "metis", ".paj": "pajek"} | {f".{name}": name for name in _READERS}
_COMPRESSED = (".gz", ".bz2", ".zst", ".lz4")
_NOT_READ = (OTHER_FORMATS - {".npz"}) | {".xz", ".tar", ".tgz", ".gexf", ".dot", ".mat"}


def read_graph(
    path: str | os.PathLike[str],
    directed: bool | None = None,
    *,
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
    `Graph.from_edges`. A broken line is an error that names it.

    Parameters
    ----------
    path : str or path
        The file, which may be compressed (.gz, .bz2, .zst), or a Parquet folder. "-" is
        standard input.
    directed : bool, optional
        By default what the file says. A plain edge list does not say, and is undirected.
    format : {"edges", "parquet", "xlsx", "npz", "mtx", "metis", "gml", "graphml", "pajek"}
        By default it is found from the file's start and name. "xlsx" needs openpyxl.
    source, target : str, optional
        The columns of an edge list that hold the ends: by default those so named, or the first
        two. Without a header the columns are named "1", "2" and so on.
    weight : str or None, default "auto"
        The column or the edge attribute that holds the weights. None ignores weights.
    header : bool, optional
        Whether an edge list's first row names its columns. By default it is found.
    comments : bool, optional
        Whether all lines of an edge list that start with # or % are comments, or none are. By
        default those are edges that look like one, as ``#rust,#python`` does.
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
        raise TypeError(f"path must be a file's path, not {type(path).__name__}")
    flags = {"directed": directed, "header": header, "comments": comments, "quotes": quotes}
    for name, flag in flags.items():
        if flag not in (None, True, False):
            raise TypeError(f"{name} must be True, False or None, not {flag!r}")
    for name, column in (("source", source), ("target", target), ("weight", weight)):
        if not isinstance(column, str | None):
            raise TypeError(f"{name} must be a column's name or None, not {column!r}")
    text = _check_text(TextFormat(separator, skip_rows, decimal, encoding, sheet, quotes=quotes))
    columns = Wanted(source, target, weight)
    return read_graph_file(
        os.fspath(path), directed, format, columns, header, comments, text, n_jobs
    ).graph


def read_graph_file(
    path: str,
    directed: bool | None,
    form: str | None,
    columns: Wanted,
    header: bool | None,
    comments: bool | None,
    text: TextFormat,
    n_jobs: int | None,
    assume_directed: bool = False,
) -> GraphFile:
    """The graph in `path`, with notes on how it was read."""
    name, n_threads = "standard input" if path == "-" else path, Runtime(n_jobs).n_threads
    suffixes = [s for s in Path(path.lower()).suffixes if s not in _COMPRESSED] or [""]
    if form is not None:
        check_choice("format", form, _READERS)
    elif suffixes[-1] in _NOT_READ:
        raise ValueError(f"cannot read {suffixes[-1]} files; unpack {name}, or save it as CSV")
    open_source: Callable[[], pa.NativeFile]
    if Path(path).is_dir():
        form, open_source = "parquet", partial(pa.input_stream, path)
    else:
        open_source = opener(path)
    try:
        form = form or _find_format(open_source().read(2**16), suffixes[-1])
        request = Request(
            name, open_source, directed, assume_directed, columns, header, comments, text, n_threads
        )
        _check_options_apply(request, form)
        return _READERS[form](request)
    except UnicodeError:
        raise ValueError(
            f"{name} is not {text.encoding} text; give its encoding (--encoding), "
            "such as cp1252 or utf-16"
        ) from None
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError | PermissionError):
            raise
        raise ValueError(f"cannot read {name}: {error}") from None


def _check_text(text: TextFormat) -> TextFormat:
    if not isinstance(text.sheet, str | None):
        raise TypeError(f"sheet must be a sheet's name or None, not {text.sheet!r}")
    if text.skip_rows is not None:
        check_integer("skip_rows", text.skip_rows)
    if text.decimal is not None:
        check_choice("decimal", text.decimal, (".", ","))
    if text.separator is not None and not re.fullmatch(r'[^"\r\n\x80-\U0010ffff]', text.separator):
        raise ValueError(f"separator is {text.separator!r}; it must be one ASCII character")
    try:
        codecs.lookup(text.encoding)
    except LookupError:
        raise ValueError(f"encoding is {text.encoding!r}, which is not known") from None
    return text


def _find_format(start: bytes, suffix: str) -> str:
    start = start.removeprefix(codecs.BOM_UTF8)
    found = (form for form, opening in _OPENINGS.items() if re.match(opening, start))
    return next(found, _SUFFIXES.get(suffix, "edges"))


def _check_options_apply(request: Request, form: str) -> None:
    options: dict[str, object] = {}
    if form != "xlsx":
        options["sheet"] = request.text.sheet
    if form != "edges":
        options["separator"] = request.text.separator
    if form not in ("edges", "xlsx"):
        options |= {"header": request.header, "skip_rows": request.text.skip_rows}
        options["comments"] = request.comments
    if form not in ("edges", "xlsx", "parquet"):
        options |= {"source": request.columns.source, "target": request.columns.target}
    if form in ("npz", "mtx", "metis") and request.columns.weight != "auto":
        options["weight"] = request.columns.weight
    for option, value in options.items():
        if value is not None:
            raise ValueError(
                f"{option} does not apply to {request.name}, which is read as {form}; "
                'if it is an edge list in text, give format="edges" (--format edges)'
            )
