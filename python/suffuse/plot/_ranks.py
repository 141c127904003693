"""The bar chart of the highest-ranked nodes."""

from typing import Any

from suffuse._base.checks import check_integer
from suffuse._base.display import shortened
from suffuse._base.wording import count
from suffuse.plot._figure import PLAIN_TEXT, check_result, group_style, new_figure
from suffuse.plot._scatter import check_size
from suffuse.rank import Ranking

N_BARS, MAX_BARS = 20, 100


def top_ranks(result: Ranking, k: int = N_BARS) -> Any:
    """Plot the scores of the top `k` nodes, at most 100, against that of an average node."""
    check_result(result, Ranking, "pagerank")
    n = check_size("result", len(result.nodes), len(result.scores))
    names, scores = zip(*result.top(check_integer("k", k, 1, MAX_BARS)), strict=True)
    figure = new_figure(7.5, 1.4 + 0.26 * len(names))
    ax, places = figure.subplots(), range(len(names))
    bars = ax.barh(places, scores, color=group_style(0)[0])
    ax.bar_label(bars, fmt="%.3g", padding=3, fontsize=9)
    ax.set_yticks(places, [shortened(name, 40) for name in names], **PLAIN_TEXT)
    average = ax.axvline(1 / n, color=group_style(4)[0], linestyle="--")
    figure.legend([average], ["an average node"], loc="outside lower right", frameon=False)
    title = f"The top {len(names)} of {count(n, 'node')} hold {sum(scores):.1%} of the rank"
    ax.set(title=title, xlabel="PageRank", xlim=(0, 1.15 * scores[0]))
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=6)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)
    return figure
