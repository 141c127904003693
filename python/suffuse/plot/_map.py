"""A sample of rows as points on a plane, and groups of them in colour."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_integer, check_seed
from suffuse._base.display import shortened
from suffuse._base.features import as_dense, as_features
from suffuse._base.wording import count
from suffuse.affinity import knn_graph
from suffuse.graph import is_graph, undirected
from suffuse.plot._figure import INCHES_PER_LETTER_POINT, LITERAL, add_lines, dot_style, write
from suffuse.plot._layout import Points, around, embed

MAX_POINTS = 5_000
MAX_GROUPS = 20
_MAX_EDGES = 8_000
# The most points for which text is placed by all their distances.
_VOTERS = 300
_LEAST_PER_GROUP = 5
_LEAST_NAMED_SHARE = 0.004


@dataclass(frozen=True)
class Groups:
    """The groups that get a colour and a name. `codes` has each row's place among them, or -1."""

    codes: NDArray[np.intp]
    names: list[str]
    sizes: list[int]
    n_others: int

    @classmethod
    def largest(cls, codes: NDArray[Any], names: Sequence[Any], most: int = MAX_GROUPS) -> "Groups":
        """The `most` largest, in their own order if that is all of them. -1 is in no group."""
        sizes = np.bincount(codes[codes >= 0], minlength=len(names))
        kept = np.argsort(-sizes, kind="stable")[:most] if len(names) > most else range(len(names))
        places = np.full(len(names) + 1, -1)
        places[kept] = np.arange(len(kept))
        texts = [shortened(names[group]) for group in kept]
        return cls(places[codes], texts, sizes[kept].tolist(), len(names) - len(kept))

    @classmethod
    def of(cls, labels: NDArray[Any], most: int = MAX_GROUPS) -> "Groups":
        """The largest groups of equal labels."""
        names, codes = np.unique(
            labels.astype(str) if labels.dtype == object else labels, return_inverse=True
        )
        return cls.largest(codes, names.tolist(), most)


@dataclass(frozen=True)
class Map:
    """The rising positions of the rows that are drawn, their names and their points."""

    rows: NDArray[np.intp]
    nodes: NDArray[Any]
    points: Points
    n_rows: int

    @property
    def dot_area(self) -> float:
        """In square points: smaller as they grow in number."""
        return float(np.clip(18_000 / max(len(self.rows), 1), 5, 70))

    @property
    def extent(self) -> str:
        """How much of the data is drawn, in words."""
        sample = f"{len(self.rows):,} of " if len(self.rows) < self.n_rows else ""
        return sample + count(self.n_rows, "row")

    def dots(self, ax: Any, which: Any, scale: float = 1, **style: Any) -> Any:
        """Draw the points that `which` selects."""
        points, style = self.points[which], {"linewidths": 0, **style}
        return ax.scatter(points.real, points.imag, s=scale * self.dot_area, **style)

    def paint(self, ax: Any, groups: Groups, which: Any = True, **style: Any) -> dict[Any, str]:
        """Draw each group in its colour, and return the entries of a legend."""
        codes, entries = groups.codes[self.rows], {}
        for group, (name, size) in enumerate(zip(groups.names, groups.sizes, strict=True)):
            dots = self.dots(ax, which & (codes == group), **dot_style(group), **style)
            entries[dots] = f"{name} ({size:,})"
        if groups.n_others:
            style = {"zorder": 0.9, **style}
            dots = self.dots(ax, which & (codes < 0), color="#c4c4c4", **style)
            entries[dots] = f"{groups.n_others:,} more"
        return entries

    def paint_edges(self, ax: Any, weights: sparse.csr_array) -> None:
        """Draw the edges of an undirected graph of all rows, where both their ends are drawn."""
        edges = sparse.triu(weights[self.rows][:, self.rows], 1, format="coo")
        shown = np.linspace(0, edges.nnz, min(edges.nnz, _MAX_EDGES), endpoint=False, dtype=np.intp)
        starts, ends = self.points[edges.row[shown]], self.points[edges.col[shown]]
        faint = float(np.clip(8 / np.sqrt(len(shown) + 1), 0.1, 0.5))
        add_lines(ax, starts, ends, colors="#777777", linewidths=0.6, alpha=faint)

    def name_groups(self, ax: Any, groups: Groups) -> None:
        """Write each name at the point that is nearest to the rest of its group. Call it last."""
        codes, names, centres = groups.codes[self.rows], [], []
        for group in np.argsort(groups.sizes, kind="stable")[::-1]:
            points = self.points[codes == group]
            if len(points) > _LEAST_NAMED_SHARE * len(self.rows):
                points = points[:: 1 + len(points) // _VOTERS]
                names.append(groups.names[group])
                centres.append(points[np.sqrt(np.abs(points[:, None] - points)).sum(1).argmin()])
        write_apart(ax, names, centres, fontsize=12, fontweight="bold")

    def frame(self, ax: Any, title: str, *, stretch: bool = False) -> None:
        """Leave out the axes, whose numbers mean nothing."""
        ax.set_title(title, y=1, **LITERAL)
        ax.set_axis_off()
        ax.margins(0.06)
        width, height = np.ptp(self.points.real), np.ptp(self.points.imag)
        # Given coordinates may be in different units.
        if not stretch and max(width, height) < 3 * min(width, height):
            ax.set_aspect("equal")


def write_apart(ax: Any, texts: list[str], points: Any, fontsize: float, **style: Any) -> None:
    """Write each text above its point on finished axes, unless it would cover an earlier one."""
    ax.figure.get_layout_engine().execute(ax.figure)
    ax.autoscale_view()
    ax.apply_aspect()
    taken = np.empty((0, 3))
    for text, point in zip(texts, points, strict=True):
        x, y = ax.transData.transform((point.real, point.imag)) / ax.figure.dpi
        reach = (len(text) + 0.5) * fontsize * INCHES_PER_LETTER_POINT / 2
        in_line = np.abs(taken[:, 1] - y) < fontsize / 72
        if not (in_line & (np.abs(taken[:, 0] - x) < taken[:, 2] + reach)).any():
            taken = np.vstack([taken, (x, y, reach)])
            write(ax, text, point, 7 + fontsize / 2, fontsize=fontsize, **style)


def make_map(
    data: Any,
    groups: Groups,
    notable: Iterable[NDArray[np.intp]],
    max_points: int,
    metric: str,
    seed: int,
) -> Map:
    """Place a sample of a graph's nodes or of rows of features. Two columns are coordinates."""
    max_points, seed = check_integer("max_points", max_points, 1), check_seed(seed)
    source: Any = undirected(data, None) if is_graph(data) else as_features(data, "data")
    n = check_size("data", len(source.nodes), len(groups.codes))
    rows = _sample(groups, notable, max_points, np.random.default_rng(seed))
    if is_graph(source):
        points = embed(around(source.to_scipy(), rows), seed)
    elif source.values.shape[1] == 2:
        points = as_dense(source.values[rows]) @ np.array([1, 1j])
    elif len(rows) == 1:
        points = np.zeros(1, complex)
    else:
        points = embed(knn_graph(source.values[rows], metric=metric, seed=seed).to_scipy(), seed)
    return Map(rows, source.nodes[rows], points, n)


def check_size(argument: str, n: int, n_results: int) -> int:
    """Return n, if it is the number of rows of a result that has some."""
    if n != n_results:
        raise ValueError(f"{argument} has {count(n, 'row')}, but the result has {n_results:,}")
    if n == 0:
        raise ValueError("the result has no rows, so there is nothing to draw")
    return n


def _sample(
    groups: Groups, notable: Iterable[NDArray[np.intp]], size: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Random rows. Each kind of notable rows may claim a tenth, and each group a few."""
    turns = rng.random(len(groups.codes))
    claims = [(rows, size // 10) for rows in notable]
    for group in range(len(groups.names)):
        claims.append((np.flatnonzero(groups.codes == group), _LEAST_PER_GROUP))
    for rows, most in claims:
        turns[rows[np.argsort(turns[rows])[:most]]] -= 1
    return np.sort(np.argsort(turns)[:size])
