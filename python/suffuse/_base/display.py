"""Formats values as short text, and results as HTML for notebooks."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"
_MAX_COLUMNS = 9
# Notebooks would set the text between two dollar signs as a formula.
_NO_MATHJAX = "tex2jax_ignore mathjax_ignore"


def shortened(name: object, limit: int = 26) -> str:
    """Fit `name` on one short line. The middle is cut, as names often differ only at the end."""
    text = "".join(c if c.isprintable() else " " for c in str(name))
    half = (limit - 1) // 2
    return text if len(text) <= limit else f"{text[:half]}{_ELLIPSIS}{text[-half:]}"


def as_html(
    title: str, facts: Mapping[str, object], columns: Mapping[str, NDArray[Any]], rows: Any
) -> str:
    """Render a line of `facts` above the selected `rows` of a table. Every value is escaped."""
    names, n_rows = list(columns)[:_MAX_COLUMNS], len(next(iter(columns.values())))
    cells = list(zip(*(columns[name][rows] for name in names), strict=True))
    line = ", ".join(f"{escape(name)}: {_text(value, 120)}" for name, value in facts.items())
    left_out = {"more row": n_rows - len(cells), "more column": len(columns) - len(names)}
    more = " and ".join(f"{n:,} {unit}{'s' * (n > 1)}" for unit, n in left_out.items() if n)
    return (
        f'<div class="{_NO_MATHJAX}"><p><strong>{escape(title)}</strong> {line}</p>'
        f"<table><thead>{_row('th', names)}</thead>"
        f"<tbody>{''.join(_row('td', row) for row in cells)}</tbody></table>"
        + (f"<p><small>{more} in <code>to_frame()</code></small></p>" if more else "")
        + "</div>"
    )


def _row(tag: str, values: Iterable[object]) -> str:
    return "<tr>" + "".join(f"<{tag}>{_text(value, 40)}</{tag}>" for value in values) + "</tr>"


def _text(value: object, limit: int) -> str:
    # A whole number may be a name or a label, which must not be rounded.
    if isinstance(value, float | np.floating) and not float(value).is_integer():
        value = format(value, ".4g" if abs(float(value)) < 1000 else ".8g")
    return escape(shortened(value, limit))
