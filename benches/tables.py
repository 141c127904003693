"""The public tables, and the draws of labels on which accuracy is measured."""

import argparse
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import inputs
import numpy as np
import pandas as pd
from tasks import Task

FOLDER = inputs.DATA / "tables"
REGRESSION_TABLES = ("abalone", "cal-housing", "concrete", "insurance")
N_SEEDS = 3


def read(path: Path, max_rows: int) -> tuple[pd.DataFrame, pd.Series]:
    """The features and the column `target`. A larger table is cut to a random sample."""
    frame = pd.read_csv(path)
    if len(frame) > max_rows:
        frame = frame.iloc[draw(len(frame), max_rows, 0)].reset_index(drop=True)
    return frame, frame.pop("target")


def draw(n_rows: int, size: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).choice(n_rows, size, replace=False)


def masks(n_rows: int, size: int, n_seeds: int = N_SEEDS) -> list[np.ndarray]:
    """For each seed, which rows are labelled."""
    return [np.isin(np.arange(n_rows), draw(n_rows, size, seed)) for seed in range(n_seeds)]


def for_peers(frame: pd.DataFrame) -> np.ndarray:
    """Standardised numbers with missing values imputed by the mean, and one-hot categories."""
    numbers = frame.select_dtypes("number")
    parts = [((numbers - numbers.mean()) / numbers.std()).fillna(0)]
    parts += [pd.get_dummies(frame[name]) for name in frame.columns.difference(numbers.columns)]
    return np.hstack([part.to_numpy(np.float32) for part in parts])


def paths_with_classes() -> list[Path]:
    return [
        path for path in sorted(FOLDER.glob("*.csv.gz")) if name_of(path) not in REGRESSION_TABLES
    ]


def name_of(path: Path) -> str:
    return path.name.partition(".")[0]


def as_task(name: str, data: object, target: object, sizes: tuple[int, ...]) -> Task:
    """`N_SEEDS` random draws of each size."""
    truth = np.unique(np.asarray(target), return_inverse=True)[1]
    draws = {
        str(size): [np.where(known, truth, -1) for known in masks(len(truth), size)]
        for size in sizes
    }
    return Task(name, data, truth, draws)


def tasks_of(paths: list[Path], sizes: tuple[int, ...], max_rows: int = 6000) -> Iterator[Task]:
    return (as_task(name_of(path), *read(path, max_rows), sizes) for path in paths)


def run_parts(description: str, parts: list[Callable[[], pd.DataFrame]]) -> None:
    """Print the table of each part that the command line names, or of all, with its means."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(by_name)}")
    names = parser.parse_args().parts or list(by_name)
    if unknown := set(names) - set(by_name):
        parser.error(f"unknown part {unknown.pop()!r}")
    warnings.simplefilter("ignore")
    for name in names:
        table = by_name[name]()
        table.loc["Mean"] = table.mean(numeric_only=True)
        table.iloc[-1, 0] = "Mean"
        text = table.to_string(index=False, na_rep="", float_format="{:.3f}".format)
        print(by_name[name].__doc__, text, "", sep="\n", flush=True)
