"""Reads communities from labels, mappings, sets of nodes or results."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse._base.checks import check_integer
from suffuse._base.errors import InputError, InputTypeError
from suffuse.graph import (
    Graph,
    Names,
    as_names,
    counts_up,
    factorize,
    factorize_edges,
    first_missing,
    for_nodes_of,
    is_indexed_by_name,
)


@dataclass(frozen=True)
class Memberships:
    """The node named `members[i]` belongs to the community numbered `communities[i]`."""

    members: Names
    communities: NDArray[np.intp]
    n_communities: int
    # Whether the members are only positions in a sequence of labels, and not names.
    is_positional: bool = False

    def positions_in(self, graph: Graph, argument: str) -> NDArray[np.intp]:
        """The position of each member among the graph's nodes."""
        if np.array_equal(self.members, graph.nodes):
            return np.arange(graph.n_nodes)
        return graph.positions(self.members, argument)

    def matrix(self, positions: NDArray[Any], n_nodes: int) -> sparse.csr_array:
        """A row for each community, with a 1 at the position of each member."""
        entries = (np.ones(len(positions), np.int64), (self.communities, positions))
        matrix = sparse.csr_array(entries, shape=(self.n_communities, n_nodes))
        matrix.data[:] = 1  # A member that is listed twice counts once.
        return matrix


def read_memberships(argument: str, value: Any, nodes: Names | None) -> Memberships:
    """Read a result, a mapping, sets of nodes, or one label for each of `nodes` (else 0, 1...)."""
    if hasattr(value, "nodes") and hasattr(value, "labels"):
        return _from_labels(argument, value.labels, value.nodes)
    if hasattr(value, "nodes") and hasattr(value, "communities"):
        return _from_groups(argument, [value.nodes[group] for group in value.communities])
    if isinstance(value, Mapping):
        return _from_labels(argument, list(value.values()), as_names(argument, value.keys()))
    if nodes is not None and is_indexed_by_name(value, nodes):
        return _from_labels(argument, value, as_names(argument, value.index))
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise InputTypeError(
            f"{argument} must be one label for each node, a mapping from node to label, "
            f"a list of sets of nodes or a result, not {value!r}",
            code="bad_type",
            argument=argument,
        )
    items = as_names(argument, value)
    if _are_groups(items, nodes):
        return _from_groups(argument, items.tolist())
    return _from_labels(argument, items, nodes)


def read_partition(graph: Graph, labels: Any) -> NDArray[np.int32]:
    """Each node's community as a code. Raises an error unless each node has exactly one."""
    found = read_memberships("labels", for_nodes_of(graph, labels), graph.nodes)
    positions = found.positions_in(graph, "labels")
    codes = np.full(graph.n_nodes, -1, np.int32)
    codes[positions] = found.communities
    for invalid, problem in (
        (np.flatnonzero(codes < 0), "no community"),
        (positions[codes[positions] != found.communities], "several communities"),
    ):
        if len(invalid):
            node = graph.nodes.item(invalid[0])
            raise InputError(
                f"labels puts node {node!r} in {problem}",
                "each needs exactly one",
                code="not_a_partition",
                row=int(invalid[0]),
            )
    return codes


def read_covers(
    first: Any, second: Any, n_nodes: int | None, arguments: tuple[str, str] = ("first", "second")
) -> list[sparse.csr_array]:
    """Each cover as a matrix of its non-empty communities by the nodes of both covers."""
    results = [cover for cover in (first, second) if hasattr(cover, "nodes")]
    nodes = results[0].nodes if results else None
    found = []
    for argument, cover in zip(arguments, (first, second), strict=True):
        if nodes is not None:
            _check_unambiguous_index(argument, cover, nodes)
        found.append(read_memberships(argument, cover, nodes))
    found = [
        _align_by_index(first, found[0], second, found[1]),
        _align_by_index(second, found[1], first, found[0]),
    ]
    if all(cover.is_positional for cover in found):
        lengths = [len(cover.members) for cover in found]
        if lengths[0] != lengths[1]:
            raise InputError(
                f"{arguments[1]} has {lengths[1]} labels, but {arguments[0]} has {lengths[0]}",
                code="length_mismatch",
                argument=arguments[1],
            )
    parts = [cover.members for cover in found] + [as_names("nodes", r.nodes) for r in results]
    same_dtype = len({part.dtype for part in parts}) == 1
    members = np.concatenate(parts, dtype=None if same_dtype else object)
    names, positions, _ = factorize_edges(members, members)
    n = len(names) if n_nodes is None else check_integer("n_nodes", n_nodes, len(names), 2**31 - 1)
    places = np.split(positions, np.cumsum([len(cover.members) for cover in found]))
    matrices = [cover.matrix(place, n) for cover, place in zip(found, places, strict=False)]
    return [matrix[np.diff(matrix.indptr) > 0] for matrix in matrices]


def _check_unambiguous_index(argument: str, cover: Any, nodes: Names) -> None:
    """Reject a shuffled index if the result's nodes 0, 1, ... could be names or positions."""
    if counts_up(nodes) and is_indexed_by_name(cover, nodes) and not counts_up(cover.index.values):
        raise InputError(
            f"the index of {argument} lists the result's nodes in another order",
            f"pass {argument}.to_dict() to go by index, or {argument}.to_numpy() to go by position",
            code="ambiguous_index",
            argument=argument,
        )


def _align_by_index(cover: Any, found: Memberships, other: Any, named: Memberships) -> Memberships:
    """Match a pandas series by its index, if the `other` cover names the same nodes."""
    if not (found.is_positional and hasattr(cover, "iloc")):
        return found
    index = as_names("index", cover.index)
    if hasattr(other, "iloc"):
        is_shared = is_indexed_by_name(other, index) and len(other) == len(index)
    else:
        is_shared = not named.is_positional and {*named.members.tolist()} <= {*index.tolist()}
    return replace(found, members=index) if is_shared and cover.index.is_unique else found


def _are_groups(items: Names, nodes: Names | None) -> bool:
    if len(items) == 0:
        return True
    if items.dtype != object:
        return False
    kinds = set(map(type, items))
    if kinds == {tuple} and nodes is not None and len(items) == len(nodes):
        return False
    return all(issubclass(kind, Collection) and not issubclass(kind, str | bytes) for kind in kinds)


def _from_groups(argument: str, groups: list[Any]) -> Memberships:
    lists = [group.tolist() if isinstance(group, np.ndarray) else group for group in groups]
    members = as_names(argument, [member for group in lists for member in group])
    sizes = np.array([len(group) for group in lists], np.intp)
    return Memberships(members, np.repeat(np.arange(len(lists)), sizes), len(lists))


def _from_labels(argument: str, values: Any, nodes: Names | None) -> Memberships:
    labels = as_names(argument, values)
    is_positional = nodes is None
    if nodes is None:
        nodes = np.arange(len(labels))
    if len(labels) != len(nodes):
        raise InputError(
            f"{argument} has {len(labels)} labels for {len(nodes)} nodes",
            "give one for each node, or a list of sets of nodes",
            code="length_mismatch",
            argument=argument,
        )
    distinct, codes = factorize(argument, labels, sort=True)
    if missing := first_missing(distinct, codes):
        row, label = missing
        raise InputError(
            f"{argument} is {label!r} at node {nodes.item(row)!r}",
            "it needs a community",
            code="missing_values",
            row=row,
            argument=argument,
        )
    return Memberships(nodes, codes, len(distinct), is_positional)
