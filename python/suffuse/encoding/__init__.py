"""Turns columns into vectors in which near rows are alike. Only a frame loads pyarrow."""

from suffuse.encoding._counters import count_rows
from suffuse.encoding._encoder import Encoder
from suffuse.encoding._frames import as_table, is_frame, split_target
from suffuse.encoding._names import find_column, is_earlier_result, names_an_id
from suffuse.encoding._report import ColumnUse, Rows

__all__ = [
    "ColumnUse",
    "Encoder",
    "Rows",
    "as_table",
    "count_rows",
    "find_column",
    "is_earlier_result",
    "is_frame",
    "names_an_id",
    "split_target",
]
