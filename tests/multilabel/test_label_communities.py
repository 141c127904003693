"""`label_communities` on planted groups and on Image, and its pictures."""

import sys
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import suffuse as sf
from suffuse.io.multilabel import read_multilabel_arff
from suffuse.multilabel import _communities, _grouping

NAMES = [group + number for group in "abc" for number in "123"]
GROUPS = [NAMES[:3], NAMES[3:6], NAMES[6:]]


def planted():
    """Three topics of three noisy labels each. Topic b is partly the opposite of a."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 30))
    a, b, c = X.reshape(-1, 3, 10).sum(axis=2).T / np.sqrt(10)
    topics = np.repeat(np.column_stack([a, 0.7 * b - 0.7 * a, c]), 3, axis=1)
    return X, topics + 0.3 * rng.normal(size=topics.shape) > 0.3


def as_sets(groups):
    return {frozenset(group) for group in groups}


def repelled_by(result, name):
    return set(result.repelled[result.labels[NAMES.index(name)]])


@pytest.fixture(scope="module")
def result():
    return sf.label_communities(*planted(), 3, NAMES, n_splits=4)


def test_planted_communities_are_found_with_the_labels_that_they_repel(result):
    assert as_sets(result.communities) == as_sets(GROUPS)
    assert result.stability == 1
    assert repelled_by(result, "a1") == set(GROUPS[1])
    assert repelled_by(result, "b1") == set(GROUPS[0])
    assert repelled_by(result, "c1") == set()


def test_a_composite_label_is_helped_by_its_parts():
    X = np.random.default_rng(0).normal(size=(800, 10))
    p, q = X.reshape(-1, 2, 5).sum(axis=2).T > 0
    Y = np.column_stack([p, q, p & q])
    found = sf.label_communities(X, Y, 1, ["p", "q", "both"], n_splits=3)
    assert (found.positive[2, :2] > found.positive[:2, 2]).all()
    graph = found.to_graph()
    assert graph.directed
    assert graph.nodes.tolist() == ["p", "q", "both"]
    assert_allclose(graph.to_scipy().toarray(), found.positive)


def test_another_k_needs_no_boosting_and_auto_finds_the_planted_one(result, monkeypatch):
    monkeypatch.delattr(_communities, "fit_mahr")
    assert len(result.with_k(2).communities) == 2
    assert result.with_k("auto").k == 3


def test_the_signed_relation_has_both_signs(result):
    with pytest.warns(sf.SuffuseWarning, match="only 3 communities"):
        signed = result.with_k(4, relation="signed")
    assert_array_equal(signed.relation[:9, 9:], result.negative)
    assert as_sets(signed.communities) == as_sets(GROUPS)
    assert repelled_by(signed, "a1") == set(GROUPS[1])


def test_a_label_between_two_communities_is_on_the_boundary():
    rng = np.random.default_rng(0)
    topic = rng.integers(2, size=(2000, 1)) == [0, 0, 0, 1, 1, 1]
    Y = np.column_stack([topic, rng.random(2000) < 0.4])
    found = sf.label_communities(None, Y, 2, method="cooccurrence")
    assert found.boundary == [[6], []]
    assert found.communities[0][-1] == 6
    assert_allclose(found.contribution[6], 0.5, atol=0.06)
    assert_allclose(found.importance * 7, found.contribution)
    assert_allclose(found.positive[0, 6], (Y[:, 0] & Y[:, 6]).mean(), atol=0.01)


def test_stability_is_the_adjusted_rand_index_between_splits():
    scores = np.random.default_rng(0).random((3, 2, 9, 9)) ** 4
    parts = [_grouping.group_labels(s, 3, False, 2, 1 + i).labels for i, s in enumerate(scores)]
    expected = np.mean([adjusted_rand_score(*pair) for pair in combinations(parts, 2)])
    assert_allclose(_grouping.stability(scores, 3, False, 2, 0), expected)


@pytest.mark.parametrize("method", ["mahr", "cooccurrence"])
def test_constant_labels_are_reported_and_kept_out(method):
    X, Y = planted()
    frame = pd.DataFrame(Y, columns=NAMES).assign(none=False, every=True)
    with pytest.warns(sf.SuffuseWarning, match="'none'|'every'"):
        found = sf.label_communities(X, frame, 3, method=method, n_splits=2)
    assert (found.never, found.always) == (["none"], ["every"])
    assert as_sets(found.communities) == as_sets(GROUPS)
    assert found.to_frame()["role"].tolist()[-2:] == ["never", "always"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"k": 10}, "k is 10, but there are 9 labels"),
        ({"k": "auto", "n_splits": 1}, "at least 2"),
        ({"Y": np.full((900, 9), 2)}, "must be binary"),
        ({"Y": np.eye(9)}, "9 rows, but X has 900"),
        ({"label_names": ["a"] * 9}, "9 labels are named 'a'"),
        ({"label_names": ["a"]}, "1 names, but Y has 9"),
    ],
)
def test_errors_name_the_bad_input(change, message):
    X, Y = planted()
    with pytest.raises(ValueError, match=message):
        sf.label_communities(**{"X": X, "Y": Y, "k": 2, **change})


def test_image_gives_the_communities_of_the_paper(data_dir):
    folder = data_dir / "multilabel/image"
    data = read_multilabel_arff(folder / "image.arff.gz", labels=folder / "image.xml")
    found = sf.label_communities(data.X, data.Y, 3, data.label_names, n_splits=5)
    paper = [["mountains", "trees"], ["desert"], ["sea", "sunset"]]
    assert as_sets(found.communities) == as_sets(paper)


def test_the_heat_map_is_ordered_by_community(result):
    ax = sf.plot.relation_heatmap(result).axes[0]
    names = [name for members in result.communities for name in members]
    assert [text.get_text() for text in ax.get_yticklabels()] == names
    order = [NAMES.index(name) for name in names]
    assert_array_equal(ax.images[0].get_array(), result.net[order][:, order])


def test_names_stay_text_and_do_not_overlap(tmp_path):
    Y = np.random.default_rng(0).random((200, 30)) < 0.2
    names = [rf"$\oops{{ {number}$" for number in range(30)]
    found = sf.label_communities(None, Y, 3, names, method="cooccurrence", n_splits=1, n_init=1)
    sf.plot.save(sf.plot.relation_heatmap(found), tmp_path / "map.svg")
    figure = sf.plot.community_network(found)
    sf.plot.save(figure, tmp_path / "network.png")
    texts = figure.axes[0].texts
    assert sorted(text.get_text() for text in texts) == sorted(names)
    assert not any(
        a.overlaps(b) for a, b in combinations([t.get_window_extent() for t in texts], 2)
    )


def test_the_missing_package_is_named(result, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ModuleNotFoundError, match="pip install matplotlib"):
        sf.plot.community_network(result)
