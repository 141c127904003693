"""Reads Pajek networks (.net), and projects (.paj) that hold one network."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from suffuse._base.errors import InputError
from suffuse.io.graphs.attributes import MEMORY_PER_BYTE, Attributes, Edge, build_graph, unescape
from suffuse.io.graphs.edge_columns import BadEdgeError
from suffuse.io.graphs.source import GraphFile, GraphSource

# Each of these has a *Vertices of its own, which lists values.
_OTHER_OBJECTS = ("partition", "vector", "permutation", "cluster", "hierarchy")
_BYTES_PER_VERTEX = 600
_HEADING = re.compile(r"\*\s*([A-Za-z]*)(.*)")
_COUNTS = re.compile(r"\s*([0-9]{1,30})(?:\s+([0-9]{1,30}))?\s*")
# networkx escapes no quote in a label, but ends each line alike.
_LABEL = re.compile(r'"(.*?)"(?= \S+ \S+ ellipse)|"([^"]*)"|(\S+)')
_RELATION = re.compile(r"^[0-9]+:\s*")


class Section(NamedTuple):
    """A heading such as `*Vertices 3`, and the lines under it. Indices count from 0."""

    line_index: int
    kind: str
    argument: str
    lines: list[tuple[int, str]]


def read_pajek(request: GraphSource) -> GraphFile:
    """Read a Pajek file. If it has arcs, the graph is directed and its edges go both ways."""
    try:
        sections = _network_sections(request.utf8(MEMORY_PER_BYTE).decode())
        if (n_networks := sum(section.kind == "vertices" for section in sections)) != 1:
            raise InputError(
                f"{request.name} holds {n_networks} networks",
                "it must hold one",
                code="malformed_file",
            )
        vertices, *others = sorted(sections, key=lambda section: section.kind != "vertices")
        if not (counts := _COUNTS.fullmatch(vertices.argument)):
            raise BadEdgeError(vertices.line_index, "does not give the number of vertices")
        n_nodes, n_first_mode = int(counts[1]), int(counts[2] or 0)
        request.check_nodes(n_nodes, _BYTES_PER_VERTEX)
        nodes = _nodes(vertices, n_nodes)
        edges = [edge for section in others for edge in _edges(section, n_nodes, n_first_mode)]
    except BadEdgeError as error:
        raise error.located(request.name) from None
    return build_graph(request, nodes, edges, ("label",))


def _network_sections(text: str) -> list[Section]:
    sections: list[Section] = []
    in_network = True
    for line_index, line in enumerate(line.strip(" \t") for line in text.split("\n")):
        if heading := _HEADING.match(line):
            kind = heading[1].lower()
            if kind == "network" or kind in _OTHER_OBJECTS:
                in_network = kind == "network"
            elif in_network:
                sections.append(Section(line_index, kind, heading[2], []))
        elif in_network and line.strip() and line[0] not in "%#":
            if not sections:
                raise BadEdgeError(line_index, "comes before *Vertices")
            sections[-1].lines.append((line_index, line))
    return sections


def _nodes(vertices: Section, n_nodes: int) -> dict[str, Attributes]:
    nodes = {node: {"label": node} for node in map(str, range(1, n_nodes + 1))}
    for line_index, line in vertices.lines:
        number, *rest = line.split(maxsplit=1)
        node = _vertex(line_index, number, n_nodes)
        if rest and (label := _LABEL.match(rest[0])):
            quoted = (label[1] or label[2] or "").replace("\\n", "\n")
            nodes[node]["label"] = unescape(label[3] or quoted, by_name=False) or node
    return nodes


def _edges(section: Section, n_nodes: int, n_first_mode: int) -> Iterator[Edge]:
    if section.kind == "matrix":
        yield from _matrix_edges(section, n_nodes, n_first_mode)
        return
    if section.kind not in ("arcs", "edges", "arcslist", "edgeslist"):
        raise BadEdgeError(
            section.line_index, f"starts *{section.kind}, which is no part of a network"
        )
    directed, is_list = section.kind.startswith("arcs"), section.kind.endswith("list")
    for line_index, line in section.lines:
        words = _RELATION.sub("", line).split()
        if len(words) < (1 if is_list else 2):
            raise BadEdgeError(line_index, "lacks an end of its edge")
        source, *targets = (
            _vertex(line_index, w, n_nodes) for w in (words if is_list else words[:2])
        )
        # A colour or a span of time may be in the weight's position.
        has_weight = not is_list and len(words) > 2 and not _is_parameter(words[2:])
        attributes = _weight(line_index, words[2]) if has_weight else {}
        yield from (Edge(source, target, directed, attributes) for target in targets)


def _matrix_edges(section: Section, n_nodes: int, n_first_mode: int) -> Iterator[Edge]:
    """In a two-mode network, the rows are the first mode and the columns the second."""
    n_rows, n_columns = n_first_mode or n_nodes, n_nodes - n_first_mode
    entries = [(line_index, word) for line_index, line in section.lines for word in line.split()]
    if len(entries) != n_rows * n_columns:
        raise BadEdgeError(
            section.line_index, f"starts {len(entries):,} entries, not {n_rows:,} by {n_columns:,}"
        )
    for index, (line_index, word) in enumerate(entries):
        if float((attributes := _weight(line_index, word))["weight"]):
            row, column = divmod(index, n_columns)
            yield Edge(str(row + 1), str(n_first_mode + column + 1), not n_first_mode, attributes)


def _is_parameter(words: list[str]) -> bool:
    return words[0].startswith("[") or (words[0].isalpha() and len(words) > 1)


def _vertex(line_index: int, word: str, n_nodes: int) -> str:
    if not (word.isdecimal() and len(word) < 20 and 1 <= int(word) <= n_nodes):
        raise BadEdgeError(line_index, f"has {word[:80]!r}, not a vertex from 1 to {n_nodes}")
    return str(int(word))


def _weight(line_index: int, word: str) -> Attributes:
    try:
        float(word)
    except ValueError:
        raise BadEdgeError(
            line_index, f"has the weight {word[:80]!r}, which is no number"
        ) from None
    return {"weight": word}
