"""What Suffuse takes from scikit-learn and from the system."""

import joblib
import numpy as np
import pytest
from sklearn import cluster, semi_supervised
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import KNeighborsTransformer

import suffuse as sf
from suffuse._base import checks as _checks
from suffuse._base import runtime as _runtime


@pytest.mark.filterwarnings("ignore")
def test_a_stored_distance_of_zero_is_a_neighbour():
    rows = np.random.default_rng(0).normal(size=(30, 2)).repeat(2, axis=0)
    distances = KNeighborsTransformer(n_neighbors=8).fit_transform(rows)
    options = {"affinity": "precomputed_nearest_neighbors", "n_neighbors": 8}
    ours = sf.SpectralClustering(2, **options).fit(distances).affinity_matrix_
    theirs = cluster.SpectralClustering(2, **options).fit(distances).affinity_matrix_
    assert np.array_equal(ours.toarray(), theirs.toarray())


@pytest.mark.parametrize("seed", range(3))
def test_spreading_on_an_asymmetric_kernel_equals_scikit_learns(seed):
    rows = np.random.default_rng(seed).normal(size=(40, 2))
    y = np.r_[0, 1, 2, 0, [-1] * 36]

    def kernel(a, b):
        return rbf_kernel(a, b, gamma=2) * np.exp(2 * a[:, :1])

    ours = sf.LabelSpreading(kernel, alpha=0.8).fit(rows, y)
    theirs = semi_supervised.LabelSpreading(kernel, alpha=0.8, tol=1e-12, max_iter=999).fit(rows, y)
    assert ours.label_distributions_ == pytest.approx(theirs.label_distributions_, abs=1e-5)
    assert ours.predict_proba(rows + 0.1) == pytest.approx(
        theirs.predict_proba(rows + 0.1), abs=1e-5
    )


def test_a_containers_memory_limit_is_respected(tmp_path, monkeypatch):
    (tmp_path / "v1").write_text("4096\n")
    monkeypatch.setattr(_checks, "_CGROUP_LIMITS", (tmp_path / "v2", tmp_path / "v1"))
    assert _checks.free_memory() == 0


def test_a_cpu_quota_is_respected(tmp_path, monkeypatch):
    (tmp_path / "cpu.max").write_text("100000 100000\n")
    monkeypatch.setattr(_runtime, "_QUOTA_FILES", [tmp_path / "cpu.max"])
    monkeypatch.setattr(_runtime, "_quota", _runtime._quota.__wrapped__)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 1)
    assert _runtime.Runtime().n_threads == 1
