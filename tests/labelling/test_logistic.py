"""The logistic candidate's solver, against scikit-learn's."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from suffuse.labelling.candidates.logistic import fit_logistic


@pytest.mark.parametrize("n_classes", [3, 12])
def test_the_probabilities_are_those_of_the_optimum(n_classes):
    rng, codes = np.random.default_rng(0), np.arange(600) % n_classes
    rows = (rng.normal(size=(n_classes, 8))[codes] + rng.normal(size=(600, 8))) * rng.random(8)
    found = fit_logistic(rows, np.eye(n_classes, dtype=np.float32)[codes], penalty=0.5)
    peer = LogisticRegression(C=2, tol=1e-8, max_iter=1000).fit(rows, codes)
    assert np.abs(softmax(found(rows), axis=1) - peer.predict_proba(rows)).mean() < 0.002
