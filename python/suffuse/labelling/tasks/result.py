"""What the results of `label`, `label_values` and `label_tags` share."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_integer
from suffuse._base.display import as_html
from suffuse._base.errors import InputError
from suffuse._base.results import Result
from suffuse._base.runtime import Runtime
from suffuse.encoding import ColumnUse, representation_in
from suffuse.graph import Graph
from suffuse.labelling._pipeline import Fit
from suffuse.labelling.data.backend import Matrix, Positions
from suffuse.labelling.model.importances import column_importances
from suffuse.labelling.trust.explain import Explanation, contributions
from suffuse.labelling.trust.sampling import Sampling


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FittedResult(Result):
    """Answers for the fitted rows, which can be explained and serve as a warm start."""

    reached: NDArray[np.bool_]
    novelty: Matrix
    model: Any
    labelled: Positions
    # Both are None for new rows.
    graph: Graph | None = None
    _fit: Fit | None = None

    @property
    def columns(self) -> dict[str, ColumnUse]:
        return self.model.columns

    @property
    def blend(self) -> dict[str, float]:
        return dict(self.model.blend) if self._fit is None else self._fit.ensemble.blend

    @property
    def sampling(self) -> Sampling:
        return self.model.sampling

    @cached_property
    def importances(self) -> dict[Any, float]:
        """How much the answers depend on each input column, as shares that sum to 1."""
        self._graph()
        if self._fit is None or self.model.predictor is None:
            return {}
        runtime = Runtime(self._fit.settings.solver.runtime.n_threads)
        return column_importances(self.model.predictor, self._fit.problem.dataset, runtime)

    def unlabelled_groups(self) -> list[NDArray[np.intp]]:
        """The groups of rows that no label describes, the largest first.

        Each is an array of positions with its most typical rows first, which are the ones to label.

        Examples
        --------
        >>> import suffuse as sf
        >>> two_paths = sf.Graph.from_edges([0, 2, 3], [1, 3, 4])
        >>> sf.label(two_paths, {0: "a"}).unlabelled_groups()
        [array([3, 2, 4])]
        """
        rows = np.flatnonzero(~self.reached)
        among = self._graph().to_scipy()[rows][:, rows].sign()
        groups = Graph(among, directed=False).components()
        # Typical rows start many walks. With edge weights, any close pair would come first.
        walks = among @ (among @ among.sum(axis=1))
        order = np.lexsort((-walks, groups))
        parts = np.split(rows[order], np.flatnonzero(np.diff(groups[order])) + 1)
        return sorted(filter(len, parts), key=len, reverse=True)

    def explain(self, row: Any, n: int = 5) -> Explanation:
        """The `n` labelled rows that contributed most to the answer for `row`.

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
        n, graph, fit = check_integer("n", n, 1), self._graph(), self._fit
        if isinstance(row, Integral) and self.nodes.dtype.kind not in "iu":
            position = check_integer("row", row, 0, len(self.nodes) - 1)
        else:
            position = int(graph.positions([row], "row")[0])
        assert fit is not None  # Only data without rows has a graph but no fit.
        # With weak labels, most of the support comes from the rows that have noisy ones.
        fit = fit if fit.noisy is None or position in self.labelled else fit.noisy
        labelled, blend = fit.labels.rows, fit.ensemble.blend
        answer, agreement = self._answer_and_agreement(position, labelled)
        shares = 1.0 * (labelled == position) * (position in self.labelled)
        if self.reached[position] and not shares.any():
            members = [(each, blend[each.name]) for each in fit.validation.report.chosen]
            agreement = agreement * (labelled != position)
            shares = contributions(fit.problem, members, position, labelled, agreement)
        best = np.argsort(-shares, kind="stable")[: min(n, np.count_nonzero(shares))]
        rows = labelled[best]
        return Explanation(
            label=answer,
            rows=rows,
            nodes=self.nodes[rows],
            contributions=shares[best],
            cells={name: own[rows].tolist() for name, own in fit.problem.dataset.cells.items()},
        )

    def _parameters(self) -> dict[str, Any]:
        fit, features = self._fit, representation_in(self.columns)
        own = {} if fit is None else {"target": fit.labels.column, "seed": fit.settings.seed}
        return {"method": " + ".join(self.blend), "features": features, **own}

    def _repr_html_(self) -> str:
        return super()._repr_html_() + ("" if self.graph is None else self._details_html())

    def _details_html(self) -> str:
        if len(self.importances) < 2:
            return ""
        names, shares = np.array(list(self.importances.items())[:10], object).T
        facts, columns = {"n_columns": len(self.importances)}, {"column": names, "share": shares}
        return as_html("Importances", facts, columns, slice(None))

    def _answer_and_agreement(self, row: int, labelled: Positions) -> tuple[Any, Matrix]:
        """The answer for `row`, and how far each given label agrees with it, from 0 to 1."""
        raise NotImplementedError

    def _graph(self) -> Graph:
        if self.graph is None:
            raise InputError(
                "this result is of new rows, which are not in the graph",
                "label them together with the fitted rows",
                code="result_of_new_rows",
            )
        return self.graph


def fitted_fields(fit: Fit, graph: Graph) -> dict[str, Any]:
    """The fields by which a result of the fitted rows differs from one of new rows."""
    return {"labelled": fit.labels.rows, "graph": graph, "_fit": fit.compact()}


def split_result(data: Any, features: Any) -> tuple[Any, Fit | None]:
    """If `data` is a result: its graph, and its fit as a warm start unless `features` are new."""
    if not isinstance(data, FittedResult):
        return data, None
    return data._graph(), data._fit if features is None else None
