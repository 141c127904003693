"""The plot of each class's share, precision and recall, and of the columns' importances."""

from typing import Any

import numpy as np

from suffuse._base.checks import check_integer
from suffuse._base.display import shortened
from suffuse._base.wording import percent
from suffuse.labelling import BlendedLabelling, PerClass
from suffuse.plot._figure import PLAIN_TEXT, check_result, group_style, new_figure
from suffuse.plot._ranks import MAX_BARS, N_BARS

_MAX_COLUMNS = 10
_INCHES_PER_BAR, _INCHES_PER_PANEL = 0.3, 0.9


def per_class(result: BlendedLabelling, k: int = N_BARS) -> Any:
    """Plot the share with its 95% interval, the precision and the recall of the largest classes.

    Below them are the ten most important columns, if the data has several. A figure for which
    there are too few random labels is marked as unknown.

    Parameters
    ----------
    result : BlendedLabelling
    k : int
        The number of classes to show, at most 100.

    Examples
    --------
    >>> import suffuse as sf
    >>> result = sf.label([[0.0], [0.1], [1.0], [1.1]], ["cat", None, "dog", None])
    >>> [ax.get_title() for ax in sf.plot.per_class(result).axes[1:]]
    ['Precision', 'Recall']
    """
    check_result(result, BlendedLabelling, "label")
    k, estimates = check_integer("k", k, 1, MAX_BARS), result.per_class
    # Classes of unknown share are ranked by their predicted rows.
    shown = np.lexsort((-result.proba.sum(axis=0), -estimates.share))[:k]
    importances = result.importances if len(result.importances) > 1 else {}
    sizes = [len(shown), *([min(len(importances), _MAX_COLUMNS)] if importances else [])]
    heights = [_INCHES_PER_PANEL + _INCHES_PER_BAR * size for size in sizes]
    figure = new_figure(10, sum(heights))
    panels = figure.subfigures(len(heights), 1, squeeze=False, height_ratios=heights)[:, 0]
    _draw_classes(panels[0], estimates, shown)
    if importances:
        _draw_importances(panels[1].subplots(), importances, has_names=bool(result.columns))
    return figure


def _draw_classes(panel: Any, estimates: PerClass, shown: np.ndarray) -> None:
    left, middle, right = panel.subplots(1, 3, sharey=True, width_ratios=[2, 1, 1])
    title = "Share of all rows, with its 95% interval"
    if len(shown) < len(estimates.nodes):
        title += f"\n({len(shown)} largest of {len(estimates.nodes):,} classes)"
    share, (low, high) = estimates.share[shown], estimates.share_interval[shown].T
    _draw_bars(left, title, share, 0, ends=np.fmax(share, high))
    left.hlines(np.arange(len(shown)), low, high, color="black", linewidth=1.5)
    for ax, name, colour in ((middle, "precision", 2), (right, "recall", 4)):
        _draw_bars(ax, name.capitalize(), getattr(estimates, name)[shown], colour)
        ax.set(xlim=(0, 1.25), xticks=[0, 0.5, 1])
    _name_bars(left, estimates.nodes[shown].tolist())


def _draw_importances(ax: Any, importances: dict[Any, float], has_names: bool) -> None:
    largest = dict(list(importances.items())[:_MAX_COLUMNS])
    title = "How much the answers depend on each column"
    if len(largest) < len(importances):
        title += f" (top {len(largest)} of {len(importances):,})"
    _draw_bars(ax, title, np.array(list(largest.values())), 3)
    _name_bars(ax, [name if has_names else f"column {name}" for name in largest])


def _draw_bars(ax: Any, title: str, shares: np.ndarray, colour: int, ends: Any = None) -> None:
    """Each bar's figure is written after it, or else after its entry in `ends`."""
    ends = np.nan_to_num(shares if ends is None else ends)
    ax.barh(range(len(shares)), np.nan_to_num(shares), 0.7, color=group_style(colour)[0], alpha=0.7)
    for place, (share, end) in enumerate(zip(shares, ends, strict=True)):
        colour_of_text = group_style(-1)[0] if np.isnan(share) else "black"
        style = {"textcoords": "offset points", "va": "center", "fontsize": 9}
        ax.annotate(percent(share), (end, place), (4, 0), color=colour_of_text, **style)
    ax.set_title(title, fontsize=11)
    ax.set_xlim(0, 1.15 * ends.max(initial=0) or 1)
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)


def _name_bars(ax: Any, names: list[Any]) -> None:
    ax.set_yticks(range(len(names)), [shortened(name, 32) for name in names], **PLAIN_TEXT)
    ax.set_ylim(len(names) - 0.4, -0.6)
