"""Reads GML (Himsolt 1997), in which each key has a number, a string or a list in brackets."""

import re
from typing import TypeAlias

from suffuse._base.errors import InputError
from suffuse.io.graphs.attributes import MEMORY_PER_BYTE, Attributes, Edge, build_graph, unescape
from suffuse.io.graphs.source import GraphFile, GraphSource

Pairs: TypeAlias = list[tuple[str, "str | Pairs"]]

_GAP = r"(?:\s|#[^\n]*+)*+"
_TOKEN = re.compile(
    rf"{_GAP}(?:(?P<close>\])|(?P<end>\Z)|(?P<key>[^\W\d]\w*+){_GAP}"
    r'(?:(?P<open>\[)|"(?P<string>[^"]*+)"|(?P<word>[^\s\[\]"]++))|(?P<other>.))'
)
_INTEGER = re.compile(r"[+-]?[0-9]{1,100}")


def read_gml(request: GraphSource) -> GraphFile:
    """The graph of a GML file."""
    graphs = _lists(_parse(request.name, request.utf8(MEMORY_PER_BYTE).decode()), "graph")
    if len(graphs) != 1:
        raise InputError(
            f"{request.name} holds {len(graphs)} graphs", "it must hold one", code="malformed_file"
        )
    direction = _attributes(graphs[0]).get("directed", "0")
    nodes: dict[str, Attributes] = {}
    for number, node in enumerate(map(_attributes, _lists(graphs[0], "node")), 1):
        if "id" not in node or node["id"] in nodes:
            raise InputError(
                f"node {number} of {request.name} has no id of its own", code="malformed_file"
            )
        nodes[node["id"]] = node
    edges = []
    for number, edge in enumerate(map(_attributes, _lists(graphs[0], "edge")), 1):
        if "source" not in edge or "target" not in edge:
            raise InputError(
                f"edge {number} of {request.name} lacks its source or its target",
                code="malformed_file",
            )
        # Gephi gives each edge of a mixed graph its own direction.
        directed = edge.pop("directed", direction) != "0"
        edges.append(Edge(edge.pop("source"), edge.pop("target"), directed, edge))
    return build_graph(request, nodes, edges, ("name", "label"))


def _parse(file: str, text: str) -> Pairs:
    open_lists: list[Pairs] = [[]]
    for token in _TOKEN.finditer(text):
        kind, key = token.lastgroup, token["key"]
        if kind == "string":
            open_lists[-1].append((key, unescape(token[kind])))
        elif kind == "word":
            word = token[kind]
            is_id = key in ("id", "source", "target") and _INTEGER.fullmatch(word)
            open_lists[-1].append((key, str(int(word)) if is_id else word))
        elif kind == "open":
            open_lists.append([])
            open_lists[-2].append((key, open_lists[-1]))
        elif kind == "close" and len(open_lists) > 1:
            open_lists.pop()
        elif kind != "end":
            line, found = text.count("\n", 0, token.end()) + 1, text[token.end() - 1 :].split()[0]
            raise InputError(
                f"line {line} of {file} has {found[:80]!r}, not a key and its value",
                code="malformed_file",
                line=line,
            )
    if len(open_lists) > 1:
        raise InputError(
            f"{file} ends before its last ]", "it may have been cut short", code="malformed_file"
        )
    return open_lists[0]


def _lists(pairs: Pairs, wanted: str) -> list[Pairs]:
    return [value for key, value in pairs if key == wanted and isinstance(value, list)]


def _attributes(pairs: Pairs) -> Attributes:
    return {key: value for key, value in pairs if isinstance(value, str)}
