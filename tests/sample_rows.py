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


def customers(n_labelled=40):
    """Five like orders of each of 100 customers. Only `x` tells the `kind`, and not perfectly."""
    rng, customer = np.random.default_rng(0), np.repeat(np.arange(100), 5)
    traits = rng.normal(size=(100, 3))
    kind = np.where(traits[:, 0] + 0.5 * rng.normal(size=100) > 0, "good", "bad")[customer]
    frame = pd.DataFrame(traits[customer] + 0.05 * rng.normal(size=(500, 3)), columns=list("xyz"))
    known = np.where(customer < n_labelled, kind, None)
    return frame.round(3).assign(customer=[f"c{number}" for number in customer], kind=known)


def with_note(frame):
    """Adds a column that was filled in only for the rows that were labelled as bad."""
    return frame.assign(note=np.where(frame["kind"] == "bad", "checked", None))


def payments(n_accounts, seed=0):
    """Random payments, and which accounts are mules: many pay them, and they pay one."""
    rng = np.random.default_rng(seed)
    is_mule = rng.random(n_accounts) < 0.05
    payers = np.repeat(np.arange(n_accounts), np.where(is_mule, 1, 1 + rng.poisson(4, n_accounts)))
    mules = np.repeat(np.flatnonzero(is_mule), rng.integers(8, 16, is_mule.sum()))
    source = np.r_[payers, rng.choice(np.flatnonzero(~is_mule), len(mules))]
    target = np.r_[rng.integers(n_accounts, size=len(payers)), mules]
    amounts = rng.lognormal(3, 1, len(source))
    return pd.DataFrame({"source": source, "target": target, "weight": amounts}), is_mule
