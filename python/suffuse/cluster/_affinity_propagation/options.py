"""The validated settings of affinity propagation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_integer, check_number, check_seed
from suffuse._base.errors import InputError, InputTypeError


@dataclass(frozen=True)
class Options:
    """The parameters of `AffinityPropagation`, which documents them."""

    n_clusters: int | None = None
    preference: Any = None
    preference_quantile: float | None = None
    n_neighbors: int | None = None
    damping: float | None = None
    max_iter: int = 1000
    convergence_iter: int = 15
    seed: int = 0
    n_threads: int = 1

    def __post_init__(self) -> None:
        if self.preference is not None and self.preference_quantile is not None:
            raise InputError(
                "preference and preference_quantile say the same thing",
                "give one",
                code="conflicting_arguments",
            )
        for name in ("n_clusters", "n_neighbors"):
            if getattr(self, name) is not None:
                check_integer(name, getattr(self, name), 1)
        if self.preference_quantile is not None:
            check_number("preference_quantile", self.preference_quantile, 0, 1)
        if self.damping is not None:
            check_number("damping", self.damping, 0.5, 1, "[)")
        check_integer("max_iter", self.max_iter, 1)
        check_integer("convergence_iter", self.convergence_iter, 1)
        check_seed(self.seed)

    def preferences(self, n: int) -> NDArray[np.float64] | None:
        """The user's preference for each of `n` rows, or None if there is none."""
        if self.preference is None:
            return None
        values = np.asarray(self.preference)
        if values.dtype.kind not in "iuf":
            raise InputTypeError(
                f"preference must be one or more numbers, not {self.preference!r:.60}",
                code="bad_type",
                argument="preference",
            )
        if values.size != 1 and values.shape != (n,):
            raise InputError(
                f"preference has shape {values.shape}",
                f"give one number or {n}",
                code="bad_shape",
                argument="preference",
            )
        for row in np.flatnonzero(~np.isfinite(values))[:1]:
            raise InputError(
                f"preference is {values.flat[row]} at row {row}",
                "it must be finite",
                code="not_finite",
                row=int(row),
                argument="preference",
            )
        return np.broadcast_to(values.ravel(), n).astype(np.float64)
