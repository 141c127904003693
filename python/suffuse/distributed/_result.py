"""The answers of the pipeline on a cluster: a local result for each block of rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from operator import call
from typing import Any

import numpy as np
from distributed import Future
from numpy.typing import NDArray

from suffuse.distributed._backend import ClusterBackend
from suffuse.distributed._blocks import Floats
from suffuse.distributed._graph import BlockGraph
from suffuse.distributed._propagate import label_column, proba_headers, solver_attrs
from suffuse.graph import Names
from suffuse.labelling import Answers, Fit
from suffuse.targets import Labels

_ESTIMATES = {
    "classes": ("expected_accuracy", "accuracy_interval", "per_class"),
    "values": ("expected_r2",),
    "tags": ("expected_f1",),
}


@dataclass(frozen=True, eq=False)
class ResultBlocks:
    """The results of consecutive blocks of rows, which are on the workers."""

    # Its blocks divide the rows, not the nodes.
    graph: BlockGraph
    results: list[Future]
    # The task's model. It has the estimates, but cannot predict.
    model: Any
    labels: Labels
    attrs: dict[str, Any]

    @classmethod
    def of(cls, fit: Fit, names: Names) -> "ResultBlocks":
        """The answers of a fit on a cluster, for the rows called `names`."""
        dataset, labels, fitted = fit.problem.dataset, fit.labels, fit.task.model(fit)
        assert isinstance(dataset.backend, ClusterBackend)
        graph, model = dataset.backend.graph, replace(fitted, predictor=None)
        bounds = graph.bounds * len(names) // len(graph.nodes)
        graph = replace(graph, nodes=names, layout=replace(graph.layout, bounds=bounds))
        decoders = []
        for first, end in pairwise(bounds.tolist()):
            own = slice(*np.searchsorted(labels.rows, [first, end]))
            decode = partial(
                fit.task.decode,
                model,
                nodes=names[first:end],
                rows=labels.rows[own] - first,
                given=labels.values[own],
            )
            decoders.append(partial(_decode, fit.answer_function(slice(first, end)), decode))
        nodes = graph.split(np.maximum(dataset.node_of_row, 0))
        predictions = graph.client.compute([fit.predictions.gather(own) for own in nodes])
        attrs = {
            **solver_attrs(graph, labels, fit.n_iter, fit.converged),
            **{name: getattr(model, name) for name in ("sampling", *_ESTIMATES[labels.task])},
            "method": " + ".join(model.blend),
            "blend": model.blend,
            "columns": fitted.columns,
            "recall": dataset.recall,
        }
        return cls(graph, graph.map(call, decoders, predictions), model, labels, attrs)

    def __iter__(self) -> Iterator[Any]:
        """The results in order, fetched one at a time."""
        return (future.result() for future in self.results)

    def to_frame(self, proba: bool) -> Any:
        """A Dask frame with the columns of the local result's `to_frame`."""
        graph, labels, classes = self.graph, self.labels, None
        if labels.task == "classes":
            reaches_all = graph.client.gather(graph.map(_reaches_all, self.results))
            classes = label_column(labels, needs_marker=not all(reaches_all))
        columns = partial(_columns, classes=classes, headers=proba_headers(labels) if proba else [])
        nothing = Answers(np.empty((0, labels.values.shape[1])), np.empty(0, bool), np.empty(0))
        meta = columns(self.model.decode(nothing, graph.nodes[:0]))
        return graph.frame(columns, self.results, meta=meta, **self.attrs)


def _decode(
    answer: Callable[[Floats], Answers], decode: Callable[[Answers], Any], predictions: Floats
) -> Any:
    return decode(answer(predictions.copy()))  # A task must not change its input.


def _reaches_all(result: Any) -> bool:
    return bool(result.reached.all())


def _columns(result: Any, classes: Any, headers: list[str]) -> dict[str, NDArray[Any]]:
    columns = {name: column.to_numpy() for name, column in result.to_frame().items()}
    if classes is not None:
        columns["label"] = classes.take(np.where(result.reached, result.proba.argmax(axis=1), -1))
    del columns["node"]
    novelty = columns.pop("novelty")
    proba = {header: result.proba[:, number] for number, header in enumerate(headers)}
    return {**columns, **proba, "novelty": novelty}
