"""The one place that decides which labels only mark a row as having none."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import warn
from suffuse.graph import NodeValues, is_missing

_MINUS_ONE = re.compile(r"-1(\.0*)?")
_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?")
# What a file has where Python has None. Some of it is also what people call a class.
_NEVER_A_CLASS = {"nan", "<na>", "\\n"}
_MISSING_IN_FILES = {"na", "n/a", "null", "?", *_NEVER_A_CLASS}
_PLACEHOLDER = re.compile(
    r"\W+|unk(nown)?|un(labell?ed|assigned|classified)|tb[acd]|to ?do|pending|missing|n\.?/?a\.?"
    r"|nan|null|(no|not) label(l?ed)?"
)


@dataclass(frozen=True)
class Markers:
    """What marks an unlabelled row besides a missing value: `named`, or else the defaults."""

    named: list[Any] | None = None
    in_file: bool = False

    def __contains__(self, value: Any) -> bool:
        if is_missing(value):
            return True
        if self.named is not None:
            return value in self.named
        text = _text(value)
        spelt_out = self.in_file and text in _MISSING_IN_FILES
        return not text or spelt_out or bool(_MINUS_ONE.fullmatch(text))

    def check(self, counts: Mapping[Any, int], place: str, has_gaps: bool) -> None:
        """Refuse labels that the defaults may misread. `has_gaps` if some rows have no entry."""
        if self.named is not None:
            return
        classes = {value: n for value, n in counts.items() if value not in self}
        written = [v for v in counts if v in self and not is_missing(v) and _text(v)]
        has_gaps = has_gaps or len(classes) + len(written) < len(counts)
        if not classes:
            return
        if not (written or has_gaps):
            self._check_commonest(classes, place)
        numbered = all(_NUMBER.fullmatch(_text(value)) for value in classes)
        kinds = {_text(value).partition(".")[0]: value for value in written}
        for text, value in kinds.items():
            is_like_a_class = text not in _NEVER_A_CLASS and (text == "-1") == numbered
            if is_like_a_class and (has_gaps or len(kinds) > 1):
                raise ValueError(
                    f"{place} leaves rows without a label in two ways, and {value!r} may be a "
                    f"class; {self._advice(value, written)}"
                )
        if "-1" in kinds and numbered and [float(_text(value)) for value in classes] == [1]:
            message = f"{place} holds only -1 and +1, and -1 marks an unlabelled row; "
            message += self._advice(kinds["-1"], written)
            if sum(classes.values()) > 1 or self.in_file:
                raise ValueError(message)
            warn(
                message, code="ambiguous_marker"
            )  # A single 1 among -1s is most likely one labelled row.

    def _check_commonest(self, classes: Mapping[Any, int], place: str) -> None:
        """Where every row has a class, the commonest may be a marker that we were not told of."""
        value, n_rows = max(classes, key=classes.__getitem__), sum(classes.values())
        n_others = n_rows - classes[value]
        # A dash is a class where its partner is a plus.
        by_name = _PLACEHOLDER.fullmatch(_text(value)) and "+" not in classes
        by_share = 2 <= n_others == len(classes) - 1 <= n_rows / 10
        if (by_name and classes[value] > 1) or by_share:
            raise ValueError(
                f"{place} leaves no row without a label, and {classes[value]:,} of {n_rows:,} "
                f"have {value!r}; {self._advice(value, [value])}"
            )

    def _advice(self, value: Any, written: list[Any]) -> str:
        """How to say that `value` is a marker like the others, and how to say that it is none."""
        marks, others = written, [other for other in written if other != value]
        if self.in_file:
            yes, no = (" ".join(f"--unlabeled {v!r}" for v in m or [""]) for m in (marks, others))
        else:
            yes, no = (f"unlabeled={m or None!r}" for m in (marks, others))
        return f"if it means no label, pass {yes}; if it is a class, pass {no}"


def read_markers(unlabeled: Any) -> Markers:
    """The markers of the argument `unlabeled`."""
    if isinstance(unlabeled, str) and unlabeled == "auto":
        return Markers()
    given = np.array(unlabeled, dtype=object).ravel().tolist()
    return Markers([value for value in given if not is_missing(value)])


def _text(value: Any) -> str:
    return (value.decode("latin-1") if isinstance(value, bytes) else str(value)).strip().casefold()


def factorize_labels(
    targets: NodeValues, markers: Markers | None = None
) -> tuple[NDArray[Any], NDArray[np.intp], NDArray[np.bool_]]:
    """The distinct cells, each cell's position among them, and which of them mean "no label"."""
    distinct, codes = _factorize(targets)
    markers = markers or Markers()
    blank = np.array([value in markers for value in plain_values(distinct)], dtype=bool)
    return distinct, codes, blank


def plain_values(values: NDArray[Any]) -> list[Any]:
    """As `tolist`, which leaves NumPy's scalars in an array of objects as they are."""
    return [value.item() if isinstance(value, np.generic) else value for value in values.tolist()]


def _factorize(targets: NodeValues) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The distinct cells, and each cell's position among them."""
    if targets.cells.dtype != object:
        return np.unique(targets.cells, return_inverse=True)
    seen: dict[Any, int] = {}
    codes = []
    try:
        for cell in targets.cells.tolist():
            # Each NaN would be a key of its own.
            key = np.nan if isinstance(cell, float) and cell != cell else cell
            codes.append(seen.setdefault(key, len(seen)))
    except TypeError:
        raise TypeError(
            f"{targets.place('y', len(codes))} is {cell!r:.60}; a label must be one value, "
            "not a list of tags (use label_tags), and rows of class shares must have one length"
        ) from None
    return np.fromiter(seen, dtype=object, count=len(seen)), np.array(codes, dtype=np.intp)
