"""`label` on raw texts, against TF-IDF and a linear SVM."""

from functools import partial

import inputs
import numpy as np
from contest import Comparison, Implementation, Settings
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from jobs.labelling import RIGHT, labelling


def documents(
    n_texts: int, n_labels: int, sizes: tuple[int, int], settings: Settings
) -> Comparison:
    texts, truth = inputs.documents(round(n_texts * settings.scale), *sizes)
    y = inputs.draw_at_random(truth, n_labels)

    def with_svm(_: int) -> np.ndarray:
        rows = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(texts)
        return LinearSVC().fit(rows[y >= 0], y[y >= 0]).predict(rows)

    ours = labelling(texts, truth, [y], n_jobs=settings.threads)
    peer = Implementation(with_svm, ours.score)
    return Comparison(ours, peer, "scikit-learn", "TfidfVectorizer and LinearSVC", RIGHT)


JOBS = {
    "label-short-texts": partial(documents, 100_000, 500, (1, 1)),
    "label-long-texts": partial(documents, 3000, 200, (8, 80)),
}
