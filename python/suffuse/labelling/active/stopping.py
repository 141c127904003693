"""When a search for a class may stop, by the test of Callaghan and Müller-Hansen (2020)."""

from bisect import bisect_left
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffuse._base.checks import check_integer
from suffuse._base.errors import InputError

_MAX_TAILS = 200


class SearchProgress(NamedTuple):
    """How far a search for a class has come.

    Attributes
    ----------
    can_stop : bool
        Whether the wanted share of the class has been found, with the wanted confidence.
    confidence : float
        The confidence with which that share has been found so far.
    n_found, n_read : int
        The rows of the class, and all the rows, that have been read.
    n_more : int
        How many more rows must be read before `can_stop`, if none of them is of the class.
    """

    can_stop: bool
    confidence: float
    n_found: int
    n_read: int
    n_more: int


def search_progress(
    found: Any, n_rows: int, recall: float = 0.95, confidence: float = 0.9
) -> SearchProgress:
    """Test whether a search with `suggest(find=...)` has found enough of the class to stop.

    If more than the share `1 - recall` were still missing, the last rows that were read would have
    held more of the class. The test treats those rows as a random sample of the ones that were
    left, which is cautious as long as the ranking is better than chance.

    Parameters
    ----------
    found : sequence of bool
        For each row that was read, in the order of reading, whether it was of the class.
    n_rows : int
        The number of all rows, read or not.
    recall, confidence : float
        The share of the class that should be found, and how sure that should be.

    Returns
    -------
    SearchProgress

    Examples
    --------
    >>> import suffuse as sf
    >>> sf.search_progress([True] * 100 + [False] * 50, 1000).can_stop
    False
    >>> sf.search_progress([True] * 100 + [False] * 400, 1000).can_stop
    True
    """
    hits = np.asarray(found)
    if hits.ndim != 1 or not (hits.dtype == bool or np.isin(hits, (0, 1)).all()):
        problem = f"found must be True or False for each row that was read, not {found!r:.60}"
        raise InputError(problem, code="bad_argument", argument="found")
    n_read, n_rows = len(hits), check_integer("n_rows", n_rows, len(hits))
    for name, value in (("recall", recall), ("confidence", confidence)):
        if not (isinstance(value, float | np.floating) and 0 < value < 1):
            remedy = "it must lie between 0 and 1, as 0.95 does"
            raise InputError(f"{name} is {value!r}", remedy, code="bad_argument", argument=name)
    places = np.flatnonzero(hits)

    def reached(n_more: int) -> float:
        return 1 - _p_value(places, n_read + n_more, n_rows, recall)

    n_more = bisect_left(range(n_rows - n_read), confidence, key=reached)
    return SearchProgress(n_more == 0, reached(0), len(places), n_read, n_more)


def _p_value(places: NDArray[np.intp], n_read: int, n_rows: int, recall: float) -> float:
    """The least chance of so few finds in any last run of rows, if the recall were too low."""
    n_missing = int(len(places) / recall + 1e-9) + 1 - len(places)
    if n_missing > n_rows - n_read:
        return 0.0
    # A run is the most telling if it starts just after a find.
    starts = places[::-1][:_MAX_TAILS] + 1
    n_inside = np.arange(len(starts))
    chances = _hypergeometric_cdfs(n_rows - starts, n_missing + n_inside, n_read - starts)
    return float(np.min(chances, initial=1))


def _hypergeometric_cdfs(n_left: Any, n_sought: Any, n_drawn: Any) -> NDArray[np.float64]:
    """For each run i, the chance of at most i finds. SciPy's is slow at about 100,000 rows."""
    from scipy.special import gammaln

    def log_choose(n: Any, k: Any) -> Any:
        return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)

    runs, finds = np.tril_indices(len(n_left))
    logs = log_choose(n_sought[runs], finds) - log_choose(n_left, n_drawn)[runs]
    logs += log_choose((n_left - n_sought)[runs], n_drawn[runs] - finds)
    return np.bincount(runs, np.exp(logs)).astype(float)
