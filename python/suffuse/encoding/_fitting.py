"""Learns the encoding of a frame, or of a list of texts or paths."""

from typing import Any

import numpy as np

from suffuse.encoding._choice import choose_columns, choose_content
from suffuse.encoding._frames import as_strings, as_table
from suffuse.encoding._report import Rows
from suffuse.encoding._scaling import Scaling
from suffuse.encoding._settings import Settings
from suffuse.encoding._table import TableEncoding, fit_table
from suffuse.encoding._totals import ends_in_totals


def fit_columns(
    data: Any, argument: str, settings: Settings
) -> tuple[TableEncoding, Scaling, Rows]:
    """The encoding, the scaling and the rows. A last row of totals is blank."""
    if (table := as_table(data)) is None:
        found = choose_content(as_strings(data), argument, settings)
        return fit_table(found, settings.scale, settings.metric)
    if has_totals := ends_in_totals(table, [table], argument):
        table = table.slice(0, table.num_rows - 1)
    found = choose_columns(table, argument, settings)
    encoding, scaling, rows = fit_table(found, settings.scale, settings.metric)
    if has_totals:
        rows = rows.take(np.append(np.arange(table.num_rows), 0))
        rows.blank[-1] = True
    return encoding, scaling, rows
