"""The communities that a user starts from or fixes, and their ids in the result."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffuse.graph import Graph, NodeValues, for_nodes_of, read_node_values
from suffuse.targets import factorize_labels, plain_values


@dataclass(frozen=True)
class Assignment:
    """Each node's position in `ids`, or -1 if it starts alone, and whether it must stay there."""

    codes: NDArray[np.int32]
    fixed: NDArray[np.bool_]
    ids: NDArray[Any]

    def start(self) -> NDArray[np.int32]:
        """`codes`, with a new code for each node that starts alone. All are below their count."""
        alone = self.codes < 0
        return np.where(alone, np.cumsum(alone, dtype=np.int32) - 1 + len(self.ids), self.codes)

    def name(self, labels: NDArray[np.int32]) -> NDArray[Any]:
        """`labels`, dense from 0, with the given ids.

        A fixed node keeps its id. Any other id goes to the community that has most of its nodes
        and no better claim. The rest get the lowest whole numbers that were not given.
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
        communities, kept = list(code_of), self.ids[list(code_of.values())]
        is_free = np.ones(labels.max() + 1, dtype=bool)
        is_free[communities] = False
        taken = set(self.ids.tolist())
        numbers = [number for number in range(len(is_free) + len(taken)) if number not in taken]
        dtype = np.promote_types(kept.dtype, np.int32) if kept.dtype.kind in "if" else object
        names = np.empty(len(is_free), dtype)
        names[communities], names[is_free] = kept, numbers[: is_free.sum()]
        return names[labels]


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
            rows, ids, positions = _read(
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


def _read(
    targets: NodeValues, argument: str
) -> tuple[NDArray[np.intp], NDArray[Any], NDArray[Any]]:
    if targets.cells.ndim != 1:
        raise ValueError(f"{argument} has shape {targets.cells.shape}; give one id for each node")
    ids, codes, blank = factorize_labels(targets)
    given = ~blank[codes]
    return targets.rows[given], ids[~blank], (np.cumsum(~blank) - 1)[codes[given]]
