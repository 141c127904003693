"""What GML, GraphML and Pajek files have in common: nodes and edges with attributes."""

import re
from html.entities import html5
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from suffuse._base.wording import listing
from suffuse.graph import Graph, SignedGraph
from suffuse.io.edge_columns import is_number, plain_integers
from suffuse.io.graph_files import GraphFile, Request

# Values stay text, so that no name is rounded.
Attributes = dict[str, str]

# The most memory that a byte of these formats takes once it is parsed.
BYTES_PER_BYTE = 40
_ENTITY = re.compile(r"&(?:#([0-9]{1,7})|#[xX]([0-9a-fA-F]{1,6})|(\w+));")


class Link(NamedTuple):
    """An edge between the nodes with these ids."""

    source: str
    target: str
    directed: bool
    attributes: Attributes


def unescape(text: str, *, by_name: bool = True) -> str:
    """`text` with `&amp;` and `&#233;` decoded. `html.unescape` would alter `R&copy` too."""

    def character(entity: re.Match[str]) -> str:
        if entity[3]:
            return html5.get(f"{entity[3]};", entity[0]) if by_name else entity[0]
        code = int(entity[1]) if entity[1] else int(entity[2], 16)
        return entity[0] if 0xD800 <= code < 0xE000 or code > 0x10FFFF else chr(code)

    return _ENTITY.sub(character, text)


def build_network(
    request: Request, nodes: dict[str, Attributes], links: list[Link], naming: tuple[str, ...]
) -> GraphFile:
    """The graph of `nodes`, which are keyed by id and named by an attribute in `naming`."""
    names, named_by = _names(nodes, naming)
    weights, weighed_by = _weights(request, links)
    notes = [("Names", named_by)]
    if weighed_by:
        notes.append(("Weights", f"the attribute {weighed_by!r} (--weight, --unweighted)"))

    position = {node: place for place, node in enumerate(nodes)}
    try:
        ends = np.array([position[end] for link in links for end in link[:2]], np.intp)
    except KeyError as error:
        raise ValueError(f"an edge of {request.name} names {error}, which is no node") from None
    ends, one_way = ends.reshape(-1, 2), np.array([link.directed for link in links], bool)
    directed = bool(one_way.any()) and request.directed is not False
    if directed:
        mirrored = ~one_way & (ends[:, 0] != ends[:, 1])
        ends = np.concatenate([ends, ends[mirrored, ::-1]])
        weights = None if weights is None else np.concatenate([weights, weights[mirrored]])
    (source, target), order = names[ends.T], np.sort(names)
    try:
        edges = (source, target, weights, directed, order)
        if request.columns.signed:
            graph = SignedGraph.from_edges(*edges, request.n_threads)
        else:
            graph = SignedGraph(Graph.from_edges(*edges, n_jobs=request.n_threads))
    except ValueError as error:
        raise ValueError(f"cannot read {request.name}: {error}") from None
    graph = graph.with_direction(request.directed)
    return GraphFile(graph.positive, notes, negative=graph.negative)


def _names(nodes: dict[str, Attributes], naming: tuple[str, ...]) -> tuple[np.ndarray, str]:
    """The first attribute that names every node differently, else the ids, and which it was."""
    texts, named_by = list(nodes), "the nodes' ids"
    for attribute in naming:
        values = [attributes.get(attribute, "") for attributes in nodes.values()]
        if len(set(values) - {""}) == len(values):
            texts, named_by = values, f"the attribute {attribute!r}"
            break
    return plain_integers(pa.array(texts, pa.string())).to_numpy(zero_copy_only=False), named_by


def _weights(request: Request, links: list[Link]) -> tuple[np.ndarray | None, str | None]:
    known = sorted({name for link in links for name in link.attributes}, reverse=True)
    wanted = request.columns.weight
    if wanted == "auto":
        usual = [name for name in known if name.lower() == "weight"]
        if any(is_number(link.attributes.get("value", "").strip()) for link in links):
            usual.append("value")
        wanted = usual[0] if usual else None
    if wanted is None:
        return None, None
    if wanted not in known:
        others = listing(map(repr, sorted(known))) or "none"
        raise ValueError(f"{request.name} has no edge attribute {wanted!r}; it has {others}")
    try:
        return np.array([float(link.attributes.get(wanted) or 1) for link in links]), wanted
    except ValueError as error:
        raise ValueError(f"the attribute {wanted!r} of {request.name}: {error}") from None
