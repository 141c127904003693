"""Writes a graph and the columns of its nodes as GraphML, a block at a time."""

from collections.abc import Iterator
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from suffuse._base import cells
from suffuse._base.errors import InputError, warn
from suffuse.graph import Graph, SignedGraph
from suffuse.io.graphs.graphml import OWN_GRAPH_ID
from suffuse.io.output import open_output

_BLOCK_SIZE = 2**16
# A parser would turn a bare tab or line end into a space, or into another line end.
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"} | {
    character: f"&#{ord(character)};" for character in "\t\n\r"
}
# XML cannot hold these at all, so each becomes the symbol that Unicode has for it.
_SYMBOLS = {chr(code): chr(0x2400 + code) for code in range(32) if chr(code) not in _ESCAPES} | {
    "\ufffe": "\ufffd",
    "\uffff": "\ufffd",
}
_INTEGER = r"-?(0|[1-9]\d*)"


def is_graphml(path: str | None) -> bool:
    """Whether `path` asks for GraphML."""
    return (path or "").lower().endswith((".graphml", ".graphml.gz"))


def write_graphml(
    graph: Graph | SignedGraph, columns: pa.Table, positions: np.ndarray, path: str
) -> None:
    """Write the nodes at `positions`, each with its row of `columns`, and the edges among them."""
    signed = graph if isinstance(graph, SignedGraph) else SignedGraph(graph)
    with open_output(path) as file:
        for piece in _document(signed, columns, positions):
            file.write(piece.encode())


def _document(signed: SignedGraph, columns: pa.Table, positions: np.ndarray) -> Iterator[str]:
    graph = signed.positive
    is_weighted = graph.csr.data is not None or signed.negative is not None
    ids = _escaped(pa.array(graph.nodes).cast(pa.string()), "the nodes' names")
    if len(ids.unique()) < len(ids):
        raise InputError(
            "some nodes' names differ only in characters that GraphML cannot hold",
            code="duplicate_names",
        )
    names = _escaped(pa.array(_unique_names(columns.column_names), pa.string()), "the header")
    typed = [_type_and_text(column) for column in columns.columns]
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for key, (name, (kind, _)) in enumerate(zip(names.to_pylist(), typed, strict=True)):
        yield f'<key id="d{key}" for="node" attr.name="{name}" attr.type="{kind}"/>\n'
    if is_weighted:
        yield '<key id="weight" for="edge" attr.name="weight" attr.type="double"/>\n'
    direction = "directed" if graph.directed else "undirected"
    yield f'<graph id="{OWN_GRAPH_ID}" edgedefault="{direction}">\n'
    values = [
        _escaped(text, f"column {name!r}")
        for name, (_, text) in zip(columns.column_names, typed, strict=True)
    ]
    for start in range(0, len(positions), _BLOCK_SIZE):
        block = slice(start, start + _BLOCK_SIZE)
        data = (
            _joined(f'<data key="d{key}">', text[block], "</data>").fill_null("")
            for key, text in enumerate(values)
        )
        lines = _joined('<node id="', ids.take(positions[block]), '">', *data, "</node>\n")
        yield "".join(lines.to_pylist())
    for sign, part in signed.parts:
        yield from _edge_elements(part, ids, positions, sign if is_weighted else None)
    yield "</graph>\n</graphml>\n"


def _edge_elements(
    graph: Graph, ids: pa.Array, positions: np.ndarray, sign: int | None
) -> Iterator[str]:
    """Yield the XML of the edges. Weights are multiplied by `sign`, or omitted if it is None."""
    csr, is_written = graph.csr, np.zeros(graph.n_nodes, bool)
    is_written[positions] = True
    for start in range(0, csr.n_entries, _BLOCK_SIZE):
        entries = np.arange(start, min(start + _BLOCK_SIZE, csr.n_entries), dtype=csr.indptr.dtype)
        sources, targets = np.searchsorted(csr.indptr, entries, "right") - 1, csr.indices[entries]
        kept = is_written[sources] & is_written[targets] & (graph.directed | (sources <= targets))
        ends = ('<edge source="', ids.take(sources[kept]), '" target="', ids.take(targets[kept]))
        if sign is None:
            lines = _joined(*ends, '"/>\n')
        else:
            sizes = np.ones(kept.sum()) if csr.data is None else csr.data[entries[kept]]
            weights = pa.array(sign * sizes).cast(pa.string())
            lines = _joined(*ends, '"><data key="weight">', weights, "</data></edge>\n")
        yield "".join(lines.to_pylist())


def _joined(*parts: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _unique_names(names: list[str]) -> list[str]:
    """Readers key attributes by name, so none may be empty or repeated."""
    found: list[str] = []
    for name in (name or "column" for name in names):
        choices = (name if number == 1 else f"{name}_{number}" for number in count(1))
        found.append(next(c for c in choices if c not in found and (c == name or c not in names)))
    return found


def _escaped(text: pa.Array, where: str) -> pa.Array:
    for replacements in (_ESCAPES, _SYMBOLS):
        pattern = "".join(rf"\x{{{ord(character):x}}}" for character in replacements)
        if not pc.any(pc.match_substring_regex(text, f"[{pattern}]")).as_py():
            continue
        if replacements is _SYMBOLS:
            warn(
                f"GraphML cannot hold the control characters in {where}",
                "they are replaced by their Unicode symbols",
                code="control_characters",
            )
        for character, replacement in replacements.items():
            text = pc.replace_substring(text, character, replacement)
    return text


def _type_and_text(column: pa.ChunkedArray) -> tuple[str, pa.Array]:
    """The GraphML type of `column`, and its cells as text, null where they are empty."""
    values = cells.decoded(column).combine_chunks()
    if cells.is_text(values.type):
        values = _numbers_or_text(values.cast(pa.string()))
    kind = values.type
    if pa.types.is_boolean(kind):
        return "boolean", values.cast(pa.string())
    if pa.types.is_integer(kind) and cells.try_cast(values, pa.int64()) is not None:
        return "long", values.cast(pa.string())
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        text = values.cast(pa.string())
        text = pc.if_else(pc.equal(text, "nan"), None, text)
        return "double", pc.replace_substring(text, "inf", "Infinity")  # This is Java's spelling.
    if kind == pa.string():
        return "string", values
    return "string", pa.array(map(_format_value, values.to_pylist()), pa.string())


def _format_value(value: object) -> str | None:
    if isinstance(value, list):
        return ";".join(map(str, value))
    return None if value is None else str(value)


def _numbers_or_text(text: pa.Array) -> pa.Array:
    """Convert to numbers if every filled cell is one and no spelling, such as 007, is lost."""
    filled = cells.trimmed(text)

    def all_are(pattern: str) -> bool:
        return bool(pc.all(pc.match_substring_regex(filled, f"^{pattern}$")).as_py())

    numbers = None
    if all_are(_INTEGER):
        numbers = cells.try_cast(filled, pa.int64())
    elif all_are(rf"{_INTEGER}(\.\d+)?([eE][+-]?\d+)?"):
        numbers = filled.cast(pa.float64())
    elif all_are(rf"{_INTEGER}(,\d+)?") and not all_are(rf"{_INTEGER}(,\d{{3}})?"):
        numbers = cells.read_numbers(filled, ",")
    if numbers is not None and len(numbers.unique()) == len(filled.unique()):
        return numbers
    return pc.if_else(pc.equal(text, ""), None, text)
