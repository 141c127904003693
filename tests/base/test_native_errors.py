"""Errors from the native module are `InputError`s with a stable code."""

import numpy as np
import pytest

from suffuse import _core
from suffuse._base.errors import InputError
from suffuse._base.runtime import Runtime


def one_edge(n_nodes=2, target=1, weight=1.0, nodes=None):
    sources, targets = np.array([0], np.uint32), np.array([target], np.uint32)
    weights = np.array([weight])
    return _core.graph.from_edges(n_nodes, sources, targets, weights, True, nodes, Runtime(1))


def fortran_order():
    table = np.ones((2, 3), np.float32, order="F")
    return _core.graph.neighbor_means(one_edge(), table, Runtime(1))


@pytest.mark.parametrize(
    ("call", "code", "words"),
    [
        (lambda: one_edge(target=5), "bad_argument", "must stay below 2"),
        (fortran_order, "bad_argument", "C order"),
        (lambda: one_edge(weight=-0.5), "bad_weight", "edge (0, 1) has weight -0.5"),
        (lambda: one_edge(weight=-1.0, nodes=np.array(["a", "b"])), "bad_weight", "('a', 'b')"),
        (lambda: one_edge(n_nodes=2**31), "too_large", "2147483648 nodes"),
    ],
)
def test_native_errors_are_input_errors_with_a_code(call, code, words):
    with pytest.raises(InputError) as caught:
        call()
    assert caught.value.code == code
    assert words in caught.value.problem
