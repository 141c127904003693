"""Reading an edge list from text into a graph."""

from pathlib import Path

import inputs
import numpy as np
import pyarrow as pa
import pyarrow.csv
from contest import Comparison, Implementation, Settings
from scipy import sparse

import suffuse as sf


def read_edges(settings: Settings) -> Comparison:
    path = inputs.cached(f"rmat-{settings.scale:g}.tsv", lambda draft: _save(draft, settings.scale))

    def ours(_: int) -> int:
        return sf.read_graph(path, directed=True, n_jobs=settings.threads).n_edges

    def peer(_: int) -> int:
        table = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(column_names=["source", "target"]),
            pyarrow.csv.ParseOptions(delimiter="\t"),
        )
        source, target = (column.to_numpy() for column in table.columns)
        shape = (max(source.max(), target.max()) + 1,) * 2
        return sparse.csr_array((np.ones(len(source)), (source, target)), shape).nnz

    def millions(n_edges: int, _: int) -> float:
        return n_edges / 1e6

    return Comparison(
        Implementation(ours, millions, lambda: sf.read_graph),
        Implementation(peer, millions, lambda: pa.set_cpu_count(settings.threads)),
        "pyarrow",
        "read_csv, then SciPy CSR",
        "million edges",
    )


def _save(path: Path, scale: float) -> None:
    source, target = inputs.rmat(scale)
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t")
    pyarrow.csv.write_csv(pa.table({"source": source, "target": target}), path, options)


JOBS = {"read-edges": read_edges}
