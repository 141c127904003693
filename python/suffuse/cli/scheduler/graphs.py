"""`rank` and `communities` on a cluster, and the edges that they read."""

import argparse
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np

from suffuse import distributed
from suffuse._base.errors import InputError
from suffuse._base.wording import count
from suffuse.cli.graph_inputs import describe_assumed_direction
from suffuse.cli.options import running
from suffuse.cli.scheduler.session import connected, read_parquet, tables_of
from suffuse.cli.summary import Summary
from suffuse.graph import name_two_kinds, shared_id_error
from suffuse.io import EdgeColumns, choose_columns, describe_columns, find_nodes, write_tables

_SAMPLE_ROWS = 20


def rank(args: argparse.Namespace, summary: Summary) -> None:
    """Write `node` and `score`, best first."""
    with connected(args, summary):
        edges, directed = load_edges(args, summary, assume_directed=True)
        restarts = None
        if args.personalize:
            nodes = _nodes_among(edges, args.personalize)
            if (places := find_nodes(args.personalize, nodes)).min() < 0:
                name = args.personalize[places.argmin()]
                raise InputError(
                    f"--personalize names {name!r}, which is not a node", code="unknown_node"
                )
            restarts = dict.fromkeys(nodes.tolist(), 1.0)
        scores = distributed.pagerank(
            edges,
            damping=args.damping,
            personalization=restarts,
            directed=directed,
            **running(args),
        )
        iterations = count(scores.attrs["n_iter"], "iteration")
        summary.add("Ranked", f"with damping {args.damping:g} in {iterations}")
        summary.record(n_iter=scores.attrs["n_iter"], converged=scores.attrs["converged"])
        if args.top is not None:
            scores = scores.nlargest(args.top, "score")
        ranking = scores.sort_values(["score", "node"], ascending=[False, True])
        write_tables(tables_of(ranking.persist()), args.output)
    summary.finish("node and score", args.output)


def lpa(args: argparse.Namespace, summary: Summary) -> None:
    """Write `node` and `community`."""
    with connected(args, summary):
        edges, directed = load_edges(args, summary)
        found = distributed.lpa(edges, directed=directed, **running(args))
        groups = count(found.attrs["n_communities"], "community", "communities")
        summary.add("Found", f"{groups} by lpa, with the synchronous schedule")
        summary.record(method="lpa", n_communities=found.attrs["n_communities"])
        write_tables(tables_of(found), args.output)
    summary.finish("node and community", args.output)


def load_edges(
    args: argparse.Namespace, summary: Summary, *, assume_directed: bool = False
) -> tuple[dd.DataFrame, bool]:
    """The edges under the library's column names, and whether they are directed."""
    frame = read_parquet(args.graph)
    names, weight = list(frame.columns), None if args.unweighted else args.weight or "auto"
    top = next((rows for part in frame.partitions if len(rows := part.head(_SAMPLE_ROWS))), None)
    if top is None:
        raise InputError(f"{args.graph} has no rows", code="no_rows")
    sample = [list(map(str, row)) for row in top.itertuples(index=False)]
    wanted = EdgeColumns(args.source_column, args.target_column, weight)
    used = choose_columns(args.graph, names, sample, wanted, has_header=True)
    for topic, note in describe_columns(names, used):
        summary.add(topic, note)
    headers = names[used[0]], names[used[1]]
    if args.bipartite is None and name_two_kinds(*headers):
        sources, targets = dask.compute(*(frame[name].unique() for name in headers))
        for shared in sources[sources.astype(str).isin(targets.astype(str))].tolist()[:1]:
            raise shared_id_error(headers, shared)
    roles = dict(zip((names[i] for i in used), ("source", "target", "weight"), strict=False))
    directed = assume_directed if args.directed is None else args.directed
    if args.directed is None:
        describe_assumed_direction(directed, summary)
    return frame[list(roles)].rename(columns=roles), directed


def _nodes_among(edges: dd.DataFrame, texts: Iterable[str]) -> np.ndarray:
    """The nodes that some of `texts` spell."""
    numbered = edges["source"].dtype.kind in "iuf"
    names: list[Any] = _whole_numbers(texts) if numbered else list(texts)
    ends = dask.compute(*(edges[e][edges[e].isin(names)].unique() for e in ("source", "target")))
    return np.array(sorted({*ends[0], *ends[1]}), np.int64 if numbered else object)


def _whole_numbers(texts: Iterable[str]) -> list[int]:
    """The distinct integers that `texts` spell, with or without zeros after a point."""
    numbers = set()
    for whole, _, fraction in (text.partition(".") for text in texts):
        with suppress(ValueError):
            if not fraction.strip("0") and abs(number := int(whole)) < 2**63:
                numbers.add(number)
    return sorted(numbers)
