"""Labelling with pretrained models: python benches/embeddings.py [PART...]

`photos` needs the extra vision, and the other parts the extra embed.
"""

import json
import os
import shutil
import tarfile
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import inputs
import numpy as np
import pandas as pd
import tables
from contest import best_time
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from tasks import Task
from texts import NAMES

import suffuse as sf
from suffuse._base.runtime import Runtime
from suffuse.encoding.pretrained.embedder import (
    IMAGE_MODEL,
    MULTILINGUAL_MODEL,
    TEXT_MODEL,
    make_embedder,
)

BATCH = 32
LANGUAGES = ("arb_Arab", "deu_Latn", "hin_Deva", "tha_Thai", "zho_Hans")


def times() -> pd.DataFrame:
    """Seconds of a first and a second `label` on trec, and of the model alone; best of three."""
    frame, target = tables.read(inputs.DATA / "texts" / "trec.csv.gz", 6000)
    texts, y = frame.text.tolist(), tables.as_task("trec", None, target, (100,)).draws["100"][0]
    model, turns = model_alone(texts), []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as new, mock.patch.dict(os.environ, SUFFUSE_CACHE=new):
            ours = [best_time(lambda: sf.label(texts, y, embed=TEXT_MODEL)) for _ in range(2)]
        turns.append([*ours, best_time(model)])
    first, second, alone = np.min(turns, axis=0)
    runs = {"Data": "trec", "Model": alone, "First": first, "Second": second}
    return pd.DataFrame([runs | {"First x": first / alone, "Second x": second / alone}])


def serving() -> pd.DataFrame:
    """Milliseconds of `predict` on one new text, and of the model alone; medians of 200 texts."""
    frame, target = tables.read(inputs.DATA / "texts" / "trec.csv.gz", 3200)
    frame = frame.drop_duplicates()
    texts, new = frame.text[:-200].tolist(), frame.text[-200:].tolist()
    y = tables.as_task("trec", None, target[frame.index[:-200]], (100,)).draws["100"][0]
    model = sf.label(texts, y, embed=TEXT_MODEL).model
    network, tokenizer = open_model(1)  # Suffuse gives one text one thread.
    turns = []
    with tempfile.TemporaryDirectory() as empty, mock.patch.dict(os.environ, SUFFUSE_CACHE=empty):
        for text in new:
            feed = padded([tokenizer.encode(text, padding=None).ids])
            calls = (partial(model.predict, [text]), partial(network.run, None, feed))
            turns.append([1000 * best_time(call) for call in calls])
    ours, alone = np.median(turns, axis=0)
    return pd.DataFrame([{"Data": "trec", "Model": alone, "predict": ours, "x": ours / alone}])


def static() -> pd.DataFrame:
    """Percent right and seconds on 3,000 texts, by words and with a static model; one draw."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        model = os.environ.get("STATIC_MODEL") or distil(Path(folder))
        sf.embed(["This loads the model."], model)
        for name in NAMES:
            frame, target = tables.read(inputs.DATA / "texts" / f"{name}.csv.gz", 3000)
            size = max(100, 5 * target.nunique())
            task = tables.as_task(name, frame.text.tolist(), target, (size,))
            words, both = (
                accuracy_and_time(task, task.draws[str(size)][0], m) for m in (None, model)
            )
            rows.append([name, words[0], both[0], words[1], both[1]])
    return pd.DataFrame(rows, columns=["Data", "Words", "Static", "Words, s", "Static, s"])


def languages() -> pd.DataFrame:
    """Percent right with 100 labels, by words and with the multilingual model; three draws."""
    rows = []
    for language in LANGUAGES:
        frame, target = tables.read(inputs.DATA / "texts" / f"sib-{language}.csv.gz", 6000)
        task, row = (
            tables.as_task(language, frame.text.tolist(), target, (100,)),
            {"Data": language},
        )
        for name, model in (("Words", None), ("Multilingual", MULTILINGUAL_MODEL)):
            row[name] = np.mean(
                [accuracy_and_time(task, y, model)[0] for y in task.draws["100"][:3]]
            )
        rows.append(row)
    return pd.DataFrame(rows)


def accuracy_and_time(task: Task, y: np.ndarray, model: str | Path | None) -> tuple[float, float]:
    start = time.perf_counter()
    labels = sf.label(task.data, y, embed=model).labels
    return inputs.percent_right(labels, task.truth, y), time.perf_counter() - start


def distil(folder: Path) -> Path:
    """Make a static model as model2vec does: each token's vector alone, PCA, and Zipf weights."""
    from safetensors.numpy import save_file

    network, tokenizer = open_model(Runtime().n_threads)
    first, last = tokenizer.encode("", padding=None).ids
    tokens = np.arange(tokenizer.get_vocab_size())
    feeds = (padded([[first, t, last] for t in part]) for part in np.array_split(tokens, 100))
    vectors = np.vstack([network.run(None, feed)[0].mean(axis=1) for feed in feeds])
    frequencies = 1 / (tokens + 2) / np.sum(1 / (tokens + 2))
    table = PCA(256, random_state=0).fit_transform(vectors) * (1e-4 / (1e-4 + frequencies))[:, None]
    save_file({"embeddings": np.ascontiguousarray(table, np.float32)}, folder / "model.safetensors")
    shutil.copy(make_embedder(TEXT_MODEL).source.path("tokenizer.json"), folder)
    (folder / "config.json").write_text(json.dumps({"model_type": "model2vec"}))
    return folder


def photos() -> pd.DataFrame:
    """Accuracy on 2,000 of cifar10 with 100 labels, and of logistic regression on the vectors."""
    with tempfile.TemporaryDirectory() as unpacked:
        with tarfile.open(inputs.DATA / "images" / "cifar10.tar.xz") as archive:
            archive.extractall(unpacked, filter="data")
        folder = Path(unpacked, "cifar10")
        table = pd.read_csv(folder / "truth.csv", nrows=2000)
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


def open_model(n_threads: int) -> tuple[Any, Any]:
    """Return MiniLM's session and its tokenizer."""
    # This downloads the model, and imports ONNX Runtime with its telemetry off.
    sf.embed([], TEXT_MODEL)
    import onnxruntime
    from tokenizers import Tokenizer

    source, options = make_embedder(TEXT_MODEL).source, onnxruntime.SessionOptions()
    options.intra_op_num_threads = n_threads
    session = onnxruntime.InferenceSession(source.path("onnx/model.onnx"), options)
    return session, Tokenizer.from_file(source.path("tokenizer.json")).compile()


def model_alone(texts: list[str]) -> Callable[[], object]:
    """Return a call of only the model, on the same threads, with the texts already tokenised."""
    session, tokenizer = open_model(Runtime().n_threads)
    encoded = tokenizer.encode_batch(texts, padding=None, truncation=None)
    ids = sorted((each.ids for each in encoded), key=len)
    feeds = [padded(ids[start : start + BATCH]) for start in range(0, len(ids), BATCH)]
    return lambda: [session.run(None, feed)[0].shape for feed in feeds]


def padded(batch: list[list[int]]) -> dict[str, np.ndarray]:
    ids = np.array([row + [0] * (len(batch[-1]) - len(row)) for row in batch])
    return {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": 0 * ids}


if __name__ == "__main__":
    tables.run_parts(__doc__, [times, serving, static, languages, photos])
