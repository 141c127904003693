"""Plots of communities, node by node or, for a large graph, as one disc per community."""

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
    annotate,
    check_result,
    group_style,
    legend_marker,
    new_figure,
)
from suffuse.plot._layout import Points, contract, force_layout, remove_overlaps
from suffuse.plot._scatter import Groups, Scatter, annotate_without_overlap, check_size

_MAX_NAMED_NODES = 300
_MAX_DISCS = 40
_LINKS_PER_DISC = 3
# Points are pulled in to at most this multiple of the median distance from the centre.
_MAX_RADIUS = 1.7


def communities(
    result: Partition | Cover, graph: GraphLike, *, max_nodes: int = 1500, seed: int = 0
) -> Any:
    """Plot the nodes coloured by community or, for a large graph, one disc per community.

    The layout of the nodes uses only the edges, so communities look separate only if they are.

    Parameters
    ----------
    result : Partition or Cover
        A node in several communities has the colour of its strongest one, and an outline.
    graph : Graph, or whatever Graph() takes
        The graph on which the result was computed. Edge directions are not drawn.
    max_nodes : int
        The maximum number of nodes that are drawn individually.
    seed : int
        The random seed of the layout.
    """
    check_result(result, (Partition, Cover), "leiden, louvain, lpa or slpa")
    max_nodes, seed = check_integer("max_nodes", max_nodes), check_seed(seed)
    figure, graph = new_figure(10, 8), undirected(graph, None)
    n = check_size("graph", graph.n_nodes, len(result.nodes))
    title = f"{count(n, 'node')} in {count(result.n_communities, 'community', 'communities')}"
    if isinstance(result, Cover):
        labels = result.memberships.argmax(axis=1)
        overlapping = np.diff(result.memberships.indptr) > 1
        title += f", {overlapping.sum():,} in several"
    else:
        labels, overlapping = result.labels, np.zeros(n, bool)
        title += f", modularity {result.modularity:.3f}"
    weights, ax = graph.to_scipy(), figure.subplots()
    # Discs never overlap, so the title says how well the communities are separated.
    title += _cut_text(weights, labels)
    if n <= max_nodes:
        plot = Scatter(np.arange(n), result.nodes, _place_nodes(weights, seed), n)
        plot.finish_axes(ax, title, stretch=n <= _MAX_NAMED_NODES)
        _draw_nodes(ax, plot, weights, Groups.from_labels(labels), overlapping)
    else:
        _draw_discs(ax, weights, Groups.from_labels(labels, _MAX_DISCS), result.nodes, seed)
        ax.set_title(title)
    return figure


def _cut_text(weights: sparse.csr_array, labels: NDArray[Any]) -> str:
    """The line of the title that gives the share of edges between communities."""
    edges = sparse.triu(weights, format="coo")
    if edges.nnz == 0 or edges.data.max() == 0:
        return ""
    share = np.average(
        labels[edges.row] != labels[edges.col], weights=edges.data / edges.data.max()
    )
    what = "edges run" if np.ptp(edges.data) == 0 else "edges' weight runs"
    return f"\n{share:.0%} of the {what} between communities"


def _place_nodes(weights: sparse.csr_array, seed: int) -> Points:
    """Lay out by edges alone, as using the communities would separate them on any graph."""
    points = force_layout(weights, seed)
    if len(points) > _MAX_NAMED_NODES:
        return points
    return _pack(points, np.ones(len(points)), 0.45)


def _pack(points: Points, radii: NDArray[np.float64], density: float) -> Points:
    """Scale the layout so that the discs cover about `density` of it, and remove overlaps."""
    points = points - complex(np.median(points.real), np.median(points.imag))
    # A few far points would leave little room for all others.
    lengths = np.abs(points) + 1e-9
    points = points * np.minimum(1, _MAX_RADIUS * np.median(lengths) / lengths)
    spread = np.sqrt(2 * np.mean(np.abs(points) ** 2)) or 1
    return remove_overlaps(points / spread * np.sqrt((radii**2).sum() / density), radii)


def _draw_nodes(
    ax: Any,
    plot: Scatter,
    weights: sparse.csr_array,
    groups: Groups,
    overlapping: NDArray[np.bool_],
) -> None:
    plot.draw_edges(ax, weights)
    entries = plot.draw(ax, groups, scale=1.6)
    if overlapping.any():
        plot.draw(ax, groups, overlapping, scale=1.6, edgecolors="black", linewidths=1.2)
        entries[legend_marker(ax, color="white", edgecolors="black")] = (
            f"in several ({overlapping.sum():,})"
        )
    add_legend(ax.figure, entries)
    if len(plot.rows) <= _MAX_NAMED_NODES:
        order = np.argsort(-np.diff(weights.indptr), kind="stable")
        names = [shortened(name, 20) for name in plot.nodes[order]]
        annotate_without_overlap(
            ax, names, plot.points[order], fontsize=10 if len(names) <= 70 else 7.5
        )
    else:
        plot.annotate_groups(ax, groups)


def _draw_discs(
    ax: Any, weights: sparse.csr_array, groups: Groups, nodes: NDArray[Any], seed: int
) -> None:
    from matplotlib.patches import Circle

    n, sizes = len(groups.names), np.array(groups.sizes)
    links = contract(weights, groups.codes, n).toarray()
    np.fill_diagonal(links, 0)
    radii = np.sqrt(sizes / sizes.max())
    # Lines need room between the discs, and even the smallest disc needs room for its text.
    padded_radii = np.maximum(1.5 * radii, 0.17 * np.sqrt((radii**2).sum()) + 0.1)
    points = _pack(force_layout(sparse.csr_array(links), seed), padded_radii, 0.9)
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
        place = (point, 0) if radius > padded_radii[group] / 2 else (point - 1j * radius, -11)
        annotate(ax, text, *place, fontsize=8)
    note = "Each disc: community (nodes), and its best-linked node. Lines: its strongest links."
    if groups.n_others:
        note += f"\nThese are the {n} largest, with {sizes.sum() / len(nodes):.0%} of the nodes."
    ax.figure.supxlabel(note, fontsize=10)
    ax.set_aspect("equal")
    ax.autoscale()
    ax.set_axis_off()
