"""The first pass over the edges: it checks every row and finds the nodes."""

import os
from dataclasses import dataclass
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask import delayed
from distributed import Client
from numpy.typing import NDArray

from suffuse._base.errors import InputError, InputTypeError
from suffuse.distributed._cluster import Sized, find_client
from suffuse.distributed._parquet import read_parquet
from suffuse.graph import Names, as_names, distinct_names, factorize_edges, index_of, look_up

_ENDS = ("source", "target")
_PARTITION_BYTES = "32MiB"
# This many edges of each partition are sampled to balance the blocks.
_SAMPLE = 512
_FAN_IN = 8
_SLOTS_PER_NODE = 8


@dataclass(frozen=True)
class PartitionSummary:
    """The size of one partition of edges, a sample of its ends, and its first bad row."""

    n_rows: int
    largest_weight: float = 0.0
    sample: tuple[Names, Names] | None = None
    error: InputError | None = None


@dataclass(frozen=True)
class CheckedEdges:
    """Edges that passed the checks. `partitions` are delayed, and are read again when needed."""

    client: Client
    partitions: list[Any]
    summaries: list[PartitionSummary]
    nodes: Names
    weighted: bool


class Numbering(Sized):
    """Maps the names of nodes to their positions."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self.table = self.order = self.index = None
        if names.dtype != np.int64 or len(names) == 0:
            self.index = index_of(names)
        elif names.min() >= 0 and names.max() < _SLOTS_PER_NODE * len(names):
            self.table = np.zeros(names.max() + 1, np.uint32)
            self.table[names] = np.arange(len(names))
        else:
            self.order = np.argsort(names)

    def positions(self, column: Any) -> NDArray[np.uint32]:
        """The positions of names that are known to be nodes."""
        if self.table is not None and column.dtype.kind in "iu":
            return self.table[np.asarray(column)]
        codes, distinct = pd.factorize(column)
        names = as_names("edges", distinct)
        if self.index is not None:
            places = look_up(self.index, names, "an edge")
        elif self.table is not None:
            places = self.table[names.astype(np.int64)]
        elif self.order is not None:
            ranks = np.searchsorted(self.names, names.astype(np.int64), sorter=self.order)
            places = self.order[ranks]
        return places.astype(np.uint32)[codes]


def read_frame(argument: str, given: Any) -> Any:
    """A Dask data frame as it is, or that of a Parquet file or folder."""
    if isinstance(given, str | os.PathLike):
        return read_parquet(
            os.fspath(given), blocksize=_PARTITION_BYTES, split_row_groups="adaptive"
        )
    if not isinstance(given, dd.DataFrame):
        raise InputTypeError(
            f"{argument} must be a Dask data frame or a Parquet path, not {type(given).__name__}",
            code="bad_type",
        )
    return given


def _with_ends_of_one_type(frame: Any) -> Any:
    """If one end is text, make both text. Otherwise 1 and "1" would be two nodes."""
    types = [getattr(frame[end].dtype, "categories", frame[end]).dtype for end in _ENDS]
    if sum(kind.kind in "iu" for kind in types) != 1 or any(kind.kind == "f" for kind in types):
        return frame
    return frame.astype(dict.fromkeys(_ENDS, "string"))


def check_edges(edges: Any, client: Any = None, nodes: Any = None) -> CheckedEdges:
    """Check every edge, and name the nodes in the order of `Graph.from_edges`."""
    frame = read_frame("edges", edges)
    for end in _ENDS:
        if end not in frame.columns:
            raise InputError(
                f"edges has no column {end!r}, only {list(frame.columns)}",
                "it needs source, target and perhaps weight",
                code="missing_column",
                column=end,
            )
    if frame is not edges:
        frame = _with_ends_of_one_type(frame)
    weighted = "weight" in frame.columns
    if weighted and frame["weight"].dtype.kind not in "biuf":
        raise InputTypeError(
            f"the column weight holds {frame['weight'].dtype}",
            "it must hold numbers",
            code="not_numeric",
        )
    nodes = None if nodes is None else distinct_names("nodes", nodes)
    client = find_client(client)
    partitions = frame[[*_ENDS, "weight"] if weighted else [*_ENDS]].to_delayed()
    results = [delayed(_summarize, nout=2)(partition) for partition in partitions]
    names = [result[1] for result in results]
    while len(names) > 1:
        groups = range(0, len(names), _FAN_IN)
        names = [delayed(_merge)(names[first : first + _FAN_IN]) for first in groups]
    *summaries, ends = client.compute([*(result[0] for result in results), names[0]], sync=True)
    first_row = 0
    for summary in summaries:
        if (error := summary.error) is not None:
            row = first_row + error.row
            raise InputError(
                f"row {row} of edges: {error.problem}", error.remedy, code=error.code, row=row
            )
        first_row += summary.n_rows
    found = _in_order(ends)
    if nodes is not None:
        _check_listed(found, nodes)
    return CheckedEdges(client, partitions, summaries, found if nodes is None else nodes, weighted)


def count_edges(edges: CheckedEdges) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The number and the total weight of each node's distinct edges, out and in."""
    numbering = delayed(Numbering(edges.nodes), traverse=False)
    largest = max(summary.largest_weight for summary in edges.summaries) or 1.0
    parts = [delayed(_numbered)(part, numbering, largest) for part in edges.partitions]
    frame = dd.from_delayed(parts, {"source": "uint32", "target": "uint32", "weight": "float64"})
    distinct = frame.drop_duplicates(list(_ENDS))
    sums = [distinct.groupby(end).size() for end in _ENDS]
    sums += [(frame if edges.weighted else distinct).groupby(end)["weight"].sum() for end in _ENDS]
    table = np.zeros((len(edges.nodes), len(sums)))
    for column, own in zip(table.T, edges.client.compute(sums, sync=True), strict=True):
        column[own.index] = own
    return table[:, :2], table[:, 2:]


def _numbered(partition: pd.DataFrame, numbering: Numbering, largest: float) -> pd.DataFrame:
    weights = weights_of(partition)
    frame = pd.DataFrame({end: numbering.positions(partition[end]) for end in _ENDS})
    frame["weight"] = 1.0 if weights is None else weights / largest
    return frame[frame["weight"] > 0]


def weights_of(partition: pd.DataFrame) -> NDArray[np.float64] | None:
    """The column of weights, with NaN for a missing one."""
    if "weight" not in partition:
        return None
    return partition["weight"].to_numpy(np.float64, na_value=np.nan)


def _summarize(partition: pd.DataFrame) -> tuple[PartitionSummary, list[Names]]:
    """The summary, and the distinct sources and targets if the partition has valid edges."""
    weights = weights_of(partition)
    error = _first_error(partition, weights)
    if error is not None or partition.empty:
        return PartitionSummary(len(partition), error=error), []
    sample = partition.iloc[:: -(-len(partition) // _SAMPLE)]
    summary = PartitionSummary(
        len(partition),
        1.0 if weights is None else float(weights.max()),
        (np.array(sample["source"]), np.array(sample["target"])),
    )
    return summary, [as_names(end, partition[end].unique()) for end in _ENDS]


def _first_error(partition: pd.DataFrame, weights: NDArray[Any] | None) -> InputError | None:
    lacks_end = (partition["source"].isna() | partition["target"].isna()).to_numpy()
    is_bad = lacks_end if weights is None else lacks_end | ~(np.isfinite(weights) & (weights >= 0))
    if not is_bad.any():
        return None
    row = int(is_bad.argmax())
    edge = tuple(partition[end].iloc[row : row + 1].tolist()[0] for end in _ENDS)
    if weights is None or lacks_end[row]:
        return InputError(
            f"edge {edge} lacks an end", "an edge needs both", code="missing_node_name", row=row
        )
    return InputError(
        f"edge {edge} has weight {weights[row]}",
        "weights must be finite and not negative",
        code="bad_weight",
        row=row,
    )


def _merge(parts: list[list[Names]]) -> list[Names]:
    return [pd.unique(np.concatenate(end)) for end in zip(*filter(None, parts), strict=True)]


def _in_order(ends: list[Names]) -> Names:
    if not ends:
        return np.empty(0, np.int64)
    length = max(map(len, ends))
    sources, targets = (np.resize(end, length) for end in ends)
    return factorize_edges(sources, targets)[0]


def _check_listed(found: Names, nodes: Names) -> None:
    for name in found[~pd.Index(found).isin(nodes)][:1].tolist():
        raise InputError(f"an edge names {name!r}, which is not a node", code="unknown_node")
