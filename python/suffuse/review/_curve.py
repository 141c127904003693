"""The expected accuracy as the labels grew. It is kept beside them, but nothing rests on it."""

import json
from contextlib import suppress
from pathlib import Path

from suffuse._base.files import replacing
from suffuse.review._learner import Fit

_FIELDS = ("n_labels", "value", "low", "high")
_MOST_POINTS = 400


class Curve:
    """The `points` by rising number of labels."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.points: list[dict[str, float]] = []
        with suppress(OSError, ValueError, TypeError, KeyError):
            kept = json.loads(path.read_bytes())
            self.points = [{name: point[name] + 0 for name in _FIELDS} for point in kept]

    def add(self, fit: Fit) -> None:
        """It takes the place of any points with as many labels or more."""
        result, n = fit.result, len(fit.result.labelled)
        points = [point for point in self.points if point["n_labels"] < n]
        points = points[:: 1 + (len(points) >= _MOST_POINTS)]
        if result.expected_accuracy is not None and result.accuracy_interval is not None:
            figures = (n, result.expected_accuracy, *result.accuracy_interval)
            points.append(dict(zip(_FIELDS, figures, strict=True)))
        self.points = points
        with suppress(OSError), replacing(str(self._path)) as file:
            file.write(json.dumps(points).encode())
