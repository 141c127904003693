"""Helpers for all plots: figures, group styles, text, legends and saving.

matplotlib is imported on first use. pyplot is never imported, so no window opens and no global
state changes.
"""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from suffuse._base.checks import require
from suffuse._base.errors import InputError, InputTypeError

_FORMATS = ("png", "svg", "pdf")
# These keywords keep matplotlib from reading $ and \ in the user's text as mathematics.
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
# The width of a character, in inches per point of font size.
CHAR_WIDTH_PER_POINT = 0.0085

_DOTS_PER_INCH = 120
_MAX_SIDE_PIXELS = 10_000
# The colour-blind-safe palette of Okabe and Ito, without yellow and with three more colours.
_COLOURS = "#0072b2 #d55e00 #009e73 #cc79a7 #e69f00 #56b4e9 #332288 #882255 #777711 #9467bd".split()  # noqa: SIM905
_MARKERS = "os^DvPX*p<>"


def new_figure(width: float, height: float) -> Any:
    """Create an empty figure of the given size in inches."""
    require("matplotlib", "drawing")
    from matplotlib.figure import Figure

    dpi = min(_DOTS_PER_INCH, _MAX_SIDE_PIXELS / max(width, height))
    return Figure((width, height), dpi, layout="constrained")


def group_style(group: int) -> tuple[str, str]:
    """The colour and the marker of a group; -1 is no group."""
    if group < 0:
        return "#888888", "."
    return _COLOURS[group % len(_COLOURS)], _MARKERS[group % len(_MARKERS)]


def dot_style(group: int) -> dict[str, Any]:
    """The style for dense scatter plots. Markers stay round until the colours repeat."""
    return {"color": group_style(group)[0], "marker": group_style(group // len(_COLOURS))[1]}


def check_result(result: object, kind: Any, functions: str) -> None:
    """Raise unless `result` is of the `kind` that the named `functions` return."""
    if not isinstance(result, kind):
        raise InputTypeError(
            f"result must come from {functions}, but it is {result!r:.60}",
            code="bad_type",
            argument="result",
        )


def annotate(ax: Any, text: str, point: complex, offset: float, **style: Any) -> None:
    """Write text `offset` points above a point, outlined in white to keep it legible."""
    from matplotlib.patheffects import withStroke

    style |= {"textcoords": "offset points", "ha": "center", "va": "center", "zorder": 5}
    outline = withStroke(linewidth=2.5, foreground="white")
    ax.annotate(
        text, (point.real, point.imag), (0, offset), path_effects=[outline], **style, **PLAIN_TEXT
    )


def add_lines(ax: Any, starts: Any, ends: Any, **style: Any) -> None:
    """Draw lines between points, which are complex numbers, behind everything else."""
    from matplotlib.collections import LineCollection

    pairs = np.column_stack([starts, ends])
    ax.add_collection(LineCollection(list(np.dstack([pairs.real, pairs.imag])), zorder=0, **style))


def legend_marker(ax: Any, **style: Any) -> Any:
    """Create a marker that appears only in the legend."""
    return ax.scatter([], [], **style)


def add_legend(figure: Any, entries: dict[Any, str]) -> None:
    """Add a legend below the plot, and make the figure taller to fit it."""
    width, height = figure.get_size_inches()
    max_columns = max(
        1, int(width / (0.6 + 10 * CHAR_WIDTH_PER_POINT * max(map(len, entries.values()))))
    )
    n_lines = math.ceil(len(entries) / max_columns)
    figure.set_size_inches(width, height + 0.22 * (n_lines - 1))
    legend = figure.legend(
        list(entries),
        # The names are set afterwards, as matplotlib drops those that start with an underscore.
        ["name"] * len(entries),
        loc="outside lower center",
        ncols=math.ceil(len(entries) / n_lines),
        frameon=False,
        handletextpad=0.1,
        columnspacing=1.2,
    )
    for text, name in zip(legend.get_texts(), entries.values(), strict=True):
        text.set(text=name, **PLAIN_TEXT)
    for handle in legend.legend_handles:
        handle.set(sizes=[50], alpha=1)


def check_savable(path: str) -> None:
    """Raise the errors that `save` would raise, before any work is done."""
    from suffuse._base.files import check_replaceable

    require("matplotlib", "drawing")
    _format(path)
    check_replaceable(path)


def save(figure: Any, path: str | os.PathLike[str]) -> None:
    """Save a figure as a .png, .svg or .pdf file. An existing file is replaced atomically."""
    from suffuse._base.files import replacing

    kind = _format(os.fspath(path))
    with replacing(os.fspath(path)) as file:
        figure.savefig(file, format=kind)


def _format(path: str) -> str:
    if (kind := Path(path).suffix.lower().removeprefix(".")) not in _FORMATS:
        raise InputError(
            f"cannot draw to {path}", "name a .png, .svg or .pdf file", code="unknown_format"
        )
    return kind
