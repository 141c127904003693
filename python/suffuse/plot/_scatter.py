"""Scatter plots of a sample of rows, coloured by group."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_integer, check_seed
from suffuse._base.display import shortened
from suffuse._base.errors import InputError
from suffuse._base.features import as_dense, as_features
from suffuse._base.wording import count
from suffuse.affinity import knn_graph
from suffuse.graph import is_graph, undirected
from suffuse.plot._figure import CHAR_WIDTH_PER_POINT, PLAIN_TEXT, add_lines, annotate, dot_style
from suffuse.plot._layout import Points, contract_to_sample, force_layout

MAX_POINTS = 5_000
MAX_GROUPS = 20
_MAX_EDGES = 8_000
# A group's medoid is found among at most this many of its points.
_MEDOID_SAMPLE = 300
_MIN_PER_GROUP = 5
_MIN_ANNOTATED_SHARE = 0.004


@dataclass(frozen=True)
class Groups:
    """The groups that get a colour and a name. `codes` has each row's group number, or -1."""

    codes: NDArray[np.intp]
    names: list[str]
    sizes: list[int]
    n_others: int

    @classmethod
    def largest(
        cls, codes: NDArray[Any], names: Sequence[Any], limit: int = MAX_GROUPS
    ) -> "Groups":
        """Keep the `limit` largest groups, in their given order if all are kept."""
        sizes = np.bincount(codes[codes >= 0], minlength=len(names))
        kept = (
            np.argsort(-sizes, kind="stable")[:limit] if len(names) > limit else range(len(names))
        )
        new_codes = np.full(len(names) + 1, -1)
        new_codes[kept] = np.arange(len(kept))
        texts = [shortened(names[group]) for group in kept]
        return cls(new_codes[codes], texts, sizes[kept].tolist(), len(names) - len(kept))

    @classmethod
    def from_labels(cls, labels: NDArray[Any], limit: int = MAX_GROUPS) -> "Groups":
        """Group the rows by label, and keep the `limit` largest groups."""
        names, codes = np.unique(
            labels.astype(str) if labels.dtype == object else labels, return_inverse=True
        )
        return cls.largest(codes, names.tolist(), limit)


@dataclass(frozen=True)
class Scatter:
    """The rows that are drawn: their sorted positions, their names and their coordinates."""

    rows: NDArray[np.intp]
    nodes: NDArray[Any]
    points: Points
    n_rows: int

    @property
    def dot_area(self) -> float:
        """The marker size in square points, which shrinks as the number of rows grows."""
        return float(np.clip(18_000 / max(len(self.rows), 1), 5, 70))

    @property
    def size_text(self) -> str:
        """How many rows are drawn, such as "5,000 of 70,000 rows"."""
        sample = f"{len(self.rows):,} of " if len(self.rows) < self.n_rows else ""
        return sample + count(self.n_rows, "row")

    def scatter(self, ax: Any, mask: Any, scale: float = 1, **style: Any) -> Any:
        """Draw the points that `mask` selects."""
        points, style = self.points[mask], {"linewidths": 0, **style}
        return ax.scatter(points.real, points.imag, s=scale * self.dot_area, **style)

    def draw(self, ax: Any, groups: Groups, mask: Any = True, **style: Any) -> dict[Any, str]:
        """Draw each group in its colour, and return the entries of a legend."""
        codes, entries = groups.codes[self.rows], {}
        for group, (name, size) in enumerate(zip(groups.names, groups.sizes, strict=True)):
            handle = self.scatter(ax, mask & (codes == group), **dot_style(group), **style)
            entries[handle] = f"{name} ({size:,})"
        if groups.n_others:
            style = {"zorder": 0.9, **style}
            handle = self.scatter(ax, mask & (codes < 0), color="#c4c4c4", **style)
            entries[handle] = f"{groups.n_others:,} more"
        return entries

    def draw_edges(self, ax: Any, weights: sparse.csr_array) -> None:
        """Draw those edges of an undirected graph of all rows whose ends are both drawn."""
        edges = sparse.triu(weights[self.rows][:, self.rows], 1, format="coo")
        shown = np.linspace(0, edges.nnz, min(edges.nnz, _MAX_EDGES), endpoint=False, dtype=np.intp)
        starts, ends = self.points[edges.row[shown]], self.points[edges.col[shown]]
        alpha = float(np.clip(8 / np.sqrt(len(shown) + 1), 0.1, 0.5))
        add_lines(ax, starts, ends, colors="#777777", linewidths=0.6, alpha=alpha)

    def annotate_groups(self, ax: Any, groups: Groups) -> None:
        """Write each group's name at its medoid. Call this last, as it needs the final layout."""
        codes, names, centres = groups.codes[self.rows], [], []
        for group in np.argsort(groups.sizes, kind="stable")[::-1]:
            points = self.points[codes == group]
            if len(points) > _MIN_ANNOTATED_SHARE * len(self.rows):
                points = points[:: 1 + len(points) // _MEDOID_SAMPLE]
                names.append(groups.names[group])
                centres.append(points[np.sqrt(np.abs(points[:, None] - points)).sum(1).argmin()])
        annotate_without_overlap(ax, names, centres, fontsize=12, fontweight="bold")

    def finish_axes(self, ax: Any, title: str, *, stretch: bool = False) -> None:
        """Set the title and the aspect, and hide the axes, whose numbers mean nothing."""
        ax.set_title(title, y=1, **PLAIN_TEXT)
        ax.set_axis_off()
        ax.margins(0.06)
        width, height = np.ptp(self.points.real), np.ptp(self.points.imag)
        # Given coordinates may be in different units.
        if not stretch and max(width, height) < 3 * min(width, height):
            ax.set_aspect("equal")


def annotate_without_overlap(
    ax: Any, texts: list[str], points: Any, fontsize: float, **style: Any
) -> None:
    """Write each text above its point unless it would cover an earlier one. Call this last."""
    ax.figure.get_layout_engine().execute(ax.figure)
    ax.autoscale_view()
    ax.apply_aspect()
    taken = np.empty((0, 3))
    for text, point in zip(texts, points, strict=True):
        x, y = ax.transData.transform((point.real, point.imag)) / ax.figure.dpi
        half_width = (len(text) + 0.5) * fontsize * CHAR_WIDTH_PER_POINT / 2
        same_line = np.abs(taken[:, 1] - y) < fontsize / 72
        if not (same_line & (np.abs(taken[:, 0] - x) < taken[:, 2] + half_width)).any():
            taken = np.vstack([taken, (x, y, half_width)])
            annotate(ax, text, point, 7 + fontsize / 2, fontsize=fontsize, **style)


def make_scatter(
    data: Any,
    groups: Groups,
    priority_rows: Iterable[NDArray[np.intp]],
    max_points: int,
    metric: str,
    seed: int,
) -> Scatter:
    """Lay out a sample of nodes or rows. Features with two columns are used as coordinates."""
    max_points, seed = check_integer("max_points", max_points, 1), check_seed(seed)
    source: Any = undirected(data, None) if is_graph(data) else as_features(data, "data")
    n = check_size("data", len(source.nodes), len(groups.codes))
    rows = _sample(groups, priority_rows, max_points, np.random.default_rng(seed))
    if is_graph(source):
        points = force_layout(contract_to_sample(source.to_scipy(), rows), seed)
    elif source.values.shape[1] == 2:
        points = as_dense(source.values[rows]) @ np.array([1, 1j])
    elif len(rows) == 1:
        points = np.zeros(1, complex)
    else:
        points = force_layout(
            knn_graph(source.values[rows], metric=metric, seed=seed).to_scipy(), seed
        )
    return Scatter(rows, source.nodes[rows], points, n)


def check_size(argument: str, n: int, n_results: int) -> int:
    """Return n if it equals the number of rows in the result, and that is not 0."""
    if n != n_results:
        raise InputError(
            f"{argument} has {count(n, 'row')}, but the result has {n_results:,}",
            code="length_mismatch",
        )
    if n == 0:
        raise InputError("the result has no rows, so there is nothing to draw", code="no_rows")
    return n


def _sample(
    groups: Groups, priority_rows: Iterable[NDArray[np.intp]], size: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Sample rows, reserving a tenth for each set of priority rows and a few for each group."""
    keys = rng.random(len(groups.codes))
    quotas = [(rows, size // 10) for rows in priority_rows]
    for group in range(len(groups.names)):
        quotas.append((np.flatnonzero(groups.codes == group), _MIN_PER_GROUP))
    for rows, limit in quotas:
        keys[rows[np.argsort(keys[rows])[:limit]]] -= 1
    return np.sort(np.argsort(keys)[:size])
