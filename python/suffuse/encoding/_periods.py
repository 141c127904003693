"""pandas' periods, which Arrow and Parquet hold as the number of periods since 1970."""

import json

import numpy as np
import pyarrow as pa

# For each frequency: NumPy's unit, how many make a period, and where period 0 starts.
_STEPS = {
    **dict.fromkeys(["Y-DEC", "A-DEC"], ("Y", 1, 0)),
    "Q-DEC": ("M", 3, 0),
    "W-SUN": ("D", 7, -10),
    "min": ("m", 1, 0),
    **{unit: (unit, 1, 0) for unit in ("M", "D", "h", "s", "ms", "us")},
}


def with_periods_as_dates(table: pa.Table) -> pa.Table:
    """Each period becomes its first moment. Those of a rare frequency stay numbers."""
    for place, field in enumerate(table.schema):
        if step := _STEPS.get(_frequency(field)):
            unit, length, start = step
            numbers = table.column(place).cast(pa.int64())
            moments = (np.asarray(numbers.fill_null(0)) * length + start).astype(f"M8[{unit}]")
            dates = pa.array(moments.astype("M8[us]"), mask=np.asarray(numbers.is_null()))
            table = table.set_column(place, field.name, dates)
    return table


def _frequency(field: pa.Field) -> str:
    """The type is known to Arrow only once pandas has registered it; else it is in the metadata."""
    if getattr(field.type, "extension_name", None) == "pandas.period":
        return str(field.type.freq)
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") == b"pandas.period":
        return str(json.loads(metadata[b"ARROW:extension:metadata"])["freq"])
    return ""
