"""Suffuse on texts, against linear models: python benches/texts.py [PART...]"""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import inputs
import numpy as np
import pandas as pd
import tables
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC
from supervised import compare_with_best, fit_predict
from tasks import Task

import suffuse as sf
from suffuse.encoding import Encoder
from suffuse.labelling import graph_of

MODEL = "Xenova/all-MiniLM-L6-v2"
NAMES = ("banking77", "clinc150", "sms", "stackoverflow", "trec")


def all_tasks() -> Iterator[Task]:
    """Each set has 100 labels, or five for each class."""
    for name in NAMES:
        frame, target = tables.read(inputs.DATA / "texts" / f"{name}.csv.gz", 6000)
        size = max(100, 5 * target.nunique())
        yield tables.as_task(name, frame["text"].tolist(), target, (size,))


def words() -> pd.DataFrame:
    """Percent right with no download, against TF-IDF and a linear SVM."""
    return compare(None, TfidfVectorizer().fit_transform, LinearSVC())


def embeddings() -> pd.DataFrame:
    """Percent right with a pretrained model, against logistic regression on its scaled vectors."""

    def embed(texts: list[str]) -> np.ndarray:
        return scale(Encoder(embed=MODEL).fit_transform(texts).values.astype(float))

    return compare(MODEL, embed, LogisticRegression(max_iter=1000))


def languages() -> pd.DataFrame:
    """Percent right on the same sentences in five languages, with 100 labels and no download."""
    paths = sorted((inputs.DATA / "texts").glob("sib-*.csv.gz"))
    pairs = ((tables.name_of(path), *tables.read(path, 6000)) for path in paths)
    tasks = (tables.as_task(name, x["text"].tolist(), y, (100,)) for name, x, y in pairs)
    return compare(None, TfidfVectorizer().fit_transform, LinearSVC(), tasks)


def size() -> pd.DataFrame:
    """The MiB of the saved model of all of banking77, by words."""
    (frame, target), rows = tables.read(inputs.DATA / "texts" / "banking77.csv.gz", 20_000), []
    for n_labels in (385, len(target)):
        y = dict(target.iloc[tables.draw(len(target), n_labels, 0)])
        with tempfile.TemporaryDirectory() as folder:
            sf.label(frame["text"].tolist(), y).model.save(path := Path(folder, "model"))
            rows.append({"Labels": str(n_labels), "MiB": path.stat().st_size / 2**20})
    return pd.DataFrame(rows)


def compare(
    embed: str | None,
    encode: Callable[[list[str]], Any],
    peer: Any,
    tasks: Iterator[Task] | None = None,
) -> pd.DataFrame:
    rows = []
    for task in tasks or all_tasks():
        ((size, draws),) = task.draws.items()
        X, graph, scores = encode(task.data), graph_of(task.data, embed=embed), []
        for y in draws:
            answers = [sf.label(graph, y).labels, fit_predict(peer, X, y, y >= 0)]
            scores.append([inputs.percent_right(each, task.truth, y) for each in answers])
        rows.append({"Data": task.name, "Labels": size, **compare_with_best(scores)})
    return pd.DataFrame(rows)


if __name__ == "__main__":
    tables.run_parts(__doc__, [words, embeddings, languages, size])
