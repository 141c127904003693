"""What an encoder hands back: the rows, and what became of each column."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from suffuse._features import Features
from suffuse._wording import count


@dataclass(frozen=True, eq=False)
class Rows(Features):
    """Encoded rows. A row is `blank` if every cell that was used is empty."""

    blank: NDArray[Any]


@dataclass(frozen=True)
class ColumnUse:
    """What a column became: "numbers", "dates", "categories", or "left out" for a `reason`."""

    kind: str
    reason: str = ""
    n_features: int = 0
    n_empty: int = 0

    def __str__(self) -> str:
        details = [self.reason] if self.reason else []
        if self.n_features > 1:
            details.append(count(self.n_features, "feature"))
        if self.n_empty:
            details.append(count(self.n_empty, "empty cell"))
        return f"{self.kind} ({', '.join(details)})" if details else self.kind
