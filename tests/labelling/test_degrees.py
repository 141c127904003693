"""The degrees of a directed graph as features."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import average_precision_score

import suffuse as sf
from sample_rows import payments

EDGES, IS_MULE = payments(3000)
GRAPH = sf.Graph.from_edges(EDGES.source, EDGES.target, EDGES.weight, directed=True)
KNOWN = dict(enumerate(IS_MULE[:300].astype(int).tolist()))
NOISE = np.random.default_rng(0).normal(size=(3000, 5))


@pytest.mark.parametrize("features", [None, NOISE])
def test_many_in_and_one_out_is_learned(features):
    result = sf.label(GRAPH, KNOWN, features=features)
    assert average_precision_score(IS_MULE[300:], result.proba[300:, 1]) > 0.97
    mule = 300 + int(result.proba[300:, 1].argmax())
    assert IS_MULE[result.explain(mule).rows].all()


def test_an_earlier_result_keeps_the_degrees_and_its_model_loads(tmp_path):
    result = sf.label(sf.label(GRAPH, KNOWN), KNOWN, features=NOISE)
    assert "on degrees" in result.method
    result.model.save(tmp_path / "model")
    loaded = sf.load_model(tmp_path / "model")
    assert_array_equal(loaded.predict(NOISE[:9]).proba, result.model.predict(NOISE[:9]).proba)


def test_values_are_learned_from_degrees():
    received = np.bincount(EDGES.target, minlength=3000)
    result = sf.label_values(GRAPH, dict(enumerate(received[:300].tolist())))
    assert np.corrcoef(result.values[300:], received[300:])[0, 1] > 0.95


def test_degrees_that_say_nothing_do_no_harm():
    rng, groups = np.random.default_rng(0), np.arange(900) % 3
    source = rng.integers(900, size=5000)
    inside = source % 3 + 3 * rng.integers(300, size=5000)
    target = np.where(rng.random(5000) < 0.6, inside, rng.integers(900, size=5000))
    graph = sf.Graph.from_edges(source, target, directed=True, nodes=range(900))
    directed, undirected = (
        np.mean(sf.label(each, dict(enumerate(groups[:45].tolist()))).labels == groups)
        for each in (graph, graph.to_undirected())
    )
    assert directed >= undirected - 0.005
