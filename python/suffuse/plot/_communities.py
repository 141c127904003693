"""Communities on their graph or, when that is large, on the graph of the communities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_integer, check_seed
from suffuse._base.display import shortened
from suffuse._base.wording import count
from suffuse.community import Cover, Partition
from suffuse.graph import GraphLike, undirected
from suffuse.plot._figure import (
    add_legend,
    add_lines,
    check_result,
    group_style,
    key,
    new_figure,
    write,
)
from suffuse.plot._layout import Points, embed, merged, separated
from suffuse.plot._map import Groups, Map, check_size, write_apart

_MAX_NAMED_NODES = 300
_MAX_DISCS = 40
_LINKS_PER_DISC = 3
# In median distances from the centre.
_FARTHEST = 1.7


def communities(
    result: Partition | Cover, graph: GraphLike, *, max_nodes: int = 1500, seed: int = 0
) -> Any:
    """The nodes coloured by community or, on a larger graph, one disc for each community.

    The nodes are placed by their edges alone, so communities lie apart only as far as they are.

    Parameters
    ----------
    result : Partition or Cover
        A node in several communities counts for its strongest, and is outlined.
    graph : Graph, or whatever Graph() takes
        The graph of the result. Directions are not drawn.
    max_nodes : int
        The most nodes that are drawn one by one.
    seed : int
        Fixes the layout.
    """
    check_result(result, (Partition, Cover), "leiden, louvain, lpa or slpa")
    max_nodes, seed = check_integer("max_nodes", max_nodes), check_seed(seed)
    figure, graph = new_figure(10, 8), undirected(graph, None)
    n = check_size("graph", graph.n_nodes, len(result.nodes))
    title = f"{count(n, 'node')} in {count(result.n_communities, 'community', 'communities')}"
    if isinstance(result, Cover):
        labels, shared = result.memberships.argmax(axis=1), np.diff(result.memberships.indptr) > 1
        title += f", {shared.sum():,} in several"
    else:
        labels, shared = result.labels, np.zeros(n, bool)
        title += f", modularity {result.modularity:.3f}"
    weights, ax = graph.to_scipy(), figure.subplots()
    # Discs lie apart whatever the graph, so the title says how well the communities do.
    title += _share_between(weights, labels)
    if n <= max_nodes:
        drawn = Map(np.arange(n), result.nodes, _place_nodes(weights, seed), n)
        drawn.frame(ax, title, stretch=n <= _MAX_NAMED_NODES)
        _paint_nodes(ax, drawn, weights, Groups.of(labels), shared)
    else:
        _paint_discs(ax, weights, Groups.of(labels, _MAX_DISCS), result.nodes, seed)
        ax.set_title(title)
    return figure


def _share_between(weights: sparse.csr_array, labels: NDArray[Any]) -> str:
    edges = sparse.triu(weights, format="coo")
    if edges.nnz == 0 or edges.data.max() == 0:
        return ""
    share = np.average(
        labels[edges.row] != labels[edges.col], weights=edges.data / edges.data.max()
    )
    what = "edges run" if np.ptp(edges.data) == 0 else "edges' weight runs"
    return f"\n{share:.0%} of the {what} between communities"


def _place_nodes(weights: sparse.csr_array, seed: int) -> Points:
    """By the edges alone: a layout that knew the communities would part those of any graph."""
    points = embed(weights, seed)
    if len(points) > _MAX_NAMED_NODES:
        return points
    return _packed(points, np.ones(len(points)), 0.45)


def _packed(points: Points, radii: NDArray[np.float64], density: float) -> Points:
    """The layout at a scale at which the discs cover about that share of it, and do not overlap."""
    points = points - complex(np.median(points.real), np.median(points.imag))
    # A few far points would leave little room for all others.
    lengths = np.abs(points) + 1e-9
    points = points * np.minimum(1, _FARTHEST * np.median(lengths) / lengths)
    spread = np.sqrt(2 * np.mean(np.abs(points) ** 2)) or 1
    return separated(points / spread * np.sqrt((radii**2).sum() / density), radii)


def _paint_nodes(
    ax: Any, drawn: Map, weights: sparse.csr_array, groups: Groups, shared: NDArray[np.bool_]
) -> None:
    drawn.paint_edges(ax, weights)
    entries = drawn.paint(ax, groups, scale=1.6)
    if shared.any():
        drawn.paint(ax, groups, shared, scale=1.6, edgecolors="black", linewidths=1.2)
        entries[key(ax, color="white", edgecolors="black")] = f"in several ({shared.sum():,})"
    add_legend(ax.figure, entries)
    if len(drawn.rows) <= _MAX_NAMED_NODES:
        order = np.argsort(-np.diff(weights.indptr), kind="stable")
        names = [shortened(name, 20) for name in drawn.nodes[order]]
        write_apart(ax, names, drawn.points[order], fontsize=10 if len(names) <= 70 else 7.5)
    else:
        drawn.name_groups(ax, groups)


def _paint_discs(
    ax: Any, weights: sparse.csr_array, groups: Groups, nodes: NDArray[Any], seed: int
) -> None:
    from matplotlib.patches import Circle

    n, sizes = len(groups.names), np.array(groups.sizes)
    links = merged(weights, groups.codes, n).toarray()
    np.fill_diagonal(links, 0)
    radii = np.sqrt(sizes / sizes.max())
    # Lines need room between the discs, and even the smallest disc needs room for its text.
    room = np.maximum(1.5 * radii, 0.17 * np.sqrt((radii**2).sum()) + 0.1)
    points = _packed(embed(sparse.csr_array(links), seed), room, 0.9)
    strongest = links >= np.sort(links, axis=1)[:, -min(_LINKS_PER_DISC, n), None]
    starts, ends = np.nonzero(np.triu(strongest | strongest.T) & (links > 0))
    widths = 0.4 + 6 * links[starts, ends] / (links.max() or 1)
    add_lines(ax, points[starts], points[ends], colors="#aaaaaa", linewidths=widths)
    degrees = np.diff(weights.indptr)
    for group, (point, radius) in enumerate(zip(points, radii, strict=True)):
        for colour, alpha in (("white", 1), (group_style(group)[0], 0.55)):
            ax.add_patch(Circle((point.real, point.imag), radius, fc=colour, alpha=alpha))
        members = np.flatnonzero(groups.codes == group)
        hub = shortened(nodes[members[degrees[members].argmax()]], 14)
        text = f"{groups.names[group]} ({sizes[group]:,})\nhub {hub}"
        # Text would hide a small disc, so it goes below.
        place = (point, 0) if radius > room[group] / 2 else (point - 1j * radius, -11)
        write(ax, text, *place, fontsize=8)
    note = "Each disc: community (nodes), and its best-linked node. Lines: its strongest links."
    if groups.n_others:
        note += f"\nThese are the {n} largest, with {sizes.sum() / len(nodes):.0%} of the nodes."
    ax.figure.supxlabel(note, fontsize=10)
    ax.set_aspect("equal")
    ax.autoscale()
    ax.set_axis_off()
