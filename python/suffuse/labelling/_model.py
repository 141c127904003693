"""What `label` has learned, kept for new rows."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._runtime import Runtime
from suffuse._stored import Stored
from suffuse.affinity import Lookup, Metric
from suffuse.encoding import ColumnUse, Encoder
from suffuse.labelling._backend import Matrix, Positions
from suffuse.labelling._dataset import is_described
from suffuse.labelling._ensemble import Ensemble
from suffuse.labelling._learn import Learned
from suffuse.labelling._model_file import read_model, write_model
from suffuse.labelling._seeds import NodeLabels
from suffuse.labelling._views import Extension, NewRows
from suffuse.propagate import Labelling, decide, shift_odds

# For a copy of labelled rows, the ensemble counts as this share of one of their labels.
_ENSEMBLE_VOTE = 0.5
_ROWS_PER_BATCH = 2**16


@dataclass(frozen=True, eq=False)
class Votes(Stored, kind="votes"):
    """The labels of the nodes, which have a say on every row that equals one of them."""

    nodes: Positions
    sums: sparse.csr_array
    counts: NDArray[np.int64]

    @classmethod
    def of(cls, labels: NodeLabels) -> "Votes":
        return cls(*labels)

    def cast(self, proba: Matrix, node_of_row: NDArray[np.int32]) -> None:
        """In place. A row that equals no node has -1."""
        rows = np.flatnonzero(np.isin(node_of_row, self.nodes))
        own = np.searchsorted(self.nodes, node_of_row[rows])
        total = _ENSEMBLE_VOTE * proba[rows] + self.sums[own]
        proba[rows] = total / (self.counts[own] + _ENSEMBLE_VOTE)[:, None]


@dataclass(frozen=True, eq=False)
class Predictor(Stored, kind="predictor"):
    """From data to probabilities: encode, extend each member's view, and ask the ensemble."""

    encoder: Encoder
    metric: Metric
    ensemble: Ensemble
    extensions: tuple[Extension, ...]
    # None if the graph was given, as new rows then have no edges.
    lookup: Lookup | None
    region_of_node: NDArray[np.int32]
    votes: Votes

    @classmethod
    def of(cls, learned: Learned) -> "Predictor | None":
        """None for a bare graph."""
        dataset, seeds = learned.problem.dataset, learned.problem.seeds
        if dataset.encoder is None or dataset.metric is None:
            return None
        parts = (learned.ensemble, learned.extensions, dataset.lookup, seeds.regions(slice(None)))
        return cls(dataset.encoder, dataset.metric, *parts, Votes.of(learned.labels))

    def __call__(self, data: Any, runtime: Runtime) -> tuple[Matrix, NDArray[Any]]:
        """The probabilities, which are all 0 where no label reaches, and the rows' names."""
        rows = self.encoder.transform(data)
        values = self.metric.read_queries(rows, "data").values
        proba = np.zeros((len(rows.nodes), len(self.ensemble.offsets)))
        for start in range(0, len(proba), _ROWS_PER_BATCH):
            batch = slice(start, start + _ROWS_PER_BATCH)
            proba[batch] = self._proba(NewRows(values[batch], runtime))
        proba[rows.blank] = 0
        return proba, rows.nodes

    def _proba(self, new: NewRows) -> Matrix:
        views, nowhere = [extension.extend(new) for extension in self.extensions], np.int32(-2)
        if self.lookup is None:
            return self.ensemble(np.where(is_described(new.values), np.int32(-1), nowhere), *views)
        nodes, weights, is_copy = new.edges(self.lookup)
        regions = np.where(weights[:, 0] > 0, self.region_of_node[nodes[:, 0]], nowhere)
        proba = self.ensemble(regions, *views)
        self.votes.cast(proba, np.where(is_copy, nodes[:, 0], -1))
        return proba


@dataclass(frozen=True, eq=False, repr=False)
class Model(Stored, kind="model"):
    """What `label` has learned. It answers for new rows as the ensemble did for the fitted ones.

    Attributes
    ----------
    classes, prior, marker, blend, expected_accuracy, accuracy_interval, columns
        As in the result of `label`.

    Examples
    --------
    >>> import suffuse as sf
    >>> model = sf.label([[0.0], [0.1], [1.0], [1.1]], ["cat", None, "dog", None]).model
    >>> model.save("pets.suffuse")
    >>> sf.load_model("pets.suffuse").predict([[0.2], [0.9]]).labels.tolist()
    ['cat', 'dog']
    """

    classes: NDArray[Any]
    prior: Matrix
    marker: Any
    blend: dict[str, float]
    expected_accuracy: float | None
    accuracy_interval: tuple[float, float] | None
    predictor: Predictor | None
    # What gave the fitted rows the shares of `class_prior`.
    log_odds: Matrix | None

    @property
    def columns(self) -> dict[str, ColumnUse]:
        return {} if self.predictor is None else self.predictor.encoder.columns

    def predict(self, data: Any, *, n_jobs: int | None = None) -> Labelling:
        """Label new rows. The answer for each is the same whatever the others are.

        Parameters
        ----------
        data : array, data frame or sparse matrix
            A frame's columns go by name, and it may have more than were used.
        n_jobs : int, optional
            The number of threads; by default one per core.
        """
        proba, nodes = self._predictor()(data, Runtime(n_jobs))
        reached = proba.sum(axis=1) > 0
        if self.log_odds is not None:
            shift_odds(proba, reached, self.log_odds)
        return Labelling(
            nodes=nodes,
            classes=self.classes,
            prior=self.prior,
            marker=self.marker,
            method=" + ".join(self.blend),
            n_iter=0,
            converged=True,
            **decide(proba, reached, self.prior, self.classes, self.marker),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which holds the encoded rows that it was fitted on."""
        self._predictor()
        write_model(self, os.fspath(path))

    def __repr__(self) -> str:
        return f"Model(n_classes={len(self.classes)}, method={' + '.join(self.blend)!r})"

    def _predictor(self) -> Predictor:
        if self.predictor is None:
            raise ValueError(
                "this model is of a bare graph, so it cannot predict: a new row has neither edges "
                "nor features to go by; add the new nodes to the graph and label it again"
            )
        return self.predictor


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a file that `Model.save` wrote. No code in the file is run.

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.label([[0.0], [1.0]], [3, 7]).model.save("two.suffuse")
    >>> sf.load_model("two.suffuse").classes.tolist()
    [3, 7]
    """
    return read_model(os.fspath(path), Model)
