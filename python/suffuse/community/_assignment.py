"""Reads the initial and fixed communities, and keeps their ids in the result."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse._base.errors import InputError
from suffuse.graph import Graph, NodeValues, for_nodes_of, read_node_values
from suffuse.targets import factorize_labels, plain_values


@dataclass(frozen=True)
class Assignment:
    """The communities that the user gave.

    `codes` holds each node's position in `ids`, or -1 if the node starts in a community of its own.
    `fixed` marks the nodes that may not move.
    """

    codes: NDArray[np.int32]
    fixed: NDArray[np.bool_]
    ids: NDArray[Any]

    def start(self) -> NDArray[np.int32]:
        """`codes`, with a new code for each unassigned node. Codes are below the node count."""
        alone = self.codes < 0
        return np.where(alone, np.cumsum(alone, dtype=np.int32) - 1 + len(self.ids), self.codes)

    def with_ids(self, labels: NDArray[np.int32]) -> NDArray[Any]:
        """Replace `labels`, which are numbered from 0, by the user's ids.

        A fixed node keeps its id. The other ids are matched to communities greedily, by largest
        overlap. Unmatched communities get the smallest unused integers.
        """
        given = self.codes >= 0
        if not given.any():
            return labels
        pairs = labels[given].astype(np.int64) * len(self.ids) + self.codes[given]
        pairs, which, overlaps = np.unique(pairs, return_inverse=True, return_counts=True)
        is_fixed = np.bincount(which, self.fixed[given]) > 0
        code_of: dict[int, int] = {}
        claimed = set()
        for pair in pairs[np.lexsort((-overlaps, ~is_fixed))].tolist():
            community, code = divmod(pair, len(self.ids))
            if community not in code_of and code not in claimed:
                code_of[community] = code
                claimed.add(code)
        origins = np.full(labels.max() + 1, len(self.ids))
        origins[list(code_of)] = list(code_of.values())
        return community_ids(origins, self.ids)[labels]


def community_ids(origins: NDArray[Any], ids: NDArray[Any]) -> NDArray[Any]:
    """The id of each community: `ids[origin]`, or the smallest unused integer past their end."""
    is_given = origins < len(ids)
    taken = set(ids.tolist())
    n_new = int(np.count_nonzero(~is_given))
    names = np.empty(len(origins), ids.dtype)
    names[is_given] = ids[origins[is_given]]
    if n_new:
        names[~is_given] = [n for n in range(n_new + len(ids)) if n not in taken][:n_new]
    return names


def with_sorted_ids(start: Assignment) -> Assignment:
    """The same assignment with its ids sorted, if they can be compared."""
    with suppress(TypeError):
        order = np.argsort(start.ids)
        ranks = np.append(np.argsort(order), -1).astype(np.int32)
        return Assignment(ranks[start.codes], start.fixed, start.ids[order])
    return start


def read_assignment(initial: Any, fixed: Any, graph: Graph) -> Assignment:
    """Read sequences or mappings of ids, in which None, NaN and -1 mark a free node.

    `initial` may be an earlier result. A node in both starts where `fixed` says.
    """
    initial = getattr(initial, "labels", initial)
    nodes, codes = graph.nodes, np.full(graph.n_nodes, -1, np.int32)
    is_fixed = np.zeros(graph.n_nodes, dtype=bool)
    numbers: dict[Any, int] = {}
    for argument, given in (("initial", initial), ("fixed", fixed)):
        if given is not None:
            rows, ids, positions = _read_ids(
                read_node_values(for_nodes_of(graph, given), nodes, argument), argument
            )
            known = [numbers.setdefault(name, len(numbers)) for name in plain_values(ids)]
            codes[rows] = np.array(known, np.int32)[positions]
            is_fixed[rows] = argument == "fixed"
    # An id may have lost all its nodes to `fixed`.
    used, codes[codes >= 0] = np.unique(codes[codes >= 0], return_inverse=True)
    ids = np.fromiter(numbers, dtype=object, count=len(numbers))[used]
    if all(type(name) is int and abs(name) < 2**63 for name in ids):
        ids = ids.astype(np.int64)
    return Assignment(codes, is_fixed, ids)


def _read_ids(
    targets: NodeValues, argument: str
) -> tuple[NDArray[np.intp], NDArray[Any], NDArray[Any]]:
    if targets.cells.ndim != 1:
        raise InputError(
            f"{argument} has shape {targets.cells.shape}",
            "give one id for each node",
            code="bad_shape",
            argument=argument,
        )
    ids, codes, blank = factorize_labels(targets)
    given = ~blank[codes]
    return targets.rows[given], ids[~blank], (np.cumsum(~blank) - 1)[codes[given]]
