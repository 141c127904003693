"""Readers of CSV, Parquet and .xlsx tables. `reader` chooses among them."""

from suffuse.io.tables.delimited import filled_rows
from suffuse.io.tables.layout import TextFormat
from suffuse.io.tables.parquet import PARQUET_SIGNATURE
from suffuse.io.tables.reader import (
    UNSUPPORTED_SUFFIXES,
    OpenTable,
    Table,
    open_sheet,
    open_table,
    read_table,
)
from suffuse.io.tables.workbooks import WORKBOOK_SIGNATURE

__all__ = [
    "PARQUET_SIGNATURE",
    "UNSUPPORTED_SUFFIXES",
    "WORKBOOK_SIGNATURE",
    "OpenTable",
    "Table",
    "TextFormat",
    "filled_rows",
    "open_sheet",
    "open_table",
    "read_table",
]
