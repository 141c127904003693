"""Clusters of rows on a map, their exemplars, and the spectrum that tells their number."""

from typing import Any

import numpy as np

from suffuse._base.display import shortened
from suffuse._base.wording import count
from suffuse.cluster import SpectralPartition
from suffuse.plot._figure import add_legend, add_lines, check_result, group_style, key, new_figure
from suffuse.plot._map import MAX_GROUPS, MAX_POINTS, Groups, make_map, write_apart


def clusters(
    result: Any,
    data: Any,
    *,
    max_points: int = MAX_POINTS,
    metric: str = "euclidean",
    seed: int = 0,
) -> Any:
    """Each row's cluster; after spectral clustering, with the eigengap beside it.

    Parameters
    ----------
    result : fitted estimator, result with `labels`, or one cluster for each row
    data : array of shape (n, 2), features or graph
        Coordinates, or what to lay out.
    max_points, metric, seed
        As in `labels`.
    """
    result = getattr(result, "result_", result)
    found = np.asarray(getattr(result, "labels_", getattr(result, "labels", result)))
    if found.ndim != 1:
        raise TypeError(f"result must be fitted or hold a cluster for each row, not {result!r:.60}")
    spectral, groups = isinstance(result, SpectralPartition), Groups.of(found)
    figure = new_figure(12 if spectral else 7.5, 6.5)
    drawn = make_map(data, groups, (), max_points, metric, seed)
    if spectral:
        ax, beside = figure.subplots(1, 2, width_ratios=(3, 2))
        _paint_spectrum(beside, result)
    else:
        ax = figure.subplots()
    add_legend(figure, drawn.paint(ax, groups, alpha=0.75))
    drawn.frame(ax, f"{drawn.extent} in {count(len(groups.names) + groups.n_others, 'cluster')}")
    drawn.name_groups(ax, groups)
    return figure


def exemplars(
    model: Any, data: Any, *, max_points: int = MAX_POINTS, metric: str = "euclidean", seed: int = 0
) -> Any:
    """The clusters of a fitted `AffinityPropagation`, with a line from each row to its exemplar.

    The other parameters are those of `clusters`.
    """
    if not hasattr(model, "cluster_centers_indices_"):
        raise TypeError(f"model must be a fitted AffinityPropagation, not {model!r:.60}")
    figure, centres = new_figure(7.5, 6.5), np.asarray(model.cluster_centers_indices_, np.intp)
    groups = Groups.largest(model.labels_, range(len(centres)))
    drawn, ax = make_map(data, groups, [centres], max_points, metric, seed), figure.subplots()
    codes = groups.codes[drawn.rows]
    colours = np.array([group_style(code)[0] for code in codes])
    own = centres[model.labels_[drawn.rows]]
    tied = np.isin(own, drawn.rows)
    ends = drawn.points[np.searchsorted(drawn.rows, own[tied])]
    faint = float(np.clip(150 / len(codes), 0.06, 0.4))
    add_lines(ax, drawn.points[tied], ends, colors=colours[tied], linewidths=0.6, alpha=faint)
    entries = drawn.paint(ax, groups, alpha=0.75)
    stars, star = np.flatnonzero(own == drawn.rows), {"marker": "*", "edgecolors": "black"}
    area = (260 if len(centres) <= MAX_GROUPS else 90) / drawn.dot_area
    drawn.dots(ax, stars, area, c=colours[stars], linewidths=0.8, zorder=3, **star)
    add_legend(figure, entries | {key(ax, color="white", **star): "exemplar"})
    drawn.frame(ax, f"{drawn.extent} around {count(len(centres), 'exemplar')}")
    named = stars[codes[stars] >= 0]
    texts = [f"row {shortened(name)}" for name in drawn.nodes[named]]
    write_apart(ax, texts, drawn.points[named], fontsize=11)
    return figure


def eigengap(result: Any) -> Any:
    """The lowest eigenvalues, and the gap after the number of clusters.

    Parameters
    ----------
    result : SpectralPartition or fitted SpectralClustering
        With `n_clusters="auto"` or `max_clusters`, it holds the later gaps too.
    """
    result = getattr(result, "result_", result)
    check_result(result, SpectralPartition, "spectral_clustering or a fitted SpectralClustering")
    figure = new_figure(6.5, 4)
    _paint_spectrum(figure.subplots(), result)
    return figure


def _paint_spectrum(ax: Any, result: SpectralPartition) -> None:
    values, k = result.eigenvalues, result.n_clusters
    ranks, used, gap = np.arange(1, len(values) + 1), group_style(0)[0], group_style(1)[0]
    ax.plot(ranks, values, color="#bbbbbb", zorder=1)
    ax.scatter(ranks, values, c=np.where(ranks <= k, used, "#888888"), zorder=2)
    if k < len(values):
        ax.plot([k, k + 1], values[k - 1 : k + 1], color=gap, linewidth=3, zorder=1.5)
        ax.axvline(k + 0.5, color=gap, linestyle=":", linewidth=1)
    ax.set(title=f"The eigengap after {count(k, 'cluster')}", xlabel="rank", ylabel="eigenvalue")
    ax.locator_params(axis="x", integer=True)
    ax.spines[["top", "right"]].set_visible(False)
