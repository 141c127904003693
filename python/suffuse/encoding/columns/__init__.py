"""The column encoders. To add a kind of column, write a module and list its class here."""

from suffuse.encoding.columns.base import ColumnEncoder
from suffuse.encoding.columns.categories import CategoryEncoder
from suffuse.encoding.columns.dates import DateEncoder
from suffuse.encoding.columns.images import ImageEncoder
from suffuse.encoding.columns.numbers import NumberEncoder
from suffuse.encoding.columns.texts import TextEncoder
from suffuse.encoding.columns.vectors import VectorEncoder

# The first encoder that accepts a column gets it. Images come first, because "7.png" would
# otherwise be parsed as a number with a unit.
COLUMN_ENCODERS: tuple[type[ColumnEncoder], ...] = (
    ImageEncoder,
    NumberEncoder,
    VectorEncoder,
    DateEncoder,
    TextEncoder,
    CategoryEncoder,
)
# The encoder for each column of a frame that is given in place of a fitted array.
ARRAY_COLUMN_ENCODER: ColumnEncoder = NumberEncoder()
