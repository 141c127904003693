"""Time and memory of each stage of the command on the mixture or on texts. It needs Linux."""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from unittest import mock

import inputs
import numpy as np
import pandas as pd
from contest import forget_peak, status_mib

from suffuse.cli import main as command

# None of these calls another.
STAGES = {
    "Read and encode": "suffuse.cli.labelled_inputs.load_labelled",
    "Search": "suffuse.affinity.NeighborIndex._find_neighbors",
    "Graph": "suffuse.affinity.NeighborIndex._join_islands",
    "Copy": "suffuse.labelling.data.engine.LocalEngine.graph_of",
    "Coordinates": "suffuse.labelling.data.dataset.Dataset.with_features",
    "Groups": "suffuse.labelling.data.dataset.coarsen",
    "Cross-validation": "suffuse.labelling._pipeline.cross_validate",
    "Fit": "suffuse.labelling.ensemble.logistic.LogisticStacker.assemble",
    "Score": "suffuse.labelling.ensemble.ensemble.Ensemble.predict_nodes",
    "Novelty": "suffuse.labelling._pipeline.fit_novelty",
    "Write": "suffuse.cli.single_cell.write_rows",
}


def measure(n_rows: int, of_texts: bool) -> pd.DataFrame:
    """Memory is the process's peak, less its size at the start and the size of the input."""
    name = f"documents-{n_rows}.parquet" if of_texts else f"mixture-{n_rows}.npy"
    features = inputs.cached(name, lambda to: _save(to, name, n_rows))
    truth, rows = np.load(features.with_suffix(".truth.npy")), []
    y = inputs.draw_labels(truth, 0, 25 if of_texts else 10)
    base = status_mib("VmRSS") + features.stat().st_size / 2**20

    def watched(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def run(*args: Any, **kwargs: Any) -> Any:
            peaks.append(status_mib("VmHWM"))
            forget_peak()
            start, cpu = time.perf_counter(), time.process_time()
            result = function(*args, **kwargs)
            seconds = time.perf_counter() - start
            busy = (time.process_time() - cpu) / seconds
            rows.append([stage, seconds, busy, status_mib("VmHWM") - base])
            return result

        return run

    peaks: list[float] = []
    with tempfile.TemporaryDirectory() as folder, ExitStack() as patches:
        labels, output = Path(folder, "labels.csv"), Path(folder, "output.parquet")
        pd.DataFrame({"row": np.flatnonzero(y >= 0), "label": y[y >= 0]}).to_csv(
            labels, index=False
        )
        for stage, name in STAGES.items():
            patches.enter_context(mock.patch(name, watched(stage, resolve_name(name))))
        words = ["label", str(features), "--labels", str(labels), "-o", str(output), "-q"]
        assert watched("All", command)(words) == 0
        rows[-1][-1] = max(rows[-1][-1], max(peaks) - base)
        answers = pd.read_parquet(output)["predicted"].fillna(-1).astype(int)
    print(f"{100 * (answers == truth)[y < 0].mean():.2f}% of {n_rows:,} rows are right.")
    return pd.DataFrame(rows, columns=["Stage", "Seconds", "Busy cores", "MiB"])


def _save(path: Path, name: str, n_rows: int) -> None:
    if name.endswith(".npy"):
        X, truth = inputs.mixture(n_rows)
        np.save(path, X)
    else:
        texts, truth = inputs.documents(n_rows, 1, 1)
        pd.DataFrame({"text": texts}).to_parquet(path)
    np.save((inputs.CACHE / name).with_suffix(".truth.npy"), truth.astype(np.int8))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="?", default=1_000_000)
    parser.add_argument("--texts", action="store_true", help="label short documents")
    args = parser.parse_args()
    print(measure(args.rows, args.texts).round(1).to_string(index=False))
