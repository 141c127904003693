"""Copies and near copies, in the graph, the folds and the estimate."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_iris, make_blobs

import suffuse as sf

IRIS, SPECIES = load_iris(return_X_y=True)


def repeated(counts, noise, seed):
    """Each flower so many times, and the flower that each row repeats."""
    origin = np.repeat(np.arange(150), counts)
    return IRIS[origin] + np.random.default_rng(seed).normal(0, noise, (len(origin), 4)), origin


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("noise", [1e-9, 1e-6, 1e-3])
def test_repeating_rows_with_noise_changes_few_answers(noise, seed):
    rng = np.random.default_rng(seed)
    X, origin = repeated([4, 12, 30, rng.integers(1, 25, 150)][seed], noise, seed)
    known = rng.choice(150, 15, replace=False)
    alone = sf.label(IRIS, dict(zip(known, SPECIES[known], strict=True)))
    y = dict(zip(np.searchsorted(origin, known), SPECIES[known], strict=True))
    result = sf.label(sparse.csr_array(X) if seed == 2 else X, y)
    assert result.reached.all()
    assert (result.labels == alone.labels[origin]).mean() > 0.93


@pytest.mark.parametrize("only_the_labelled", [False, True])
def test_near_duplicates_do_not_leak_labels_into_validation(only_the_labelled):
    rng = np.random.default_rng(0)
    X, classes = rng.normal(size=(3000, 5)), rng.integers(2, size=3000)
    origin = np.repeat(
        np.arange(3000), np.where(np.arange(3000) < 50, 4, 1 if only_the_labelled else 4)
    )
    X = X[origin] + rng.normal(0, 1e-6, (len(origin), 5))
    low, high = sf.label(X, np.where(origin < 50, classes[origin], -1)).accuracy_interval
    assert low < 0.55 < high < 0.85
    assert high - low > 0.2  # as for 50 labels, not 200


def test_far_and_tight_clusters_keep_their_inner_structure():
    X, blob = make_blobs(
        3000, centers=3000 * np.random.default_rng(0).normal(size=(12, 2)), random_state=0
    )
    truth = X[:, 0] > np.bincount(blob, X[:, 0])[blob] / np.bincount(blob)[blob]
    assert (sf.label(X, dict(enumerate(truth[:400]))).labels == truth).mean() > 0.85


def test_labels_that_conflict_on_equal_rows_count_as_errors():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"sex": rng.choice(["f", "m"], 2000), "deck": rng.choice(list("abc"), 2000)}
    )
    truth = (frame["sex"] == "f").to_numpy() ^ (rng.random(2000) < 0.22)
    low, high = sf.label(frame, dict(enumerate(truth[:200]))).accuracy_interval
    assert 0.65 < low < 0.78 < high < 0.9
