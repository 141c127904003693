"""Graphs from GML, GraphML and Pajek files, which igraph parses."""

import re
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from suffuse._wording import listing
from suffuse.graph import Graph
from suffuse.io.edge_columns import plain_integers
from suffuse.io.graph_files import GraphFile, Request

_VERTICES = re.compile(rb"(?im)^[ \t]*\*vertices\s+(\d+)")
_SECTION = re.compile(rb"(?im)^[ \t]*\*(arcs|edges)(list)?\b.*")
_EDGE_LINE = re.compile(rb"(?m)^[ \t]*\d.*")


def read_gml(request: Request) -> GraphFile:
    """The graph of a GML file."""
    parsed = _parse(request, request.utf8(), "gml")
    return _build(request, parsed, ("name", "label", "id"), not parsed.is_directed())


def read_graphml(request: Request) -> GraphFile:
    """The graph of a GraphML file, which names its own encoding."""
    parsed = _parse(request, request.open().read(), "graphml")
    return _build(request, parsed, ("name", "id"), not parsed.is_directed())


def read_pajek(request: Request) -> GraphFile:
    """The graph of a Pajek file. It is directed if it has arcs; edges then lead both ways."""
    content = request.utf8()
    if vertices := _VERTICES.search(content):
        request.check_nodes(int(vertices[1]))
    # igraph gives all links one direction, so it reads them as arcs and the edges are marked here.
    parsed = _parse(request, _SECTION.sub(rb"*Arcs\2", content), "pajek")
    pieces = _SECTION.split(content)
    is_edge = []
    for kind, is_list, body in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        lines = _EDGE_LINE.findall(body.partition(b"\n*")[0])
        n_links = sum(len(line.split()) - 1 for line in lines) if is_list else len(lines)
        is_edge += [kind.lower() == b"edges"] * n_links
    both_ways = np.array(is_edge) if len(is_edge) == parsed.ecount() else not parsed.is_directed()
    return _build(request, parsed, ("name", "id"), both_ways)


def _parse(request: Request, content: bytes, form: str) -> Any:
    try:
        import igraph
    except ModuleNotFoundError:
        raise ModuleNotFoundError(
            f"reading {request.name} needs igraph; run `pip install 'suffuse[igraph]'`",
            name="igraph",
        ) from None
    # igraph reads only from real files, and warns of attributes that are of no use here.
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        path = Path(folder) / "graph"
        path.write_bytes(content)
        try:
            return igraph.Graph.Read(str(path), form)
        except (igraph.InternalError, ValueError, OverflowError) as error:
            problem = re.sub(r"^Error at \S+ ", "", str(error))
            raise ValueError(f"cannot read {request.name}: {problem}") from None


def _build(request: Request, parsed: Any, naming: tuple[str, ...], both_ways: Any) -> GraphFile:
    names, named_by = _names(parsed, naming)
    weights, weighed_by = _weights(request, parsed)
    notes = [("Names", named_by)]
    if weighed_by:
        notes.append(("Weights", f"the attribute {weighed_by!r} (--weight, --unweighted)"))

    ends = np.array(parsed.get_edgelist(), np.intp).reshape(-1, 2)
    directed = not np.all(both_ways) and request.directed is not False
    if directed:
        mirrored = both_ways & (ends[:, 0] != ends[:, 1])
        ends = np.concatenate([ends, ends[mirrored, ::-1]])
        weights = None if weights is None else np.concatenate([weights, weights[mirrored]])
    (source, target), order = names[ends.T], np.sort(names)
    try:
        graph = Graph.from_edges(source, target, weights, directed, order, n_jobs=request.n_threads)
    except ValueError as error:
        raise ValueError(f"cannot read {request.name}: {error}") from None
    return GraphFile(Graph(graph, request.directed), notes)


def _names(parsed: Any, naming: tuple[str, ...]) -> tuple[np.ndarray, str]:
    """The first attribute that names every node differently, and what the summary says of it."""
    for attribute in naming:
        if attribute in parsed.vs.attributes():
            texts = [_spell(value) for value in parsed.vs[attribute]]
            if len(set(texts) - {""}) == len(texts):
                names = plain_integers(pa.array(texts, pa.string()))
                return names.to_numpy(zero_copy_only=False), f"the attribute {attribute!r}"
    return np.arange(1, parsed.vcount() + 1), "numbers from 1, as the file has no distinct names"


def _spell(value: object) -> str:
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _weights(request: Request, parsed: Any) -> tuple[np.ndarray | None, str | None]:
    attributes, wanted = parsed.es.attributes(), request.columns.weight
    if wanted == "auto":
        usual = [name for name in attributes if name.lower() == "weight"]
        if "value" in attributes and not isinstance(next(iter(parsed.es["value"]), 0), str):
            usual.append("value")
        wanted = usual[0] if usual else None
    if wanted is None:
        return None, None
    if wanted not in attributes:
        known = listing(map(repr, attributes)) or "none"
        raise ValueError(f"{request.name} has no edge attribute {wanted!r}; it has {known}")
    try:
        return np.array([float(_spell(value) or 1) for value in parsed.es[wanted]]), wanted
    except ValueError as error:
        raise ValueError(f"the attribute {wanted!r} of {request.name}: {error}") from None
