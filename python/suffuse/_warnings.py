"""The kinds of warning that the library gives."""


class SuffuseWarning(UserWarning):
    """The result is usable, but may not be what was meant."""


class ConvergenceWarning(SuffuseWarning):
    """An iteration stopped before it met its tolerance."""
