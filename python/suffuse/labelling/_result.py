"""The result of `label`."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_integer
from suffuse.encoding import ColumnUse
from suffuse.graph import Graph
from suffuse.labelling._assessment import Assessment
from suffuse.labelling._basis import Basis
from suffuse.labelling._classes_model import ClassesModel, Prediction
from suffuse.labelling._explain import Explainer, Explanation
from suffuse.labelling._learn import Learned
from suffuse.labelling._novelty import temper
from suffuse.labelling._predictor import Predictor, answers_for_rows
from suffuse.labelling._sampling import Sampling
from suffuse.labelling.data.backend import Matrix
from suffuse.propagate import Solution, make_labelling
from suffuse.targets import Labels


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BlendedLabelling(Prediction):
    """A `Prediction` for the fitted rows, and an account of how it came about.

    Attributes
    ----------
    columns : dict
        What each column of a frame became.
    graph : Graph
        One node per row. `label(result, y)` labels again without another search.
    blend : dict
        The candidates that were chosen, the heaviest first, with shares that sum to 1.
    expected_accuracy : float or None
        The share of the unlabelled rows that should be right, going by held-out labels. Rows that
        no path links to a label are left out, and others without a label count as wrong. None if
        no class has two labels, or if `sampling` is "biased".
    accuracy_interval : (float, float) or None
        Its 95% interval.
    expected_recall : ndarray of shape (n_classes,)
        The share of each class's held-out labels that were predicted; NaN if it has none.
    sampling : {"random", "by class", "biased"}
        Whether the labelled rows look like all rows, like those of their classes, or like neither.
    """

    graph: Graph
    _explainer: Explainer | None
    _basis: Basis | None = None

    @property
    def columns(self) -> dict[str, ColumnUse]:
        return self.model.columns

    @property
    def blend(self) -> dict[str, float]:
        return dict(self.model.blend)

    @property
    def expected_accuracy(self) -> float | None:
        return self.model.expected_accuracy

    @property
    def accuracy_interval(self) -> tuple[float, float] | None:
        return self.model.accuracy_interval

    @property
    def expected_recall(self) -> Matrix:
        return self.model.expected_recall

    @property
    def sampling(self) -> Sampling:
        return self.model.sampling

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
        among = self.graph.to_scipy()[rows][:, rows].sign()
        groups = Graph(among, directed=False).components()
        # Central rows are the neighbours of many. Weights would favour any tight pair.
        walks = among @ (among @ among.sum(axis=1))
        order = np.lexsort((-walks, groups))
        parts = np.split(rows[order], np.flatnonzero(np.diff(groups[order])) + 1)
        return sorted(filter(len, parts), key=len, reverse=True)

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
        cells = {} if self._explainer is None else self._explainer.problem.dataset.cells
        return Explanation(
            label=self.labels.item(position),
            rows=rows,
            nodes=self.nodes[rows],
            contributions=shares[best],
            cells={name: column[rows].tolist() for name, column in cells.items()},
        )

    def _position(self, row: Any) -> int:
        if isinstance(row, Integral) and self.nodes.dtype.kind not in "iu":
            return check_integer("row", row, 0, len(self.nodes) - 1)
        return int(self.graph.positions([row], "row")[0])

    def _support(self, row: int) -> NDArray[np.float64]:
        """The contribution of each labelled row."""
        if row in self.labelled or not self.reached[row] or self._explainer is None:
            return 1.0 * (self.labelled == row)
        code = int(self.proba[row].argmax())
        return self._explainer.support(row, code, self.labelled, self.proba[self.labelled, code])

    def _summary(self) -> dict[str, object]:
        expected = self.expected_accuracy
        return super()._summary() | {"expected_accuracy": expected and round(expected, 3)}


def earlier_of(data: Any, features: Any) -> tuple[Any, Basis | None]:
    """If `data` is a result: its graph, and what its trials found unless `features` are new."""
    if not isinstance(data, BlendedLabelling):
        return data, None
    return data.graph, data._basis if features is None else None


def name_result(
    learned: Learned, graph: Graph, known: Labels, prior: Matrix | None
) -> BlendedLabelling:
    """The answer for each row of `graph`, with the shares of `prior` if there is one."""
    problem, blend, novel = learned.problem, learned.ensemble.blend(), learned.novel
    temper(learned.solution.scores, novel.model.excess(novel.of_nodes))
    scores, reached, _ = answers_for_rows(
        *learned.solution[:2], problem.dataset.node_of_row, learned.labels
    )
    reached[known.rows] = True
    novelty = np.where(reached, novel.of_nodes[problem.dataset.node_of_row], 1)
    novelty[known.rows] = 0
    solution = learned.solution._replace(scores=scores, reached=reached)
    labelling, log_odds = make_labelling(
        solution, known, graph.nodes, " + ".join(blend), prior, held=True
    )
    assessment, basis = learned.assessment, learned.basis
    if log_odds is not None and learned.trial is not None:
        assessment = learned.trial.shifted(log_odds).assess()
    model = ClassesModel(
        Predictor.of(problem, learned.ensemble, learned.transforms, learned.labels, novel),
        blend,
        known.classes,
        labelling.prior,
        known.marker,
        assessment,
        log_odds,
    )
    explainer = Explainer(replace(problem), [(each, blend[each.name]) for each in basis.chosen])
    return BlendedLabelling(
        **vars(labelling),
        novelty=novelty,
        model=model,
        graph=graph,
        labelled=known.rows,
        _explainer=explainer,
        _basis=basis,
    )


def nothing_learned(graph: Graph, known: Labels) -> BlendedLabelling:
    """The result for data without rows."""
    nothing = Solution(known.values, np.zeros(0, dtype=bool), 0, True)
    labelling, _ = make_labelling(nothing, known, graph.nodes, "", None, held=True)
    model = ClassesModel(
        None,
        {},
        known.classes,
        labelling.prior,
        known.marker,
        Assessment.of("random", None, np.zeros(0), None),
        None,
    )
    return BlendedLabelling(
        **vars(labelling),
        novelty=np.zeros(0),
        model=model,
        graph=graph,
        labelled=known.rows,
        _explainer=None,
    )
