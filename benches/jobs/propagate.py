"""Labelling Fashion-MNIST from 10 labels per class: start to finish, and the solver alone."""

from functools import cache, partial

import inputs
import numpy as np
from contest import Contest, Settings, Side
from scipy import sparse
from sklearn.semi_supervised import LabelSpreading

import suffuse as sf

DRAWS = 5
ALPHA = 0.99
RESIDUAL = 1e-6


class Draws:
    """Seeded draws of the labels, and the accuracy on the rows that each leaves unlabelled."""

    def __init__(self, scale: float) -> None:
        self.truth = inputs.fashion_classes(scale)
        self.y = [inputs.draw_labels(self.truth, seed) for seed in range(DRAWS)]

    def percent_right(self, labels: np.ndarray, draw: int) -> float:
        return 100 * (labels == self.truth)[self.y[draw] < 0].mean()


def label_fashion(neighbors: str, settings: Settings) -> Contest:
    X, draws = inputs.fashion(settings.scale), Draws(settings.scale)

    def ours(draw: int) -> np.ndarray:
        return sf.label(X, draws.y[draw], neighbors=neighbors, n_jobs=settings.threads).labels

    def peer(draw: int) -> np.ndarray:
        model = LabelSpreading(kernel="knn", n_jobs=settings.threads)
        return model.fit(X, draws.y[draw]).transduction_

    return Contest(
        Side(ours, draws.percent_right),
        Side(peer, draws.percent_right),
        "scikit-learn",
        'LabelSpreading(kernel="knn")',
        "% right",
        DRAWS,
    )


def label_million(settings: Settings) -> Contest:
    """No peer finishes in useful time."""
    X, truth = inputs.million(settings.scale)
    y = inputs.draw_labels(truth, 0)
    ours = Side(
        lambda _: sf.label(X, y, n_jobs=settings.threads).labels,
        lambda labels, _: 100 * (labels == truth)[y < 0].mean(),
    )
    return Contest(ours, None, "", "", "% right")


def spreading_fashion(settings: Settings) -> Contest:
    graph, draws = _fashion_graph(settings.scale), Draws(settings.scale)
    y = draws.y[0]
    weights = cache(lambda: sparse.csr_array(graph.to_scipy(), dtype=np.float64, copy=True))

    # A graph keeps the order of its nodes from its first solve, so each run gets a new one.
    copies = [sf.Graph(graph.to_scipy()) for _ in range(DRAWS)]

    def ours(_: int) -> np.ndarray:
        fresh = copies.pop() if copies else sf.Graph(graph.to_scipy())
        return sf.label_spreading(fresh, y, ALPHA, tol=RESIDUAL, n_jobs=settings.threads).labels

    return Contest(
        Side(ours, draws.percent_right),
        Side(lambda _: _spread_in_scipy(weights(), y), draws.percent_right, weights),
        "scipy",
        "conjugate gradients on all classes at once",
        "% right",
    )


def _fashion_graph(scale: float) -> "sf.Graph":
    def build() -> sparse.csr_array:
        return sf.knn_graph(inputs.fashion(scale)).to_scipy()

    name = f"fashion-graph-{scale:g}-{sf.__version__}.npz"
    return sf.Graph(sparse.load_npz(inputs.cached(name, lambda to: sparse.save_npz(to, build()))))


def _spread_in_scipy(weights: sparse.csr_array, y: np.ndarray) -> np.ndarray:
    """Solve (I - alpha S) F = Y, until every class has a relative residual of RESIDUAL."""
    root = 1 / np.sqrt(weights.sum(axis=1))
    step = weights.copy()
    step.data *= -ALPHA * np.repeat(root, np.diff(step.indptr)) * root[step.indices]
    residual = (y[:, np.newaxis] == np.arange(y.max() + 1)).astype(np.float64)
    scores, direction = np.zeros_like(residual), residual.copy()
    squares = np.einsum("ij,ij->j", residual, residual)
    goal = RESIDUAL**2 * squares
    while (squares > goal).any():
        product = step @ direction
        product += direction
        length = squares / np.einsum("ij,ij->j", direction, product)
        scores += length * direction
        product *= length
        residual -= product
        previous, squares = squares, np.einsum("ij,ij->j", residual, residual)
        direction *= squares / previous
        direction += residual
    return scores.argmax(axis=1)


JOBS = {
    "label-fashion": partial(label_fashion, "auto"),
    "label-fashion-exact": partial(label_fashion, "exact"),
    "label-million": label_million,
    "spreading-fashion": spreading_fashion,
}
