"""The plot of predicted labels beside their confidence."""

from typing import Any

import numpy as np

from suffuse._base.errors import InputError
from suffuse._base.wording import count
from suffuse.graph import is_graph, undirected
from suffuse.labelling import BlendedLabelling
from suffuse.plot._figure import add_legend, check_result, legend_marker, new_figure
from suffuse.plot._scatter import MAX_POINTS, Groups, Scatter, make_scatter
from suffuse.propagate import Labelling

_UNREACHED: dict[str, Any] = {"marker": "x", "color": "#555555", "linewidths": 0.9, "zorder": 2}
# Given labels are enlarged only up to this number, because more would hide the other rows.
_MAX_ENLARGED = 200


def labels(
    result: Labelling,
    data: Any = None,
    *,
    max_points: int = MAX_POINTS,
    metric: str = "euclidean",
    seed: int = 0,
) -> Any:
    """Plot each row's label and confidence. Given labels are outlined, unreached rows crossed.

    If you gave a graph, here or to `label`, its edges are drawn too.

    Parameters
    ----------
    result : Labelling
    data : array of shape (n, 2), features or graph, optional
        The coordinates of the rows, or the features or graph from which to compute a layout. For a
        result of `label`, the default is its graph.
    max_points : int
        The maximum number of rows to draw. The sample favours given labels and unreached rows.
    metric : {"euclidean", "cosine"}
        The distance between rows of features.
    seed : int
        The random seed of the sample and the layout.

    Examples
    --------
    >>> import suffuse as sf
    >>> result = sf.label([[0.0], [0.1], [1.0], [1.1]], ["cat", None, "dog", None])
    >>> sf.plot.labels(result).axes[0].get_title()
    '4 rows, labelled from 2'
    """
    check_result(result, Labelling, "label or a propagation method")
    given = np.zeros(len(result.nodes), bool)
    network = undirected(data, None) if is_graph(data) else None
    if isinstance(result, BlendedLabelling):
        given[result.labelled] = True
        if network is None and result.model.needs_edges:
            network = result.graph
        data = result.graph if data is None else data
    elif data is None:
        raise InputError(
            f"a result of {result.method} keeps no graph",
            "give it as data",
            code="bad_argument",
            argument="data",
        )
    figure, unreached = new_figure(11, 5.6), ~result.reached
    codes = np.where(unreached, -1, result.proba.argmax(axis=1) if result.proba.size else -1)
    groups = Groups.largest(codes, result.classes.tolist())
    priority_rows = np.flatnonzero(given), np.flatnonzero(unreached)
    plot = make_scatter(data, groups, priority_rows, max_points, metric, seed)
    left, right = figure.subplots(1, 2)

    entries = plot.draw(left, groups, result.reached[plot.rows], alpha=0.75)
    if given.any():
        few = given[plot.rows].sum() <= _MAX_ENLARGED
        scale, width = (1 + 30 / plot.dot_area, 1.0) if few else (1.3, 0.4)
        outline = {"edgecolors": "black", "linewidths": width, "zorder": 3}
        plot.draw(left, groups, given[plot.rows], scale=scale, **outline)
        entries[legend_marker(left, color="white", edgecolors="black")] = f"given ({given.sum():,})"
    _draw_confidence(right, plot, result)
    if unreached.any():
        for ax in (left, right):
            crosses = plot.scatter(ax, unreached[plot.rows], 1 + 10 / plot.dot_area, **_UNREACHED)
        entries[crosses] = f"unreached ({unreached.sum():,})"
    if network is not None:
        for ax in (left, right):
            plot.draw_edges(ax, network.to_scipy())
    origin = f", labelled from {given.sum():,}" if given.any() else ", labelled"
    plot.finish_axes(left, plot.size_text + origin)
    n_uncertain = int((result.reached & (result.confidence < 0.5)).sum())
    plot.finish_axes(right, f"Confidence: {count(n_uncertain, 'row')} below 0.5")
    add_legend(figure, entries)
    plot.annotate_groups(left, groups)
    return figure


def _draw_confidence(ax: Any, plot: Scatter, result: Labelling) -> None:
    """Draw the least confident rows dark and on top, because they need attention."""
    confidence = result.confidence[plot.rows]
    order = np.argsort(-confidence, kind="stable")
    order = order[result.reached[plot.rows][order]]
    chance = 1 / max(len(result.classes), 2)
    dots = plot.scatter(ax, order, c=confidence[order], cmap="viridis", vmin=chance, vmax=1)
    ax.figure.colorbar(dots, ax=ax, shrink=0.6, aspect=25).outline.set_visible(False)
