"""Readers of delimited text, JSON, Parquet and workbooks. `reader` chooses among them."""

from suffuse.io.tables.delimited import filled_rows
from suffuse.io.tables.layout import TextFormat
from suffuse.io.tables.parquet import PARQUET_SIGNATURE, parquet_folder
from suffuse.io.tables.reader import (
    Table,
    open_sheet,
    open_table,
    read_table,
)
from suffuse.io.tables.workbooks import WORKBOOK_SIGNATURE

__all__ = [
    "PARQUET_SIGNATURE",
    "WORKBOOK_SIGNATURE",
    "Table",
    "TextFormat",
    "filled_rows",
    "open_sheet",
    "open_table",
    "parquet_folder",
    "read_table",
]
