"""Plots of clusters, of their exemplars and of the Laplacian's spectrum."""

from typing import Any

import numpy as np

from suffuse._base.display import shortened
from suffuse._base.errors import InputTypeError
from suffuse._base.wording import count
from suffuse.cluster import SpectralPartition
from suffuse.plot._figure import (
    add_legend,
    add_lines,
    check_result,
    group_style,
    legend_marker,
    new_figure,
)
from suffuse.plot._scatter import (
    MAX_GROUPS,
    MAX_POINTS,
    Groups,
    annotate_without_overlap,
    make_scatter,
)


def clusters(
    result: Any,
    data: Any,
    *,
    max_points: int = MAX_POINTS,
    metric: str = "euclidean",
    seed: int = 0,
) -> Any:
    """Plot the rows coloured by cluster and, after spectral clustering, the eigengap.

    Parameters
    ----------
    result : fitted estimator, result with `labels`, or one cluster for each row
    data : array of shape (n, 2), features or graph
        The coordinates of the rows, or the features or graph from which to compute a layout.
    max_points, metric, seed
        As in `labels`.
    """
    result = getattr(result, "result_", result)
    labels = np.asarray(getattr(result, "labels_", getattr(result, "labels", result)))
    if labels.ndim != 1:
        raise InputTypeError(
            f"result must be fitted or hold a cluster for each row, not {result!r:.60}",
            code="bad_type",
            argument="result",
        )
    spectral, groups = isinstance(result, SpectralPartition), Groups.from_labels(labels)
    figure = new_figure(12 if spectral else 7.5, 6.5)
    plot = make_scatter(data, groups, (), max_points, metric, seed)
    if spectral:
        ax, spectrum_ax = figure.subplots(1, 2, width_ratios=(3, 2))
        _draw_spectrum(spectrum_ax, result)
    else:
        ax = figure.subplots()
    add_legend(figure, plot.draw(ax, groups, alpha=0.75))
    plot.finish_axes(
        ax, f"{plot.size_text} in {count(len(groups.names) + groups.n_others, 'cluster')}"
    )
    plot.annotate_groups(ax, groups)
    return figure


def exemplars(
    model: Any, data: Any, *, max_points: int = MAX_POINTS, metric: str = "euclidean", seed: int = 0
) -> Any:
    """Plot the clusters of a fitted `AffinityPropagation`, joining each row to its exemplar.

    The other parameters are those of `clusters`.
    """
    if not hasattr(model, "cluster_centers_indices_"):
        raise InputTypeError(
            f"model must be a fitted AffinityPropagation, not {model!r:.60}",
            code="bad_type",
            argument="model",
        )
    figure, centres = new_figure(7.5, 6.5), np.asarray(model.cluster_centers_indices_, np.intp)
    groups = Groups.largest(model.labels_, range(len(centres)))
    plot, ax = make_scatter(data, groups, [centres], max_points, metric, seed), figure.subplots()
    codes = groups.codes[plot.rows]
    colours = np.array([group_style(code)[0] for code in codes])
    exemplar_of = centres[model.labels_[plot.rows]]
    exemplar_drawn = np.isin(exemplar_of, plot.rows)
    ends = plot.points[np.searchsorted(plot.rows, exemplar_of[exemplar_drawn])]
    alpha = float(np.clip(150 / len(codes), 0.06, 0.4))
    add_lines(
        ax,
        plot.points[exemplar_drawn],
        ends,
        colors=colours[exemplar_drawn],
        linewidths=0.6,
        alpha=alpha,
    )
    entries = plot.draw(ax, groups, alpha=0.75)
    stars, star = np.flatnonzero(exemplar_of == plot.rows), {"marker": "*", "edgecolors": "black"}
    area = (260 if len(centres) <= MAX_GROUPS else 90) / plot.dot_area
    plot.scatter(ax, stars, area, c=colours[stars], linewidths=0.8, zorder=3, **star)
    add_legend(figure, entries | {legend_marker(ax, color="white", **star): "exemplar"})
    plot.finish_axes(ax, f"{plot.size_text} around {count(len(centres), 'exemplar')}")
    named = stars[codes[stars] >= 0]
    texts = [f"row {shortened(name)}" for name in plot.nodes[named]]
    annotate_without_overlap(ax, texts, plot.points[named], fontsize=11)
    return figure


def eigengap(result: Any) -> Any:
    """Plot the lowest eigenvalues, and mark the gap after the number of clusters.

    Parameters
    ----------
    result : SpectralPartition or fitted SpectralClustering
        With `n_clusters="auto"` or `max_clusters`, the later gaps are shown too.
    """
    result = getattr(result, "result_", result)
    check_result(result, SpectralPartition, "spectral_clustering or a fitted SpectralClustering")
    figure = new_figure(6.5, 4)
    _draw_spectrum(figure.subplots(), result)
    return figure


def _draw_spectrum(ax: Any, result: SpectralPartition) -> None:
    values, k = result.eigenvalues, result.n_clusters
    ranks = np.arange(1, len(values) + 1)
    used_colour = group_style(0)[0]
    gap_colour = group_style(1)[0]
    ax.plot(ranks, values, color="#bbbbbb", zorder=1)
    ax.scatter(ranks, values, c=np.where(ranks <= k, used_colour, "#888888"), zorder=2)
    if k < len(values):
        ax.plot([k, k + 1], values[k - 1 : k + 1], color=gap_colour, linewidth=3, zorder=1.5)
        ax.axvline(k + 0.5, color=gap_colour, linestyle=":", linewidth=1)
    ax.set(title=f"The eigengap after {count(k, 'cluster')}", xlabel="rank", ylabel="eigenvalue")
    ax.locator_params(axis="x", integer=True)
    ax.spines[["top", "right"]].set_visible(False)
