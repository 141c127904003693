"""Errors about graphs, and about values for their nodes, carry a code and the row concerned."""

import numpy as np
import pytest

import suffuse as sf
from suffuse._base.errors import SuffuseError

PATH = sf.Graph.from_edges(["a", "b"], ["b", "c"])
POINTS = np.arange(8.0).reshape(4, 2)


@pytest.mark.parametrize(
    ("call", "code", "row"),
    [
        (lambda: sf.Graph(np.ones((3, 2))), "bad_shape", None),
        (lambda: sf.Graph.from_edges(["a", None], ["b", "c"]), "missing_node_name", 1),
        (lambda: PATH.positions(["z"]), "unknown_node", None),
        (lambda: sf.pagerank(PATH, personalization={"c": -1}), "bad_weight", 2),
        (lambda: sf.metrics.modularity(PATH, ["x", "y", None]), "missing_values", 2),
        (lambda: sf.metrics.cut(PATH, [{"a"}, {"c"}]), "not_a_partition", 1),
        (lambda: sf.leiden(PATH, initial=[0, 0, 0], max_size=2), "conflicting_arguments", None),
        (lambda: sf.find_clusters(POINTS, 5), "too_many_clusters", None),
        (lambda: sf.AffinityPropagation(preference=[0, 0, 0, np.nan]).fit(POINTS), "not_finite", 3),
    ],
)
def test_an_error_has_a_code_and_a_row(call, code, row):
    with pytest.raises(SuffuseError) as caught:
        call()
    assert (caught.value.code, caught.value.row) == (code, row)
