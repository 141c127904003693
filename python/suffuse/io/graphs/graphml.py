"""Reads GraphML. The nodes and edges of nested graphs are added to the outer graph."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from suffuse._base.errors import InputError
from suffuse.io.graphs.attributes import MEMORY_PER_BYTE, Attributes, Edge, build_graph
from suffuse.io.graphs.source import GraphFile, GraphSource

# In a file that Suffuse wrote, the ids are the node names, even if a column is called `name`.
OWN_GRAPH_ID = "suffuse"


def read_graphml(request: GraphSource) -> GraphFile:
    """The graph of a GraphML file, which names its own encoding."""
    file, content = request.name, request.content(MEMORY_PER_BYTE)
    try:
        # Expat fetches no external entity, and refuses those that expand without bound.
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"cannot read {file}: {error}", code="malformed_file") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if (n_graphs := len(root.findall("graph"))) != 1:
        raise InputError(
            f"{file} holds {n_graphs} graphs", "it must hold one", code="malformed_file"
        )
    if root.find(".//hyperedge") is not None:
        raise InputError(
            f"{file} has a hyperedge", "an edge must have two ends", code="malformed_file"
        )

    node_keys, edge_keys = _Keys(file, root, "node"), _Keys(file, root, "edge")
    nodes: dict[str, Attributes] = {}
    edges = []
    for graph in root.iter("graph"):
        by_default = "false" if graph.get("edgedefault") == "undirected" else "true"
        for node in graph.findall("node"):
            nodes.setdefault(_required(file, node, "id"), {}).update(node_keys.read(node))
        for edge in graph.findall("edge"):
            source, target = _required(file, edge, "source"), _required(file, edge, "target")
            directed = edge.get("directed", by_default) in ("true", "1")
            edges.append(Edge(source, target, directed, edge_keys.read(edge)))
    nodes |= {end: {} for edge in edges for end in edge[:2] if end not in nodes}
    is_own = root.find(f"graph[@id='{OWN_GRAPH_ID}']") is not None
    return build_graph(request, nodes, edges, () if is_own else ("name",))


class _Keys:
    """The attributes declared for nodes or for edges. networkx gives one a key for each type."""

    def __init__(self, file: str, root: Element, domain: str) -> None:
        self.file = file
        self.names: dict[str, str] = {}
        self.defaults: Attributes = {}
        for key in root.findall("key"):
            if key.get("for", "all") in (domain, "all"):
                key_id = _required(file, key, "id")
                self.names[key_id] = key.get("attr.name", key_id)
                if default := key.findtext("default"):
                    self.defaults[self.names[key_id]] = default

    def read(self, element: Element) -> Attributes:
        attributes = self.defaults.copy()
        for data in element.findall("data"):
            key_id = _required(self.file, data, "key")
            attributes[self.names.get(key_id, key_id)] = data.text or ""
        return attributes


def _required(file: str, element: Element, attribute: str) -> str:
    if (value := element.get(attribute)) is None:
        raise InputError(f"a <{element.tag}> of {file} has no {attribute}", code="malformed_file")
    return value
