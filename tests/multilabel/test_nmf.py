"""`NMF` against scikit-learn, SciPy's least squares and its documented guarantees."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, special
from sklearn import decomposition

import suffuse as sf

RNG = np.random.default_rng(0)
X = RNG.random((30, 4)) @ RNG.random((4, 12)) + RNG.random((30, 12)) / 5
HOLES = X * (RNG.random(X.shape) < 0.6)
START = {"W": RNG.random((30, 3)), "H": RNG.random((3, 12))}
LOSSES = ["frobenius", "kullback-leibler"]


def assert_same_components(data, start=None, **options):
    options = {"solver": "mu", "tol": 0, "max_iter": 40, "random_state": 1, **options}
    ours, theirs = (
        kind(3, **options).fit(data, **{name: f.copy() for name, f in (start or {}).items()})
        for kind in (sf.NMF, decomposition.NMF)
    )
    assert_allclose(ours.components_, theirs.components_, rtol=1e-6, atol=1e-9)
    assert ours.n_iter_ == theirs.n_iter_
    return ours, theirs


@pytest.mark.parametrize("beta", [*LOSSES, "itakura-saito", 0.5, 1.5, 3])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_the_same_init_gives_the_components_of_scikit_learn(beta, container):
    data = container(X if beta in ("itakura-saito", 0.5) else HOLES)
    ours, theirs = assert_same_components(data, START, init="custom", beta_loss=beta)
    if container is np.array:  # Our error is that of the best W for these components.
        assert 0.8 < ours.reconstruction_err_ / theirs.reconstruction_err_ < 1.001


@pytest.mark.parametrize("init", ["random", "nndsvda"])
def test_init_and_tol_match_scikit_learn(init):
    assert_same_components(X, init=init, tol=1e-3, max_iter=999)


@pytest.mark.parametrize("unit", [1, 1e-3])
def test_penalties_mean_what_they_do_in_scikit_learn(unit):
    penalties = {"alpha_W": 0.01 * unit, "alpha_H": 0.02 * unit, "l1_ratio": 0.3 * unit}
    assert_same_components(X * unit, init="random", **penalties)


def test_cd_reaches_the_error_of_coordinate_descent():
    options = {"init": "nndsvd", "solver": "cd", "alpha_W": 0.001, "tol": 1e-7, "max_iter": 9999}
    errors = [kind(3, **options).fit(X).reconstruction_err_ for kind in (sf.NMF, decomposition.NMF)]
    assert_allclose(*errors, rtol=0.01)


@pytest.mark.parametrize("beta", LOSSES)
@pytest.mark.parametrize("alpha", [0, 0.5])
def test_the_loss_never_rises(beta, alpha, capsys):
    sf.NMF(3, beta_loss=beta, alpha_W=alpha, tol=0, max_iter=200, verbose=1).fit(HOLES)
    errors = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert len(errors) == 20
    assert (np.diff(errors) <= 0).all()


@pytest.mark.parametrize("beta", LOSSES)
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_fit_transform_equals_transform_and_zero_rows_and_columns_stay_zero(beta, container):
    data = np.pad(HOLES, (0, 1))
    W = sf.NMF(3, beta_loss=beta).fit_transform(container(data))
    model = sf.NMF(3, beta_loss=beta).fit(container(data))
    assert_array_equal(model.transform(container(data)), W)
    assert not W[-1].any()
    assert not model.components_[:, -1].any()
    product = W @ model.components_
    twice = (data - product) ** 2 if beta == "frobenius" else 2 * special.kl_div(data, product)
    assert_allclose(model.reconstruction_err_, np.sqrt(twice.sum()))
    assert not sf.NMF(2, beta_loss=beta).fit_transform(container(np.zeros((4, 3)))).any()


def test_transform_solves_least_squares():
    model = sf.NMF(3).fit(X)
    expected = [optimize.nnls(model.components_.T, row)[0] for row in HOLES]
    assert_allclose(model.transform(HOLES), expected, atol=1e-3)


@pytest.mark.parametrize("beta", LOSSES)
@pytest.mark.parametrize("unit", [1e-200, 1e-9, 1e200])
def test_the_scale_of_the_input_does_not_matter(beta, unit):
    plain, scaled = (sf.NMF(3, beta_loss=beta).fit_transform(X * u) for u in (1, unit))
    assert_allclose(scaled / np.sqrt(unit), plain, atol=1e-6)


def test_more_initialisations_find_a_lower_loss():
    stuck = {"W": np.ones((30, 3)), "H": np.ones((3, 12))}
    one, several = (sf.NMF(init="custom", n_init=n).fit(X, **stuck) for n in (1, 3))
    assert several.reconstruction_err_ < 0.8 * one.reconstruction_err_


def test_errors_name_the_bad_input():
    with pytest.raises(ValueError, match=r"-2\.0 at row 1, column 0"):
        sf.NMF(1).fit(sparse.csr_array([[1.0, 0], [-2, 1]]))
    with pytest.raises(ValueError, match=r"W has shape \(30, 3\)"):
        sf.NMF(2, init="custom").fit(X, **START)
    with pytest.raises(ValueError, match="where X has zeros"):
        sf.NMF(2, beta_loss=0).fit(HOLES)
    with pytest.warns(sf.ConvergenceWarning):
        assert not sf.NMF(3, max_iter=3).fit(X).converged_


def test_a_large_array_matches_scikit_learn_despite_its_single_precision_steps():
    X = np.random.default_rng(0).random((1100, 1000))
    options = {"init": "random", "solver": "mu", "tol": 0, "max_iter": 30, "random_state": 0}
    ours, theirs = (
        estimator(5, **options).fit(X).components_ for estimator in (sf.NMF, decomposition.NMF)
    )
    assert_allclose(ours, theirs, rtol=1e-4)
