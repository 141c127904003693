"""L-BFGS for a preconditioned convex loss. Importing SciPy's takes longer than most fits."""

from collections import deque
from collections.abc import Callable

from suffuse.labelling.data.backend import Matrix

_MEMORY = 10
_SUFFICIENT_DECREASE, _MAX_HALVINGS = 1e-4, 30


def minimize(
    function: Callable[[Matrix], tuple[float, Matrix]], x: Matrix, max_steps: int, tolerance: float
) -> Matrix:
    """Start at `x`, and stop once a step gains less than the share `tolerance` of the loss."""
    (loss, gradient), history = function(x), deque[tuple[Matrix, Matrix]](maxlen=_MEMORY)
    for _ in range(max_steps):
        step = -_divide_by_hessian(gradient, history)
        for _ in range(_MAX_HALVINGS):
            new_loss, new_gradient = function(x + step)
            if new_loss <= loss + _SUFFICIENT_DECREASE * (gradient @ step):
                break
            step /= 2
        else:
            break
        if step @ (change := new_gradient - gradient) > 0:
            history.append((step, change))
        x, gain, loss, gradient = x + step, loss - new_loss, new_loss, new_gradient
        if gain <= tolerance * max(loss, 1):
            break
    return x


def _divide_by_hessian(gradient: Matrix, history: deque[tuple[Matrix, Matrix]]) -> Matrix:
    """The two-loop recursion of Nocedal (1980), over past steps and changes of the gradient."""
    result, factors = gradient.copy(), []
    for step, change in reversed(history):
        factors.append(step @ result / (step @ change))
        result -= factors[-1] * change
    if history:
        step, change = history[-1]
        result *= step @ change / (change @ change)
    for step, change in history:
        result += (factors.pop() - change @ result / (step @ change)) * step
    return result
