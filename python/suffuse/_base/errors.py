"""The library's errors and warnings. Each carries fields, so that no caller has to parse it."""

import contextlib
import sys
import warnings
from functools import cache
from inspect import currentframe
from pathlib import Path
from types import FrameType
from typing import Any

# The frames of a context manager that decorates a function count as ours.
_OUR_FILES = (str(Path(__file__).parents[1]), contextlib.__file__)


class SuffuseError(Exception):
    """The base of Suffuse's errors and warnings. The message is `problem`, then `remedy`.

    Attributes
    ----------
    code : str
        The kind of problem. It stays the same between releases, while the wording may change.
    problem : str
        What is wrong, and where.
    remedy : str or None
        What to do about it.
    column, row
        The column and the row of the input that are concerned, or None.
    details : dict
        Other facts that are particular to the code.
    """

    def __init__(
        self,
        problem: str,
        remedy: str | None = None,
        *,
        code: str = "other",
        column: Any = None,
        row: Any = None,
        **details: Any,
    ) -> None:
        super().__init__(f"{problem}; {remedy}" if remedy else problem)
        self.code, self.problem, self.remedy = code, problem, remedy
        self.column, self.row, self.details = column, row, details


class InputError(SuffuseError, ValueError):
    """An argument or a file holds a value that cannot be used."""


class InputTypeError(SuffuseError, TypeError):
    """An argument or a cell has a type that cannot be used."""


class SuffuseWarning(SuffuseError, UserWarning):
    """The result is usable, but may not be what was meant."""


class ConvergenceWarning(SuffuseWarning):
    """An iteration stopped before it met its tolerance."""


def warn(
    problem: str,
    remedy: str | None = None,
    *,
    code: str,
    category: type[SuffuseWarning] = SuffuseWarning,
    **fields: Any,
) -> None:
    """Warn at the line where the user's code called the library."""
    if category is ConvergenceWarning and "sklearn.exceptions" in sys.modules:
        category = _sklearn_convergence_warning()
    frame: FrameType | None = currentframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_OUR_FILES):
        frame, level = frame.f_back, level + 1
    warnings.warn(category(problem, remedy, code=code, **fields), stacklevel=level)


@cache
def _sklearn_convergence_warning() -> type[ConvergenceWarning]:
    """A subclass to which filters for scikit-learn's warning apply. That import takes a second."""
    from sklearn import exceptions

    def reduce(self: ConvergenceWarning) -> tuple[Any, ...]:  # pickle finds a class by its name.
        return ConvergenceWarning, self.args, vars(self)

    bases = (ConvergenceWarning, exceptions.ConvergenceWarning)
    return type("ConvergenceWarning", bases, {"__module__": __name__, "__reduce__": reduce})
