"""Joins batches of text into one table that takes little memory.

Columns of few distinct cells, such as pixels, are dictionary-encoded: a byte per cell, and each
distinct cell is parsed once.
"""

from collections.abc import Iterable

import pyarrow as pa


def pack_text(batches: Iterable[pa.Table], names: list[str]) -> pa.Table:
    """All the rows of `batches`, whose columns are strings."""
    pieces: list[list[pa.Array]] = [[] for _ in names]
    for batch in (batch for table in batches for batch in table.to_batches()):
        for column, cells in zip(pieces, batch.columns, strict=True):
            repetitive = not column or pa.types.is_dictionary(column[-1].type)
            column.append(_narrow(cells.dictionary_encode()) if repetitive else cells)
    return pa.Table.from_arrays([_join(pieces.pop(0)) for _ in names], names=names)


def _narrow(encoded: pa.DictionaryArray) -> pa.Array:
    """A byte for each cell if that is enough, otherwise plain text."""
    if len(encoded.dictionary) > 256:
        return encoded.dictionary_decode()
    return pa.DictionaryArray.from_arrays(encoded.indices.cast(pa.uint8()), encoded.dictionary)


def _join(pieces: list[pa.Array]) -> pa.ChunkedArray:
    if len(pieces) == 1:
        return pa.chunked_array(pieces)
    if pieces and pa.types.is_dictionary(pieces[-1].type):
        wide = pa.chunked_array(pieces).cast(pa.dictionary(pa.int32(), pa.string()))
        return pa.chunked_array([_narrow(wide.combine_chunks())])
    return pa.chunked_array([piece.cast(pa.string()) for piece in pieces], pa.string())
