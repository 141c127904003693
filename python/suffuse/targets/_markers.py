"""Decides which values mark a row as unlabelled, both in arrays and in files."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputError, InputTypeError, warn
from suffuse.graph import NodeValues, is_missing

_MINUS_ONE = re.compile(r"-1(\.0*)?")
_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?")
# Files spell out missing values. Some of those spellings, such as "NA", may also be classes.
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

    def check(self, counts: Mapping[Any, int], source: str, has_gaps: bool) -> None:
        """Refuse labels that the defaults may misread. With `has_gaps`, some rows have no entry."""
        if self.named is not None:
            return
        classes = {value: n for value, n in counts.items() if value not in self}
        written = [v for v in counts if v in self and not is_missing(v) and _text(v)]
        has_gaps = has_gaps or len(classes) + len(written) < len(counts)
        if not classes:
            return
        if not (written or has_gaps):
            _check_commonest(classes, source)
        numbered = all(_NUMBER.fullmatch(_text(value)) for value in classes)
        kinds = {_text(value).partition(".")[0]: value for value in written}
        for text, value in kinds.items():
            is_like_a_class = text not in _NEVER_A_CLASS and (text == "-1") == numbered
            if is_like_a_class and (has_gaps or len(kinds) > 1):
                problem = f"{source} leaves rows without a label in two ways, and {value!r} may be"
                raise InputError(f"{problem} a class", **_ambiguity(value, written))
        if "-1" in kinds and numbered and [float(_text(value)) for value in classes] == [1]:
            problem = f"{source} holds only -1 and +1, and -1 marks an unlabelled row"
            if sum(classes.values()) > 1 or self.in_file:
                raise InputError(problem, **_ambiguity(kinds["-1"], written))
            # A single 1 among -1s is most likely one labelled row.
            warn(problem, **_ambiguity(kinds["-1"], written))


def _check_commonest(classes: Mapping[Any, int], source: str) -> None:
    """If every row has a class, the commonest one may be an undeclared marker."""
    value, n_rows = max(classes, key=classes.__getitem__), sum(classes.values())
    n_others = n_rows - classes[value]
    # A dash is a class if a plus is another.
    by_name = _PLACEHOLDER.fullmatch(_text(value)) and "+" not in classes
    by_share = 2 <= n_others == len(classes) - 1 <= n_rows / 10
    if (by_name and classes[value] > 1) or by_share:
        raise InputError(
            f"{source} leaves no row without a label, and {classes[value]:,} of {n_rows:,} "
            f"have {value!r}",
            **_ambiguity(value, [value]),
        )


def _ambiguity(value: Any, markers: list[Any]) -> dict[str, Any]:
    """The fields of the error for `value`, which may be one of the `markers` or a class."""
    others = [marker for marker in markers if marker != value]
    return {
        "remedy": f"if it means no label, pass unlabeled={markers!r}; "
        f"if it is a class, pass unlabeled={others or None!r}",
        "code": "ambiguous_marker",
        "value": value,
        "markers": markers,
    }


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
    is_marker = np.array([value in markers for value in plain_values(distinct)], dtype=bool)
    return distinct, codes, is_marker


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
        raise InputTypeError(
            f"{targets.place('y', len(codes))} is {cell!r:.60}",
            "a label must be one value, not a list of tags (use label_tags), and rows of class "
            "shares must have one length",
            code="wrong_task",
            task="tags",
            row=int(targets.rows[len(codes)]),
        ) from None
    return np.fromiter(seen, dtype=object, count=len(seen)), np.array(codes, dtype=np.intp)
