"""What an encoder hands back: the rows, and what became of each column."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.features import Features, as_features
from suffuse._base.wording import count

# The search among sparse rows is quadratic, so more texts are searched by their main topics.
MOST_FOR_WORDS = 25_000


class Representation(NamedTuple):
    """Texts or images as dense or sparse rows, and the distance that suits those."""

    values: Any
    metric: str

    @classmethod
    def of(cls, rows: Any, places: NDArray[np.intp], metric: str) -> "Representation":
        """The `rows` at `places`, with zeros for -1."""
        zeros = np.zeros((1, rows.shape[1]), rows.dtype)
        is_sparse = sparse.issparse(rows)
        padded = sparse.vstack([rows, zeros], "csr") if is_sparse else np.vstack([rows, zeros])
        return cls(as_features(padded[places]).values, metric)

    def is_like_nothing(self) -> NDArray[np.bool_]:
        """Which rows have no direction to be compared by, such as texts without a known word."""
        return (self.metric == "cosine") & (abs(self.values).sum(axis=1) == 0)


@dataclass(frozen=True, eq=False)
class Rows(Features):
    """Encoded rows. A row is `blank` if every cell that was used is empty.

    `others` are the representations of texts and images that are not `values` themselves, and
    `cells` those texts and paths, by column.
    """

    blank: NDArray[Any]
    others: dict[str, Representation] = field(default_factory=dict)
    cells: dict[str, NDArray[Any]] = field(default_factory=dict)

    def take(self, rows: NDArray[np.intp] | slice) -> "Rows":
        """Only these rows."""
        others = {
            name: each._replace(values=each.values[rows]) for name, each in self.others.items()
        }
        cells = {name: column[rows] for name, column in self.cells.items()}
        return Rows(self.values[rows], self.nodes[rows], self.blank[rows], others, cells)

    def for_nodes(self, rows: NDArray[np.intp], nodes: NDArray[Any]) -> "Rows":
        """These rows under the names `nodes`, with a blank one wherever `rows` is -1."""
        if (rows >= 0).all():
            return replace(self.take(rows), nodes=nodes)
        others = {
            name: each._replace(values=_with_blank_row(each.values)[rows])
            for name, each in self.others.items()
        }
        cells = {
            name: np.append(column, np.array(None))[rows] for name, column in self.cells.items()
        }
        blank = np.append(self.blank, True)[rows]
        return Rows(_with_blank_row(self.values)[rows], nodes, blank, others, cells)


class NoFeaturesError(ValueError):
    """Every column of a table was left out."""


def _with_blank_row(values: Any) -> Any:
    """`values` and a last row that says nothing: the mean, as for empty cells, or no words."""
    if sparse.issparse(values):
        return sparse.vstack(
            [values, sparse.csr_array((1, values.shape[1]), dtype=values.dtype)], "csr"
        )
    return np.vstack([values, values.mean(axis=0, dtype=np.float64).astype(values.dtype)])


@dataclass(frozen=True)
class ColumnUse:
    """What a column became: numbers, dates, categories, text, images, or left out, and why."""

    kind: str
    reason: str = ""
    n_features: int = 0
    n_empty: int = 0

    def __str__(self) -> str:
        details = [self.reason] if self.reason else []
        if self.n_features > 1:
            details.append(count(self.n_features, "feature"))
        if self.n_empty:
            details.append(count(self.n_empty, "empty cell"))
        return f"{self.kind} ({', '.join(details)})" if details else self.kind
