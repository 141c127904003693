"""Every kind of data goes through every way of labelling, also by way of an earlier result."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse

import suffuse as sf
from sample_files import messages

pytestmark = pytest.mark.filterwarnings("ignore::suffuse.SuffuseWarning")

N = 120
TEXTS, TRUTH = messages(N)
CODES = pd.factorize(np.array(TRUTH))[0]
POINTS = 6 * np.eye(3)[CODES] + np.random.default_rng(0).normal(size=(N, 3))
KINDS = ["array", "sparse", "table", "texts", "images", "table with texts", "table with images"]


@pytest.fixture(scope="module", params=KINDS)
def data(request, tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("images"), pd.DataFrame(POINTS, columns=list("xyz"))
    paths = [str(folder / f"{row}.png") for row in range(N)]
    for path, colour in zip(paths, (60 + 20 * POINTS).clip(0, 255).astype(int), strict=True):
        Image.new("RGB", (8, 8), tuple(colour)).save(path)
    kinds = POINTS, sparse.csr_array(POINTS), table, TEXTS, paths
    return [*kinds, table.assign(note=TEXTS), table.assign(photo=paths)][KINDS.index(request.param)]


def first(values, n=30):
    return dict(enumerate(values[:n]))


def is_right(result):
    return len(result.to_frame()) == N and (result.labels == np.array(TRUTH)).mean() > 0.9


def test_a_result_and_its_graph_stand_for_the_data(data):
    result = sf.label(data, first(TRUTH))
    for again in (data, result, result.graph):
        assert is_right(sf.label(again, first(TRUTH, 33)))
        assert len(set(sf.suggest(again, first(TRUTH), 5)) - set(range(30))) == 5
        wrong = first(TRUTH, N) | {7: TRUTH[np.flatnonzero(CODES[7] != CODES)[0]]}
        assert 7 in sf.find_label_errors(again, wrong).nodes[:3]


@pytest.mark.parametrize("n_trusted", [0, 30])
def test_votes_give_labels_and_a_model(data, n_trusted, tmp_path):
    votes = {name: dict(list(enumerate(TRUTH))[start::2]) for start, name in enumerate("ab")}
    result = sf.label(data, first(TRUTH, n_trusted), votes=votes)
    result.model.save(tmp_path / "model")
    assert is_right(result)
    assert is_right(sf.load_model(tmp_path / "model").predict(data))
    assert {TRUTH[row] for row in result.explain(50).rows[:1]} == {TRUTH[50]}


def test_values_and_tags(data):
    values, tags = sf.label_values(data, first(CODES * 1.0)), sf.label_tags(data, first(TRUTH))
    assert (
        np.nanmean(np.abs(sf.label_values(values.graph, first(CODES * 1.0)).values - CODES)) < 0.4
    )
    assert len(values.to_frame()) == len(sf.label_tags(tags, first(TRUTH, 33)).to_frame()) == N
