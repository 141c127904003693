"""A group of similar rows with one predicted class, which a person can check at a glance."""

import heapq

import numpy as np
from numpy.typing import NDArray

from suffuse.labelling.data.backend import Positions
from suffuse.labelling.tasks.classes import BlendedLabelling


class SimilarRows:
    """A group grows along the graph from the row with the most confident neighbourhood."""

    def __init__(self, result: BlendedLabelling) -> None:
        self._edges, self._n_classes = result.graph.to_scipy(), len(result.classes)
        self._codes = np.where(result.reached, result.proba.argmax(axis=1), -1)
        links = self._edges.tocoo()
        agrees = (self._codes[links.row] == self._codes[links.col]) * result.confidence[links.col]
        support = np.bincount(links.row, agrees, len(self._codes)) + result.confidence
        self._priority = result.confidence * support / (np.diff(self._edges.indptr) + 1)

    def group(self, free: NDArray[np.bool_], n: int, offset: int = 0) -> tuple[int, Positions]:
        """A class's position and up to `n` of its `free` rows; no rows if none is left.

        The class with the most free rows for each taken one comes first. `offset` passes over
        so many groups.
        """
        reached = self._codes >= 0
        left, taken = (
            np.bincount(self._codes[reached & mask], minlength=self._n_classes)
            for mask in (free, ~free)
        )
        ranked = np.argsort(-left / (taken + 1), kind="stable")[: np.count_nonzero(left)]
        if len(ranked) == 0:
            return -1, np.zeros(0, np.intp)
        turn, place = divmod(offset, len(ranked))
        code = int(ranked[place])
        start = n * (turn % -(-int(left[code]) // n))
        return code, self._grow(free & (self._codes == code), start + n)[start:]

    def _grow(self, is_open: NDArray[np.bool_], n: int) -> Positions:
        """Best-first search, which starts anew where it runs out of neighbours."""
        rows, edges = np.flatnonzero(is_open), self._edges
        chosen: list[int] = []
        for first in rows[np.argsort(-self._priority[rows], kind="stable")[:n]]:
            frontier = [(0.0, int(first))] if is_open[first] else []
            is_open[first] = False
            while frontier and len(chosen) < n:
                chosen.append(row := heapq.heappop(frontier)[1])
                near = edges.indices[edges.indptr[row] : edges.indptr[row + 1]]
                for other in near[is_open[near]].tolist():
                    heapq.heappush(frontier, (-self._priority[other], other))
                is_open[near] = False
        return np.array(chosen, np.intp)
