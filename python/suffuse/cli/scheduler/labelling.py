"""`label` on a cluster."""

import argparse
from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple

import dask
import dask.dataframe as dd
import numpy as np
import pyarrow as pa

from suffuse import distributed
from suffuse._base.errors import warn
from suffuse._base.wording import count, fold
from suffuse.cli.advice import describe_checks
from suffuse.cli.inputs import describe_encoder, describe_labels, make_encoder
from suffuse.cli.known_labels import (
    check_rows_are_left,
    label_options,
    labels_of_rows,
    load_label_files,
    no_labels_error,
)
from suffuse.cli.labelled_options import is_array
from suffuse.cli.options import running
from suffuse.cli.predictions import Cutoff, basis_of
from suffuse.cli.scheduler.features import load_array
from suffuse.cli.scheduler.graphs import load_edges, nodes_among
from suffuse.cli.scheduler.session import connected, header_of, read_parquet, tables_of
from suffuse.cli.summary import Summary, describe_method
from suffuse.encoding import Encoder, is_id_name
from suffuse.io import Table, images_in, labels_of_nodes, texts, with_columns, write_tables
from suffuse.targets import Labels, review_target


class _Known(NamedTuple):
    """Some nodes or rows, among which are all that have a label."""

    nodes: np.ndarray
    labels: Labels

    def y(self) -> dict[Any, int]:
        nodes = self.nodes[self.labels.rows].tolist()
        return dict(zip(nodes, self.labels.codes.tolist(), strict=True))


def label(args: argparse.Namespace, summary: Summary) -> None:
    """Write the input's columns, `node` or `row`, then `predicted`, `confidence` and `novelty`."""
    unit, table = "row" if args.graph is None else "node", None
    kind = "features" if args.graph is None else "edges"
    data: Any
    with connected(args, summary):
        keywords = {"k": args.k, "metric": args.metric or "euclidean"}
        keywords["neighbors"] = "exact" if args.exact else "auto"
        files = load_label_files(args, summary)
        if args.graph is not None:
            data, directed = load_edges(args, summary)
            known, keywords = _of_nodes(files, data, args), {"directed": directed}
        elif is_array(args):
            data = _encode(make_encoder(args), load_array(args, summary), args.data, summary)
            labels = labels_of_rows(files, Table(args.data, pa.table({})), data.n_rows, args)
            known = _Known(np.arange(data.n_rows), labels)
        elif images_in(args.data):
            args.usage_error("a folder of images has no distributed form; leave out --scheduler")
        else:
            table = read_parquet(args.data, dtype_backend="pyarrow")
            header = header_of(table, args.data)
            known, target = _of_rows(files, table, header, args)
            data = _encode(make_encoder(args, header, target), table, args.data, summary)
        if not (y := known.y()):
            raise no_labels_error(known.labels, unit, args)
        check_rows_are_left(known.labels, len(known.nodes), args)
        describe_labels(known.labels, summary, unit)
        checks, suggested = (known.nodes[known.labels.rows_with(p)] for p in ("check", "learn"))
        keywords |= {"checks": checks.tolist(), "suggested": suggested.tolist(), **running(args)}
        result = distributed.label(data, y, kind=kind, unlabeled=-1, **keywords)
        facts: Any = SimpleNamespace(**result.attrs)
        if facts.recall is not None:
            summary.add("Searched", f"with a recall of {facts.recall:.1%}")
        describe_method(facts, summary, basis_of(known.labels))
        calibration = facts.assessment.calibration
        cutoff = Cutoff(args.min_confidence, args.precision, calibration, len(checks))
        is_sure = cutoff.passes(result["confidence"]) | result["node"].isin(list(y))
        result = result.assign(shown=result["reached"] & is_sure)
        _describe(result, len(y), unit, cutoff, summary)
        describe_checks(known.labels, unit, args, summary)
        parts = (_predicted(part, unit, known.labels) for part in tables_of(result))
        write_tables(parts if table is None else _beside(tables_of(table), parts), args.output)
    summary.finish("predicted, confidence and novelty", args.output)


def _encode(encoder: Encoder, data: Any, name: str, summary: Summary) -> Any:
    encoded = distributed.encode_blocks(encoder, data, name)
    describe_encoder(encoder, summary)
    return encoded


def _of_nodes(files: list[Table], edges: dd.DataFrame, args: argparse.Namespace) -> _Known:
    names = {text for file in files for column in file.data.columns for text in texts(column)}
    nodes = nodes_among(edges, names)
    return _Known(nodes, labels_of_nodes(files, nodes, label_options(args)))


def _of_rows(
    files: list[Table], table: dd.DataFrame, header: Table, args: argparse.Namespace
) -> tuple[_Known, str | None]:
    """Of the table, only the ids and the columns that the labels name come to this process."""
    named = {fold(args.target or "")}
    for file in files:
        tops = [text for column in file.data.columns for text in texts(column[:1])]
        named |= set(map(fold, [*file.data.column_names, *tops]))
        if review_target(file) is not None:  # Its fingerprints are of whole rows.
            named |= set(map(fold, header.data.column_names))
    n_rows, columns = len(table), []
    for name in header.data.column_names:
        is_needed = fold(name) in named or (files and is_id_name(name))
        columns.append(pa.array(table[name].compute()) if is_needed else pa.nulls(n_rows))
    part = Table(header.name, pa.table(columns, header.data.column_names))
    labels = labels_of_rows(files, part, n_rows, args)
    return _Known(np.arange(n_rows), labels), labels.column


def _describe(
    result: dd.DataFrame, n_given: int, unit: str, cutoff: Cutoff, summary: Summary
) -> None:
    reached = result["reached"]
    n_all, n_reached, n_shown = map(
        int, dask.compute(reached.size, reached.sum(), result["shown"].sum())
    )
    n_new, n_doubtful = n_shown - n_given, n_reached - n_shown
    summary.record(n_predicted=n_new, n_doubtful=n_doubtful, n_unreached=n_all - n_reached)
    summary.add("Labelled", count(n_new, f"more {unit}"))
    cutoff.describe(n_new, n_doubtful, unit, summary)
    if n_reached < n_all:
        warn(
            f"no label reached {count(n_all - n_reached, unit)}, left empty",
            "label some of them",
            code="unreached_rows",
        )


def _predicted(part: pa.Table, unit: str, labels: Labels) -> pa.Table:
    codes = np.where(part["shown"], part["label"].fill_null(-1), -1)
    confidence, novelty = (np.asarray(part[name]).round(4) for name in ("confidence", "novelty"))
    return pa.table(
        {
            unit: part["node"],
            "predicted": labels.arrow_classes.take(pa.array(codes, mask=codes < 0)),
            "confidence": pa.array(confidence, mask=~np.asarray(part["reached"])),
            "novelty": novelty,
        }
    )


def _beside(inputs: Iterable[pa.Table], results: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Each part of the input with the results of its rows, which come in parts of other sizes."""
    waiting = next(results)
    for part in inputs:
        while len(waiting) < len(part):
            waiting = pa.concat_tables([waiting, next(results)])
        own, waiting = waiting[: len(part)], waiting[len(part) :]
        part = with_columns(part, {name: own[name] for name in ("predicted", "confidence")})
        yield with_columns(part, {"novelty": own["novelty"]})
