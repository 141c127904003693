"""Times each reader of tables on a large file, beside its library's own read of that file.

    python benches/readers.py [--scale 0.1]

It needs the extras `xlsx` and `anndata`, and the dependency group `test`.
Each ratio should be at most 2.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.json
import python_calamine
import xlwt

from suffuse.encoding import representation
from suffuse.io import H5adFile, TextFormat, obs_table, read_table, write_table


def rows(n_rows: int) -> pd.DataFrame:
    """Texts, numbers and a few labels."""
    rng = np.random.default_rng(0)
    words = np.array([f"word{i}" for i in range(5000)])
    return pd.DataFrame(
        {
            "id": np.arange(n_rows),
            "text": list(map(" ".join, rng.choice(words, (n_rows, 12)))),
            **{f"x{i}": rng.normal(size=n_rows).round(4) for i in range(6)},
            "year": rng.integers(2020, 2025, n_rows),
            "label": np.where(rng.random(n_rows) < 0.05, rng.choice(words[:5], n_rows), None),
        }
    )


def write_xls(frame: pd.DataFrame, path: str) -> None:
    sheet = (book := xlwt.Workbook()).add_sheet("rows")
    for i, row in enumerate([frame.columns, *frame.itertuples(index=False)]):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    book.save(path)


def write_label_studio(frame: pd.DataFrame, path: str) -> None:
    def task(number: int, text: str) -> dict[str, Any]:
        result = {"from_name": "topic", "type": "choices", "value": {"choices": [text[:5]]}}
        done = [{"completed_by": n, "was_cancelled": False, "result": [result]} for n in range(3)]
        return {"id": number, "data": {"text": text}, "annotations": done, "predictions": []}

    Path(path).write_text(json.dumps(list(map(task, frame["id"], frame["text"]))))


def write_lines(frame: pd.DataFrame, path: str) -> None:
    frame.to_json(path, orient="records", lines=True)


def write_cells(frame: pd.DataFrame, path: str) -> None:
    """There is no X, so that anndata reads no more than Suffuse does."""
    obs = frame.select_dtypes("number").set_axis(pd.Index([f"c{i}" for i in frame["id"]], object))
    codes, names = pd.factorize(frame["label"])
    obs["label"] = pd.Categorical.from_codes(codes, names.astype(object))
    obs.columns, genes = obs.columns.astype(object), pd.DataFrame(index=pd.Index([], object))
    pca = np.random.default_rng(0).random((len(obs), 50), np.float32)
    anndata.AnnData(obs=obs, var=genes, obsm={"X_pca": pca}).write_h5ad(path)


def read_with_suffuse(path: str) -> Any:
    if not path.endswith(".h5ad"):
        return read_table(path, TextFormat())
    return obs_table(file := H5adFile(path), path), representation(file)


def read_array(path: str) -> pa.Table:
    """Arrow reads no JSON array, so this is the usual way to one."""
    return pa.Table.from_pylist(json.loads(Path(path).read_bytes()))


def read_sheet(path: str) -> Any:
    book = python_calamine.load_workbook(path)
    return book.get_sheet_by_index(0, load_merged_cells=False).to_python()


# For each file: its rows, its writer, and the library's read.
FILES: dict[str, tuple[int, Callable[[pd.DataFrame, str], Any], Callable[[str], Any]]] = {
    "rows.jsonl": (500_000, write_lines, pyarrow.json.read_json),
    "rows.jsonl.gz": (100_000, write_lines, pyarrow.json.read_json),
    "rows.json": (200_000, partial(pd.DataFrame.to_json, orient="records"), read_array),
    "label-studio.json": (50_000, write_label_studio, read_array),
    "rows.xlsx": (100_000, lambda f, path: write_table(pa.table(f), path), read_sheet),
    "rows.xls": (60_000, write_xls, read_sheet),
    "rows.ods": (10_000, partial(pd.DataFrame.to_excel, index=False), read_sheet),
    "cells.h5ad": (500_000, write_cells, anndata.read_h5ad),
    "partitioned": (
        1_000_000,
        lambda frame, path: pl.from_pandas(frame).write_parquet(path, partition_by="year"),
        lambda path: pyarrow.dataset.dataset(path).to_table(),
    ),
}


def seconds(read: Callable[[], Any]) -> float:
    start = time.perf_counter()
    read()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", metavar="FILE", help=", ".join(FILES))
    parser.add_argument("--scale", type=float, default=1, help="the fraction of the rows to use")
    args = parser.parse_args()
    print("| File | Rows | Suffuse (s) | Library (s) | Ratio |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name in args.files or FILES:
            (n_rows, write, read), path = FILES[name], str(Path(folder, name))
            write(frame := rows(int(n_rows * args.scale)), path)
            reads = partial(read_with_suffuse, path), partial(read, path)
            ours, theirs = np.min([list(map(seconds, reads)) for _ in range(3)], axis=0)
            print(f"| {name} | {len(frame):,} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.1f} |")


if __name__ == "__main__":
    main()
