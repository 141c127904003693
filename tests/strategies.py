"""Hypothesis strategies for small graphs and what is known on them."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays


@st.composite
def adjacencies(draw, directed=False, max_nodes=12):
    """Dense weight matrices, often with self-loops, lone nodes and several components."""
    n = draw(st.integers(1, max_nodes))
    node = st.integers(0, n - 1)
    edges = draw(st.lists(st.tuples(node, node, st.floats(0.1, 10)), max_size=3 * n))
    weights = np.zeros((n, n))
    for source, target, weight in edges:
        weights[source, target] = weight
        if not directed:
            weights[target, source] = weight
    return weights


@st.composite
def labelled_graphs(draw, directed=False):
    """A weight matrix, and classes 0, 2 and 4 on at least one node, with -1 on the rest."""
    weights = draw(adjacencies(directed))
    y = draw(arrays(int, len(weights), elements=st.sampled_from([-1, -1, -1, 0, 2, 4])))
    y[draw(st.integers(0, len(y) - 1))] = 0
    return weights, y


@st.composite
def valued_graphs(draw, directed=False):
    """A weight matrix, and a value on at least one node, with NaN on the rest."""
    weights, y = draw(labelled_graphs(directed))
    values = draw(arrays(float, len(y), elements=st.floats(-100, 100), fill=st.nothing()))
    return weights, np.where(y < 0, np.nan, values)
