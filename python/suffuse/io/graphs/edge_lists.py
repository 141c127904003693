"""Reads graphs from edge lists in text, JSON, Parquet or a workbook."""

import re
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base import cells
from suffuse._base.errors import InputError, warn
from suffuse._base.wording import count, listing
from suffuse.graph import Sides, SignedGraph, factorize_sides, name_two_kinds
from suffuse.io.graphs.edge_columns import (
    BadEdgeError,
    Edges,
    choose_columns,
    describe_columns,
    plain_integers,
    to_edges,
)
from suffuse.io.graphs.edge_layout import (
    SAMPLE_LINES,
    EdgeLayout,
    find_edge_layout,
    normalise_block,
)
from suffuse.io.graphs.edge_parser import parse_blocks, split_blocks
from suffuse.io.graphs.source import GraphFile, GraphSource, Notes
from suffuse.io.sources import check_size
from suffuse.io.tables import open_sheet, read_table
from suffuse.io.tables.layout import is_number
from suffuse.io.tables.parquet import ParquetRows

_KONECT = re.compile(rb"% *(sym|asym|bip)\s")
_WHOLE_FLOAT = r"^(0|-?[1-9]\d{0,14})\.0+$|^-?\d(\.\d+)?[eE]\+(0?\d|1[0-4])$"
# R writes 100000 as 1e+05, among integers that it writes in full.
_R_INTEGER = r"^(0|-?[1-9]\d{0,14}|-?[1-9](\.\d+)?e\+(0\d|1[0-4]))$"
# A spreadsheet keeps six digits of a longer id.
_ROUNDED_ID = r"^\d[.,]\d{1,5}E\+[1-9]\d$"
# With fewer edges, a pattern in the names may well be chance.
_MIN_EDGES_FOR_PATTERN = 50


def read_parquet(request: GraphSource) -> GraphFile:
    """The graph of a Parquet file or folder with a row for each edge."""
    if Path(request.name).is_dir():
        rows = ParquetRows.of_folder(request.name)
    else:
        rows = ParquetRows.of_file(request.name, request.open(), request.open())
    rows.check_size(request.name)
    return _from_table(request, pa.concat_tables(rows.batches(2**26)))


def read_json(request: GraphSource) -> GraphFile:
    """The graph of a JSON file with a record for each edge."""
    table = read_table(request.name, request.text)
    if len(table.data) == 1 and any(pa.types.is_nested(field.type) for field in table.data.schema):
        raise InputError(
            f"{request.name} is one JSON object, not a record for each edge",
            "save the graph as GraphML, or only its edges as JSON",
            code="unknown_format",
        )
    file = _from_table(request, table.data)
    return replace(file, notes=[("Skipped", note) for note in table.notes] + file.notes)


def _from_table(request: GraphSource, data: pa.Table) -> GraphFile:
    if not len(data):
        raise InputError(f"{request.name} has no edges", code="no_edges")
    columns = [column[:SAMPLE_LINES].to_pylist() for column in data.columns]
    sample = [["" if c is None else str(c) for c in row] for row in zip(*columns, strict=True)]
    used = choose_columns(request.name, data.column_names, sample, request.columns, True)
    try:
        chosen = [data.column(i) for i in used]
        edges = to_edges(chosen, request.text.decimal, request.columns.signed, typed=True)
    except BadEdgeError as error:
        raise error.located(request.name, "row") from None
    if cells.is_text(edges.source.type) != cells.is_text(edges.target.type):
        # A folder such as source=7 declares no type, so the other endpoint decides it.
        edges = Edges(plain_integers(edges.source), plain_integers(edges.target), edges.weight)
    names = data.column_names
    return _build(request, edges, (names[used[0]], names[used[1]]), describe_columns(names, used))


def read_workbook(request: GraphSource) -> GraphFile:
    """The graph of a sheet with a row for each edge."""
    name, open_source, text, skipped = open_sheet(request.name, request.open, request.text)
    file = read_text(replace(request, name=name, open=open_source, text=text))
    return replace(file, notes=[("Skipped", note) for note in skipped] + file.notes)


def read_text(request: GraphSource) -> GraphFile:
    """The graph of a text file with a line for each edge."""
    check_size(request.name, request.open())
    blocks = split_blocks(request.open(), request.text.encoding)
    head = b""
    for block in blocks:
        head += block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if head.count(b"\n") > (request.text.skip_rows or 0) + SAMPLE_LINES:
            break
    if b"\0" in head:
        raise InputError(
            f"{request.name} holds NUL bytes, so it is no edge list in {request.text.encoding}",
            "if it is UTF-16, give its encoding (--encoding)",
            code="bad_encoding",
        )
    layout = replace(find_edge_layout(request, head), signed=request.columns.signed)
    *above, rest = head.split(b"\n", layout.lines_above)

    parts = []
    line = len(above) + 1
    n_comments = normalise_block(b"\n".join(above), None, layout.comment)[1]
    try:
        for part in parse_blocks(chain([rest], blocks), layout, request.n_threads):
            parts.append(part.edges)
            line, n_comments = line + part.n_lines, n_comments + part.n_comments
    except BadEdgeError as error:
        raise error.located(request.name, first=line) from None

    notes = describe_columns(layout.names, layout.used) + _describe_skipped(layout, n_comments)
    edges = _join(parts)
    del parts
    if not layout.has_header and request.text.header is None:
        edges = _check_first_line(request, edges, layout, notes)
    if request.comments is None:
        _check_comment_like_names(request.name, edges, layout)
    edges = Edges(
        _float_ids_as_integers(request.name, edges.source, notes),
        _float_ids_as_integers(request.name, edges.target, notes),
        edges.weight,
    )
    konect = _KONECT.match(head)
    headers = layout.names[layout.used[0]], layout.names[layout.used[1]]
    return _build(
        request, edges, headers if layout.has_header else None, notes, konect[1] if konect else None
    )


def _describe_skipped(layout: EdgeLayout, n_comments: int) -> Notes:
    skipped = [count(n_comments, "comment line")] if n_comments else []
    if layout.n_titles:
        skipped.append(f"{count(layout.n_titles, 'title line')} (--skip-rows)")
    if layout.has_header:
        skipped.append(f"the header, line {layout.lines_above} (--no-header)")
    return [("Skipped", ", ".join(skipped))] if skipped else []


def _join(parts: list[Edges]) -> Edges:
    sources, targets, weights = zip(*parts, strict=True)
    weight = None if weights[0] is None else np.concatenate(weights)
    return Edges(_concatenate(sources), _concatenate(targets), weight)


def _concatenate(columns: tuple[pa.ChunkedArray, ...]) -> pa.ChunkedArray:
    types = {column.type for column in columns if len(column)}
    kind = next((kind for kind in (pa.string(), pa.int64()) if kind in types), pa.uint32())
    return pa.chunked_array([chunk for c in columns for chunk in c.cast(kind).chunks], kind)


def _check_first_line(
    request: GraphSource, edges: Edges, layout: EdgeLayout, notes: Notes
) -> Edges:
    """Check against all edges whether the first line holds counts, or may be a header."""
    first = [column[0].as_py() for column in edges[:2]]
    rest = Edges(edges.source[1:], edges.target[1:], edges.weight)
    line, n_rest = f"line {layout.lines_above + 1}", len(rest.source)
    remedy = "give header=False (--no-header) or header=True (--header)"
    if n_rest < _MIN_EDGES_FOR_PATTERN // 10 or edges.weight is not None:
        return edges
    if layout.numbered and first[1] == n_rest and request.text.skip_rows is None:
        n_nodes = len(_concatenate(rest[:2]).unique())
        if first[0] == n_nodes:
            if n_rest < _MIN_EDGES_FOR_PATTERN:
                raise InputError(
                    f"{line} of {request.name} may be an edge or count the nodes and edges",
                    remedy,
                    code="ambiguous_header",
                )
            notes.append(("Skipped", f"{line}, which counts the nodes and edges (--no-header)"))
            return rest
    if all(isinstance(name, str) and not is_number(name) for name in first):
        names = pa.array(first)
        if not any(pc.any(pc.is_in(column, names)).as_py() for column in rest[:2]):
            raise InputError(
                f"{line} of {request.name} may be an edge or a header, as {first[0]!r} and "
                f"{first[1]!r} occur nowhere else",
                remedy,
                code="ambiguous_header",
            )
    return edges


def _check_comment_like_names(file: str, edges: Edges, layout: EdgeLayout) -> None:
    """Refuse a line that starts like #ann if it may be an edge that was commented out."""
    if layout.used[0] != 0 or not cells.is_text(edges.source.type):
        return
    sources, targets = (column.unique().cast(pa.string()) for column in edges[:2])
    marked = sources.filter(pc.match_substring_regex(sources, "^[#%]"))
    if not len(marked) or pc.any(pc.match_substring_regex(targets, "^[#%]")).as_py():
        return
    unmarked = pc.is_in(pc.utf8_slice_codeunits(marked, 1), pa.concat_arrays([sources, targets]))
    if not layout.has_header or pc.any(unmarked).as_py():
        raise InputError(
            f"the line of {file} that starts with {marked[0].as_py()!r} may be a comment or an "
            "edge",
            "give comments=True (--comments) or comments=False (--no-comments)",
            code="ambiguous_comment",
        )


def _build(
    request: GraphSource,
    edges: Edges,
    headers: Sides | None,
    notes: Notes,
    konect: bytes | None = None,
) -> GraphFile:
    ends, bipartite = [edges.source, edges.target], request.columns.bipartite
    if konect == b"bip" and bipartite is None:
        notes.append(("Names", "L and R stand before the ids of the two sides, which overlap"))
        ends = [
            pc.binary_join_element_wise(side, column.cast(pa.string()), "")
            for side, column in zip("LR", ends, strict=True)
        ]
    if not bipartite and any(cells.is_text(column.type) for column in ends):
        ends = [column.cast(pa.string()) for column in ends]
    directed = request.directed
    if directed is None:
        # A walk that only led from one side to the other would end after a step.
        assumes_directed = request.assume_directed and not bipartite
        directed = assumes_directed if konect is None else konect == b"asym"
    both_ways = directed and konect in (b"sym", b"bip")
    graph = _graph_of(request, ends, edges.weight, headers, directed and not both_ways)
    if graph.positive.nodes.dtype == object:
        names = pa.array(graph.positive.nodes)
        if bipartite:
            notes.append(("Sides", _describe_sides(request.name, names)))
        else:
            _warn_of_mixed_types(request.name, names)
        _warn_of_similar_names(request.name, names)
    assumed = request.directed is None and konect is None
    graph = graph.with_direction(True) if both_ways else graph
    return GraphFile(graph, notes, assumed)


def _graph_of(
    request: GraphSource, ends: list[Any], weight: Any, headers: Sides | None, directed: bool
) -> SignedGraph:
    bipartite, n_threads = request.columns.bipartite, request.n_threads
    if not (bipartite or (bipartite is None and headers and name_two_kinds(*headers))):
        return SignedGraph.from_edges(ends[0], ends[1], weight, directed, None, n_threads)
    names, sources, targets = factorize_sides(ends[0], ends[1], headers, bipartite, n_threads)
    graph = SignedGraph.from_edges(sources, targets, weight, directed, None, n_threads)
    return graph.with_names(names)


def _describe_sides(file: str, names: pa.Array) -> str:
    """Count the nodes of each side, and check each side's ids on their own."""
    parts = pc.split_pattern(names, ":", max_splits=1)
    sides, ids = pc.list_element(parts, 0), pc.list_element(parts, 1)
    sizes = []
    for side in sides.unique():
        _warn_of_mixed_types(file, own := ids.filter(pc.equal(sides, side)))
        sizes.append(f"{count(len(own), 'node')} of {side.as_py()!r}")
    return " and ".join(sizes)


def _float_ids_as_integers(file: str, column: pa.ChunkedArray, notes: Notes) -> pa.ChunkedArray:
    """NumPy and pandas write ids as floats, but 7.0 in one column must match 7 in the other."""
    if not cells.is_text(column.type):
        return column
    names = column.unique()
    for name in names.filter(pc.match_substring_regex(names, _ROUNDED_ID))[:1].to_pylist():
        raise InputError(
            f"{file} has the node {name!r}, an id that a spreadsheet has rounded",
            "format the ids as text, and save it again from the original",
            code="rounded_ids",
        )
    forms = (pc.match_substring_regex(names, form) for form in (_WHOLE_FLOAT, _R_INTEGER))
    if not any(pc.all(matches).as_py() for matches in forms):
        return column
    if (whole := cells.try_cast(column.cast(pa.float64()), pa.int64())) is None:
        return column
    notes.append(("Names", "ids such as 7.0 and 1e+05 are read as whole numbers"))
    return whole


def _warn_of_mixed_types(file: str, names: pa.Array) -> None:
    """A few words among numbered nodes are more likely typing errors than names."""
    words = names.filter(pc.invert(pc.match_substring_regex(names, r"^-?\d+$")))
    if 0 < 5 * len(words) <= len(names):
        warn(
            f"the nodes of {file} are whole numbers, except "
            f"{listing(map(repr, words.to_pylist()), 4)}",
            "these count as nodes too",
            code="mixed_node_types",
        )


def _warn_of_similar_names(file: str, names: pa.Array) -> None:
    """Names that differ only by letter case, Unicode form or a small mark split a node in two."""
    keys = pc.utf8_lower(pc.utf8_normalize(names, "NFKD"))
    codes = np.asarray(
        pc.replace_substring_regex(keys, r"\.0*$|[\p{Cf}'\x{2019}]", "").dictionary_encode().indices
    )
    if len(shared := np.flatnonzero(np.bincount(codes) > 1)):
        example = " and ".join(map(repr, names.filter(codes == shared[0])[:2].to_pylist()))
        more = f", and {count(len(shared) - 1, 'more such pair')}," if len(shared) > 1 else ""
        warn(
            f"{file}: {example}{more} count as different nodes",
            "spell them the same if they are one node",
            code="similar_node_names",
        )
