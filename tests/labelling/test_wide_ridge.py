"""Each way of solving the wide ridge regression, against scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from suffuse.labelling.candidates import wide_ridge


@pytest.mark.parametrize(
    ("shape", "container"),
    [((40, 90), np.array), ((200, 90), np.array), ((2100, 90), sparse.csr_array)],
    ids=["dual", "primal", "iterative"],
)
def test_wide_ridge_is_ridge_regression(shape, container):
    rng = np.random.default_rng(0)
    rows = 7 * rng.random(shape) * (rng.random(shape) < 0.2)
    targets = rows @ rng.normal(size=(shape[1], 3)) + rng.normal(size=(shape[0], 3))
    expected = Ridge(alpha=rows.var(axis=0).sum() / 2).fit(rows, targets).predict(rows)
    scores = wide_ridge._fit(container(rows), targets)(rows)
    assert np.linalg.norm(scores - expected) < 0.02 * np.linalg.norm(expected - targets.mean(0))
