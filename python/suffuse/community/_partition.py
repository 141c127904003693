"""The result of every method that puts each node into one community."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.results import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Partition(Result):
    """One community for every node.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        Each node's community, numbered from 0 by first node. Ids that were given are kept.
    n_communities : int
    modularity : float
    n_iter : int
        The rounds or levels that it took.
    converged : bool
        Whether the method reached its stopping rule.
    nodes : ndarray of shape (n,)
        The names of the nodes.
    """

    labels: NDArray[Any]
    n_communities: int
    modularity: float
    n_iter: int
    converged: bool

    @property
    def communities(self) -> list[NDArray[np.intp]]:
        """The positions of each community's nodes, in the order of their first nodes."""
        codes = self.labels
        if codes.dtype == object:  # Mixed ids cannot be sorted.
            seen: dict[Any, int] = {}
            codes = np.array([seen.setdefault(label, len(seen)) for label in codes.tolist()])
        order = np.argsort(codes, kind="stable")
        cuts = np.flatnonzero(codes[order][1:] != codes[order][:-1]) + 1
        return sorted(np.split(order, cuts), key=lambda nodes: nodes[0]) if len(order) else []

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {"community": self.labels}

    def _summary(self) -> dict[str, object]:
        facts = {"n_communities": self.n_communities, "modularity": round(self.modularity, 4)}
        return super()._summary() | facts
