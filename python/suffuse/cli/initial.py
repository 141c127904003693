"""`suffuse communities --initial`: reads the initial community of each node."""

import argparse
import re

import numpy as np

from suffuse._base.errors import InputError
from suffuse._base.wording import count
from suffuse.cli.inputs import load_side_table
from suffuse.cli.summary import Summary
from suffuse.io import texts, with_full_names
from suffuse.targets import join_nodes

_INTEGER = re.compile(r"(0|-?[1-9]\d{0,17})(\.0+)?")


def load_initial(nodes: np.ndarray, args: argparse.Namespace, summary: Summary) -> np.ndarray:
    """Each node's community in the file, or None. Lines for unknown nodes are skipped."""
    column = join_nodes(with_full_names(load_side_table(args.initial, args, summary), nodes), nodes)
    initial = np.full(len(nodes), None, object)
    for line, (row, text) in enumerate(zip(column.rows, texts(column.cells), strict=True)):
        if row < 0 or not text:
            continue
        community = int(number[1]) if (number := _INTEGER.fullmatch(text)) else text
        if initial[row] not in (None, community):
            raise InputError(
                f"{column.source} puts {column.describe_row(line)} into both {initial[row]!r} and "
                f"{community!r}",
                "a node can start in only one community",
                code="conflicting_labels",
            )
        initial[row] = community
    n_given = sum(community is not None for community in initial)
    if not n_given:
        raise InputError(
            f"{column.source} gives no node of the graph a community", code="no_labels"
        )
    note = f"{count(n_given, 'node')} as in {column.source}"
    if n_given < len(nodes):
        note += f", and {len(nodes) - n_given:,} alone"
    summary.add("Started", note)
    if len(unmatched := np.flatnonzero(column.rows < 0)):
        lines = f"{count(len(unmatched), 'line')} of {column.source}"
        summary.add(
            "Skipped",
            f"{lines} for no node of the graph: {column.describe_row(unmatched[0])} first",
        )
    return initial
