"""Labelling with pretrained models: python benches/embeddings.py [PART...]

`times` needs the extra embed, and `photos` the extra vision.
"""

import os
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import inputs
import numpy as np
import pandas as pd
import tables
from contest import best_time
from sklearn.linear_model import LogisticRegression

import suffuse as sf
from suffuse._base.runtime import Runtime
from suffuse.encoding.pretrained.embedder import IMAGE_MODEL, TEXT_MODEL, make_embedder

BATCH = 32


def times() -> pd.DataFrame:
    """Seconds of a first and a second `label` on trec, and of the model alone; best of three."""
    frame, target = tables.read(inputs.DATA / "texts" / "trec.csv.gz", 6000)
    texts, y = frame.text.tolist(), tables.as_task("trec", None, target, (100,)).draws["100"][0]
    # This downloads the model, and imports ONNX Runtime with its telemetry off.
    make_embedder(TEXT_MODEL).embed("texts", [], Runtime())
    model, turns = model_alone(texts), []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as new, mock.patch.dict(os.environ, SUFFUSE_CACHE=new):
            ours = [best_time(lambda: sf.label(texts, y, embed=TEXT_MODEL)) for _ in range(2)]
        turns.append([*ours, best_time(model)])
    first, second, alone = np.min(turns, axis=0)
    runs = {"Data": "trec", "Model": alone, "First": first, "Second": second}
    return pd.DataFrame([runs | {"First x": first / alone, "Second x": second / alone}])


def photos() -> pd.DataFrame:
    """Accuracy on cifar10 with 100 labels, against logistic regression on the same vectors."""
    with tempfile.TemporaryDirectory() as unpacked:
        with tarfile.open(inputs.DATA / "images" / "cifar10.tar.xz") as archive:
            archive.extractall(unpacked, filter="data")
        folder = Path(unpacked, "cifar10")
        table = pd.read_csv(folder / "truth.csv")
        paths = [str(folder / "photos" / Path(name).name) for name in table.file]
        task, rows = tables.as_task("cifar10", paths, table.target, (100,)), []
        X = make_embedder(IMAGE_MODEL).vectors("images", paths, Runtime())
        unit = X / np.linalg.norm(X, axis=1, keepdims=True)
        for seed, y in enumerate(task.draws["100"]):
            answers = {
                "Suffuse": sf.label(paths, y, embed=IMAGE_MODEL).labels,
                "Logistic": logistic(X, y),
                "Logistic, length 1": logistic(unit, y),
            }
            right = {name: inputs.percent_right(a, task.truth, y) for name, a in answers.items()}
            rows.append({"Seed": str(seed), **right})
    return pd.DataFrame(rows)


def logistic(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return LogisticRegression(max_iter=1000).fit(X[y >= 0], y[y >= 0]).predict(X)


def model_alone(texts: list[str]) -> Callable[[], object]:
    """Return a call of only the model, on the same threads, with the texts already tokenised."""
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    source, options = make_embedder(TEXT_MODEL).source, onnxruntime.SessionOptions()
    options.intra_op_num_threads = Runtime().n_threads
    session = onnxruntime.InferenceSession(source.path("onnx/model.onnx"), options)
    tokenizer = Tokenizer.from_file(source.path("tokenizer.json")).compile()
    encoded = tokenizer.encode_batch(texts, padding=None, truncation=Truncation(512))
    ids = sorted((each.ids for each in encoded), key=len)
    feeds = [padded(ids[start : start + BATCH]) for start in range(0, len(ids), BATCH)]
    return lambda: [session.run(None, feed)[0].shape for feed in feeds]


def padded(batch: list[list[int]]) -> dict[str, np.ndarray]:
    ids = np.array([row + [0] * (len(batch[-1]) - len(row)) for row in batch])
    return {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": 0 * ids}


if __name__ == "__main__":
    tables.run_parts(__doc__, [times, photos])
