"""The kernels of forests and boosting, against scikit-learn and closed forms."""

import numpy as np
from numpy.testing import assert_allclose
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.metrics import r2_score

from suffuse._base.runtime import Runtime
from suffuse._core import trees

RUN = Runtime(1)
RNG = np.random.default_rng(0)
# Few distinct values, so that binning loses nothing.
X, NEW = RNG.integers(12, size=(2, 300, 4)).astype(np.float32)


def target(rows):
    return np.sin(rows[:, 0] / 2) + (rows[:, 1] > 5) * rows[:, 2] / 6


Y = (target(X) + RNG.normal(0, 0.1, len(X))).astype(np.float32)


def forest(**options):
    options = {"n_trees": 100, "n_tries": 4, "min_rows": 1, "seed": 0, **options}
    return trees.forest(X, Y[:, None], np.ones(4), runtime=RUN, **options)


def test_boosting_equals_that_of_scikit_learn():
    start = Y.mean(keepdims=True, dtype=float)
    options = {"n_rounds": 5, "rate": 0.3, "depth": 2, "n_tries": 4, "min_rows": 1, "penalty": 0}
    *fitted, _ = trees.boost(
        X, Y[:, None], np.ones(4), start, loss="squared", seed=0, runtime=RUN, **options
    )
    peer = GradientBoostingRegressor(n_estimators=5, learning_rate=0.3, max_depth=2).fit(X, Y)
    ours = trees.predict(*fitted, NEW, 1, RUN)[:, 0] + start
    assert r2_score(peer.predict(NEW), ours) > 0.95


def test_a_forest_agrees_with_that_of_scikit_learn():
    *fitted, gains = forest(extra=False)
    peer = RandomForestRegressor(random_state=0).fit(X, Y)
    assert r2_score(peer.predict(NEW), trees.predict(*fitted, NEW, 1, RUN)[:, 0]) > 0.98
    assert_allclose(gains / gains.sum(), peer.feature_importances_, atol=0.03)


def test_extra_trees_give_distinct_rows_their_own_targets():
    *fitted, _ = forest(extra=True, n_trees=5)
    _, firsts, counts = np.unique(X, return_index=True, return_counts=True, axis=0)
    alone = firsts[counts == 1]
    assert_allclose(trees.predict(*fitted, X[alone], 1, RUN)[:, 0], Y[alone], atol=1e-4)
