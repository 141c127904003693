"""Builds a graph from nodes and edges with attributes, as GML, GraphML and Pajek files hold."""

import re
from html.entities import html5
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from suffuse._base.errors import InputError
from suffuse._base.wording import listing
from suffuse.graph import Graph, SignedGraph
from suffuse.io.graphs.edge_columns import plain_integers
from suffuse.io.graphs.source import GraphFile, GraphSource, content_errors
from suffuse.io.tables.layout import is_number

# Values stay text, so that no name is rounded.
Attributes = dict[str, str]

# The most memory that a byte of these formats takes once it is parsed.
MEMORY_PER_BYTE = 40
_ENTITY = re.compile(r"&(?:#([0-9]{1,7})|#[xX]([0-9a-fA-F]{1,6})|(\w+));")


class Edge(NamedTuple):
    """An edge between the nodes with these ids."""

    source: str
    target: str
    directed: bool
    attributes: Attributes


def unescape(text: str, *, by_name: bool = True) -> str:
    """Decode entities such as `&amp;` and `&#233;`. `html.unescape` would alter `R&copy` too."""

    def character(entity: re.Match[str]) -> str:
        if entity[3]:
            return html5.get(f"{entity[3]};", entity[0]) if by_name else entity[0]
        code = int(entity[1]) if entity[1] else int(entity[2], 16)
        return entity[0] if 0xD800 <= code < 0xE000 or code > 0x10FFFF else chr(code)

    return _ENTITY.sub(character, text)


def build_graph(
    request: GraphSource,
    nodes: dict[str, Attributes],
    edges: list[Edge],
    name_attributes: tuple[str, ...],
) -> GraphFile:
    """Build the graph of `nodes`, which are keyed by id."""
    names, named_by = _names(nodes, name_attributes)
    weights, weight_attribute = _weights(request, edges)
    notes = [("Names", named_by)]
    if weight_attribute:
        notes.append(("Weights", f"the attribute {weight_attribute!r} (--weight, --unweighted)"))

    position = {node: place for place, node in enumerate(nodes)}
    try:
        ends = np.array([position[end] for edge in edges for end in edge[:2]], np.intp)
    except KeyError as error:
        raise InputError(
            f"an edge of {request.name} names {error}, which is no node", code="unknown_node"
        ) from None
    ends, one_way = ends.reshape(-1, 2), np.array([edge.directed for edge in edges], bool)
    directed = bool(one_way.any()) and request.directed is not False
    if directed:
        mirrored = ~one_way & (ends[:, 0] != ends[:, 1])
        ends = np.concatenate([ends, ends[mirrored, ::-1]])
        weights = None if weights is None else np.concatenate([weights, weights[mirrored]])
    (source, target), order = names[ends.T], np.sort(names)
    with content_errors(request.name):
        columns = (source, target, weights, directed, order)
        if request.columns.signed:
            graph = SignedGraph.from_edges(*columns, request.n_threads)
        else:
            graph = SignedGraph(Graph.from_edges(*columns, n_jobs=request.n_threads))
    return GraphFile(graph.with_direction(request.directed), notes)


def _names(
    nodes: dict[str, Attributes], name_attributes: tuple[str, ...]
) -> tuple[np.ndarray, str]:
    """Name the nodes by the first attribute that is unique, or else by id, and say which."""
    texts, named_by = list(nodes), "the nodes' ids"
    for attribute in name_attributes:
        values = [attributes.get(attribute, "") for attributes in nodes.values()]
        if len(set(values) - {""}) == len(values):
            texts, named_by = values, f"the attribute {attribute!r}"
            break
    return plain_integers(pa.array(texts, pa.string())).to_numpy(zero_copy_only=False), named_by


def _weights(request: GraphSource, edges: list[Edge]) -> tuple[np.ndarray | None, str | None]:
    known = sorted({name for edge in edges for name in edge.attributes}, reverse=True)
    wanted = request.columns.weight
    if wanted == "auto":
        usual = [name for name in known if name.lower() == "weight"]
        if any(is_number(edge.attributes.get("value", "")) for edge in edges):
            usual.append("value")
        wanted = usual[0] if usual else None
    if wanted is None:
        return None, None
    if wanted not in known:
        others = listing(map(repr, sorted(known))) or "none"
        raise InputError(
            f"{request.name} has no edge attribute {wanted!r}",
            f"it has {others}",
            code="missing_column",
            column=wanted,
        )
    try:
        return np.array([float(edge.attributes.get(wanted) or 1) for edge in edges]), wanted
    except ValueError as error:
        raise InputError(
            f"the attribute {wanted!r} of {request.name}: {error}", code="bad_weight", column=wanted
        ) from None
