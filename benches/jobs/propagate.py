"""Label spreading alone, on the graph of Fashion-MNIST with 10 labels per class."""

from functools import cache

import inputs
import numpy as np
from contest import Comparison, Implementation, Settings
from scipy import sparse

import suffuse as sf

COPIES = 5
ALPHA = 0.99
RESIDUAL = 1e-6


def spreading_fashion(settings: Settings) -> Comparison:
    graph, truth = _fashion_graph(settings.scale), inputs.fashion_classes(settings.scale)
    y = inputs.draw_labels(truth, 0)
    weights = cache(lambda: sparse.csr_array(graph.to_scipy(), dtype=np.float64, copy=True))

    # A graph caches a node ordering on its first solve, so each run gets a new graph.
    copies = [sf.Graph(graph.to_scipy()) for _ in range(COPIES)]

    def ours(_: int) -> np.ndarray:
        fresh = copies.pop() if copies else sf.Graph(graph.to_scipy())
        return sf.label_spreading(fresh, y, ALPHA, tol=RESIDUAL, n_jobs=settings.threads).labels

    def percent_right(labels: np.ndarray, _: int) -> float:
        return inputs.percent_right(labels, truth, y)

    return Comparison(
        Implementation(ours, percent_right),
        Implementation(lambda _: _spread_in_scipy(weights(), y), percent_right, weights),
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


JOBS = {"spreading-fashion": spreading_fashion}
