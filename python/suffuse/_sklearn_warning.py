"""Loaded only once scikit-learn is, as that takes a second to import."""

from sklearn import exceptions

from suffuse import _warnings


class ConvergenceWarning(_warnings.ConvergenceWarning, exceptions.ConvergenceWarning):
    """Filters that were written for scikit-learn's warning apply to ours too."""
