"""Graphs from GML (Himsolt 1997): keys, each with a number, a string or a list in brackets."""

import re
from typing import TypeAlias

from suffuse.io.graph_files import GraphFile, Request
from suffuse.io.networks import BYTES_PER_BYTE, Attributes, Link, build_network, unescape

Pairs: TypeAlias = list[tuple[str, "str | Pairs"]]

_GAP = r"(?:\s|#[^\n]*+)*+"
_STEP = re.compile(
    rf"{_GAP}(?:(?P<close>\])|(?P<end>\Z)|(?P<key>[^\W\d]\w*+){_GAP}"
    r'(?:(?P<open>\[)|"(?P<string>[^"]*+)"|(?P<word>[^\s\[\]"]++))|(?P<other>.))'
)
_INTEGER = re.compile(r"[+-]?[0-9]{1,100}")


def read_gml(request: Request) -> GraphFile:
    """The graph of a GML file."""
    graphs = _lists(_parse(request.name, request.utf8(BYTES_PER_BYTE).decode()), "graph")
    if len(graphs) != 1:
        raise ValueError(f"{request.name} holds {len(graphs)} graphs; it must hold one")
    direction = _attributes(graphs[0]).get("directed", "0")
    nodes: dict[str, Attributes] = {}
    for number, node in enumerate(map(_attributes, _lists(graphs[0], "node")), 1):
        if "id" not in node or node["id"] in nodes:
            raise ValueError(f"node {number} of {request.name} has no id of its own")
        nodes[node["id"]] = node
    links = []
    for number, edge in enumerate(map(_attributes, _lists(graphs[0], "edge")), 1):
        if "source" not in edge or "target" not in edge:
            raise ValueError(f"edge {number} of {request.name} lacks its source or its target")
        # Gephi gives each edge of a mixed graph its own direction.
        directed = edge.pop("directed", direction) != "0"
        links.append(Link(edge.pop("source"), edge.pop("target"), directed, edge))
    return build_network(request, nodes, links, ("name", "label"))


def _parse(file: str, text: str) -> Pairs:
    open_lists: list[Pairs] = [[]]
    for step in _STEP.finditer(text):
        kind, key = step.lastgroup, step["key"]
        if kind == "string":
            open_lists[-1].append((key, unescape(step[kind])))
        elif kind == "word":
            word = step[kind]
            is_id = key in ("id", "source", "target") and _INTEGER.fullmatch(word)
            open_lists[-1].append((key, str(int(word)) if is_id else word))
        elif kind == "open":
            open_lists.append([])
            open_lists[-2].append((key, open_lists[-1]))
        elif kind == "close" and len(open_lists) > 1:
            open_lists.pop()
        elif kind != "end":
            line, found = text.count("\n", 0, step.end()) + 1, text[step.end() - 1 :].split()[0]
            raise ValueError(f"line {line} of {file} has {found[:80]!r}, not a key and its value")
    if len(open_lists) > 1:
        raise ValueError(f"{file} ends before its last ]; it may have been cut short")
    return open_lists[0]


def _lists(pairs: Pairs, wanted: str) -> list[Pairs]:
    return [value for key, value in pairs if key == wanted and isinstance(value, list)]


def _attributes(pairs: Pairs) -> Attributes:
    return {key: value for key, value in pairs if isinstance(value, str)}
