"""Heat map and network plots of label communities. The figures grow with the number of labels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from suffuse._base.checks import check_integer, check_number
from suffuse._base.display import shortened
from suffuse._base.errors import InputError
from suffuse.multilabel import LabelCommunities
from suffuse.plot._figure import (
    CHAR_WIDTH_PER_POINT,
    PLAIN_TEXT,
    check_result,
    group_style,
    new_figure,
)
from suffuse.plot._layout import grid_layout

_MAX_LABELS = 500
_REPEL_COLOUR = "#b2182b"

# A plot's width and height in inches, and the function that draws it on given axes.
Panel = tuple[float, float, Callable[[Any], None]]


def relation_heatmap(result: LabelCommunities) -> Any:
    """Plot the net scores as a matrix ordered by community: blue helps, red repels."""
    return _figure(_heatmap(result))


def community_network(result: LabelCommunities, *, n_edges: int = 2, weakest: float = 0.1) -> Any:
    """Plot the labels as a network, with one marker per community and central labels larger.

    Each label has arrows from the `n_edges` labels that help it most, and a dashed line to the
    label that repels it most. Edges weaker than `weakest` times a typical strong score are dropped.
    Between communities, only the strongest few are drawn.
    """
    n_edges, weakest = check_integer("n_edges", n_edges), check_number("weakest", weakest, 0, 1)
    return _figure(_network(result, n_edges, weakest))


def label_communities(result: LabelCommunities) -> Any:
    """Plot the heat map and the network side by side."""
    return _figure(_heatmap(result), _network(result))


def check_drawable(n_labels: int) -> None:
    """Raise if there are too many labels to show their names in a plot."""
    if n_labels > _MAX_LABELS:
        raise InputError(
            f"a picture can name at most {_MAX_LABELS} labels, not {n_labels:,}", code="too_large"
        )


def _figure(*panels: Panel) -> Any:
    widths, heights, draw_functions = zip(*panels, strict=True)
    figure = new_figure(sum(widths), max(heights))
    parts = figure.subfigures(1, len(panels), squeeze=False, width_ratios=widths)[0]
    for part, draw in zip(parts, draw_functions, strict=True):
        draw(part.subplots())
    return figure


def _groups(result: LabelCommunities) -> list[list[int]]:
    """The positions of each community's members, and then of the labels in no community."""
    check_result(result, LabelCommunities, "label_communities")
    check_drawable(len(result.nodes))
    positions = {name: i for i, name in enumerate(result.nodes.tolist())}
    groups = [[positions[name] for name in members] for members in result.communities]
    return groups + ([rest] if (rest := np.flatnonzero(result.labels < 0).tolist()) else [])


def _colour_limit(net: np.ndarray) -> float:
    """The score at the top of the scale: a quantile, so that outliers do not fade the rest."""
    strongest = np.abs(net).max(axis=1)
    return float(np.quantile(strongest[strongest > 0], 0.75)) if strongest.any() else 1.0


def _heatmap(result: LabelCommunities) -> Panel:
    groups = _groups(result)
    order, net = np.concatenate(groups), result.net
    names, limit = [shortened(name) for name in result.nodes[order]], _colour_limit(net)
    font = 11 if len(order) <= 20 else 8
    side = max(4.0, len(order) * font / 60) + max(map(len, names)) * font * CHAR_WIDTH_PER_POINT

    def draw(ax: Any) -> None:
        cells = net[np.ix_(order, order)]
        image = ax.imshow(cells, cmap="RdBu", vmin=-limit, vmax=limit, interpolation="nearest")
        ax.set_xticks(range(len(order)), names, rotation=90, fontsize=font, **PLAIN_TEXT)
        ax.set_yticks(range(len(order)), names, fontsize=font, **PLAIN_TEXT)
        for texts in (ax.get_xticklabels(), ax.get_yticklabels()):
            for text, group in zip(texts, result.labels[order], strict=True):
                text.set_color(group_style(group)[0])
        for edge in np.cumsum([len(nodes) for nodes in groups[:-1]]) - 0.5:
            ax.axhline(edge, color="black", linewidth=0.8)
            ax.axvline(edge, color="black", linewidth=0.8)
        ax.set(title="Net help between labels", xlabel="from this label", ylabel="to this label")
        bar = ax.inset_axes((1 + 0.15 / side, 0.5 - 1.5 / side, 0.2 / side, 3 / side))
        ax.figure.colorbar(image, cax=bar, extend="both", label="repels (red), helps (blue)")

    return side + 1.7, side + 0.9, draw


def _network(result: LabelCommunities, n_edges: int = 2, weakest: float = 0.1) -> Panel:
    groups = _groups(result)
    names, net = [shortened(name) for name in result.nodes], result.net
    font = 11 if len(names) <= 20 else 9
    strengths = np.clip(net / _colour_limit(net), -1, 1)
    ranks = np.argsort(np.argsort(-net, axis=1, kind="stable"), axis=1)
    helps = (ranks < n_edges) & (strengths > weakest)
    repels = (ranks == len(net) - 1) & (strengths < -weakest)
    # Long edges cross everything else, so only the strongest few are kept.
    across = result.labels[:, None] != result.labels
    helps = (helps & ~across) | _strongest(helps & across, net, 3 * len(groups))
    repels = _strongest(repels, net, 2 * len(groups))
    width = max(map(len, names)) * font * CHAR_WIDTH_PER_POINT
    cell = (max(width, 1.6), 1.2) if len(names) <= 20 else (max(width, 1.0), 0.7)
    weights = strengths * helps
    positions = grid_layout(groups, weights + weights.T, cell)
    low = positions.min(axis=0) - np.array(cell) * 0.6
    high = positions.max(axis=0) + np.array(cell) * 0.6

    def draw(ax: Any) -> None:
        for to, source in np.argwhere(helps | np.triu(repels | repels.T)):
            if helps[to, source]:
                _draw_edge(ax, positions[source], positions[to], strengths[to, source])
            if to < source and (repels[to, source] or repels[source, to]):
                strength = min(strengths[to, source], strengths[source, to])
                _draw_edge(ax, positions[source], positions[to], strength)
        for nodes in groups:
            _draw_community(
                ax, positions[nodes], [names[i] for i in nodes], result.labels[nodes[0]], font
            )
        ax.plot([], [], color="#444444", label="helps")
        ax.plot([], [], color=_REPEL_COLOUR, linestyle="--", label="repels")
        columns = max(3, int((high - low)[0] / 1.6))
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=columns, frameon=False)
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), title="Communities of labels")
        ax.set_axis_off()

    return max((high - low)[0], 5) + 0.3, max((high - low)[1], 3) + 1.3, draw


def _strongest(edges: np.ndarray, net: np.ndarray, n: int) -> np.ndarray:
    sizes = np.abs(net) * edges
    return edges & (sizes >= np.sort(sizes, axis=None)[-n:].min())


def _draw_edge(ax: Any, start: np.ndarray, end: np.ndarray, strength: float) -> None:
    from matplotlib.patches import FancyArrowPatch

    helps, size = strength > 0, abs(strength)
    arrow = FancyArrowPatch(
        tuple(start),
        tuple(end),
        arrowstyle="-|>" if helps else "-",
        connectionstyle="arc3,rad=0.12",
        color="#444444" if helps else _REPEL_COLOUR,
        linestyle="-" if helps else "--",
        linewidth=0.5 + 1.3 * size,
        alpha=0.15 + 0.5 * size,
        mutation_scale=11,
        shrinkA=9,
        shrinkB=9,
    )
    ax.add_artist(arrow).set_in_layout(False)


def _draw_community(
    ax: Any, positions: np.ndarray, names: list[str], group: int, font: int
) -> None:
    colour, marker = group_style(group)
    title = f"community {group}" if group >= 0 else "no community"
    ax.scatter(*positions.T, s=90, color=colour, marker=marker, zorder=3, label=title)
    if group >= 0:
        ax.scatter(*positions[0], s=380, color=colour, marker=marker, edgecolor="black", zorder=3)
    for i, (position, name) in enumerate(zip(positions, names, strict=True)):
        central = group >= 0 and i == 0
        ax.annotate(
            name,
            position,
            (0, -15 if central else -8),
            textcoords="offset points",
            ha="center",
            va="top",
            fontsize=font,
            fontweight="bold" if central else "normal",
            bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.5},
            **PLAIN_TEXT,
        )
