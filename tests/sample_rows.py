"""Rows with known classes, made up and public."""

import numpy as np
import pandas as pd


def blobs(n_rows, n_classes, distance=30, seed=0):
    """Normal clouds in five columns, with centres `distance` apart, and rows that take turns."""
    truth = np.arange(n_rows) % n_classes
    noise = np.random.default_rng(seed).normal(size=(n_rows, 5))
    return noise + distance / 2**0.5 * np.eye(5)[truth], truth


def first_labels(truth, n):
    return np.where(np.arange(len(truth)) < n, truth, -1)


def public_table(data_dir, name):
    """The features and the classes."""
    frame = pd.read_csv(data_dir / "tables" / f"{name}.csv.gz")
    return frame, frame.pop("target").to_numpy()
