"""`label` on a cluster."""

import argparse
from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa

from suffuse import distributed
from suffuse._checks import warn
from suffuse._wording import count
from suffuse.cli.inputs import describe_encoder, describe_labels, load_table, make_encoder
from suffuse.cli.labelled_options import is_array
from suffuse.cli.options import running
from suffuse.cli.scheduler.features import load_array
from suffuse.cli.scheduler.graphs import load_edges, nodes_among, whole_numbers
from suffuse.cli.scheduler.session import connected, header_of, read_parquet, tables_of
from suffuse.cli.summary import Summary, describe_method
from suffuse.encoding import Encoder
from suffuse.io import Labels, column_labels, node_labels, with_columns, write_tables


class _Known(NamedTuple):
    """Some nodes or rows, among which are all that have a label."""

    nodes: np.ndarray
    labels: Labels

    def y(self) -> dict[Any, int]:
        given = self.labels.codes >= 0
        return dict(zip(self.nodes[given].tolist(), self.labels.codes[given].tolist(), strict=True))


def label(args: argparse.Namespace, summary: Summary) -> None:
    """Write the input's columns, or `node` or `row`, and then `predicted` and `confidence`."""
    unit, table = "row" if args.graph is None else "node", None
    kind = "features" if args.graph is None else "edges"
    data: Any
    with connected(args, summary):
        keywords = {"k": args.k, "metric": args.metric or "euclidean"}
        keywords["neighbors"] = "exact" if args.exact else "auto"
        if args.graph is not None:
            data, directed = load_edges(args, summary)
            known, keywords = _from_file(args, summary, data), {"directed": directed}
        elif is_array(args):
            data = _encode(make_encoder(args), load_array(args, summary), args.data, summary)
            known = _from_file(args, summary)
        else:
            table, target = read_parquet(args.data, dtype_backend="pyarrow"), None
            header = header_of(table, args.data)
            if args.target is None:
                known = _from_file(args, summary)
            else:
                target = table.columns[header.position(args.target)]
                known = _from_column(table[target], args)
            data = _encode(make_encoder(args, header, target), table, args.data, summary)
        if not (y := known.y()):
            place = args.labels or f"column {args.target!r}"
            raise ValueError(f"{place} has no labels; label at least one {unit} of each class")
        describe_labels(known.labels, summary, unit)
        result = distributed.label(data, y, kind=kind, **keywords, **running(args))
        _describe(result, len(y), unit, args, summary)
        parts = (_predicted(part, unit, known.labels, args) for part in tables_of(result))
        write_tables(parts if table is None else _beside(tables_of(table), parts), args.output)
    summary.finish("predicted and confidence", args.output)


def _encode(encoder: Encoder, data: Any, name: str, summary: Summary) -> Any:
    encoded = distributed.encode_blocks(encoder, data, name)
    describe_encoder(encoder, summary)
    return encoded


def _from_file(
    args: argparse.Namespace, summary: Summary, edges: dd.DataFrame | None = None
) -> _Known:
    file = load_table(args.labels, args, summary, header=False)
    cells = (column.cast(pa.string()).drop_null().to_pylist() for column in file.data.columns)
    texts = {text.strip() for column in cells for text in column}
    nodes = np.array(whole_numbers(texts), np.int64) if edges is None else nodes_among(edges, texts)
    return _Known(nodes, node_labels(file, nodes, args.unlabeled))


def _from_column(column: dd.Series, args: argparse.Namespace) -> _Known:
    """Only the distinct cells, and then the labelled rows, come to this process."""
    distinct = column.dropna().unique().compute()
    cells = pa.chunked_array(pa.array(distinct))
    kinds = column_labels(cells, f"column {column.name!r}", args.unlabeled)
    code_of = dict(zip(distinct, kinds.codes.tolist(), strict=True))
    parts = dask.compute(*(dask.delayed(_labelled)(part, code_of) for part in column.to_delayed()))
    lengths, rows, codes = zip(*parts, strict=True)
    whole = [own + start for own, start in zip(rows, np.cumsum([0, *lengths]), strict=False)]
    return _Known(
        np.concatenate(whole), Labels(np.concatenate(codes), kinds.classes, kinds.markers)
    )


def _labelled(cells: pd.Series, code_of: dict[Any, int]) -> tuple[int, np.ndarray, np.ndarray]:
    codes = np.array([code_of.get(cell, -1) for cell in cells.tolist()], np.int64)
    return len(codes), np.flatnonzero(codes >= 0), codes[codes >= 0]


def _describe(
    result: dd.DataFrame, n_given: int, unit: str, args: argparse.Namespace, summary: Summary
) -> None:
    reached = result["reached"]
    doubtful = reached & (result["confidence"].round(4) < (args.min_confidence or 0))
    n_all, n_reached, n_doubtful = map(
        int, dask.compute(reached.size, reached.sum(), doubtful.sum())
    )
    facts: Any = SimpleNamespace(**result.attrs)
    if facts.recall is not None:
        summary.add("Searched", f"with a recall of {facts.recall:.1%}")
    describe_method(facts, summary)
    n_new = n_reached - n_doubtful - n_given
    summary.record(n_predicted=n_new, n_doubtful=n_doubtful, n_unreached=n_all - n_reached)
    summary.add("Labelled", count(n_new, f"more {unit}"))
    if args.min_confidence is not None:
        left = count(n_doubtful, unit)
        summary.add("Doubtful", f"{left} below {args.min_confidence:g}, left empty")
    if n_reached < n_all:
        warn(f"no label reached {count(n_all - n_reached, unit)}, left empty; label some of them")


def _predicted(part: pa.Table, unit: str, labels: Labels, args: argparse.Namespace) -> pa.Table:
    reached, confidence = np.asarray(part["reached"]), np.asarray(part["confidence"]).round(4)
    sure = reached & (confidence >= (args.min_confidence or 0))
    predicted = labels.decode(np.where(sure, np.asarray(part["label"].fill_null(-1)), -1))
    columns = [part["node"], predicted, pa.array(confidence, mask=~reached)]
    return pa.table(columns, names=[unit, "predicted", "confidence"])


def _beside(inputs: Iterable[pa.Table], results: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Each part of the input with the results of its rows, which come in parts of other sizes."""
    waiting = next(results)
    for part in inputs:
        while len(waiting) < len(part):
            waiting = pa.concat_tables([waiting, next(results)])
        own, waiting = waiting[: len(part)], waiting[len(part) :]
        yield with_columns(part, {name: own[name] for name in ("predicted", "confidence")})
