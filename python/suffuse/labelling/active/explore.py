"""Chooses rows that are typical of the parts of the graph that need labels most.

The graph is split into about one community for each label, given or asked for. A community gets
suggestions according to how much its rows need a label and how few labels it has.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffuse import _core
from suffuse._base.arrays import rank_within
from suffuse._base.runtime import Runtime
from suffuse.graph import Graph
from suffuse.labelling.data.backend import Matrix, Positions
from suffuse.labelling.data.dataset import Dataset

# Communities are counted as if of equal size. As they are not, this gives about one each.
_COMMUNITIES_PER_LABEL = 0.8
# With more communities than this for each suggestion, neighbouring ones would be chosen together.
_MAX_COMMUNITIES_EACH = 8
_MAX_ATTEMPTS = 6
# The number of communities may be off by this log ratio.
_TOLERANCE = 0.2
# The number of communities grows a little more slowly than the resolution.
_STEP_POWER = 1.3
_MIN_NARROWING = 0.4
_WALK_STEPS = 12
# Each round walks the whole graph, so later rounds take several nodes from a community.
_SINGLE_ROUNDS = 4


def explore(
    dataset: Dataset,
    labelled: Positions,
    taken: Positions,
    needs: Matrix,
    n: int,
    seed: int,
    runtime: Runtime,
) -> Positions:
    """The best `n` nodes not `taken`, given how much each node's rows need a label near them."""
    graph, sizes = dataset.graph, dataset.n_rows.astype(float)
    has_label, is_taken = (np.isin(np.arange(graph.n_nodes), each) for each in (labelled, taken))
    wanted = min(_COMMUNITIES_PER_LABEL * (n + len(labelled)), _MAX_COMMUNITIES_EACH * n)
    communities = _find_communities(graph, sizes, wanted, seed, runtime)
    need = np.bincount(communities, sizes * ~has_label * needs)

    # A community's error is taken to fall as 1 / (labels + 1/2). Each of its unlabelled nodes
    # stands for one more label, and gains the step to that label.
    free = np.flatnonzero(~is_taken)
    of_free = communities[free]
    held = np.bincount(communities, has_label)[of_free] + rank_within(of_free)
    gains = need[of_free] / ((held + 0.5) * (held + 1.5))
    ranked = free[np.argsort(-_rounded(gains), kind="stable")]
    ranked = _unreached_first(ranked, graph.components(), sizes, labelled, n)
    return _typical_nodes(graph, communities, is_taken, communities[ranked[:n]])


def _unreached_first(
    ranked: NDArray[np.intp],
    components: NDArray[np.int32],
    sizes: NDArray[np.float64],
    labelled: NDArray[np.intp],
    n: int,
) -> NDArray[np.intp]:
    """Move up the best entry of each component with no label and at least 1 / n of the rows."""
    rows = np.bincount(components, sizes)
    rows[components[labelled]] = 0
    rows[rows * n < sizes.sum()] = 0
    present, best = np.unique(components[ranked], return_index=True)
    urgency = np.zeros(len(ranked))
    urgency[best] = rows[present]
    return ranked[np.argsort(-urgency, kind="stable")]


def most_uncertain(graph: Graph, uncertainty: Matrix, n: int) -> Positions:
    """The neighbours of a chosen node come last. Nodes with a negative value are left out."""
    edges, ranked = graph.to_scipy(), np.argsort(-_rounded(uncertainty), kind="stable")
    ranked = ranked[uncertainty[ranked] >= 0]
    chosen: list[int] = []
    is_near = np.zeros(len(uncertainty), bool)
    for node in ranked[: 20 * n]:
        if len(chosen) < n and not is_near[node]:
            chosen.append(node)
            is_near[edges.indices[edges.indptr[node] : edges.indptr[node + 1]]] = True
    return np.append(chosen, ranked[~np.isin(ranked, chosen)])[:n].astype(np.intp)


def _find_communities(
    graph: Graph, sizes: NDArray[np.float64], wanted: float, seed: int, runtime: Runtime
) -> NDArray[np.intp]:
    """Each node's community, at a resolution that gives about `wanted` parts of equal size."""
    components = graph.components()
    # Components that are smaller than a community stay whole, and would only distort the count.
    large = np.bincount(components, sizes)[components] * wanted > sizes.sum()
    if not large.any():
        return components.astype(np.intp)
    shares = sizes * large / sizes[large].sum()
    resolution, attempts, low, high = wanted / 4, [], 0.0, math.inf
    for _ in range(_MAX_ATTEMPTS):
        communities = _leiden(graph, resolution, seed, runtime)
        # The sum of squared shares is one over the count, if the communities are equal.
        shortfall = wanted * float(np.square(np.bincount(communities, shares)).sum())
        attempts.append((abs(math.log(shortfall)), communities))
        if attempts[-1][0] < _TOLERANCE:
            break
        low, high = (resolution, high) if shortfall > 1 else (low, resolution)
        resolution *= shortfall**_STEP_POWER
        if low > 0 and high < math.inf:
            # Where the number grows steeply, full steps would oscillate.
            margin = (high / low) ** _MIN_NARROWING
            resolution = min(max(resolution, low * margin), high / margin)
    return min(attempts, key=lambda attempt: attempt[0])[1].astype(np.intp)


def _typical_nodes(
    graph: Graph,
    communities: NDArray[np.intp],
    labelled: NDArray[np.bool_],
    asked: NDArray[np.intp],
) -> NDArray[np.intp]:
    """A different unlabelled node for each community in `asked`, which may name one several times.

    A node is typical if short walks within its community tend to end on it. Its score is lower if
    walks from it soon meet a labelled node or an earlier choice.
    """
    walk = _walk_within(graph, communities)
    arrivals = _after_steps(walk.T, np.ones(graph.n_nodes))
    ranks = rank_within(asked)
    chosen, taken = np.empty(len(asked), dtype=np.intp), labelled.copy()
    done = 0
    while done <= ranks.max():
        end = done + 1 if done < _SINGLE_ROUNDS else 2 * done
        now = (done <= ranks) & (ranks < end)
        free = np.flatnonzero(~taken & np.isin(communities, asked[now]))
        scores = arrivals[free] * _remoteness(walk, communities, taken)[free]
        ranked = free[np.lexsort((-_rounded(scores), communities[free]))]
        chosen[now] = ranked[np.searchsorted(communities[ranked], asked[now]) + ranks[now] - done]
        taken[chosen[now]] = True
        done = end
    return chosen


def _rounded(scores: NDArray[np.float64]) -> NDArray[np.float32]:
    """Scores in single precision, so that rounding errors do not break ties."""
    return scores.astype(np.float32)


def _leiden(graph: Graph, resolution: float, seed: int, runtime: Runtime) -> NDArray[np.int32]:
    """One pass of the kernel itself, as rough communities are enough."""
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


def _walk_within(graph: Graph, communities: NDArray[np.intp]) -> sparse.csr_array:
    """A random walk's transition matrix, without the steps that leave a community."""
    walk = graph.to_scipy().copy()
    counts = np.diff(walk.indptr)
    walk.data /= np.repeat(walk.max(axis=1).toarray().ravel(), counts)  # Sums could overflow.
    walk.data /= np.repeat(walk.sum(axis=1), counts)
    narrow = communities.astype(np.int32)
    walk.data[np.repeat(narrow, counts) != narrow[walk.indices]] = 0
    walk.eliminate_zeros()
    return walk


def _after_steps(walk: sparse.sparray, values: NDArray[np.float64]) -> NDArray[np.float64]:
    for _ in range(_WALK_STEPS):
        # The walk is lazy, because on a bipartite graph it would otherwise oscillate.
        values = (values + walk @ values) / 2
    return values


def _remoteness(
    walk: sparse.csr_array, communities: NDArray[np.intp], taken: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """1 far from the `taken` nodes, falling to 0 where a community is nearest to them."""
    if not taken.any():
        return np.ones(len(taken))
    nearness = _after_steps(walk, taken.astype(np.float64))
    nearest = np.full(communities.max() + 1, np.finfo(np.float64).tiny)
    np.maximum.at(nearest, communities, nearness)
    return 1 - _rounded(nearness / nearest[communities]).astype(np.float64)
