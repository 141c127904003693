from functools import partial
from operator import attrgetter

import numpy as np

import suffuse as sf
from contracts.registry import Entry, few_labels, few_values, many_rows

TYPES = [
    "Model",
    "PerClass",
    "ClassesModel",
    "ValuesModel",
    "TagsModel",
    "LabelledValues",
    "LabelledTags",
    "load_model",
    "BlendedLabelling",
    "Prediction",
    "Explanation",
    "LabelErrors",
    "Labelling",
    "Values",
]


def on_a_long_path(function):
    """The plain iteration needs n^2 steps here."""
    n = 100_000
    path = sf.Graph.from_edges(np.arange(n - 1), np.arange(1, n))
    options = {"alpha": 1 - 1e-9} if function is sf.label_spreading else {}
    return partial(function, path, {0: 0, n - 1: 2}, solver="iterate", max_iter=10**9, **options)


def classifier(function):
    return Entry(
        function.__name__,
        "graph",
        lambda graph, **options: function(graph, few_labels(graph), **options),
        labels=True,
        scale_free=attrgetter("labels"),
        slow=partial(on_a_long_path, function),
    )


def tag(data, **options):
    result = sf.label_tags(data, dict(enumerate(["a", "a;b", "c"] * 4)), **options)
    return result.proba, result.has_tag, result.reached


ENTRIES = [
    Entry("label_tags", "features", tag),
    Entry("label_tags", "graph", lambda graph, **options: tag(sf.Graph(graph), **options)),
    Entry(
        "label_values",
        "features",
        lambda X, **options: sf.label_values(X, few_values(X), **options),
    ),
    Entry(
        "label_values",
        "graph",
        lambda graph, **options: sf.label_values(sf.Graph(graph), few_values(graph), **options),
        scale_free=attrgetter("values"),
    ),
    classifier(sf.label_propagation),
    classifier(sf.label_spreading),
    classifier(sf.poisson_learning),
    Entry(
        "propagate_values",
        "graph",
        lambda graph, **options: sf.propagate_values(graph, few_values(graph), **options),
        scale_free=attrgetter("values"),
        slow=partial(on_a_long_path, sf.propagate_values),
    ),
    Entry(
        "energy", "graph", lambda graph, **options: sf.energy(graph, few_labels(graph), **options)
    ),
    Entry(
        "label",
        "graph",
        lambda graph, **options: sf.label(sf.Graph(graph), few_labels(graph), **options),
        labels=True,
        scale_free=attrgetter("proba"),
    ),
    Entry(
        "label",
        "features",
        lambda X, **options: sf.label(X, few_labels(X), **options),
        labels=True,
        slow=lambda: partial(sf.label, many_rows(), {0: "a", 1: "b"}),
    ),
    Entry(
        "find_label_errors",
        "graph",
        lambda graph, **options: sf.find_label_errors(
            sf.Graph(graph), few_labels(graph), **options
        ),
        scale_free=attrgetter("score"),
    ),
    Entry(
        "find_label_errors",
        "features",
        lambda X, **options: sf.find_label_errors(X, few_labels(X), **options),
    ),
]
