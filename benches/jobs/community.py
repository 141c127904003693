"""Louvain and Leiden beside NetworKit and igraph. Each side starts from its own graph object."""

import random
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import inputs
import numpy as np
from contest import Contest, Settings, Side
from scipy import sparse

import suffuse as sf

PEERS = {"louvain": "PLM", "leiden": "ParallelLeiden"}
DRAWS = 3
RESOLUTION = 0.1


def contest(method: str, load: Callable[[float], sparse.csr_array], settings: Settings) -> Contest:
    matrix = load(settings.scale)
    graph, their_graph = sf.Graph(matrix), cache(lambda: inputs.to_networkit(matrix))

    def ours(draw: int) -> np.ndarray:
        return getattr(sf, method)(graph, seed=draw, n_jobs=settings.threads).labels

    def peer(_: int) -> Any:
        import networkit

        networkit.setNumberOfThreads(settings.threads)
        return getattr(networkit.community, PEERS[method])(their_graph()).run().getPartition()

    def modularity(labels: Any, _: int) -> float:
        return sf.metrics.modularity(graph, np.asarray(labels))

    return Contest(
        Side(ours, modularity),
        Side(peer, lambda found, draw: modularity(found.getVector(), draw), their_graph),
        "networkit",
        PEERS[method],
        "modularity",
        DRAWS,
    )


def potts_dblp(settings: Settings) -> Contest:
    matrix = inputs.dblp()
    graph, their_graph = sf.Graph(matrix), cache(lambda: inputs.to_igraph(matrix))
    sources, targets = sparse.triu(matrix).coords

    def ours(draw: int) -> np.ndarray:
        found = sf.leiden(graph, RESOLUTION, objective="cpm", seed=draw, n_jobs=settings.threads)
        return found.labels

    def peer(draw: int) -> list[int]:
        random.seed(draw)
        return their_graph().community_leiden("CPM", resolution=RESOLUTION).membership

    def quality(found: Any, _: int) -> float:
        labels = np.asarray(found)
        sizes, inside = np.bincount(labels), np.sum(labels[sources] == labels[targets])
        return (inside - RESOLUTION * (sizes @ (sizes - 1)) / 2) / len(sources)

    sides = Side(ours, quality), Side(peer, quality, their_graph)
    return Contest(*sides, "igraph", "community_leiden", "quality per edge", DRAWS)


def _lfr(scale: float) -> sparse.csr_array:
    return inputs.lfr(round(500_000 * scale))[0]


def _dblp(_: float) -> sparse.csr_array:
    return inputs.dblp()


GRAPHS = {"lfr": _lfr, "dblp": _dblp}
JOBS = {
    f"{method}-{name}": partial(contest, method, load)
    for method in PEERS
    for name, load in GRAPHS.items()
} | {"potts-dblp": potts_dblp}
