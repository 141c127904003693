"""Labels and confidence, side by side on one map."""

from typing import Any

import numpy as np

from suffuse._base.wording import count
from suffuse.graph import is_graph, undirected
from suffuse.labelling import BlendedLabelling
from suffuse.plot._figure import add_legend, check_result, key, new_figure
from suffuse.plot._map import MAX_POINTS, Groups, Map, make_map
from suffuse.propagate import Labelling

_UNREACHED: dict[str, Any] = {"marker": "x", "color": "#555555", "linewidths": 0.9, "zorder": 2}
# More given labels than this would hide the rest, if they were drawn large.
_FEW_GIVEN = 200


def labels(
    result: Labelling,
    data: Any = None,
    *,
    max_points: int = MAX_POINTS,
    metric: str = "euclidean",
    seed: int = 0,
) -> Any:
    """Each row's label and its confidence. Given labels are outlined, and unreached rows crosses.

    The edges are drawn of a graph that you gave, here or to `label`.

    Parameters
    ----------
    result : Labelling
    data : array of shape (n, 2), features or graph, optional
        Coordinates, or what to lay out. By default the graph of a result of `label`.
    max_points : int
        The most rows to draw. A sample favours given labels and unreached rows.
    metric : {"euclidean", "cosine"}
        The distance between rows of features.
    seed : int
        Fixes the sample and the layout.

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
        raise ValueError(f"a result of {result.method} keeps no graph; give it as data")
    figure, unreached = new_figure(11, 5.6), ~result.reached
    codes = np.where(unreached, -1, result.proba.argmax(axis=1) if result.proba.size else -1)
    groups = Groups.largest(codes, result.classes.tolist())
    notable = np.flatnonzero(given), np.flatnonzero(unreached)
    found = make_map(data, groups, notable, max_points, metric, seed)
    left, right = figure.subplots(1, 2)

    entries = found.paint(left, groups, result.reached[found.rows], alpha=0.75)
    if given.any():
        few = given[found.rows].sum() <= _FEW_GIVEN
        scale, width = (1 + 30 / found.dot_area, 1.0) if few else (1.3, 0.4)
        outline = {"edgecolors": "black", "linewidths": width, "zorder": 3}
        found.paint(left, groups, given[found.rows], scale=scale, **outline)
        entries[key(left, color="white", edgecolors="black")] = f"given ({given.sum():,})"
    _paint_confidence(right, found, result)
    if unreached.any():
        for ax in (left, right):
            crosses = found.dots(ax, unreached[found.rows], 1 + 10 / found.dot_area, **_UNREACHED)
        entries[crosses] = f"unreached ({unreached.sum():,})"
    if network is not None:
        for ax in (left, right):
            found.paint_edges(ax, network.to_scipy())
    origin = f", labelled from {given.sum():,}" if given.any() else ", labelled"
    found.frame(left, found.extent + origin)
    doubtful = int((result.reached & (result.confidence < 0.5)).sum())
    found.frame(right, f"Confidence: {count(doubtful, 'row')} below 0.5")
    add_legend(figure, entries)
    found.name_groups(left, groups)
    return figure


def _paint_confidence(ax: Any, found: Map, result: Labelling) -> None:
    """The least sure rows are dark and lie on top, as they are the ones to look at."""
    confidence = result.confidence[found.rows]
    order = np.argsort(-confidence, kind="stable")
    order = order[result.reached[found.rows][order]]
    chance = 1 / max(len(result.classes), 2)
    dots = found.dots(ax, order, c=confidence[order], cmap="viridis", vmin=chance, vmax=1)
    ax.figure.colorbar(dots, ax=ax, shrink=0.6, aspect=25).outline.set_visible(False)
