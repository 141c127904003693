"""A small and a large input of each kind."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import inputs
import numpy as np
import pandas as pd
import tables
from PIL import Image
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge

SIZES = {
    "table": (1000, 50_000),
    "texts": (1000, 30_000),
    "images": (300, 5000),
    "graph": (2000, 100_000),
}


class Rows(NamedTuple):
    """The data and its classes, with the encoding and the models that are usual for its kind."""

    data: Any
    truth: np.ndarray
    encode: Callable[[Any], Any]
    classifier: Any
    regressor: Any

    @property
    def y(self) -> np.ndarray:
        return inputs.draw_at_random(self.truth, min(len(self.truth) // 5, 500))

    @property
    def frame(self) -> pd.DataFrame:
        return self.data if hasattr(self.data, "iloc") else pd.DataFrame({"item": self.data})


def rows_of(kind: str, n_rows: int, folder: Path) -> Rows:
    if kind == "table":
        forests = RandomForestClassifier(n_jobs=-1), RandomForestRegressor(n_jobs=-1)
        return Rows(*inputs.mixed_groups(n_rows), tables.for_peers, *forests)
    linear = LogisticRegression(max_iter=300), Ridge()
    if kind == "texts":
        tfidf = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
        return Rows(*inputs.documents(n_rows, 1, 1), tfidf.fit_transform, *linear)
    paths = [str(folder / f"{row}.png") for row in range(n_rows)]
    for path, pixels in zip(paths, inputs.fashion(n_rows / 70_000), strict=True):
        Image.fromarray(pixels.reshape(28, 28).astype(np.uint8)).save(path)
    return Rows(paths, inputs.fashion_classes()[:n_rows], read_pixels, *linear)


def read_pixels(paths: list[str]) -> np.ndarray:
    return np.array([np.ravel(Image.open(path)) for path in paths], np.float32) / 255
