"""What all pictures share: the figure, the look of groups, users' text, and saving.

matplotlib is imported on use, and pyplot never: no window opens and no global state changes.
"""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from suffuse._base.checks import require

FORMATS = ("png", "svg", "pdf")
# Keywords for any text that the user wrote, in which $ and \ must stay as they are.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
INCHES_PER_LETTER_POINT = 0.0085

_DOTS_PER_INCH = 120
_MAX_PIXELS_A_SIDE = 10_000
# Okabe and Ito's colours for the colour-blind, less yellow, and three more.
_COLOURS = "#0072b2 #d55e00 #009e73 #cc79a7 #e69f00 #56b4e9 #332288 #882255 #777711 #9467bd".split()  # noqa: SIM905
_MARKERS = "os^DvPX*p<>"


def new_figure(width: float, height: float) -> Any:
    """An empty figure of that many inches."""
    _require_matplotlib()
    from matplotlib.figure import Figure

    dpi = min(_DOTS_PER_INCH, _MAX_PIXELS_A_SIDE / max(width, height))
    return Figure((width, height), dpi, layout="constrained")


def group_style(group: int) -> tuple[str, str]:
    """The colour and the marker of a group; -1 is no group."""
    if group < 0:
        return "#888888", "."
    return _COLOURS[group % len(_COLOURS)], _MARKERS[group % len(_MARKERS)]


def dot_style(group: int) -> dict[str, Any]:
    """For crowds of dots, which read best when round: the shape changes once colours repeat."""
    return {"color": group_style(group)[0], "marker": group_style(group // len(_COLOURS))[1]}


def check_result(result: object, kind: Any, makers: str) -> None:
    """Refuse what is not of the `kind` that the functions `makers` return."""
    if not isinstance(result, kind):
        raise TypeError(f"result must come from {makers}, not be {result!r:.60}")


def write(ax: Any, text: str, point: complex, lift: float, **style: Any) -> None:
    """Put the user's text `lift` points above a point, legible on whatever lies there."""
    from matplotlib.patheffects import withStroke

    style |= {"textcoords": "offset points", "ha": "center", "va": "center", "zorder": 5}
    rim = withStroke(linewidth=2.5, foreground="white")
    ax.annotate(text, (point.real, point.imag), (0, lift), path_effects=[rim], **style, **LITERAL)


def add_lines(ax: Any, starts: Any, ends: Any, **style: Any) -> None:
    """Draw lines between points, which are complex numbers, behind everything else."""
    from matplotlib.collections import LineCollection

    pairs = np.column_stack([starts, ends])
    ax.add_collection(LineCollection(list(np.dstack([pairs.real, pairs.imag])), zorder=0, **style))


def key(ax: Any, **style: Any) -> Any:
    """A marker that appears in the legend only."""
    return ax.scatter([], [], **style)


def add_legend(figure: Any, entries: dict[Any, str]) -> None:
    """Name the markers below the picture, which grows by the room that they take."""
    width, height = figure.get_size_inches()
    most = max(
        1, int(width / (0.6 + 10 * INCHES_PER_LETTER_POINT * max(map(len, entries.values()))))
    )
    n_lines = math.ceil(len(entries) / most)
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
        text.set(text=name, **LITERAL)
    for handle in legend.legend_handles:
        handle.set(sizes=[50], alpha=1)


def check_savable(path: str) -> None:
    """Raise now what `save` would raise after the work."""
    from suffuse._base.files import check_replaceable

    _require_matplotlib()
    _format(path)
    check_replaceable(path)


def save(figure: Any, path: str | os.PathLike[str]) -> None:
    """Write a .png, .svg or .pdf file, which is replaced whole or not at all."""
    from suffuse._base.files import replacing

    kind = _format(os.fspath(path))
    with replacing(os.fspath(path)) as file:
        figure.savefig(file, format=kind)


def _format(path: str) -> str:
    if (kind := Path(path).suffix.lower().removeprefix(".")) not in FORMATS:
        raise ValueError(f"cannot draw to {path}; name a .png, .svg or .pdf file")
    return kind


def _require_matplotlib() -> None:
    require("matplotlib", "drawing")
