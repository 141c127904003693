"""A drop-in replacement for scikit-learn's NMF."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from suffuse._base.checks import check_choice, check_integer, check_memory, check_number
from suffuse._base.errors import InputError, warn
from suffuse._base.features import as_features
from suffuse._base.results import warn_unless_converged
from suffuse.multilabel import (
    Objective,
    Penalty,
    factorize,
    mean_factor_entry,
    nndsvd_init,
    project,
    random_init,
    reconstruction_error,
)

_BETAS = {"frobenius": 2.0, "kullback-leibler": 1.0, "itakura-saito": 0.0}
_INITS = ("random", "nndsvd", "nndsvda", "nndsvdar", "custom")
# Memory holds the initial, current and best factors, and the two parts of a gradient.
_FACTOR_COPIES = 5


class NMF(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Non-negative matrix factorisation, X ~ W H, by multiplicative updates.

    Parameters
    ----------
    n_components : int, "auto" or None
        The rank. None is the number of features; so is "auto", unless `fit` is given H.
    init : {"random", "nndsvd", "nndsvda", "nndsvdar", "custom"}, optional
        The initialisation. By default NNDSVD with its zeros filled in a way that does not depend on
        the scale of X, or "random" if the rank exceeds a dimension of X.
    solver : {"mu", "cd"}
        Both run multiplicative updates. "cd" first makes the initial zeros slightly positive,
        because coordinate descent can move a zero but these updates cannot.
    beta_loss : {"frobenius", "kullback-leibler", "itakura-saito"} or float
    tol : float
        Stop when ten iterations lower the error by at most this share of the first error.
    max_iter : int
    random_state : int, RandomState or None
    alpha_W, alpha_H, l1_ratio : float
        The penalties, as in scikit-learn. `alpha_H="same"` takes `alpha_W`.
    verbose : int
        Print the error every ten iterations.
    shuffle : bool
        Has no effect, because all coordinates are updated at once.
    n_init : int
        The number of runs, of which the best is kept. All but the first start at random.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
    reconstruction_err_ : float
        The square root of twice the loss of `transform(X) @ components_`, without penalties.
    n_components_, n_iter_ : int
    converged_ : bool

    Examples
    --------
    >>> import suffuse as sf
    >>> model = sf.NMF(1)
    >>> model.inverse_transform(model.fit_transform([[1, 2], [3, 6]])).round(3).tolist()
    [[1.0, 2.0], [3.0, 6.0]]
    """

    def __init__(
        self,
        n_components: int | str | None = "auto",
        *,
        init: str | None = None,
        solver: str = "mu",
        beta_loss: str | float = "frobenius",
        tol: float = 1e-5,
        max_iter: int = 2000,
        random_state: Any = 0,
        alpha_W: float = 0.0,
        alpha_H: float | str = "same",
        l1_ratio: float = 0.0,
        verbose: int = 0,
        shuffle: bool = False,
        n_init: int = 1,
    ) -> None:
        self.n_components = n_components
        self.init = init
        self.solver = solver
        self.beta_loss = beta_loss
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.alpha_W = alpha_W
        self.alpha_H = alpha_H
        self.l1_ratio = l1_ratio
        self.verbose = verbose
        self.shuffle = shuffle
        self.n_init = n_init

    def fit(self, X: Any, y: Any = None, W: Any = None, H: Any = None) -> "NMF":
        """Learn `components_`. W and H are the initial factors for `init="custom"`."""
        self.fit_transform(X, W=W, H=H)
        return self

    def fit_transform(self, X: Any, y: Any = None, W: Any = None, H: Any = None) -> NDArray[Any]:
        """Learn `components_`, and return exactly what `transform(X)` would."""
        tol = check_number("tol", self.tol, 0)
        max_iter = check_integer("max_iter", self.max_iter, 1)
        X = self._validate(X, reset=True)
        objective = self._objective(X)
        report = _print_error if self.verbose else None
        factors = factorize(X, self._inits(X, W, H), objective, tol, max_iter, report)
        warn_unless_converged("NMF", factors.converged or tol == 0, factors.n_iter, tol)
        self.components_, self.n_components_ = factors.H, len(factors.H)
        self.n_iter_, self.converged_ = factors.n_iter, factors.converged
        W = project(X, factors.H, objective)
        self.reconstruction_err_ = reconstruction_error(X, W, factors.H, objective.beta)
        return W

    def transform(self, X: Any) -> NDArray[Any]:
        """Find the weights W that best reconstruct each row of X from `components_`."""
        check_is_fitted(self)
        X = self._validate(X, reset=False)
        return project(X, self.components_.astype(X.dtype, copy=False), self._objective(X))

    def inverse_transform(self, X: Any) -> NDArray[Any]:
        """Reconstruct rows from their weights X."""
        check_is_fitted(self)
        return check_array(X, accept_sparse=True) @ self.components_

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _validate(self, X: Any, reset: bool) -> Any:
        if sparse.issparse(X) and X.dtype.kind == "f":
            X = as_features(X).values  # Checks the indices, which SciPy's conversions trust.
        floats = [np.float64, np.float32]
        X = validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=floats, ensure_all_finite=False
        )
        return _check_non_negative(X, "X")

    def _objective(self, X: Any) -> Objective:
        if isinstance(self.beta_loss, str):
            beta = _BETAS[check_choice("beta_loss", self.beta_loss, _BETAS)]
        else:
            beta = check_number("beta_loss", self.beta_loss)
        if beta <= 0 and X.min() == 0:
            raise InputError(
                f"beta_loss is {self.beta_loss!r}, which is infinite where X has zeros",
                "add a small number to X, or use a beta_loss above 0",
                code="bad_argument",
                argument="beta_loss",
            )
        l1_ratio = check_number("l1_ratio", self.l1_ratio, 0, 1)
        alpha_w = check_number("alpha_W", self.alpha_W, 0)
        alpha_h = alpha_w if self.alpha_H == "same" else check_number("alpha_H", self.alpha_H, 0)
        weights = alpha_w * X.shape[1], alpha_h * X.shape[0]
        return Objective(beta, *(Penalty(w * l1_ratio, w * (1 - l1_ratio)) for w in weights))

    def _inits(self, X: Any, W: Any, H: Any) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        n_init = check_integer("n_init", self.n_init, 1)
        rng = check_random_state(self.random_state)
        solver = check_choice("solver", self.solver, ("mu", "cd"))
        if self.init == "nndsvd" and solver == "mu":
            warn(
                'multiplicative updates cannot move the zeros of init="nndsvd"',
                'try "nndsvda"',
                code="zeros_in_init",
            )
        W, H = self._first_init(X, W, H, rng)
        if solver == "cd":
            W, H = (np.where(f == 0, mean_factor_entry(X, len(H)) / 100, f) for f in (W, H))
        yield W, H
        for _ in range(n_init - 1):
            yield random_init(X, len(H), rng)

    def _first_init(self, X: Any, W: Any, H: Any, rng: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        init = None if self.init is None else check_choice("init", self.init, _INITS)
        k = X.shape[1]
        if self.n_components not in (None, "auto"):
            k = check_integer("n_components", self.n_components, 1)
        n_bytes = _FACTOR_COPIES * k * sum(X.shape) * X.dtype.itemsize
        if init == "custom":
            if W is None or H is None:
                raise InputError(
                    'init is "custom", so fit needs both W and H',
                    code="bad_argument",
                    argument="init",
                )
            k = len(H) if self.n_components == "auto" else k
            return _check_factor(W, "W", (X.shape[0], k), X), _check_factor(
                H, "H", (k, X.shape[1]), X
            )
        check_memory(f"NMF of rank {k:,}", n_bytes, "lower n_components")
        if W is not None or H is not None:
            warn('W and H are ignored unless init is "custom"', code="ignored_argument")
        if init == "random" or (init is None and k > min(X.shape)):
            return random_init(X, k, rng)
        if k > min(X.shape):
            raise InputError(
                f"init={init!r} needs n_components <= min(n_samples, n_features), "
                f"but it is {k} and X has shape {X.shape}",
                code="bad_argument",
                argument="n_components",
            )
        return nndsvd_init(X, k, init, rng)


def _check_factor(factor: Any, name: str, shape: tuple[int, int], X: Any) -> NDArray[Any]:
    factor = _check_non_negative(np.asarray(factor), name)
    if factor.shape != shape:
        raise InputError(
            f"{name} has shape {factor.shape}", f"it must have shape {shape}", code="bad_shape"
        )
    if not factor.any():
        raise InputError(f"{name} is all zeros, which no update can move", code="zeros_in_init")
    return factor.astype(X.dtype)


def _check_non_negative(matrix: Any, name: str) -> Any:
    matrix = as_features(matrix, name).values
    if matrix.min() < 0:
        row, column = np.unravel_index(matrix.argmin(), matrix.shape)
        raise InputError(
            f"Negative values in data passed to NMF: {name} has {matrix[row, column]} at row "
            f"{row}, column {column}",
            "shift or clip it to 0",
            code="negative_values",
            column=int(column),
            row=int(row),
        )
    return matrix


def _print_error(n_iter: int, error: float) -> None:
    print(f"iteration {n_iter}: error {error:.9g}")
