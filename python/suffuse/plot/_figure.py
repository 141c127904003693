"""What all pictures share: the figure, the look of groups, users' text, and saving.

matplotlib is imported on use, and pyplot never: no window opens and no global state changes.
"""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

FORMATS = ("png", "svg", "pdf")
# Keywords for any text that the user wrote, in which $ and \ must stay as they are.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

_DOTS_PER_INCH = 120
_MAX_PIXELS_A_SIDE = 10_000
# Okabe and Ito's colours for the colour-blind, less yellow, and three more.
_COLOURS = "#0072b2 #d55e00 #009e73 #cc79a7 #e69f00 #56b4e9 #332288 #882255 #777711 #000000".split()  # noqa: SIM905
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


def shortened(name: object, limit: int = 26) -> str:
    """`name` on one line. A long one loses its middle, as names often differ only at the end."""
    text = "".join(c if c.isprintable() else " " for c in str(name))
    half = (limit - 1) // 2
    return text if len(text) <= limit else f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[-half:]}"


def check_savable(path: str) -> None:
    """Raise now what `save` would raise after the work."""
    from suffuse.io.output import check_writable

    _require_matplotlib()
    _format(path)
    check_writable(path)


def save(figure: Any, path: str | os.PathLike[str]) -> None:
    """Write a .png, .svg or .pdf file, which is replaced whole or not at all."""
    from suffuse.io.output import replacing

    kind = _format(os.fspath(path))
    with replacing(os.fspath(path)) as file:
        figure.savefig(file, format=kind)


def _format(path: str) -> str:
    if (kind := Path(path).suffix.lower().removeprefix(".")) not in FORMATS:
        raise ValueError(f"cannot draw to {path}; name a .png, .svg or .pdf file")
    return kind


def _require_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        message = "pictures need matplotlib; run `pip install 'suffuse[plot]'`"
        raise ModuleNotFoundError(message, name="matplotlib")
