"""Encodes columns as vectors, so that similar rows are close. Arrays do not import pyarrow."""

import lazy_loader

from suffuse.encoding._anndata import (
    choose_representation,
    representation,
    representation_in,
    representation_like,
    scale_for,
)
from suffuse.encoding._encoder import Encoder
from suffuse.encoding._frames import (
    as_strings,
    as_table,
    column_name,
    column_names,
    is_frame,
    records,
    split_target,
)
from suffuse.encoding._image_files import ImagePath, open_image
from suffuse.encoding._image_formats import is_image_name, why_unsupported
from suffuse.encoding._migration import upgrade_encoder_part
from suffuse.encoding._names import (
    deduplicate_names,
    find_column,
    find_columns,
    is_earlier_result,
    is_id_name,
    is_row_counter,
)
from suffuse.encoding._rows import (
    MAX_SPARSE_SEARCH_ROWS,
    ColumnUse,
    NoFeaturesError,
    Representation,
    Rows,
    is_image_list,
    names_in_use,
)
from suffuse.encoding._settings import TIMELINE
from suffuse.encoding.pretrained.embedder import IMAGE_MODEL, MULTILINGUAL_MODEL, TEXT_MODEL
from suffuse.encoding.text import plain_texts, split_words

# These need pyarrow, so they are loaded when they are first used.
__getattr__ = lazy_loader.attach(
    __name__,
    [],
    {
        "columns.numbers": ["parse_amounts", "try_parse_amounts"],
        "_embed": ["embed"],
        "_totals": ["ends_in_totals", "with_last_row_empty"],
    },
)[0]

__all__ = [
    "IMAGE_MODEL",
    "MAX_SPARSE_SEARCH_ROWS",
    "MULTILINGUAL_MODEL",
    "TEXT_MODEL",
    "TIMELINE",
    "ColumnUse",
    "Encoder",
    "ImagePath",
    "NoFeaturesError",
    "Representation",
    "Rows",
    "as_strings",
    "as_table",
    "choose_representation",
    "column_name",
    "column_names",
    "deduplicate_names",
    "find_column",
    "find_columns",
    "is_earlier_result",
    "is_frame",
    "is_id_name",
    "is_image_list",
    "is_image_name",
    "is_row_counter",
    "names_in_use",
    "open_image",
    "plain_texts",
    "records",
    "representation",
    "representation_in",
    "representation_like",
    "scale_for",
    "split_target",
    "split_words",
    "upgrade_encoder_part",
    "why_unsupported",
]
