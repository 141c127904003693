"""The result of `label`."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._checks import check_integer
from suffuse.graph import Graph
from suffuse.labelling._dataset import dataset_of
from suffuse.labelling._explain import Explanation, support
from suffuse.labelling._seeds import place_labels
from suffuse.propagate import Labelling


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BlendedLabelling(Labelling):
    """A `Labelling` with calibrated probabilities, and an account of how it came about.

    Attributes
    ----------
    graph : Graph
        One node per row. `label(result.graph, y)` labels again without another search.
    labelled : ndarray
        The positions of the rows whose labels were given.
    blend : dict
        The candidates that were chosen, the heaviest first, with shares that sum to 1.
    expected_accuracy : float or None
        The share of held-out labels that the blend got right, among those that other labels
        reach. None if no class has two labels.
    accuracy_interval : (float, float) or None
        Its 95% interval.
    """

    graph: Graph
    labelled: NDArray[np.intp]
    blend: dict[str, float]
    expected_accuracy: float | None
    accuracy_interval: tuple[float, float] | None

    def explain(self, row: Any, n: int = 5) -> Explanation:
        """The `n` labelled rows that contributed most to the label of `row`.

        Parameters
        ----------
        row : node name or int
            An integer is a position, unless the nodes are named by integers.
        n : int
            The most rows to give.

        Examples
        --------
        >>> import suffuse as sf
        >>> path = sf.Graph.from_edges(range(8), range(1, 9))
        >>> sf.label(path, {0: "a", 3: "a", 8: "b"}).explain(4).rows.tolist()
        [3, 0]
        """
        n, position = check_integer("n", n, 1), self._position(row)
        shares = self._support(position)
        best = np.argsort(-shares, kind="stable")[: min(n, np.count_nonzero(shares))]
        rows = self.labelled[best]
        return Explanation(
            label=self.labels.item(position),
            rows=rows,
            nodes=self.nodes[rows],
            contributions=shares[best],
        )

    def _position(self, row: Any) -> int:
        if isinstance(row, Integral) and self.nodes.dtype.kind not in "iu":
            return check_integer("row", row, 0, len(self.nodes) - 1)
        return int(self.graph.positions([row], "row")[0])

    def _support(self, row: int) -> NDArray[np.float64]:
        """The contribution of each labelled row."""
        if row in self.labelled or not self.reached[row]:
            return 1.0 * (self.labelled == row)
        dataset, given = dataset_of(self.graph), self.proba[self.labelled]
        seeds, code = place_labels(dataset, self.labelled, given), int(self.proba[row].argmax())
        by_node = support(seeds, self.blend, int(dataset.node_of_row[row]), code)
        # Identical rows divide what their node gave.
        group = np.searchsorted(seeds.nodes, dataset.node_of_row[self.labelled])
        totals = np.bincount(group, given[:, code])[group]
        return by_node[group] * given[:, code] / np.where(totals > 0, totals, 1)

    def _summary(self) -> dict[str, object]:
        expected = self.expected_accuracy
        return super()._summary() | {"expected_accuracy": expected and round(expected, 3)}
