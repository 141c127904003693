"""The result of PageRank."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_integer
from suffuse._base.results import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ranking(Result):
    """A score for every node.

    Attributes
    ----------
    scores : ndarray of shape (n,)
        Not negative, with a sum of 1.
    n_iter : int
        The passes over the edges.
    converged : bool
        Whether the L1 error is known to be at most `tol`.
    nodes : ndarray of shape (n,)
        The names of the nodes.
    """

    scores: NDArray[np.float64]
    n_iter: int
    converged: bool

    def top(self, k: int = 10) -> list[tuple[Any, float]]:
        """The `k` best nodes as pairs of name and score, best first. Ties keep the nodes' order.

        Examples
        --------
        >>> import suffuse as sf
        >>> sf.pagerank(sf.Graph.from_edges(["a"], ["b"])).top(1)
        [('a', 0.5)]
        """
        best = self._shown_rows(check_integer("k", k))
        return list(zip(self.nodes[best].tolist(), self.scores[best].tolist(), strict=True))

    def _shown_rows(self, n: int) -> NDArray[np.intp]:
        """The positions of the n best nodes."""
        if (n := min(n, len(self.scores))) == 0:
            return np.empty(0, np.intp)
        contenders = np.flatnonzero(self.scores >= np.partition(self.scores, -n)[-n])
        return contenders[np.argsort(-self.scores[contenders], kind="stable")[:n]]

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {"score": self.scores}

    def _summary(self) -> dict[str, object]:
        return super()._summary() | {"n_iter": self.n_iter, "converged": self.converged}
