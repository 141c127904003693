"""A model's file holds the user's classes, while the commands work with class numbers."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from suffuse.labelling import ClassesModel
from suffuse.propagate import default_marker


def with_classes(model: ClassesModel, classes: pa.Array) -> ClassesModel:
    """`model`, whose classes are positions in `classes`, with the classes themselves."""
    classes = classes.take(model.classes)
    if pa.types.is_decimal(classes.type) or pa.types.is_time(classes.type):
        classes = classes.cast(pa.string())  # NumPy has no type for these.
    values = classes.to_numpy(zero_copy_only=False)
    return replace(model, classes=values, marker=default_marker(values))


def with_class_numbers(model: ClassesModel) -> tuple[ClassesModel, pa.Array]:
    """The reverse of `with_classes`."""
    try:
        classes = pa.array(model.classes)
    except (pa.ArrowException, OverflowError):  # Python allows classes of mixed types.
        classes = pa.array(map(str, model.classes))
    return replace(model, classes=np.arange(len(classes)), marker=-1), classes


def with_decimal(model: ClassesModel, decimal: str | None) -> ClassesModel:
    """`model`, for a file that may have another decimal mark than the fitted one."""
    if decimal is None or model.predictor is None:
        return model
    encoder = model.predictor.encoder.with_decimal(decimal)
    return replace(model, predictor=replace(model.predictor, encoder=encoder))
