"""The output of an encoder: the encoded rows, and how each column was used."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.errors import InputError
from suffuse._base.features import Features, as_features
from suffuse._base.wording import count
from suffuse.encoding._frames import as_strings

# The search among sparse rows is quadratic, so a larger corpus is searched by its LSA topics.
MAX_SPARSE_SEARCH_ROWS = 25_000


class Representation(NamedTuple):
    """Texts or images as dense or sparse rows, with the metric that suits them."""

    values: Any
    metric: str

    @classmethod
    def of(cls, rows: Any, positions: NDArray[np.intp], metric: str) -> "Representation":
        """Select the `rows` at `positions`, with a row of zeros for -1."""
        if (positions >= 0).all():
            return cls(rows[positions], metric)
        zeros = np.zeros((1, rows.shape[1]), rows.dtype)
        is_sparse = sparse.issparse(rows)
        padded = sparse.vstack([rows, zeros], "csr") if is_sparse else np.vstack([rows, zeros])
        return cls(as_features(padded[positions]).values, metric)

    def has_no_direction(self) -> NDArray[np.bool_]:
        """Mark the rows whose cosine is undefined, such as texts without a known word."""
        values = self.values
        is_zero = np.diff(values.indptr) == 0 if sparse.issparse(values) else ~values.any(axis=1)
        return (self.metric == "cosine") & is_zero


@dataclass(frozen=True, eq=False)
class Rows(Features):
    """Encoded rows. A row is `blank` if every cell that was used is empty.

    `others` holds the representations of texts and images other than `values`. `cells` holds the
    original texts and paths, by column. `known` is the share of each text that `values` expresses.
    """

    blank: NDArray[Any]
    others: dict[str, Representation] = field(default_factory=dict)
    cells: dict[str, NDArray[Any]] = field(default_factory=dict)
    known: NDArray[Any] | None = None

    def take(self, rows: NDArray[np.intp] | slice) -> "Rows":
        """Select these rows."""
        others = {
            name: other._replace(values=other.values[rows]) for name, other in self.others.items()
        }
        cells = {name: column[rows] for name, column in self.cells.items()}
        known = None if self.known is None else self.known[rows]
        return Rows(self.values[rows], self.nodes[rows], self.blank[rows], others, cells, known)

    def for_nodes(self, rows: NDArray[np.intp], nodes: NDArray[Any]) -> "Rows":
        """Select `rows` and name them `nodes`. A position of -1 gives a blank row."""
        if (rows >= 0).all():
            return replace(self.take(rows), nodes=nodes)
        others = {
            name: other._replace(values=_with_blank_row(other.values)[rows])
            for name, other in self.others.items()
        }
        cells = {
            name: np.append(column, np.array(None))[rows] for name, column in self.cells.items()
        }
        blank = np.append(self.blank, True)[rows]
        return Rows(_with_blank_row(self.values)[rows], nodes, blank, others, cells)


class NoFeaturesError(InputError):
    """Every column of a table was left out."""


def _with_blank_row(values: Any) -> Any:
    """Append an uninformative row: the mean for dense rows, and zeros for sparse ones."""
    if sparse.issparse(values):
        return sparse.vstack(
            [values, sparse.csr_array((1, values.shape[1]), dtype=values.dtype)], "csr"
        )
    return np.vstack([values, values.mean(axis=0, dtype=np.float64).astype(values.dtype)])


@dataclass(frozen=True)
class ColumnUse:
    """How a column was used: as numbers, dates, categories, text or images, or why it was not."""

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


def names_in_use(columns: dict[str, ColumnUse]) -> list[str]:
    """The columns that were not left out."""
    return [name for name, use in columns.items() if use.kind != "left out"]


def is_image_list(data: Any, columns: dict[str, ColumnUse]) -> bool:
    """Whether `data`, which was encoded as `columns`, is a plain list of paths of images."""
    has_images = any(use.kind == "images" for use in columns.values())
    return has_images and as_strings(data, expected=True) is not None
