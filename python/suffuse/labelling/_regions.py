"""Cut a graph into well-knit regions, and find typical nodes in each."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._base.runtime import Runtime
from suffuse.graph import Graph

_MAX_ATTEMPTS = 6
# As the logarithm of a ratio: the number of regions need only be about right.
_NEAR_ENOUGH = 0.2
# The number of communities grows a little more slowly than the resolution.
_STEP_POWER = 1.3
_LEAST_NARROWING = 0.4
_WALK_STEPS = 12
# Each round walks the whole graph, so later ones take several nodes from a region.
_SINGLE_ROUNDS = 4


def find_regions(
    graph: Graph, sizes: NDArray[np.float64], wanted: float, seed: int, runtime: Runtime
) -> NDArray[np.intp]:
    """Each node's community, at a resolution that cuts `sizes` into about `wanted` equal parts."""
    components = graph.components()
    # Components that are smaller than a region stay whole, and would only distort the count.
    large = np.bincount(components, sizes)[components] * wanted > sizes.sum()
    if not large.any():
        return components.astype(np.intp)
    shares = sizes * large / sizes[large].sum()
    resolution, attempts, low, high = wanted / 4, [], 0.0, math.inf
    for _ in range(_MAX_ATTEMPTS):
        regions = _leiden(graph, resolution, seed, runtime)
        # The sum of squared shares is one over the count, if the regions are equal.
        shortfall = wanted * float(np.square(np.bincount(regions, shares)).sum())
        attempts.append((abs(math.log(shortfall)), regions))
        if attempts[-1][0] < _NEAR_ENOUGH:
            break
        low, high = (resolution, high) if shortfall > 1 else (low, resolution)
        resolution *= shortfall**_STEP_POWER
        if low > 0 and high < math.inf:
            # Where the number grows steeply, whole steps would swing from side to side.
            margin = (high / low) ** _LEAST_NARROWING
            resolution = min(max(resolution, low * margin), high / margin)
    return min(attempts, key=lambda attempt: attempt[0])[1].astype(np.intp)


def typical_nodes(
    graph: Graph, regions: NDArray[np.intp], labelled: NDArray[np.bool_], asked: NDArray[np.intp]
) -> NDArray[np.intp]:
    """A different unlabelled node for each region in `asked`, which may name one several times.

    A node is typical if short walks that stay within its region tend to end on it. It counts for
    less, the more readily a walk from it meets a labelled node or an earlier choice.
    """
    walk = _walk_within(graph, regions)
    arrivals = _after_steps(walk.T, np.ones(graph.n_nodes))
    turns = turns_within(asked)
    chosen, taken = np.empty(len(asked), dtype=np.intp), labelled.copy()
    done = 0
    while done <= turns.max():
        end = done + 1 if done < _SINGLE_ROUNDS else 2 * done
        now = (done <= turns) & (turns < end)
        free = np.flatnonzero(~taken & np.isin(regions, asked[now]))
        merit = arrivals[free] * _remoteness(walk, regions, taken)[free]
        ranked = free[np.lexsort((-without_noise(merit), regions[free]))]
        chosen[now] = ranked[np.searchsorted(regions[ranked], asked[now]) + turns[now] - done]
        taken[chosen[now]] = True
        done = end
    return chosen


def turns_within(groups: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each entry, the number of equal ones before it."""
    order = np.argsort(groups, kind="stable")
    turns = np.empty(len(groups), dtype=np.intp)
    turns[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return turns


def without_noise(scores: NDArray[np.float64]) -> NDArray[np.float32]:
    """Scores in which rounding errors no longer break ties."""
    return scores.astype(np.float32)


def _leiden(graph: Graph, resolution: float, seed: int, runtime: Runtime) -> NDArray[np.int32]:
    """One pass of the kernel itself, as rough regions are enough."""
    levels, _, _ = _core.community.maximize_modularity(
        graph.csr,
        graph.directed,
        None,
        leiden=(1, 1),
        resolution=resolution,
        at_random=False,
        max_size=None,
        seed=seed,
        runtime=runtime,
    )
    return levels[-1]


def _walk_within(graph: Graph, regions: NDArray[np.intp]) -> sparse.csr_array:
    """A random walk's transitions, less those that leave a region."""
    walk = graph.to_scipy().copy()
    counts = np.diff(walk.indptr)
    walk.data /= np.repeat(walk.max(axis=1).toarray().ravel(), counts)  # Sums could overflow.
    walk.data /= np.repeat(walk.sum(axis=1), counts)
    narrow = regions.astype(np.int32)
    walk.data[np.repeat(narrow, counts) != narrow[walk.indices]] = 0
    walk.eliminate_zeros()
    return walk


def _after_steps(walk: sparse.sparray, values: NDArray[np.float64]) -> NDArray[np.float64]:
    for _ in range(_WALK_STEPS):
        # Half stays in place, or a walk on a bipartite graph would swing between its sides.
        values = (values + walk @ values) / 2
    return values


def _remoteness(
    walk: sparse.csr_array, regions: NDArray[np.intp], taken: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """1 far from the `taken` nodes, falling to 0 where a region is nearest to them."""
    if not taken.any():
        return np.ones(len(taken))
    nearness = _after_steps(walk, taken.astype(np.float64))
    nearest = np.full(regions.max() + 1, np.finfo(np.float64).tiny)
    np.maximum.at(nearest, regions, nearness)
    return 1 - without_noise(nearness / nearest[regions]).astype(np.float64)
