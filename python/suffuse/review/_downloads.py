"""The labelled table and the model. Both wait for a fit of every label so far."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from suffuse._base.wording import fold
from suffuse.encoding import find_column
from suffuse.io import csv_bytes, with_columns
from suffuse.review._session import Session
from suffuse.targets import default_marker


def labelled_table(session: Session, precision: float | None) -> bytes:
    """The data with the person's labels as its target, then every row's label and who gave it."""
    fit, data, target = session.learner.latest(), session.items.table, session.book.target
    known = session.known() if fit is None else fit.known
    classes, by_person = pa.array(known.classes, pa.string()), known.y >= 0
    codes, by_model, confidence = known.y, np.zeros(len(data), bool), np.ones(len(data))
    if fit is not None:
        result = fit.result
        by_model = result.reached & ~by_person if precision is None else result.accepted(precision)
        codes, confidence = np.where(by_model, result.labels, codes), result.confidence.round(4)
    own = classes.take(pa.array(known.y, mask=~by_person))
    if fold(target) in map(fold, data.column_names):
        place = find_column(data.column_names, target, session.items.source)
        data = data.set_column(place, data.column_names[place], own)
    else:
        data = data.append_column(target, own)
    added = {
        "predicted": classes.take(pa.array(codes, mask=codes < 0)),
        "confidence": pa.array(confidence, mask=codes < 0),
        "labelled_by": pa.array(np.where(by_person, "person", "model"), mask=codes < 0),
    }
    return b"".join(csv_bytes(with_columns(data, added)))


def saved_model(session: Session) -> bytes:
    """The file that `suffuse predict` reads."""
    if (fit := session.learner.latest()) is None:
        raise ValueError("there is no model yet; label some items first")
    classes = np.array(fit.known.classes, object)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.suffuse")
        replace(fit.result.model, classes=classes, marker=default_marker(classes)).save(path)
        return path.read_bytes()
