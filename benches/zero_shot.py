"""Class names alone, beside the usual zero-shot classifier: python benches/zero_shot.py [PART...]

The part `peer` needs transformers and PyTorch, and may be run in another environment. It runs its
model for each pair of a text and a class, so both parts are scored on a small sample. Each has one
thread, and neither time includes loading the model.
"""

import os
import tempfile
import time
from typing import Any

import inputs
import numpy as np
import pandas as pd
import tables
from texts import MODEL

import suffuse as sf

PEER = "facebook/bart-large-mnli"
N_FITTED, N_SCORED = 2000, 40


def titles() -> tuple[list[str], np.ndarray, list[str]]:
    frame, target = tables.read(inputs.DATA / "texts" / "stackoverflow.csv.gz", N_FITTED)
    return frame["text"].tolist(), target.to_numpy(), sorted(set(target))


def score(labels: Any, truth: np.ndarray, seconds_per_row: float) -> dict[str, Any]:
    right = 100 * np.mean(np.asarray(labels) == truth[: len(labels)])
    return {"Rows": str(len(labels)), "Percent right": right, "ms per row": 1000 * seconds_per_row}


def ours() -> pd.DataFrame:
    """`label` with MiniLM on Stack Overflow titles, scored on the sample and on all of them."""
    texts, truth, classes = titles()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SUFFUSE_CACHE"] = folder  # Cached embeddings would shorten the time.
        sf.embed(["Load the model."], MODEL)
        start = time.perf_counter()
        labels = sf.label(texts, classes=classes, embed=MODEL, n_jobs=1).labels
        seconds = (time.perf_counter() - start) / len(texts)
    return pd.DataFrame(score(labels[:n], truth, seconds) for n in (N_SCORED, N_FITTED))


def peer() -> pd.DataFrame:
    """bart-large-mnli on the sample."""
    import torch
    from transformers import pipeline

    texts, truth, classes = titles()
    torch.set_num_threads(1)
    classify = pipeline("zero-shot-classification", PEER, device="cpu")
    start = time.perf_counter()
    answers = classify(texts[:N_SCORED], classes, batch_size=len(classes))
    seconds = (time.perf_counter() - start) / N_SCORED
    return pd.DataFrame([score([answer["labels"][0] for answer in answers], truth, seconds)])


if __name__ == "__main__":
    tables.run_parts(__doc__, [ours, peer])
