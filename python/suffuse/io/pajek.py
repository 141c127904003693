"""Graphs from Pajek's networks (.net), and from projects (.paj) that hold one network."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from suffuse.io.edge_columns import BadEdgeError
from suffuse.io.graph_files import GraphFile, Request
from suffuse.io.networks import BYTES_PER_BYTE, Attributes, Link, build_network, unescape

# Each of these has a *Vertices of its own, which lists values.
_OTHER_OBJECTS = ("partition", "vector", "permutation", "cluster", "hierarchy")
_BYTES_PER_VERTEX = 600
_HEADING = re.compile(r"\*\s*([A-Za-z]*)(.*)")
_COUNTS = re.compile(r"\s*([0-9]{1,30})(?:\s+([0-9]{1,30}))?\s*")
# networkx escapes no quote in a label, but ends each line alike.
_LABEL = re.compile(r'"(.*?)"(?= \S+ \S+ ellipse)|"([^"]*)"|(\S+)')
_RELATION = re.compile(r"^[0-9]+:\s*")


class Section(NamedTuple):
    """A heading such as `*Vertices 3`, and the lines under it. Places count from 0."""

    place: int
    kind: str
    argument: str
    lines: list[tuple[int, str]]


def read_pajek(request: Request) -> GraphFile:
    """The graph of a Pajek file. It is directed if it has arcs; edges then lead both ways."""
    try:
        sections = _network_sections(request.utf8(BYTES_PER_BYTE).decode())
        if (n_networks := sum(section.kind == "vertices" for section in sections)) != 1:
            raise ValueError(f"{request.name} holds {n_networks} networks; it must hold one")
        vertices, *others = sorted(sections, key=lambda section: section.kind != "vertices")
        if not (counts := _COUNTS.fullmatch(vertices.argument)):
            raise BadEdgeError(vertices.place, "does not give the number of vertices")
        n_nodes, n_first_mode = int(counts[1]), int(counts[2] or 0)
        request.check_nodes(n_nodes, _BYTES_PER_VERTEX)
        nodes = _nodes(vertices, n_nodes)
        links = [link for section in others for link in _links(section, n_nodes, n_first_mode)]
    except BadEdgeError as error:
        raise ValueError(f"line {error.place + 1} of {request.name} {error}") from None
    return build_network(request, nodes, links, ("label",))


def _network_sections(text: str) -> list[Section]:
    sections: list[Section] = []
    in_network = True
    for place, line in enumerate(line.strip(" \t") for line in text.split("\n")):
        if heading := _HEADING.match(line):
            kind = heading[1].lower()
            if kind == "network" or kind in _OTHER_OBJECTS:
                in_network = kind == "network"
            elif in_network:
                sections.append(Section(place, kind, heading[2], []))
        elif in_network and line.strip() and line[0] not in "%#":
            if not sections:
                raise BadEdgeError(place, "comes before *Vertices")
            sections[-1].lines.append((place, line))
    return sections


def _nodes(vertices: Section, n_nodes: int) -> dict[str, Attributes]:
    nodes = {node: {"label": node} for node in map(str, range(1, n_nodes + 1))}
    for place, line in vertices.lines:
        number, *rest = line.split(maxsplit=1)
        node = _vertex(place, number, n_nodes)
        if rest and (label := _LABEL.match(rest[0])):
            quoted = (label[1] or label[2] or "").replace("\\n", "\n")
            nodes[node]["label"] = unescape(label[3] or quoted, by_name=False) or node
    return nodes


def _links(section: Section, n_nodes: int, n_first_mode: int) -> Iterator[Link]:
    if section.kind == "matrix":
        yield from _matrix_links(section, n_nodes, n_first_mode)
        return
    if section.kind not in ("arcs", "edges", "arcslist", "edgeslist"):
        raise BadEdgeError(section.place, f"starts *{section.kind}, which is no part of a network")
    directed, is_list = section.kind.startswith("arcs"), section.kind.endswith("list")
    for place, line in section.lines:
        words = _RELATION.sub("", line).split()
        if len(words) < (1 if is_list else 2):
            raise BadEdgeError(place, "lacks an end of its edge")
        source, *targets = (_vertex(place, w, n_nodes) for w in (words if is_list else words[:2]))
        # A colour or a span of time may stand where the weight would.
        has_weight = not is_list and len(words) > 2 and not _is_parameter(words[2:])
        attributes = _weight(place, words[2]) if has_weight else {}
        yield from (Link(source, target, directed, attributes) for target in targets)


def _matrix_links(section: Section, n_nodes: int, n_first_mode: int) -> Iterator[Link]:
    """In a two-mode network, the rows are the first mode and the columns the second."""
    n_rows, n_columns = n_first_mode or n_nodes, n_nodes - n_first_mode
    entries = [(place, word) for place, line in section.lines for word in line.split()]
    if len(entries) != n_rows * n_columns:
        raise BadEdgeError(
            section.place, f"starts {len(entries):,} entries, not {n_rows:,} by {n_columns:,}"
        )
    for index, (place, word) in enumerate(entries):
        if float((attributes := _weight(place, word))["weight"]):
            row, column = divmod(index, n_columns)
            yield Link(str(row + 1), str(n_first_mode + column + 1), not n_first_mode, attributes)


def _is_parameter(words: list[str]) -> bool:
    return words[0].startswith("[") or (words[0].isalpha() and len(words) > 1)


def _vertex(place: int, word: str, n_nodes: int) -> str:
    if not (word.isdecimal() and len(word) < 20 and 1 <= int(word) <= n_nodes):
        raise BadEdgeError(place, f"has {word[:80]!r}, not a vertex from 1 to {n_nodes}")
    return str(int(word))


def _weight(place: int, word: str) -> Attributes:
    try:
        float(word)
    except ValueError:
        raise BadEdgeError(place, f"has the weight {word[:80]!r}, which is no number") from None
    return {"weight": word}
