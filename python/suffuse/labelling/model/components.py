"""Refuses new cells whose principal components are their own, and not those of the fitted cells.

The two sets of axes differ in sign and rotation, but the clouds of points look alike. The test for
drift therefore often passes, while the answers are no better than chance.
"""

from typing import Any

import numpy as np

from suffuse._base.errors import InputError
from suffuse.encoding import representation_in
from suffuse.labelling.model.predictor import Predictor

_MIN_COMPONENTS, _N_PROBES = 5, 10
# Correlations this far below those of chance show that the axes were fitted to these very rows.
_SHARE_OF_CHANCE = 0.1
# A model's file holds its rows only to about this relative precision.
_TOLERANCE = 0.03


def check_same_components(predictor: Predictor, frame: Any) -> None:
    """Raise an error if `frame` is a PCA of its own rows, and no fitted row is among them."""
    key, (n_rows, width) = representation_in(frame.columns), frame.shape
    if key is None or predictor.lookup is None or not _MIN_COMPONENTS <= width < n_rows:
        return
    with np.errstate(all="ignore"):
        correlations = np.corrcoef(frame.to_numpy(), rowvar=False)[np.triu_indices(width, 1)]
    if not np.median(np.abs(correlations)) < _SHARE_OF_CHANCE / n_rows**0.5:
        return
    new = predictor.metric.read_queries(predictor.encoder.transform(frame), "data").values
    fitted = predictor.lookup.rows
    for row in fitted[:: max(len(fitted) // _N_PROBES, 1)]:
        distances = np.linalg.norm(new - row, axis=1)
        if distances.min() <= _TOLERANCE * np.median(distances):
            return
    raise InputError(
        f"obsm[{key!r}] was computed from these cells alone, so its axes are not the model's",
        "project them with scanpy's tl.ingest, or run pp.pca and label on both sets together",
        code="other_components",
    )
